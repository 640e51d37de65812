package cleanup

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Setting is a template parameter, the environment variable that carries it to a function, or both.
type Setting struct {
	Variable  string
	Parameter string
	// Default stands for an empty value.
	Default string
	Format  Format
	Help    string
	// Required means that the function is deployed only when this has a value.
	Required bool
	// Example is a valid value, for a required setting that a plain word would not satisfy.
	Example string
}

// ModeVariable holds each function's Mode.
const ModeVariable = "SEXTON_MODE"

// ModeSetting describes a function's mode. enforce says what that mode does.
func ModeSetting(parameter, enforce string) Setting {
	return Setting{
		Variable: ModeVariable, Parameter: parameter, Default: string(DryRun),
		Format: OneOf(Off, DryRun, Enforce),
		Help:   "dry-run records what it would do; enforce " + enforce + ".",
	}
}

// OptInModeSetting is ModeSetting for a function that is not deployed until its mode is set.
func OptInModeSetting(parameter, enforce string) Setting {
	mode := ModeSetting(parameter, enforce)
	mode.Default, mode.Help = string(Off), "off deploys nothing; "+mode.Help
	return mode
}

// PerHourSetting describes a function's hourly cap. prefix is as in "Dns", and what as in "values to remove".
func PerHourSetting(prefix, byDefault, what string) Setting {
	return Setting{
		Variable: "SEXTON_" + strings.ToUpper(prefix) + "_PER_HOUR", Parameter: prefix + "PerHour", Default: byDefault,
		Format: Count(), Help: "Most " + what + " in an hour.",
	}
}

// Values holds the settings that were given, by variable, once their formats have accepted them.
type Values map[string]string

// ReadValues reads settings, and names every one that is bad.
func ReadValues(getenv func(string) string, settings ...Setting) (Values, error) {
	values := Values{}
	var errs []error
	for _, s := range settings {
		text := strings.TrimSpace(getenv(s.Variable))
		if s.Variable == "" || text == "" {
			continue
		}
		switch value, err := s.Format.Read(text); {
		case err == nil:
			values[s.Variable] = value
		case s.Format.Secret:
			errs = append(errs, fmt.Errorf("%s is not valid: %w", s.Variable, err))
		default:
			errs = append(errs, fmt.Errorf("%s is %.60q: %w", s.Variable, HideKeys(text), err))
		}
	}
	return values, errors.Join(errs...)
}

// Text returns a setting's value, or its default.
func (v Values) Text(s Setting) string { return cmp.Or(v[s.Variable], s.Default) }

// Duration returns a setting that has a duration's format.
func (v Values) Duration(s Setting) time.Duration {
	d, _ := ParseDuration(v.Text(s)) // ReadValues has checked it
	return d
}

// Count returns a setting that has the format Count.
func (v Values) Count(s Setting) int {
	n, _ := strconv.Atoi(v.Text(s)) // ReadValues has checked it
	return n
}

// List returns the parts of a setting that commas separate.
func (v Values) List(s Setting) []string { return splitList(v.Text(s)) }

func splitList(text string) []string {
	var parts []string
	for part := range strings.SplitSeq(text, ",") {
		if part = strings.TrimSpace(part); part != "" {
			parts = append(parts, part)
		}
	}
	return parts
}
