package instance

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sexton/sexton/shared/cleanup"
)

// LongIDDigits is how many digits an ID of the present form has.
const LongIDDigits = 17

var (
	// The left edge keeps "ami-…" and "eni-…" out, and taking every hex digit keeps
	// an 8-digit ID from matching the start of a longer one.
	idInName = regexp.MustCompile(`(?:^|[^A-Za-z0-9])(i-[0-9a-f]+)`)
	// Every long ID that EC2 has given out begins with a zero.
	digitsInName = regexp.MustCompile(`(\b[a-z]+-|[^0-9a-f]|^)(0[0-9a-f]+)`)
)

// WholeIDsIn returns the whole instance IDs in a name.
func WholeIDsIn(name string) []string {
	var ids []string
	for _, m := range idInName.FindAllStringSubmatch(name, -1) {
		if cleanup.ValidInstanceID(m[1]) {
			ids = append(ids, m[1])
		}
	}
	return ids
}

// IDsIn is WholeIDsIn, followed by the long IDs whose digits stand alone in the name.
func IDsIn(name string) []string {
	ids := WholeIDsIn(name)
	for _, m := range digitsInName.FindAllStringSubmatch(strings.ToLower(name), -1) {
		if len(m[2]) == LongIDDigits && !slices.Contains([]string{"ami-", "eni-", "vol-", "vpc-", "subnet-"}, m[1]) {
			ids = append(ids, "i-"+m[2])
		}
	}
	return ids
}

// NamedIn returns the instance that a name points to by its ID or that ID's 17 digits, or empty.
func NamedIn(name string) string {
	if ids := IDsIn(name); len(ids) > 0 {
		return ids[0]
	}
	return ""
}
