//go:build e2e

package consulapi_test

import (
	"fmt"
	"testing"

	"github.com/sexton/sexton/shared/testkit/realconsul"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeconsul"
)

func TestARealConsulKeepsTheContract(t *testing.T) {
	cluster := realconsul.Start(t)
	token := func(policy fakeconsul.Token) string {
		rules := fmt.Sprintf("operator = %q\n", policy.Operator)
		for resource, prefixes := range map[string]map[string]string{
			"node": policy.Nodes, "service": policy.Services, "agent": policy.Agents,
		} {
			for prefix, access := range prefixes {
				rules += fmt.Sprintf("%s_prefix %q { policy = %q }\n", resource, prefix, access)
			}
		}
		return cluster.Token(rules)
	}
	contract(t, datacenter{cluster.URL, token, func(name string) func() { return cluster.Join(name, nil) }})
}
