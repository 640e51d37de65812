package registry

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/sexton/sexton/shared/cleaners/proof/roster"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/lists"
	"github.com/sexton/sexton/shared/clients/instance"
)

// candidates are the entries of one listing, under each clue that could tie them to an instance.
type candidates map[string][]*Lead

func (c candidates) add(lead Lead) {
	for _, clue := range clues(lead.Instances, lead.Names, lead.Addresses) {
		c[clue] = append(c[clue], &lead)
	}
}

func clues(ids, names []string, addresses []instance.Address) []string {
	return slices.Concat(ids,
		lists.Map(names, func(name string) string { return instance.ParseHost(name).Label() }),
		lists.Map(addresses, func(a instance.Address) string { return a.IP.String() }))
}

func (q *lookup[E]) clues() []string {
	return clues([]string{q.ID}, roster.Values(q.Record.Names), roster.Values(q.Record.Addresses))
}

// findEntries finds the entries of all the dead instances in the batch, with one listing at most.
func (c *Cleaner[E]) findEntries(ctx context.Context, facts cleanup.Facts, lookups []*lookup[E]) {
	asking := slices.DeleteFunc(slices.Clone(lookups), func(q *lookup[E]) bool {
		return q.work.Kind != cleanup.Instance || q.Err != nil || q.blocked(c.Env.Now())
	})
	if len(asking) == 0 {
		return
	}
	var found []candidates
	var err error
	if c.Pager != nil {
		found, err = c.sharedListings(ctx, facts, asking)
	} else {
		found, err = c.ownListing(ctx, facts, asking)
	}
	for _, q := range asking {
		if !q.nextListing.IsZero() {
			continue
		}
		q.unlisted = err
		for _, inPlace := range found {
			q.addFrom(inPlace)
		}
	}
}

func (q *lookup[E]) addFrom(found candidates) {
	for _, clue := range q.clues() {
		for _, lead := range found[clue] {
			if q.pointedAtBy(*lead) {
				q.add(lead.Ref)
			}
		}
	}
}

// ownListing lists the registry for one batch, and keeps only what may be that batch's.
func (c *Cleaner[E]) ownListing(ctx context.Context, facts cleanup.Facts, asking []*lookup[E]) ([]candidates, error) {
	found, wanted := candidates{}, map[string]bool{}
	var lastEnd time.Time
	for _, q := range asking {
		if over := q.surelyOver(); over.After(lastEnd) {
			lastEnd = over
		}
		for _, clue := range q.clues() {
			wanted[clue] = true
		}
	}
	isWanted := func(clue string) bool { return wanted[clue] }
	listed, err := c.list(ctx, facts, func(lead Lead) {
		if slices.ContainsFunc(clues(lead.Instances, lead.Names, lead.Addresses), isWanted) {
			found.add(lead)
		}
	})
	if !lastEnd.IsZero() {
		err = cmp.Or(err, c.remember(ctx, facts, listed, lastEnd))
	}
	return []candidates{found}, err
}
