package attachments

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/sexton/sexton/shared/cleaners/proof/roster"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/fanout"
	"github.com/sexton/sexton/shared/cleanup/lists"
	"github.com/sexton/sexton/shared/clients/apihistory"
	"github.com/sexton/sexton/shared/clients/attachment"
	"github.com/sexton/sexton/shared/clients/launch"
)

// shutdownTime is how long a volume may stay attached after its instance's end, which EC2 dates by the request.
const shutdownTime = 5 * time.Minute

// target is a volume or an interface, with all that has been read about it.
type target struct {
	attachment.Attachment
	gone    bool
	err     error
	learned []cleanup.Fact
	owners  []owner
	claim   claim
	// removedWith is the instance with which Sexton has deleted it once.
	removedWith string
	// borrower is what CloudTrail has shown of an interface's use by an instance that the roster missed.
	borrower apihistory.Attachment
	handling handling

	// The rest is read only for one that may go.

	// groups are the groups, fleets and templates that may hand it to another instance, and group is one that exists.
	groups []string
	group  launch.User
	// launchGroups and launchGroup are the same for a volume that seems to have come with their instance's launch.
	launchGroups []string
	launchGroup  launch.User
	// attachedLater is set for a volume whose metrics go on after its owners let go of it.
	attachedLater bool
	// namedBy is something that refers to an interface.
	namedBy string
	// snapshot is the one that the claim led to, and saved is its row in the ledger.
	snapshot attachment.Snapshot
	saved    savedVolume
	// lookups are the questions for CloudTrail that are still open.
	lookups []lookup
}

// Observe implements cleanup.Cleaner.
func (c *Cleaner) Observe(ctx context.Context, facts cleanup.Facts, work []cleanup.Work) []cleanup.Observation {
	named, errs := targetsOf(ctx, facts, work)
	targets := c.read(ctx, facts, slices.Concat(named...), announcedEnds(work))
	c.inspect(ctx, facts, targets)
	byID := map[string]*target{}
	for _, t := range targets {
		byID[t.ID] = t
	}
	snapshots := c.readExpiries(ctx, facts, work)
	budget := lookupBudget(lookupsPerLook)
	for i, w := range work {
		budget.spendOnSnapshot(ctx, snapshots[w.ID], c.Now())
		for _, ref := range named[i] {
			budget.spendOn(ctx, c.judgement(byID[ref.ID], w), c.Now())
		}
	}

	observations := make([]cleanup.Observation, len(work))
	for i, w := range work {
		switch {
		case errs[i] != nil:
			observations[i] = cleanup.Settled(cleanup.Fail(w.Ref, errs[i]))
		case w.Kind == attachment.SnapshotKind:
			observations[i] = func(now time.Time) []cleanup.Plan { return []cleanup.Plan{snapshots[w.ID].plan(now)} }
		case len(named[i]) == 0:
			observations[i] = cleanup.Settled(cleanup.Conclude(w.Ref, exists,
				cleanup.Skip(cleanup.NotOurs, "the roster shows no volume or interface that would outlive it")))
		default:
			observations[i] = func(now time.Time) []cleanup.Plan {
				return lists.Map(named[i], func(ref cleanup.Ref) cleanup.Plan {
					return c.judgement(byID[ref.ID], w).plan(now)
				})
			}
		}
	}
	return observations
}

// targetsOf gives the volumes and interfaces that each item of work names, or that its instance has had.
func targetsOf(ctx context.Context, facts cleanup.Facts, work []cleanup.Work) ([][]cleanup.Ref, []error) {
	var keys []cleanup.FactKey
	for _, w := range work {
		if w.Kind == cleanup.Instance {
			keys = append(keys, roster.Key(w.ID))
		}
	}
	known, err := facts.Get(ctx, keys)
	named, errs := make([][]cleanup.Ref, len(work)), make([]error, len(work))
	for i, w := range work {
		switch w.Kind {
		case attachment.VolumeKind, attachment.InterfaceKind:
			named[i] = []cleanup.Ref{w.Ref}
		case cleanup.Instance:
			record, recordErr := roster.In(known, w.ID)
			named[i], errs[i] = lists.Map(record.Attachments, refOf), cmp.Or(err, recordErr)
		default: // a snapshot names nothing further
		}
	}
	return named, errs
}

