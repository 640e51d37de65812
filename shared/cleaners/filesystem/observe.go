package filesystem

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/sexton/sexton/shared/cleaners/proof/lifecycle"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/fanout"
	"github.com/sexton/sexton/shared/cleanup/lists"
	"github.com/sexton/sexton/shared/clients/awsapi"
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

// batch is the state of one Observe or List.
type batch struct {
	*Cleaner
	facts          cleanup.Facts
	sweeping       bool
	catalog        *catalog
	endedInstances []endedInstance
	// justEnded holds the work of each instance whose event EC2's reads may still be behind.
	justEnded map[string]cleanup.Work
	targets   []*target
	byID      map[string]*target
	launchers launchers
}

func (c *Cleaner) newBatch(facts cleanup.Facts) *batch {
	return &batch{
		Cleaner: c, facts: facts, catalog: newCatalog(), justEnded: map[string]cleanup.Work{}, byID: map[string]*target{},
	}
}

// Observe implements cleanup.Cleaner.
func (c *Cleaner) Observe(ctx context.Context, facts cleanup.Facts, work []cleanup.Work) []cleanup.Observation {
	b := c.newBatch(facts)
	err := b.readNamed(ctx, work)
	observations := make([]cleanup.Observation, len(work))
	for i, w := range work {
		switch {
		case w.Kind != cleanup.Instance:
			observations[i] = b.observeResource(ctx, w)
		case err != nil:
			observations[i] = cleanup.Settled(cleanup.Fail(w.Ref, err))
		default:
			observations[i] = b.observeInstance(ctx, w)
		}
	}
	b.readOwners(ctx)
	b.saveSiblings(ctx)
	b.inspectAll(ctx)
	return observations
}

// readNamed reads the instances that the work names, and the whole account.
// It reads neither for work that names only resources, if asking for each is quicker.
func (b *batch) readNamed(ctx context.Context, work []cleanup.Work) error {
	var ids, resources []string
	for _, w := range work {
		ended := w.Instance
		if w.Kind == cleanup.Instance {
			ids, ended = append(ids, w.ID), w.ID
		} else {
			resources = append(resources, w.ID)
		}
		if awsapi.Lagging(w, b.Now()) {
			b.justEnded[ended] = w
		}
	}
	slowToList := slices.ContainsFunc(work, func(w cleanup.Work) bool { return w.State == afterLongListing })
	if len(ids) == 0 && (len(resources) <= listAbove || slowToList) {
		return nil
	}
	var lives map[string]lifecycle.Life
	err := fanout.Together(b.Parallel,
		func() (err error) { lives, err = b.readLives(ctx, ids, false); return err },
		func() (err error) { b.catalog, err = b.listAll(ctx, resources...); return err },
	)
	for _, w := range work {
		if w.Kind == cleanup.Instance {
			d := endedInstance{Instance: lives[w.ID].Instance, at: w.EventTime}
			d.ID = w.ID
			b.endedInstances = append(b.endedInstances, d)
		}
	}
	return err
}

func (b *batch) observeInstance(ctx context.Context, w cleanup.Work) cleanup.Observation {
	d := b.endedInstances[slices.IndexFunc(b.endedInstances, func(d endedInstance) bool { return d.ID == w.ID })]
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
			claimed, cleanup.Skip(cleanup.NotOurs, "no file system or access point names it as an owner")))
	}
	return b.observation(w, targets...)
}

// owned takes in a tag that cannot be used but mentions the instance, so that it is reported.
func (d endedInstance) owned(r *resource) bool {
	return slices.ContainsFunc(r.owners, func(o owner) bool { return o.includes(d.ID, d.Tags) }) ||
		len(r.owners) == 0 && strings.Contains(r.tags[ownedByTag], d.ID)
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
		gone := cleanup.Conclude(w.Ref, exists, cleanup.Skip(cleanup.AlreadyGone, "it is gone"))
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

func (b *batch) readOwners(ctx context.Context) {
	var ownerships []*ownership
	var refs []cleanup.Ref
	for _, t := range b.targets {
		if ownerships = append(ownerships, &t.ownership); !b.sweeping {
			refs = append(refs, t.ref)
		}
	}
	b.readOwnerships(ctx, ownerships, refs...)
}

func (b *batch) observation(w cleanup.Work, targets ...*target) cleanup.Observation {
	return func(now time.Time) []cleanup.Plan {
		return lists.Map(targets, func(t *target) cleanup.Plan {
			return judgement{target: t, settings: b.Settings, justEnded: b.justEnded, work: w, now: now}.plan()
		})
	}
}
