package filesystem

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/fanout"
	"github.com/sexton/sexton/shared/clients/instance"
)

// listAbove is the number of named resources above which one listing of the
// account is cheaper than asking for each.
const listAbove = 10

// target is a file system or an access point that may have to go.
type target struct {
	ownership
	contents
	// parent is an access point's file system.
	parent *resource
	// trigger is an instance in this batch that owned it.
	trigger string
}

// batch is the state of one Observe.
type batch struct {
	*Cleaner
	catalog    *catalog
	departures []departure
	targets    []*target
	byID       map[string]*target
}

// Observe implements cleanup.Cleaner.
func (c *Cleaner) Observe(ctx context.Context, memory cleanup.Facts, work []cleanup.Work) []cleanup.Observation {
	b := &batch{Cleaner: c, catalog: newCatalog(), byID: map[string]*target{}}
	surveyErr := b.survey(ctx, work)
	observations := make([]cleanup.Observation, len(work))
	for i, w := range work {
		switch {
		case w.Kind != cleanup.Instance:
			observations[i] = b.observeResource(ctx, w)
		case surveyErr != nil:
			observations[i] = cleanup.Settled(cleanup.Fail(w.Ref, surveyErr))
		default:
			observations[i] = b.observeInstance(ctx, w)
		}
	}

	b.readOwners(ctx, memory)
	open := slices.DeleteFunc(slices.Clone(b.targets), func(t *target) bool { return !t.worthInspecting() })
	for i, err := range fanout.Each(c.Parallel, open, func(t *target) error {
		return c.inspect(ctx, memory, t, b.departures)
	}) {
		open[i].err = err
	}
	return observations
}

// survey reads the dead instances first, since their tags soon go.
func (b *batch) survey(ctx context.Context, work []cleanup.Work) error {
	var ids []string
	for _, w := range work {
		if w.Kind == cleanup.Instance {
			ids = append(ids, w.ID)
		}
	}
	instances, err := instance.ByID(ctx, b.EC2, ids)
	if err != nil {
		return err
	}
	for _, w := range work {
		if w.Kind == cleanup.Instance {
			b.departures = append(b.departures, departure{id: w.ID, tags: instances[w.ID].Tags, at: w.EventTime})
		}
	}
	if len(ids) > 0 || len(work) > listAbove {
		b.catalog, err = b.listAll(ctx)
	}
	return err
}

func (b *batch) observeInstance(ctx context.Context, w cleanup.Work) cleanup.Observation {
	d := b.departures[slices.IndexFunc(b.departures, func(d departure) bool { return d.id == w.ID })]
	var targets []*target
	for _, r := range b.catalog.claimed {
		if !d.owned(r) || b.catalog.goesWithParent(r) {
			continue
		}
		t, err := b.target(ctx, r)
		if err != nil {
			return cleanup.Settled(cleanup.Fail(w.Ref, err))
		}
		if t != nil {
			t.trigger, targets = cmp.Or(t.trigger, w.ID), append(targets, t)
		}
	}
	if len(targets) == 0 {
		return cleanup.Settled(cleanup.Conclude(w.Ref,
			"owned", cleanup.Skip(cleanup.NotOurs, "no file system or access point names it as an owner")))
	}
	return b.observation(w, targets...)
}

// owned takes in a tag that cannot be read but mentions the instance, so that it is reported.
func (d departure) owned(r *resource) bool {
	return slices.ContainsFunc(r.owners, func(o owner) bool { return o.includes(d.id, d.tags) }) ||
		r.unreadable != nil && strings.Contains(r.tags[ownedByTag], d.id)
}

func (b *batch) observeResource(ctx context.Context, w cleanup.Work) cleanup.Observation {
	var t *target
	r, err := b.lookUp(ctx, b.catalog, w.Ref)
	if r != nil {
		t, err = b.target(ctx, r)
	}
	switch {
	case err != nil:
		return cleanup.Settled(cleanup.Fail(w.Ref, err))
	case t == nil:
		gone := cleanup.Conclude(w.Ref, "exists", cleanup.Skip(cleanup.AlreadyGone, "it is gone"))
		gone.Instance = w.Instance
		return cleanup.Settled(gone)
	}
	return b.observation(w, t)
}

// target returns the batch's one target for a resource, or nil for an access
// point whose file system is gone.
func (b *batch) target(ctx context.Context, r *resource) (*target, error) {
	if t := b.byID[r.ref.ID]; t != nil {
		return t, nil
	}
	t := &target{ownership: ownership{resource: r, born: r.created}}
	if r.ref.Kind == AccessPoint {
		var err error
		if t.parent, err = b.lookUp(ctx, b.catalog, cleanup.Ref{Kind: FileSystem, ID: r.parentID}); t.parent == nil {
			return nil, err
		}
		t.born = t.parent.created // an access point has no creation time of its own
	}
	b.byID[r.ref.ID], b.targets = t, append(b.targets, t)
	return t, nil
}

func (b *batch) readOwners(ctx context.Context, memory cleanup.Facts) {
	ownerships := make([]*ownership, len(b.targets))
	for i, t := range b.targets {
		ownerships[i] = &t.ownership
	}
	b.readOwnerships(ctx, memory, ownerships, b.departures)
}

func (t *target) worthInspecting() bool {
	return t.ref.Kind == FileSystem && t.err == nil && !leaving(t.state) && len(t.owners) > 0 &&
		!t.tags.Keep() && !t.anyAlive()
}

func (b *batch) observation(w cleanup.Work, targets ...*target) cleanup.Observation {
	return func(now time.Time) []cleanup.Plan {
		plans := make([]cleanup.Plan, len(targets))
		for i, t := range targets {
			plans[i] = judgement{target: t, settings: b.Settings, work: w, now: now}.plan()
		}
		return plans
	}
}
