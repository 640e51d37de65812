package samtemplate

import (
	"os"
	"path/filepath"

	"go.yaml.in/yaml/v3"
)

// OperatorPolicy reads infra/operator-policy.json.
func OperatorPolicy() (Policy, error) {
	root, err := Root()
	if err != nil {
		return Policy{}, err
	}
	text, err := os.ReadFile(filepath.Join(root, "infra", "operator-policy.json")) //nolint:gosec // the project's own file
	if err != nil {
		return Policy{}, err
	}
	var policy Policy
	if err := yaml.Unmarshal(text, &policy); err != nil {
		return Policy{}, err
	}
	return policy, nil
}
