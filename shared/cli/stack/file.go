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
	catalog      cleanup.Catalog
	environments map[cleanup.Function]map[string]string
}

// ReadFile reads an env-vars file. The path "-" is standard input.
func ReadFile(catalog cleanup.Catalog, path string, stdin io.Reader) (*File, error) {
	text, err := textfile.Read(path, stdin)
	if err != nil {
		return nil, err
	}
	f := &File{path: path, catalog: catalog}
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
	for _, spec := range f.catalog {
		if environment, ok := f.environments[spec.Function]; ok {
			if err := s.add(spec, "", environment); err != nil {
				return nil, err
			}
		}
	}
	return s, nil
}

func (f *File) parse(text []byte) error {
	sections, err := f.readSections(text)
	if err != nil {
		return err
	}
	f.environments = map[cleanup.Function]map[string]string{}
	shared, hasShared := sections[everyFunction]
	onlyShared := hasShared && len(sections) == 1
	for _, spec := range f.catalog {
		own, listed := sections[string(spec.Function)]
		// As in the template, there is no function without its required settings.
		if implied := onlyShared && len(spec.Missing(shared)) == 0; !listed && !implied {
			continue
		}
		environment := map[string]string{}
		maps.Copy(environment, shared)
		maps.Copy(environment, own)
		f.environments[spec.Function] = environment
		if err := f.locate(environment); err != nil {
			return err
		}
	}
	if len(f.environments) == 0 {
		return fmt.Errorf("it has no settings for any of %s", f.catalog.Functions())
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

func (f *File) readSections(text []byte) (map[string]map[string]string, error) {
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
			if key != everyFunction && !slices.Contains(f.catalog.Functions(), cleanup.Function(key)) {
				return nil, fmt.Errorf("%.60q is not %s or one of %s", key, everyFunction, f.catalog.Functions())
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
