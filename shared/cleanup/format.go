package cleanup

import (
	"cmp"
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/sexton/sexton/shared/cleanup/lists"
)

// Format says what a setting's value may be. CloudFormation checks a parameter
// by Choices or Pattern. A function checks its variable by Read, which also
// takes the untidy spellings of a hand-written file.
type Format struct {
	Choices []string
	Pattern string
	// Want completes the sentence "It must be", for a value that Pattern refuses.
	Want string
	// Read returns the value in its tidy spelling.
	Read func(text string) (string, error)
	// Secret keeps a bad value out of errors, since it may be a key.
	Secret bool
}

// OneOf is the format of a word from a fixed set.
func OneOf[T ~string](choices ...T) Format {
	words := lists.Map(choices, func(choice T) string { return string(choice) })
	return Format{Choices: words, Read: func(text string) (string, error) {
		for _, word := range words {
			if strings.EqualFold(text, word) {
				return word, nil
			}
		}
		return "", errors.New("want one of " + strings.Join(words, ", "))
	}}
}

// Matching is the format of text that matches a pattern.
func Matching(pattern, want string) Format {
	return Format{Pattern: pattern, Want: want, Read: Shaped(pattern, want)}
}

// Shaped is the Read of a format whose values match a pattern.
func Shaped(pattern, want string) func(string) (string, error) {
	return func(text string) (string, error) {
		if !regexp.MustCompile(pattern).MatchString(text) {
			return "", errors.New("want " + want)
		}
		return text, nil
	}
}

// Count is the format of a whole number from 1.
func Count() Format {
	return Format{Pattern: `^[1-9][0-9]{0,8}$`, Want: "a whole number from 1", Read: func(text string) (string, error) {
		if n, err := strconv.Atoi(text); err != nil || n < 1 {
			return "", errors.New("want a whole number, 1 or more")
		}
		return text, nil
	}}
}

const durationPart = `[0-9]+(\.[0-9]+)?(ms|s|m|h)`

// Duration is the format of a duration, which may be zero.
func Duration() Format {
	return Format{
		Pattern: `^([0-9]{1,4}d(` + durationPart + `)*|(` + durationPart + `)+)$`,
		Want:    "a duration such as 0s, 90m or 1d12h",
		Read: func(text string) (string, error) {
			_, err := ParseDuration(text)
			return text, err
		},
	}
}

// PositiveDuration is the format of a duration above zero.
func PositiveDuration() Format {
	return Format{
		Pattern: `^([1-9][0-9]{0,3}d(` + durationPart + `)*|[1-9][0-9]*(\.[0-9]+)?(ms|s|m|h)(` + durationPart + `)*)$`,
		Want:    "a duration above zero, such as 90m or 1d12h",
		Read: func(text string) (string, error) {
			d, err := ParseDuration(text)
			if err == nil && d == 0 {
				err = errors.New("want a duration above zero")
			}
			return text, err
		},
	}
}

// Names is the format of names that commas separate, in which * matches anything.
func Names() Format {
	const name = `(\*[* ]*)?[^*,?\\\s]([^,?\\]*[^,?\\\s])?`
	return Format{
		Pattern: `^$|^` + name + `(,` + name + `)*$`,
		Want:    "names with no ? or backslash and no space beside a comma, none of them only *",
		Read: func(text string) (string, error) {
			for _, name := range splitList(text) {
				switch {
				case strings.Trim(name, "* ") == "":
					return "", errors.New("want names that do not match everything")
				case strings.ContainsAny(name, `?\`):
					return "", errors.New("want names with no wildcard but *")
				}
			}
			return text, nil
		},
	}
}

// SecretID is the format of a Secrets Manager secret's name or ARN.
func SecretID() Format {
	return Format{
		Pattern: `^$|^(arn:aws[a-z-]*:secretsmanager:[a-z0-9-]+:[0-9]{12}:secret:)?[A-Za-z0-9/_+=.@-]+$`,
		Want:    "a secret's name or ARN",
		Read:    Shaped(`^[A-Za-z0-9/_+=.@:!-]+$`, "the name or ARN of a Secrets Manager secret, not its contents"),
		Secret:  true,
	}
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
