package builder

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/lists"
	"github.com/sexton/sexton/shared/clients/balancer"
	"github.com/sexton/sexton/shared/clients/instance"
)

// askAgainFor rides out a scope's throttling. After that it is for the sweeps to ask.
const askAgainFor = 10 * time.Minute

// readBalancers comes last, since it takes a call for each target group. It asks only
// about the builders that get as far as that guard.
func (c *Cleaner) readBalancers(ctx context.Context, builders []*build) {
	now := c.Now()
	due := slices.DeleteFunc(slices.Clone(builders), func(b *build) bool {
		return b.err != nil || !slices.ContainsFunc(b.plans(now)[0].Checks, func(check cleanup.Check) bool {
			return check.Guard == string(notBalanced.Name)
		})
	})
	if len(due) == 0 {
		return
	}
	listings, err := c.Balancers.Listings(ctx, instancesOf(due))
	for _, b := range due {
		b.listing, b.balancersRead = listings[b.instanceID], true
	}
	if err == nil && c.Peers != nil {
		err = c.Peers.readListings(ctx, due)
	}
	for _, b := range due {
		b.err = cmp.Or(err, b.err)
	}
}

func instancesOf(builders []*build) []instance.Instance {
	return lists.Map(builders, func(b *build) instance.Instance { return b.instance })
}

// judgeBalancers is the last guard. It is reached only by a builder that nothing but its grace holds.
func (b *build) judgeBalancers(plan *cleanup.Plan, now time.Time) {
	if !plan.Blocked() || plan.Reason == cleanup.Grace {
		plan.Guard(notBalanced.Judge(b, now))
	}
}

var notBalanced = cleanup.Guard[*build]{
	Name: "not-load-balanced",
	Rule: "No Classic Load Balancer or target group lists it, by its ID or by one of its addresses, in any state " +
		"of health. A group in another VPC counts unless the address lies in that VPC's own range. A hub also " +
		"asks each covered scope that shares its VPC, or reaches it by a peering or a gateway.",
	Reasons: []cleanup.ReasonHelp{
		{Code: LoadBalanced, Outcome: cleanup.Kept, Meaning: "A load balancer lists it, so it is a live server."},
	},
	Check: func(b *build, now time.Time) cleanup.Verdict {
		switch {
		case !b.balancersRead:
			return cleanup.Wait(now, cleanup.Deferred, "it has only now become due, so load balancers are yet to be read")
		case b.listing != balancer.Listing{}:
			return cleanup.Keep(LoadBalanced, "%s lists %s, so it is a live server whatever its tags say",
				b.listing.By, b.listing.Target)
		case b.unanswered != nil && b.work.Origin == cleanup.FromEvent && now.Before(b.work.Received.Add(askAgainFor)):
			return cleanup.Wait(b.work.Poll(now), cleanup.ScopeUnanswered, "%v", b.unanswered)
		case b.unanswered != nil:
			return cleanup.Keep(cleanup.ScopeUnanswered, "%v", b.unanswered)
		}
		return cleanup.Pass("no load balancer lists it")
	},
}
