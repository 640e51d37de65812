package settings

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// reader collects every bad setting, so that one start reports them all.
type reader struct {
	getenv func(string) string
	errs   []error
}

func (r *reader) text(name string) string { return strings.TrimSpace(r.getenv(name)) }

func (r *reader) reject(name, want string) {
	r.errs = append(r.errs, fmt.Errorf("%s is %.60q: want %s", name, r.text(name), want))
}

func (r *reader) matching(name, fallback string, shape *regexp.Regexp, want string) string {
	value := r.text(name)
	if value == "" {
		return fallback
	}
	if !shape.MatchString(value) {
		r.reject(name, want)
	}
	return value
}

// secretID does not echo a bad value, which may be the secret itself.
func (r *reader) secretID(name string) string {
	value := r.text(name)
	if value != "" && !secretShape.MatchString(value) {
		r.errs = append(r.errs, fmt.Errorf("%s must be the name or ARN of a Secrets Manager secret, not its contents", name))
		return ""
	}
	return value
}

// oneOf reads one of a fixed set of words. The first is the default.
func oneOf[T ~string](r *reader, name string, choices ...T) T {
	value := r.text(name)
	words := make([]string, len(choices))
	for i, choice := range choices {
		if value == "" || strings.EqualFold(value, string(choice)) {
			return choice
		}
		words[i] = string(choice)
	}
	r.reject(name, "one of "+strings.Join(words, ", "))
	return choices[0]
}

func (r *reader) count(name string, fallback int) int {
	if r.text(name) == "" {
		return fallback
	}
	n, err := strconv.Atoi(r.text(name))
	if err != nil || n < 1 {
		r.reject(name, "a whole number, 1 or more")
	}
	return n
}

func (r *reader) duration(name string, fallback time.Duration) time.Duration {
	if r.text(name) == "" {
		return fallback
	}
	d, err := ParseDuration(r.text(name))
	if err != nil {
		r.reject(name, "a duration such as 90s, 35m, 24h or 3d")
		return fallback
	}
	return d
}

func (r *reader) positiveDuration(name string, fallback time.Duration) time.Duration {
	d := r.duration(name, fallback)
	if d == 0 {
		r.reject(name, "a duration above zero")
	}
	return d
}

func (r *reader) patterns(name string) []string {
	var patterns []string
	for pattern := range strings.SplitSeq(r.text(name), ",") {
		switch pattern = strings.TrimSpace(pattern); {
		case pattern == "":
		case strings.Trim(pattern, "* ") == "":
			r.reject(name, "names that do not match every instance")
		case strings.ContainsAny(pattern, `?\`):
			r.reject(name, "names with no wildcard but *")
		default:
			patterns = append(patterns, pattern)
		}
	}
	return patterns
}

var leadingDays = regexp.MustCompile(`^([0-9]{1,4})d(.*)$`)

// ParseDuration reads a Go duration that may begin with whole days, as in
// "1d12h". It refuses a negative one.
func ParseDuration(text string) (time.Duration, error) {
	rest := strings.ToLower(strings.ReplaceAll(text, " ", ""))
	var days int
	if m := leadingDays.FindStringSubmatch(rest); m != nil {
		days, _ = strconv.Atoi(m[1]) // at most four digits
		rest = cmp.Or(m[2], "0s")
	}
	d, err := time.ParseDuration(rest)
	total := d + time.Duration(days)*24*time.Hour
	if err != nil || d < 0 || total < 0 {
		return 0, errors.New("want a duration such as 90s, 35m, 24h or 3d")
	}
	return total, nil
}
