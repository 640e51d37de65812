package builder

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/fanout"
	"github.com/sexton/sexton/shared/cleanup/lists"
	"github.com/sexton/sexton/shared/clients/balancer"
	"github.com/sexton/sexton/shared/clients/routes"
)

const (
	// scopesAtOnce is high because each scope has endpoints and limits of its own.
	scopesAtOnce = 64
	// scopeDeadline keeps a scope that hangs from making every plan of the batch stale.
	scopeDeadline = 8 * time.Second
)

// Peers reaches the target groups of a hub's other scopes.
type Peers struct {
	// Scope and EC2 are the builders' own.
	Scope    cleanup.Scope
	EC2      NetworkAPI
	Scopes   cleanup.Scopes
	Parallel int
}

// readListings asks each covered scope that may have a way into a builder's VPC, and holds only
// the builders that a scope which does not answer could list.
func (p *Peers) readListings(ctx context.Context, builders []*build) error {
	own, err := p.readNetwork(ctx, slices.Concat(lists.Map(builders, func(b *build) []string {
		return b.instance.VPCs()
	})...))
	if err != nil {
		return err
	}
	covered, err := p.Scopes.All(ctx)
	if err != nil {
		return err
	}
	openTo := func(scope cleanup.Scope) []*build {
		return withVPC(builders, func(vpc string) bool { return own.mayBeReached(vpc, scope) })
	}
	scopes := slices.DeleteFunc(slices.Clone(covered), func(scope cleanup.Scope) bool {
		return scope == p.Scope || len(openTo(scope)) == 0
	})
	ctx, cancel := context.WithTimeout(ctx, scopeDeadline)
	defer cancel()
	listings, errs := fanout.Gather(scopesAtOnce, scopes, func(scope cleanup.Scope) (map[string]balancer.Listing, error) {
		return p.listingsIn(ctx, scope, own, openTo(scope))
	})
	for i, scope := range scopes {
		for _, b := range openTo(scope) {
			failed := errs[i] != nil && !cleanup.IsRegionNotEnabled(errs[i])
			reached := slices.ContainsFunc(b.instance.VPCs(), func(vpc string) bool { return own.isReached(vpc, scope) })
			switch listing, listed := listings[i][b.instanceID]; {
			case failed && reached:
				b.err = fmt.Errorf("in %s, which has a way into its VPC: %w", scope.Path(), errs[i])
			case failed:
				// Behind a gateway this is any scope of the hub, whose fault must not make every build a dead letter.
				b.unanswered = fmt.Errorf("%s, which may have a way into its VPC, did not answer: %w", scope.Path(), errs[i])
			case listed:
				b.listing = balancer.Listing{By: listing.By + " in " + scope.Path(), Target: listing.Target}
			}
		}
	}
	return nil
}

// listingsIn reads a scope's target groups only if it has a way in. Its routes say so, where the builders' own
// scope does not: private addresses repeat between networks that are not connected.
func (p *Peers) listingsIn(
	ctx context.Context, scope cleanup.Scope, own network, builders []*build,
) (map[string]balancer.Listing, error) {
	cfg := p.Scopes.Config(scope)
	api := ec2.NewFromConfig(cfg)
	reached := withVPC(builders, func(vpc string) bool { return own.isReached(vpc, scope) })
	if len(withVPC(builders, func(vpc string) bool { return !own.isReached(vpc, scope) })) > 0 {
		theirs, err := routes.Read(ctx, api)
		if err != nil {
			return nil, err
		}
		reached = withVPC(builders, func(vpc string) bool {
			return own.isReached(vpc, scope) || theirs.AnyReaches(own.routes.Get(vpc))
		})
	}
	if len(reached) == 0 {
		return map[string]balancer.Listing{}, nil
	}
	return balancer.New(cfg, api, p.Parallel).GroupListings(ctx, instancesOf(reached))
}

func withVPC(builders []*build, wanted func(vpc string) bool) []*build {
	return slices.DeleteFunc(slices.Clone(builders), func(b *build) bool {
		return !slices.ContainsFunc(b.instance.VPCs(), wanted)
	})
}
