package imaged

import (
	"context"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/region"
)

// accountsWith are the covered accounts that could have copied one of the set to a further region, which is one that
// they have enabled and the stack does not cover. Asking every account in every region would take thousands of calls.
func (s *search) accountsWith(set copies) map[string]bool {
	named, wholeOrganization := map[string]bool{}, false
	for _, one := range set {
		named[one.Account] = true
		for _, grantee := range one.SharedWith {
			named[grantee], wholeOrganization = true, wholeOrganization || arn.IsARN(grantee)
		}
	}
	accounts := map[string]bool{s.from.Account: true}
	for _, scope := range s.covered {
		if wholeOrganization || named[scope.Account] {
			accounts[scope.Account] = true
		}
	}
	return accounts
}

func (s *search) accountsToWiden() []string {
	accounts := map[string]bool{}
	for _, set := range s.sets {
		maps.Copy(accounts, s.accountsWith(set))
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(accounts)), func(account string) bool { return s.widened[account] })
}

// addFurtherRegions has the search ask those of the accounts from now on.
func (s *search) addFurtherRegions(ctx context.Context, accounts []string) error {
	cover := s.Scopes.Cover()
	var scopes []cleanup.Scope
	for _, account := range accounts {
		scope := cleanup.Scope{Account: account, Region: cover.Home.Region}
		if s.widened[account] = true; account == s.from.Account {
			scope = s.from
		}
		scopes = append(scopes, scope)
	}
	read := func(ctx context.Context, scope cleanup.Scope) (region.List, error) {
		return region.Read(ctx, s.EC2(scope))
	}
	return ask(ctx, s, scopes, read, func(asked cleanup.Scope, regions region.List) {
		for _, name := range regions.Enabled {
			if scope := (cleanup.Scope{Account: asked.Account, Region: name}); s.isFurther(scope) {
				s.answering = append(s.answering, scope)
			}
		}
	})
}

func (s *search) isFurther(scope cleanup.Scope) bool {
	return scope.Region != s.from.Region && !s.Scopes.Cover().HasRegion(scope.Region)
}

// unansweredFor gives the scopes that could hide a clone of the set: the covered ones, and those in further regions.
func (s *search) unansweredFor(set copies) (covered, further []failure) {
	accounts := s.accountsWith(set)
	for _, f := range s.unanswered {
		switch {
		case !s.isFurther(f.scope):
			covered = append(covered, f)
		case accounts[f.scope.Account]:
			further = append(further, f)
		}
	}
	return covered, further
}
