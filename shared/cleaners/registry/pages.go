package registry

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
)

// Lister lists a registry in one go.
type Lister interface {
	// List visits every entry that could be an instance's, from one goroutine at a time.
	// It goes on past a server that fails, and then returns the failure.
	// complete names the places, as Lead.Place does, that it has listed whole.
	List(ctx context.Context, visit func(Lead)) (complete []string, err error)
}

// Pager lists a registry that takes many calls. The last listing then stays in memory
// for later batches, and a sweep's goes on from one invocation to the next.
type Pager interface {
	// Places names the zones or the like, as Lead.Place does. Where every entry
	// holds its instance's ID, no listing needs to be stored, and the one place has no name.
	Places() []string
	// ListPages visits a place's pages for as long as more are wanted. The first page has the empty token.
	ListPages(ctx context.Context, place, token string, visit func(Page) (more bool)) error
}

// Page is what one call of a listing gives.
type Page struct {
	// Leads has every entry that could be an instance's.
	Leads []Lead
	Marks []Mark
	// Next is the token of the following page, or empty after the last.
	Next string
}

// placeListing is what a run of pages showed of one place. A sweep stores it as JSON.
type placeListing struct {
	Place string    `json:"place"`
	Began time.Time `json:"began"`
	Ended time.Time `json:"ended"`
	// From is the token of its first page, and Next that of the page after its last.
	From    string        `json:"from,omitempty"`
	Next    string        `json:"next,omitempty"`
	Failed  bool          `json:"failed,omitempty"`
	Entries []fingerprint `json:"entries,omitempty"`
	Marks   []Mark        `json:"marks,omitempty"`
}

// whole reports whether it has every page, so that what it lacks was not there.
func (l placeListing) whole() bool { return l.From == "" && l.Next == "" && !l.Failed }

// listing is one walk of the registry, or a stretch of one.
type listing []placeListing

// followedBy adds a later stretch. A place that was begun in the one and went on in the other becomes one again.
func (l listing) followedBy(later listing) listing {
	if len(l) == 0 || len(later) == 0 || later[0].From == "" {
		return append(l, later...)
	}
	last, rest := &l[len(l)-1], later[0]
	last.Failed = last.Failed || rest.Failed || last.Place != rest.Place || last.Next != rest.From
	last.Next, last.Ended = rest.Next, rest.Ended
	last.Entries, last.Marks = append(last.Entries, rest.Entries...), append(last.Marks, rest.Marks...)
	return append(l, later[1:]...)
}

// position is a page of a place.
type position struct {
	Place string `json:"place"`
	Token string `json:"token,omitempty"`
}

func always() bool { return true }

// list walks the registry. With an error, the listing still has what the other places showed.
func (c *Cleaner[E]) list(ctx context.Context, facts cleanup.Facts, visit func(Lead)) (listing, error) {
	switch {
	case c.Pager != nil:
		listed, _, err := c.listFrom(ctx, position{}, visit, always)
		c.last.keep(listed, nil)
		return listed, err
	case c.Lister != nil:
		return c.listInOneGo(ctx, facts, visit)
	}
	return nil, fmt.Errorf("the options of %s have neither a Lister nor a Pager", c.Function)
}

func (c *Cleaner[E]) listInOneGo(
	ctx context.Context, facts cleanup.Facts, visit func(Lead),
) (listed listing, _ error) {
	if c.BeforeListing != nil {
		if err := c.BeforeListing(ctx, facts); err != nil {
			return nil, err
		}
	}
	began, entries := c.Env.Now(), map[string][]fingerprint{}
	complete, err := c.Lister.List(ctx, func(lead Lead) {
		if place := lead.place(); place != "" {
			entries[place] = append(entries[place], fingerprintOf(lead.Ref))
		}
		visit(lead)
	})
	for _, place := range complete {
		listed = append(listed, placeListing{Place: place, Began: began, Entries: entries[place]})
	}
	if c.AfterListing != nil {
		err = cmp.Or(err, c.AfterListing(ctx, facts))
	}
	return listed, err
}

// listFrom lists one page, and then more for as long as they are wanted. It goes on past a place
// that fails, and returns the first failure. next is where it stopped, or nil at the end.
func (c *Cleaner[E]) listFrom(
	ctx context.Context, from position, visit func(Lead), more func() bool,
) (listed listing, next *position, first error) {
	places := c.Pager.Places()
	for _, place := range places[max(slices.Index(places, from.Place), 0):] {
		at := position{Place: place}
		if place == from.Place {
			at = from
		}
		if len(listed) > 0 && !more() {
			return listed, &at, first
		}
		one, err := c.listPlace(ctx, at, visit, more)
		if listed, first = append(listed, one), cmp.Or(first, err); err == nil && one.Next != "" {
			return listed, &position{Place: place, Token: one.Next}, first
		}
	}
	return listed, nil, first
}

func (c *Cleaner[E]) listPlace(
	ctx context.Context, from position, visit func(Lead), more func() bool,
) (placeListing, error) {
	l := placeListing{Place: from.Place, Began: c.Env.Now(), From: from.Token}
	err := c.Pager.ListPages(ctx, from.Place, from.Token, func(page Page) bool {
		for _, lead := range page.Leads {
			if l.Place != "" {
				l.Entries = append(l.Entries, fingerprintOf(lead.Ref))
			}
			visit(lead)
		}
		l.Marks, l.Next = append(l.Marks, page.Marks...), page.Next
		return more()
	})
	l.Ended, l.Failed = c.Env.Now(), err != nil
	return l, err
}
