package main

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/lists"
	"github.com/sexton/sexton/shared/cli/terminal"
	"github.com/sexton/sexton/shared/clients/accounts"
	"github.com/sexton/sexton/shared/engine/settings"
)

// scopesAtOnce is high because each scope has endpoints and limits of its own.
const scopesAtOnce = 32

// scopeFlags narrow a command to some of a hub's accounts and regions. With no stack, they say what to scan.
type scopeFlags struct {
	accounts, regions []string
	// organization stands for every active account.
	organization bool
	role         string
}

func (f *scopeFlags) addTo(flags *pflag.FlagSet) {
	list := func(name, usage string, setting cleanup.Setting, items *[]string) {
		flags.Func(name, usage, func(text string) error {
			text, err := setting.Format.Read(text)
			if text == settings.WholeOrganization {
				f.organization = true
			} else if err == nil {
				*items = append(*items, strings.Split(text, ",")...)
			}
			return err
		})
	}
	list("accounts", "only these `accounts`, separated by commas, or \"organization\"", settings.Accounts, &f.accounts)
	list("regions", "only these `regions`, separated by commas", settings.Regions, &f.regions)
}

func (f scopeFlags) narrowed() bool { return len(f.accounts)+len(f.regions) > 0 }

// pick reports whether the flags leave a scope.
func (f scopeFlags) pick(scope cleanup.Scope) bool {
	return (f.organization || len(f.accounts) == 0 || slices.Contains(f.accounts, scope.Account)) &&
		(len(f.regions) == 0 || slices.Contains(f.regions, scope.Region))
}

// words are the flags, for a printed command to repeat.
func (f scopeFlags) words() (words []string) {
	if len(f.accounts) > 0 && !f.organization {
		words = append(words, "--accounts", strings.Join(f.accounts, ","))
	}
	if len(f.regions) > 0 {
		words = append(words, "--regions", strings.Join(f.regions, ","))
	}
	return words
}

// over puts the flags in place of the settings that make a stack a hub.
func (f scopeFlags) over(getenv func(string) string) func(string) string {
	flags := map[string]string{
		settings.Accounts.Variable: strings.Join(f.accounts, ","), settings.Regions.Variable: strings.Join(f.regions, ","),
	}
	if f.organization {
		flags[settings.Accounts.Variable] = settings.WholeOrganization
	}
	return func(name string) string {
		if value, replaced := flags[name]; replaced {
			return value
		}
		return getenv(name)
	}
}

// isHub reports whether the loaded stack covers more than its home.
func (a *app) isHub() bool { return a.stack != nil && a.stack.Cover().IsHub() }

// role is the one that the CLI assumes in other accounts.
func (a *app) role() string {
	return cmp.Or(a.flags.scopes.role, a.stack.Cover().Role(cleanup.OperatorRole))
}

// directory is the way into the loaded stack's scopes. All functions share it, so a role is assumed once.
func (a *app) directory() *accounts.Directory {
	if a.accounts == nil {
		a.accounts = accounts.New(a.connection.aws, a.stack.Cover(), a.role(), a.now)
	}
	return a.accounts
}

// checkScopeFlags refuses an account or a region that the loaded stack does not cover.
func (a *app) checkScopeFlags(ctx context.Context) error {
	f, cover := a.flags.scopes, a.stack.Cover()
	if f.organization && !cover.Organization {
		return usagef("%s does not cover the organization: leave out --accounts, or for a scan add --role NAME", a.stack.Name)
	}
	var named []cleanup.Scope
	for _, account := range f.accounts {
		named = append(named, cleanup.Scope{Account: account, Region: cover.Home.Region})
	}
	for _, region := range f.regions {
		named = append(named, cleanup.Scope{Account: cover.Home.Account, Region: region})
	}
	for _, scope := range named {
		if err := a.directory().Admit(ctx, scope); err != nil {
			return err
		}
	}
	return nil
}

// warnOfScopeFlags is for records, which can be about a scope that the stack has never covered, or no longer does.
func (a *app) warnOfScopeFlags(ctx context.Context) {
	if err := a.checkScopeFlags(ctx); err != nil {
		a.warn("%s", err)
	}
}

// scopes lists those of the loaded stack that the flags leave, the home first. There is one at least.
func (a *app) scopes(ctx context.Context) ([]cleanup.Scope, error) {
	if err := a.checkScopeFlags(ctx); err != nil {
		return nil, err
	}
	return a.coveredScopes(ctx)
}

// coveredScopes is scopes for flags that may name others too.
func (a *app) coveredScopes(ctx context.Context) ([]cleanup.Scope, error) {
	all, err := a.directory().All(ctx)
	return slices.DeleteFunc(all, func(scope cleanup.Scope) bool { return !a.flags.scopes.pick(scope) }), err
}

// describeCover says what a hub covers, without a call.
func describeCover(cover cleanup.Cover) string {
	who := "the organization's accounts"
	if !cover.Organization {
		who = "accounts " + strings.Join(append([]string{cover.Home.Account}, cover.Accounts...), ", ")
	}
	return who + " in " + strings.Join(append([]string{cover.Home.Region}, cover.Regions...), ", ")
}

// showTouched lists the accounts of a hub that a change reaches. It comes before the question.
func (a *app) showTouched(scopes []cleanup.Scope) {
	if !a.isHub() {
		return
	}
	regions := map[string][]string{}
	for _, scope := range lists.Distinct(slices.SortedFunc(slices.Values(scopes), cleanup.Scope.Compare)) {
		if scope.Plausible() {
			regions[scope.Account] = append(regions[scope.Account], scope.Region)
		}
	}
	a.log.Line("This touches %s:", terminal.Count(len(regions), "account"))
	for _, account := range slices.Sorted(maps.Keys(regions)) {
		a.log.Line("  %s in %s", terminal.Bold.Of(account), strings.Join(regions[account], ", "))
	}
}

// named is targetName, with the scope where there are several.
func (a *app) named(target string, scope cleanup.Scope) string {
	if !a.isHub() || !scope.Plausible() {
		return target
	}
	return target + " [" + scope.Path() + "]"
}
