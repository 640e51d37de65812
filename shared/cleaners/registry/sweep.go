package registry

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/sexton/sexton/shared/cleaners/proof/roster"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/lists"
	"github.com/sexton/sexton/shared/cleanup/stretch"
)

// leadsAtOnce bounds what a walk holds in memory, and fills the ledger's parallel reads.
const leadsAtOnce = 2000

// List finds the entries whose last holder, by the roster, has ended.
func (c *Cleaner[E]) List(ctx context.Context, facts cleanup.Facts, cursor string) (page cleanup.Page, _ error) {
	at := c.stretches.Begin(cursor)
	resumed := at.Resumed()
	if c.EachSweep != nil && !resumed {
		page.Warning = c.EachSweep(ctx, c.sources(facts))
	}
	if !c.lists() {
		return page, nil
	}
	s := &sweep[E]{Cleaner: c, facts: facts, at: at}
	if !resumed && c.last.inUse(c.Env.Now()) {
		s.candidates = map[string]candidates{}
	}
	listErr, err := c.walk(ctx, facts,
		func(visit func(Lead)) error { return s.listStretch(ctx, visit) },
		func(leads []Lead, holders [][]roster.Holder) error { return s.take(ctx, leads, holders) })
	gotNowhere := !resumed && s.next == nil && s.visited == 0 && !slices.ContainsFunc(s.Listed, placeListing.whole)
	if err != nil || listErr != nil && (gotNowhere || ctx.Err() != nil) {
		return cleanup.Page{}, cmp.Or(err, listErr)
	}
	page.Warning = cmp.Or(listErr, page.Warning)
	if resumed || s.next != nil {
		return s.endStretch(ctx, page)
	}
	page = s.finish(ctx, page)
	if page.Warning != nil {
		s.candidates = nil
	}
	if c.Pager != nil {
		c.last.keep(s.Listed, s.candidates)
	}
	return page, nil
}

// swept is what a stretch of a sweep found, or all of them. It is stored as JSON.
type swept struct {
	Listed listing         `json:"listed"`
	Found  []cleanup.Found `json:"found,omitempty"`
}

func join(stretches []swept) (all swept) {
	for _, one := range stretches {
		all.Listed, all.Found = all.Listed.followedBy(one.Listed), append(all.Found, one.Found...)
	}
	return all
}

// sweep is one call of List.
type sweep[E Entry] struct {
	*Cleaner[E]
	swept
	facts cleanup.Facts
	at    stretch.Progress[position]
	// next is nil once the last page has been listed.
	next    *position
	visited int
	// candidates has each place's, if later batches are likely to want them.
	candidates map[string]candidates
}

func (s *sweep[E]) listStretch(ctx context.Context, visit func(Lead)) (err error) {
	if s.Pager == nil {
		s.Listed, err = s.list(ctx, s.facts, visit)
		return err
	}
	if s.candidates != nil {
		for _, place := range s.Pager.Places() {
			s.candidates[place] = candidates{}
		}
	}
	s.Listed, s.next, err = s.listFrom(ctx, s.at.Next, visit, stretch.Timer(ctx, s.Env.Now))
	return err
}

func (s *sweep[E]) take(ctx context.Context, leads []Lead, holders [][]roster.Holder) error {
	s.visited += len(leads)
	var stale []staleEntry
	for i, lead := range leads {
		if inPlace, wanted := s.candidates[lead.place()]; wanted {
			inPlace.add(lead)
		}
		for _, holder := range holders[i] {
			if holder.Over && !lead.Keep && (s.Shared || holder.Scope == s.Env.Scope) {
				stale = append(stale, staleEntry{lead: lead, Found: cleanup.Found{
					Key:    strings.Join([]string{lead.Organization, lead.ID, holder.ID}, " "),
					Target: lead.Ref, Instance: holder.ID, Scope: holder.Scope,
				}})
			}
		}
	}
	due, err := s.due(ctx, s.facts, stale)
	s.Found = append(s.Found, due...)
	return err
}

