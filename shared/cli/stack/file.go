package stack

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cli/textfile"
)

// everyFunction is SAM's key for variables that all functions get.
const everyFunction = "Parameters"

var queueHost = regexp.MustCompile(`^https://sqs\.([a-z0-9-]+)\.amazonaws\.`)

// File is an env-vars file. It is read before AWS is configured, because it
// can say where AWS is.
type File struct {
	// Endpoint is the file's AWS_ENDPOINT_URL, if it has one.
	Endpoint string
	// Region is the file's AWS_REGION or the region of its queues, if it shows one.
	Region string

	path         string
	environments map[cleanup.Function]map[string]string
}

// ReadFile reads an env-vars file. The path "-" is standard input.
func ReadFile(path string, stdin io.Reader) (*File, error) {
	text, err := textfile.Read(path, stdin)
	if err != nil {
		return nil, err
	}
	f := &File{path: path}
	if err := f.parse(text); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

// Stack reads each function's settings, for the region that AWS is configured with.
func (f *File) Stack(region string) (*Stack, error) {
	if f.Region != "" && f.Region != region {
		return nil, fmt.Errorf("%s is for the region %s, not %s", f.path, f.Region, region)
	}
	s := &Stack{Name: f.path, Region: region}
	for _, name := range cleanup.Functions() {
		if environment, ok := f.environments[name]; ok {
			if err := s.add(name, "", environment); err != nil {
				return nil, err
			}
		}
	}
	return s, nil
}

func (f *File) parse(text []byte) error {
	sections, err := readSections(text)
	if err != nil {
		return err
	}
	f.environments = map[cleanup.Function]map[string]string{}
	shared, hasShared := sections[everyFunction]
	onlyShared := hasShared && len(sections) == 1
	for _, name := range cleanup.Functions() {
		own, listed := sections[string(name)]
		// As in the template, there is no DeregisterChef without a secret.
		if implied := onlyShared && (name != cleanup.DeregisterChef || shared["SEXTON_CHEF_SECRET"] != ""); !listed && !implied {
			continue
		}
		environment := map[string]string{}
		maps.Copy(environment, shared)
		maps.Copy(environment, own)
		f.environments[name] = environment
		if err := f.locate(environment); err != nil {
			return err
		}
	}
	if len(f.environments) == 0 {
		return errors.New("it has no settings for TerminateBuilder, DeregisterChef or ClearEfs")
	}
	return nil
}

// locate notes where a function's AWS is. One CLI has one connection, so all must agree.
func (f *File) locate(environment map[string]string) error {
	regions := []string{environment["AWS_REGION"]}
	if host := queueHost.FindStringSubmatch(environment["SEXTON_QUEUE_URL"]); host != nil {
		regions = append(regions, host[1])
	}
	for _, region := range regions {
		if f.Region = cmp.Or(f.Region, region); region != "" && region != f.Region {
			return fmt.Errorf("it names two regions, %s and %s", f.Region, region)
		}
	}
	endpoint := environment["AWS_ENDPOINT_URL"]
	if len(f.environments) > 1 && endpoint != f.Endpoint {
		return errors.New("its functions have different values of AWS_ENDPOINT_URL")
	}
	f.Endpoint = endpoint
	return nil
}

func readSections(text []byte) (map[string]map[string]string, error) {
	values, err := textfile.Values(text)
	if err != nil {
		return nil, err
	}
	sections := map[string]map[string]string{}
	for _, value := range values {
		var raw map[string]map[string]json.RawMessage
		if json.Unmarshal(value, &raw) != nil {
			return nil, errors.New(`want an object keyed by logical ID, like {"ClearEfs": {"SEXTON_MODE": "enforce"}}`)
		}
		for key, variables := range raw {
			if key != everyFunction && !slices.Contains(cleanup.Functions(), cleanup.Function(key)) {
				return nil, fmt.Errorf("%.60q is not TerminateBuilder, DeregisterChef, ClearEfs or %s", key, everyFunction)
			}
			if sections[key] == nil {
				sections[key] = map[string]string{}
			}
			for name, value := range variables {
				if sections[key][name], err = scalar(value); err != nil {
					return nil, fmt.Errorf("%.60s of %s %w", name, key, err)
				}
			}
		}
	}
	return sections, nil
}

// scalar gives a JSON string, number, boolean or null as a variable's text.
func scalar(value json.RawMessage) (string, error) {
	if value[0] == '{' || value[0] == '[' {
		return "", errors.New("must be a string or a number")
	}
	var text string
	if json.Unmarshal(value, &text) != nil {
		text = string(value)
	}
	return strings.TrimSpace(text), nil
}
