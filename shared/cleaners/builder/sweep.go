package builder

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/sexton/sexton/shared/cleaners/builder/packer"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/lists"
	"github.com/sexton/sexton/shared/cleanup/stretch"
	"github.com/sexton/sexton/shared/clients/instance"
	"github.com/sexton/sexton/shared/clients/launch"
)

// position is a page of a sweep's listing. It is stored as JSON.
type position struct {
	// Search counts the searches that are done. There is one for each filter, and then one for each kind of leftover.
	Search int    `json:"search"`
	Token  string `json:"token,omitempty"`
}

// candidates are what a stretch has found. They are stored as JSON.
type candidates struct {
	Builders  []cleanup.Ref `json:"builders,omitempty"`
	Leftovers []cleanup.Ref `json:"leftovers,omitempty"`
}

// sweep is one stretch of a scope's listing.
type sweep struct {
	*Cleaner
	filters []types.Filter
	// searches is how many the whole listing has.
	searches int

	found   candidates
	warning error
	// leftoversFailed ends their listing, and leaves them all to the next sweep.
	leftoversFailed bool
}

// List finds every builder that is still there, and then leftovers, whose IDs sort after theirs.
// A failure to list those holds up no builder.
func (c *Cleaner) List(ctx context.Context, facts cleanup.Facts, cursor string) (cleanup.Page, error) {
	s, at := c.newSweep(), c.Stretches.Begin(cursor)
	if err := s.listStretch(ctx, &at.Next); err != nil {
		return cleanup.Page{}, err
	}
	all := []candidates{s.found}
	if unfinished := at.Next.Search < s.searches; unfinished || at.Resumed() {
		err := c.Stretches.Save(ctx, facts, &at, s.found)
		if err != nil {
			return cleanup.Page{}, err
		}
		if unfinished {
			return cleanup.Page{Next: at.Cursor(), Warning: s.warning}, nil
		}
		if all, err = c.Stretches.Finish(ctx, facts, at); err != nil && !errors.Is(err, stretch.ErrLost) {
			return cleanup.Page{}, err
		}
		s.warning = cmp.Or(s.warning, err)
	}
	return cleanup.Page{Found: s.targets(all), Warning: s.warning}, nil
}

func (c *Cleaner) newSweep() *sweep {
	s := &sweep{Cleaner: c, filters: []types.Filter{instance.Filter("tag-key", Tag)}}
	for names := range instance.FilterChunks(c.Settings.Names) {
		s.filters = append(s.filters, instance.Filter("tag:Name", names...))
	}
	if s.searches = len(s.filters); c.Leftovers.On {
		s.searches += len(launch.Kinds)
	}
	return s
}

// listStretch lists at least one page, and moves the position on.
func (s *sweep) listStretch(ctx context.Context, at *position) (err error) {
	for more := stretch.Timer(ctx, s.Now); at.Search < s.searches; {
		kind := at.Search - len(s.filters)
		if kind < 0 {
			at.Token, err = s.listBuilders(ctx, s.filters[at.Search], at.Token)
		} else {
			at.Token = s.listLeftovers(ctx, launch.Kinds[kind].Kind, at.Token)
		}
		switch {
		case err != nil:
			return err
		case s.leftoversFailed:
			at.Search = s.searches
		case at.Token == "":
			at.Search++
		}
		if !more() {
			break
		}
	}
	return nil
}

func (s *sweep) listBuilders(ctx context.Context, filter types.Filter, token string) (next string, _ error) {
	page, next, err := instance.UnterminatedPage(ctx, s.EC2, filter, token)
	if errors.Is(err, instance.ErrTokenRefused) { // no retry would get past that
		s.warning = cmp.Or(s.warning, err)
		return "", nil
	}
	for _, inst := range page {
		if inst.State.Alive() && Marked(inst, s.Settings) {
			s.found.Builders = append(s.found.Builders, cleanup.Ref{Kind: cleanup.Instance, ID: inst.ID})
		}
	}
	return next, err
}

func (s *sweep) listLeftovers(ctx context.Context, kind cleanup.Kind, token string) (next string) {
	page, next, err := s.Leftovers.ListPage(ctx, kind, token)
	s.found.Leftovers = append(s.found.Leftovers, page...)
	s.warning, s.leftoversFailed = cmp.Or(s.warning, err), err != nil
	return next
}

// targets are all of the builders, and as many leftovers as the hour's cap has room for, in order of ID.
func (s *sweep) targets(stretches []candidates) []cleanup.Found {
	var builders, leftovers []cleanup.Ref
	for _, found := range stretches {
		builders, leftovers = append(builders, found.Builders...), append(leftovers, found.Leftovers...)
	}
	refs := lists.Distinct(builders)
	if !s.leftoversFailed {
		refs = append(refs, packer.Draw(leftovers, max(s.Settings.PerHour-len(refs), 1), s.Now())...)
	}
	slices.SortFunc(refs, func(a, b cleanup.Ref) int { return strings.Compare(a.ID, b.ID) })
	return lists.Map(refs, func(ref cleanup.Ref) cleanup.Found { return cleanup.Found{Key: ref.ID, Target: ref} })
}
