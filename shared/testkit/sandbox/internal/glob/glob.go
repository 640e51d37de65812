// Package glob matches the patterns that EC2 filters and Chef searches share:
// * for any text, ? for one character, and a backslash before a literal.
package glob

import (
	"regexp"
	"strings"
)

// Pattern is a compiled pattern.
type Pattern struct {
	// Prefix is the literal text before the first wildcard: all of it if Exact.
	Prefix string
	re     *regexp.Regexp
}

// Compile reads a pattern. Every string is one.
func Compile(pattern string) Pattern {
	if !strings.ContainsAny(pattern, `*?\`) {
		return Pattern{Prefix: pattern}
	}
	var prefix, expr strings.Builder
	wild, escaped := false, false
	for _, r := range pattern {
		switch {
		case !escaped && r == '\\':
			escaped = true
		case !escaped && r == '*':
			wild = true
			expr.WriteString(".*")
		case !escaped && r == '?':
			wild = true
			expr.WriteString(".")
		default:
			escaped = false
			expr.WriteString(regexp.QuoteMeta(string(r)))
			if !wild {
				prefix.WriteRune(r)
			}
		}
	}
	if !wild {
		return Pattern{Prefix: prefix.String()}
	}
	return Pattern{Prefix: prefix.String(), re: regexp.MustCompile("(?s)^" + expr.String() + "$")}
}

// Exact reports whether the pattern has no wildcard.
func (p Pattern) Exact() bool { return p.re == nil }

// Match reports whether the whole of text matches.
func (p Pattern) Match(text string) bool {
	if p.Exact() {
		return text == p.Prefix
	}
	return strings.HasPrefix(text, p.Prefix) && p.re.MatchString(text)
}
