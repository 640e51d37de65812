package registry

import (
	"context"
	"slices"
	"time"

	"github.com/sexton/sexton/shared/cleaners/proof/roster"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/lists"
)

// marksLifetime is how long a listing shows who owns the entries in it. A controller
// makes an entry and its mark in one change, so a listing that has the one has the other.
const marksLifetime = 10 * time.Minute

// Mark is a record by which another controller claims some entry of the same place. It can be on any page.
type Mark struct {
	Name      string `json:"name"`
	Encrypted bool   `json:"encrypted,omitempty"`
}

// marksQuestion is an entry that someone may have marked.
type marksQuestion struct {
	entry  fingerprint
	origin cleanup.Origin
	owner  roster.Record
}

// MarksIn returns all the marks of the place in which the cases lie, from a whole listing that is recent enough.
func MarksIn[E Entry](ctx context.Context, from Sources, place string, cases []*Case[E]) ([]Mark, error) {
	return from.marks(ctx, from.Facts, place, lists.Map(cases, func(k *Case[E]) marksQuestion {
		return marksQuestion{entry: fingerprintOf(k.Ref), origin: k.Work.Origin, owner: k.Owner}
	}))
}

// showsMarks reports whether the listing's marks can stand for those that the entries have now.
func (l lastListing) showsMarks(asked []marksQuestion, now time.Time) bool {
	// A place that takes longer to list than a plan may last must still be cleaned.
	justListed := now.Sub(l.Ended) < 2*l.Ended.Sub(l.Began)
	if justListed && !l.inStretches {
		return true
	}
	return (justListed || now.Sub(l.Began) < marksLifetime) && !slices.ContainsFunc(asked, func(q marksQuestion) bool {
		return q.origin == cleanup.FromOperator || l.Began.Before(q.owner.GraceFrom()) ||
			!slices.Contains(l.Entries, q.entry)
	})
}

func (c *Cleaner[E]) marks(
	ctx context.Context, facts cleanup.Facts, place string, asked []marksQuestion,
) ([]Mark, error) {
	if c.Pager == nil {
		return nil, nil
	}
	c.last.Lock()
	defer c.last.Unlock()
	if last := c.last.places[place]; last.showsMarks(asked, c.Env.Now()) {
		return last.Marks, nil
	}
	if !slices.ContainsFunc(asked, func(q marksQuestion) bool { return q.origin != cleanup.FromOperator }) {
		// No later batch would use the candidates.
		listed, err := c.listPlace(ctx, position{Place: place}, func(Lead) {}, always)
		if err == nil {
			c.last.places[place] = lastListing{placeListing: listed}
		}
		return listed.Marks, err
	}
	// A place that the sweep could list only in stretches may never fit in one invocation.
	stretches, err := c.stretches.Last(ctx, facts)
	if err != nil {
		return nil, err
	}
	for _, listed := range join(stretches).Listed {
		last := lastListing{placeListing: listed, inStretches: true}
		if last.Place == place && last.whole() && last.showsMarks(asked, c.Env.Now()) {
			c.last.places[place] = last
			return last.Marks, nil
		}
	}
	fresh, err := c.listAgain(ctx, facts, place)
	return fresh.Marks, err
}