// endStretch saves one of several and, after the last, finishes the sweep with all of them.
func (s *sweep[E]) endStretch(ctx context.Context, page cleanup.Page) (cleanup.Page, error) {
	if err := s.stretches.Save(ctx, s.facts, &s.at, s.swept); err != nil {
		return cleanup.Page{}, err
	}
	if s.next != nil {
		s.at.Next = *s.next
		page.Next = s.at.Cursor()
		return page, nil
	}
	all, err := s.stretches.Finish(ctx, s.facts, s.at)
	if errors.Is(err, stretch.ErrLost) {
		return cleanup.Page{Warning: err}, nil
	} else if err != nil {
		return cleanup.Page{}, err
	}
	// The work that is queued needs the marks.
	s.swept, page.Learned = join(all), []cleanup.Fact{s.stretches.AsLast(s.at)}
	return s.finish(ctx, page), nil
}

func (s *sweep[E]) finish(ctx context.Context, page cleanup.Page) cleanup.Page {
	page.Warning = cmp.Or(page.Warning, s.remember(ctx, s.facts, s.Listed, time.Time{}))
	page.Found = s.Found
	slices.SortFunc(page.Found, func(a, b cleanup.Found) int { return strings.Compare(a.Key, b.Key) })
	return page
}

// walk gives take the leads that list visits, in groups, with their holders. It tells
// a failure that leaves the rest good, such as one zone's or one row's, from any other.
func (c *Cleaner[E]) walk(
	ctx context.Context, facts cleanup.Facts,
	list func(visit func(Lead)) error, take func([]Lead, [][]roster.Holder) error,
) (listErr, err error) {
	var group []Lead
	var unreadable error
	flush := func() {
		var holders [][]roster.Holder
		if err == nil {
			var rowErrs []error
			holders, rowErrs, err = c.lastHolders(ctx, facts, group)
			unreadable = cmp.Or(unreadable, cmp.Or(rowErrs...))
		}
		if err == nil {
			err = take(group, holders)
		}
		group = group[:0]
	}
	listErr = list(func(lead Lead) {
		if group = append(group, lead); len(group) == leadsAtOnce {
			flush()
		}
	})
	flush()
	return cmp.Or(listErr, unreadable), err
}

// walkAll is walk for the whole registry.
func (c *Cleaner[E]) walkAll(
	ctx context.Context, facts cleanup.Facts, take func([]Lead, [][]roster.Holder) error,
) (listErr, err error) {
	return c.walk(ctx, facts, func(visit func(Lead)) error {
		_, err := c.list(ctx, facts, visit)
		return err
	}, take)
}

// lastHolders asks the roster who last had what each lead points to. rowErrs has each lead's unreadable row.
func (c *Cleaner[E]) lastHolders(
	ctx context.Context, facts cleanup.Facts, leads []Lead,
) (holders [][]roster.Holder, rowErrs []error, err error) {
	keys := lists.Map(leads, holderKeys)
	known, err := facts.Get(ctx, slices.Concat(keys...))
	holders, rowErrs = make([][]roster.Holder, len(leads)), make([]error, len(leads))
	for i := range leads {
		for _, key := range keys[i] {
			holder, rowErr := cleanup.FactIn[roster.Holder](known, key)
			if rowErrs[i] = cmp.Or(rowErrs[i], rowErr); holder.ID != "" && !slices.Contains(holders[i], holder) {
				holders[i] = append(holders[i], holder)
			}
		}
	}
	if err == nil {
		err = c.addStagedOwners(ctx, facts, leads, holders, rowErrs)
	}
	return holders, rowErrs, err
}

func holderKeys(lead Lead) []cleanup.FactKey {
	if len(lead.Instances) > 0 {
		return lists.Map(lead.Instances, roster.IDKey)
	}
	if lead.Computer != "" {
		return []cleanup.FactKey{roster.ComputerKey(lead.Computer)}
	}
	return append(lists.Map(lead.Names, roster.NameKey), lists.Map(lead.Addresses, roster.AddressKey)...)
}