func refOf(a roster.Attachment) cleanup.Ref {
	if strings.HasPrefix(a.ID, "vol-") {
		return cleanup.Ref{Kind: attachment.VolumeKind, ID: a.ID}
	}
	return cleanup.Ref{Kind: attachment.InterfaceKind, ID: a.ID}
}

// instanceOf is the instance whose end led to the work, or empty.
func instanceOf(w cleanup.Work) string {
	if w.Kind == cleanup.Instance {
		return w.ID
	}
	return w.Instance
}

// announcedEnds leaves out the ends that the roster inferred, which its records date better.
func announcedEnds(work []cleanup.Work) map[string]time.Time {
	ends := map[string]time.Time{}
	for _, w := range work {
		if !w.EventTime.IsZero() && !w.Inferred {
			ends[instanceOf(w)] = w.EventTime
		}
	}
	return ends
}

// read describes the resources, and finds their owners.
func (c *Cleaner) read(
	ctx context.Context, facts cleanup.Facts, refs []cleanup.Ref, announced map[string]time.Time,
) []*target {
	seen := c.Now()
	kinds := lists.Groups(lists.Distinct(refs), func(ref cleanup.Ref) cleanup.Kind { return ref.Kind })
	found, errs := fanout.Gather(c.Lives.Parallel, kinds, func(same []cleanup.Ref) (described, error) {
		return c.Client.ByID(ctx, same[0].Kind, lists.Map(same, func(ref cleanup.Ref) string { return ref.ID }))
	})
	var targets []*target
	for i, same := range kinds {
		for _, ref := range same {
			a, there := found[i][ref.ID]
			a.Ref = ref
			targets = append(targets, &target{Attachment: a, gone: !there, err: errs[i]})
		}
	}
	c.readOwners(ctx, facts, choose(targets, func(t *target) bool { return !t.gone }), seen, announced)
	return targets
}

type described = map[string]attachment.Attachment

// inspect makes the further reads for the targets that may go.
func (c *Cleaner) inspect(ctx context.Context, facts cleanup.Facts, all []*target) {
	now := c.Now()
	targets := choose(all, func(t *target) bool { return !t.gone && c.judgement(t, cleanup.Work{}).mayGo(now) })
	isVolume := func(t *target) bool { return t.Kind == attachment.VolumeKind }

	// A snapshot whose reply was lost is looked for whatever has become of its volume, or it would never expire.
	claimed := choose(all, func(t *target) bool { return t.claim.unanswered() || t.claim.Snapshot != "" && !t.gone })
	failAll(claimed, c.findSnapshots(ctx, facts, claimed))
	gone := choose(all, func(t *target) bool { return t.gone && isVolume(t) })
	failAll(gone, recallDeletes(ctx, facts, gone))

	c.findGroups(ctx, facts, targets)
	interfaces := choose(targets, func(t *target) bool { return !isVolume(t) })
	failAll(interfaces, c.findReferences(ctx, interfaces))
	// The metrics come late, so that they are as fresh as can be when the volume goes.
	inspectEach(c, targets, isVolume, func(t *target) (err error) {
		t.attachedLater, err = c.Client.AttachedSince(ctx, t.ID, t.freeSince().Add(shutdownTime), c.Now())
		return err
	})
	for _, t := range targets {
		t.lookups = c.lookupsFor(t)
	}
}

func failAll(targets []*target, err error) {
	for _, t := range targets {
		t.err = cmp.Or(t.err, err)
	}
}

func (c *Cleaner) findReferences(ctx context.Context, interfaces []*target) error {
	if len(interfaces) == 0 {
		return nil
	}
	var routes map[string]string
	var launches map[string]launch.User
	vpcs := lists.Map(interfaces, func(t *target) string { return t.Interface.VPC })
	err := fanout.Together(c.Lives.Parallel,
		func() (err error) { routes, err = c.Client.RoutedTo(ctx, vpcs); return err },
		func() (err error) { launches, err = c.Launch.References(ctx); return err },
	)
	for _, t := range interfaces {
		switch {
		case t.Interface.PublicIP != "":
			t.namedBy = "the Elastic IP " + t.Interface.PublicIP
		case routes[t.ID] != "":
			t.namedBy = "a route of " + routes[t.ID]
		case launches[t.ID].ID != "":
			t.namedBy = "the " + launches[t.ID].String()
		}
	}
	return err
}
