package stack

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cli/textfile"
	"github.com/sexton/sexton/shared/engine/settings"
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
	// Warnings name what is likely a mistake, and would otherwise have no effect.
	Warnings []string

	path         string
	catalog      cleanup.Catalog
	known        []cleanup.Setting
	environments map[cleanup.Function]map[string]string
}

// ReadFile reads an env-vars file. The path "-" is standard input.
func ReadFile(catalog cleanup.Catalog, path string, stdin io.Reader) (*File, error) {
	text, err := textfile.Read(path, stdin)
	if err != nil {
		return nil, err
	}
	f := &File{path: path, catalog: catalog, known: knownSettings(catalog)}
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
	for _, spec := range f.catalog {
		own, listed, err := sections.of(spec.Function)
		if err != nil {
			return err
		}
		environment := map[string]string{}
		maps.Copy(environment, sections[everyFunction])
		maps.Copy(environment, own)
		if !listed && !f.implied(spec, environment, sections) {
			continue
		}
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

// implied reports whether Parameters alone sets up a function that has no section.
func (f *File) implied(spec cleanup.Spec, shared map[string]string, all sections) bool {
	// As in the template, there is no function without its required settings.
	if all[everyFunction] == nil || len(spec.Missing(shared)) > 0 {
		return false
	}
	// A shared SEXTON_MODE must not switch on an optional cleaner: whoever wrote enforce there may never have
	// heard of it. Such a function needs a section of its own.
	if spec.NeedsRoster || spec.Mode.Default == string(cleanup.Off) {
		return false
	}
	for _, setting := range settings.Common() {
		// With no other section, the missing setting is an error that Stack reports.
		if setting.Parameter == "" && shared[setting.Variable] == "" && len(all) > 1 {
			f.warn("%s is left out: it has no section, and %s has no %s", spec.Function, everyFunction, setting.Variable)
			return false
		}
	}
	return true
}

func (f *File) warn(format string, args ...any) {
	f.Warnings = append(f.Warnings, fmt.Sprintf(format, args...))
}
