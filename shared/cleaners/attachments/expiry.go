package attachments

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/fanout"
	"github.com/sexton/sexton/shared/cleanup/lists"
	"github.com/sexton/sexton/shared/clients/attachment"
	"github.com/sexton/sexton/shared/clients/image"
	"github.com/sexton/sexton/shared/clients/launch"
)

// expiry is a snapshot whose days may have passed.
type expiry struct {
	cleanup.Ref
	snapshot attachment.Snapshot
	saved    savedVolume
	life     time.Duration
	// removed is set if Sexton has deleted it once.
	removed bool
	// use says what still uses the snapshot, or is empty.
	use     string
	lookups []lookup
	learned []cleanup.Fact
	err     error
}

func (e *expiry) end() time.Time {
	if e.saved.Deleted.After(e.snapshot.Started) {
		return e.saved.Deleted.Add(e.life)
	}
	return e.snapshot.Started.Add(e.life)
}

func (e *expiry) archived() bool {
	return e.snapshot.Archived || e.snapshot.BackFromArchive || e.saved.Archived
}

func expiryKeys(snapshotIDs []string) []cleanup.FactKey {
	return append(lists.Map(snapshotIDs, savedKey), lists.Map(snapshotIDs, removedKey)...)
}

func (e *expiry) recall(known map[cleanup.FactKey]cleanup.Fact) (err error) {
	_, e.removed = known[removedKey(e.ID)]
	e.saved, err = savedIn(known, e.ID)
	return err
}

// readExpiries reads the snapshots that the work names.
func (c *Cleaner) readExpiries(ctx context.Context, facts cleanup.Facts, work []cleanup.Work) map[string]*expiry {
	byID := map[string]*expiry{}
	for _, w := range work {
		if w.Kind == attachment.SnapshotKind {
			byID[w.ID] = &expiry{Ref: w.Ref, life: c.SnapshotLife}
		}
	}
	ids := slices.Sorted(maps.Keys(byID))
	snapshots, err := c.Client.SnapshotsByID(ctx, ids...)
	known, ledgerErr := facts.Get(ctx, expiryKeys(ids))
	var present []*expiry
	for _, id := range ids {
		e := byID[id]
		e.snapshot, e.err = snapshots[id], cmp.Or(err, ledgerErr, e.recall(known))
		if e.err == nil && e.snapshot.ID != "" {
			present, e.lookups = append(present, e), c.lookupsForExpiry(e)
		}
	}
	if len(present) > 0 {
		c.findUses(ctx, present)
	}
	return byID
}

func (c *Cleaner) findUses(ctx context.Context, all []*expiry) {
	var images map[string][]image.Image
	var launches map[string]launch.User
	ids := lists.Map(all, func(e *expiry) string { return e.ID })
	err := fanout.Together(c.Lives.Parallel,
		func() (err error) { images, err = image.Holding(ctx, c.Images, ids); return err },
		func() (err error) { launches, err = c.Launch.References(ctx); return err },
	)
	sharedWith, errs := fanout.Gather(c.Lives.Parallel, ids, func(id string) ([]string, error) {
		return image.SnapshotSharedWith(ctx, c.Images, id)
	})
	for i, e := range all {
		switch e.err = cmp.Or(err, errs[i]); {
		case len(images[e.ID]) > 0:
			e.use = "the image " + images[e.ID][0].ID + " has it as a disk"
		case launches[e.ID].ID != "":
			e.use = "the " + launches[e.ID].String() + " names it"
		case len(sharedWith[i]) > 0:
			e.use = "it is shared with " + sharedWith[i][0]
		case e.archived():
			e.use = "someone has archived it"
		}
	}
}

func (e *expiry) plan(now time.Time) cleanup.Plan {
	plan := cleanup.Plan{
		Subject: cleanup.Subject{Target: e.Ref, Instance: e.saved.Instance, Name: e.snapshot.Tags["Name"]},
		Writes:  cleanup.Writes{Learned: e.learned},
		Actions: cleanup.Actions{Capped: true},
		Requeue: cleanup.Requeue{Follow: true, SweepFinishes: true},
	}
	switch {
	case e.err != nil:
		plan.Fail(e.err)
	case e.snapshot.ID == "":
		plan.Guard(exists, cleanup.Skip(cleanup.AlreadyGone, "it is gone"))
		if e.saved.Expired {
			plan.Writes.Done = removedFact(e.ID, e.saved.Instance, now)
		}
	default:
		plan.Guard(ownSnapshot.Judge(e, now))
		plan.Guard(notKept.Judge(e.snapshot.Tags, now))
		plan.Guard(notRestored.Judge(e.removed, now))
		plan.Guard(snapshotExpired.Judge(e, now))
		plan.Guard(snapshotUnused.Judge(e, now))
		waitForLookups(&plan, e.lookups, now)
		plan.Propose(SnapshotExpired, "the snapshot of "+e.snapshot.Volume+" expired at "+cleanup.Stamp(e.end()),
			cleanup.Step{Action: cleanup.Delete, Resource: e.Ref, Irreversible: true})
		expired := e.saved
		expired.Snapshot, expired.Expired, expired.rank = e.ID, true, expired.rank+1
		if plan.Outcome == cleanup.WouldClean {
			plan.Writes.Backup, plan.Writes.Done = new(expired.fact(e.life)), removedFact(e.ID, e.saved.Instance, now)
		}
	}
	return plan
}
