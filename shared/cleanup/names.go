package cleanup

import (
	"regexp"
	"strings"
)

// MatchesName reports whether the whole name matches a pattern in which * stands for anything.
func MatchesName(pattern, name string) bool {
	expression := "(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$"
	matched, _ := regexp.MatchString(expression, name) // quoted, so it compiles
	return matched
}
