package settings

import (
	"errors"
	"slices"
	"strings"
	"unicode"

	"github.com/sexton/sexton/shared/cleanup"
)

const (
	accountPattern = `[0-9]{12}`
	regionPattern  = `[a-z]{2,4}(-[a-z]+)+-[0-9]{1,2}`
	// WholeOrganization and everyAccount stand in place of a list of accounts.
	WholeOrganization = "organization"
	everyAccount      = "all"
)

// The settings that make a stack a hub.
var (
	Accounts = cleanup.Setting{
		Variable: "SEXTON_ACCOUNTS", Parameter: "Accounts",
		Format: listOf(accountPattern, "12-digit account IDs", WholeOrganization),
		Help:   "Further accounts to cover, separated by commas, or organization for every active one.",
	}
	Regions = cleanup.Setting{
		Variable: "SEXTON_REGIONS", Parameter: "Regions", Format: listOf(regionPattern, "regions such as eu-west-1", ""),
		Help: "Further regions to cover, separated by commas.",
	}
	EnforceIn = cleanup.Setting{
		Variable: "SEXTON_ENFORCE_IN", Parameter: "EnforceIn",
		Format: listOf(accountPattern, "12-digit account IDs", everyAccount),
		Help: "Accounts, or all, in which each function follows its mode. In any other account, and in this " +
			"account's further regions unless it is listed, enforce is a dry run.",
	}
	MemberRole = cleanup.Setting{
		Variable: "SEXTON_MEMBER_ROLE", Parameter: "MemberRole", Default: "sexton",
		Format: cleanup.Matching(`^[A-Za-z0-9+=.@_-]{1,40}$`, "the start of a role's name, of 40 characters at most"),
		Help:   "In another account a function assumes PREFIX-LogicalId, and the CLI PREFIX-Operator. This is PREFIX.",
	}
)

// listOf is the format of items that commas separate, or of one word alone.
func listOf(item, items, word string) cleanup.Format {
	pattern, want := `^$|^`+item+`(,`+item+`)*$`, items+" separated by commas"
	if word != "" {
		pattern, want = pattern+`|^`+word+`$`, want+", or "+word
	}
	read := cleanup.Shaped(pattern, want)
	return cleanup.Format{Pattern: pattern, Want: want, Read: func(text string) (string, error) {
		parts := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
		if len(parts) == 0 {
			return "", errors.New("want " + want)
		}
		return read(strings.Join(parts, ","))
	}}
}

// Cover gives the scopes that the function looks after.
func (s Settings) Cover() cleanup.Cover {
	home, values := s.Scope, s.Values
	besides := func(s cleanup.Setting, left ...string) []string {
		return slices.DeleteFunc(values.List(s), func(item string) bool { return slices.Contains(left, item) })
	}
	return cleanup.Cover{
		Home:              home,
		Accounts:          besides(Accounts, home.Account, WholeOrganization),
		Regions:           besides(Regions, home.Region),
		Organization:      values.Text(Accounts) == WholeOrganization,
		EnforceIn:         besides(EnforceIn, everyAccount),
		EnforceEverywhere: values.Text(EnforceIn) == everyAccount,
		RolePrefix:        values.Text(MemberRole),
	}
}
