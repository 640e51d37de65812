package registry

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
)

// A listing only finds candidates, and each is read again before its delete. A dead instance makes no
// further entry, so one listing serves every end that came before it, in this batch or a later one.
const (
	// listEvery is how long after a listing an end waits for the next, as far as its grace allows.
	listEvery = 10 * time.Minute
	// listingLifetime leaves what was added since then to the sweeps for no longer than their own hour.
	listingLifetime = time.Hour
	// endPrecision allows for EC2 and its events, which give an end in whole seconds.
	endPrecision = time.Second
)

// lastListings has a warm function's last whole listing of each of a Pager's places. Its lock is
// held while a batch makes the next, so that a hub's scopes, which share it, do not each list the same place.
type lastListings struct {
	sync.Mutex
	places map[string]lastListing
}

type lastListing struct {
	placeListing
	// candidates is nil where only the marks are kept. Later batches take a listing
	// that has candidates as their own look, so it must be in the ledger too.
	candidates candidates
	// inStretches is set for that of a sweep that took several.
	inStretches bool
}

// serves reports whether the listing has all that the instance left. A person gets what is there now.
func (l lastListing) serves(d *death, now time.Time) bool {
	over := d.surelyOver()
	return l.candidates != nil && d.work.Origin != cleanup.FromOperator && !over.IsZero() &&
		l.Began.After(over.Add(endPrecision)) && now.Sub(l.Began) < listingLifetime
}

func (l lastListing) hasCandidatesSince(t time.Time) bool {
	return l.candidates != nil && l.Began.After(t)
}

// inUse reports whether events are coming fast enough to share listings.
func (l *lastListings) inUse(now time.Time) bool {
	l.Lock()
	defer l.Unlock()
	for _, last := range l.places {
		if last.hasCandidatesSince(now.Add(-2 * listEvery)) {
			return true
		}
	}
	return false
}

// keep takes each place that was listed whole, with any candidates.
func (l *lastListings) keep(listed listing, byPlace map[string]candidates) {
	l.Lock()
	defer l.Unlock()
	for _, one := range listed {
		if one.whole() {
			l.places[one.Place] = lastListing{placeListing: one, candidates: byPlace[one.Place]}
		}
	}
}

// sharedListings lists a place again only if some end in the batch came after its last listing, and cannot wait.
func (c *Cleaner[E]) sharedListings(
	ctx context.Context, facts cleanup.Facts, asking []*lookup[E],
) (found []candidates, first error) {
	c.last.Lock()
	defer c.last.Unlock()
	now := c.Env.Now()
	for _, place := range c.Pager.Places() {
		last := c.last.places[place]
		recent := last.hasCandidatesSince(now.Add(-listEvery))
		unserved := slices.DeleteFunc(slices.Clone(asking), func(q *lookup[E]) bool { return last.serves(q.death, now) })
		cannotWait := func(q *lookup[E]) bool {
			return q.work.Origin != cleanup.FromEvent || !recent || !now.Before(c.graceEnd(q.death))
		}
		if slices.ContainsFunc(unserved, cannotWait) {
			fresh, err := c.listAgain(ctx, facts, place)
			found, first = append(found, fresh.candidates), cmp.Or(first, err)
			continue
		}
		for _, q := range unserved {
			// At the end of a short grace, one look does what would otherwise take two.
			q.nextListing = slices.MinFunc([]time.Time{c.graceEnd(q.death), now.Add(listEvery)}, time.Time.Compare)
		}
		found = append(found, last.candidates)
	}
	return found, first
}

// listAgain replaces a place's last listing, under its lock. With an error, it returns what it did find.
func (c *Cleaner[E]) listAgain(ctx context.Context, facts cleanup.Facts, place string) (lastListing, error) {
	delete(c.last.places, place) // so that two are never in memory
	found := candidates{}
	listed, err := c.listPlace(ctx, position{Place: place}, found.add, always)
	fresh := lastListing{placeListing: listed, candidates: found}
	if err = cmp.Or(err, c.remember(ctx, facts, listing{listed}, time.Time{})); err == nil {
		c.last.places[place] = fresh
	}
	return fresh, err
}
