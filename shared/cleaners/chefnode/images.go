package chefnode

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/sexton/sexton/shared/cleaners/proof/imaged"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/fanout"
	"github.com/sexton/sexton/shared/cleanup/lists"
	"github.com/sexton/sexton/shared/clients/instance"
)

func imagesKey(instanceID string) cleanup.FactKey {
	return cleanup.FactKey{Subject: instanceID, Name: "chef images"}
}

func (q *lookup) imageSource() imaged.Source {
	record := q.life.Record
	return imaged.Source{Key: imagesKey(q.instanceID), RootVolumes: record.RootVolumes, Launched: record.Launched}
}

// followImages finds what runs from the images of the lookups' instances. For
// instances that were never imaged it makes no call.
func (c *Cleaner) followImages(
	ctx context.Context, lookups []*lookup, leads imaged.Leads, known map[cleanup.FactKey]cleanup.Fact,
) {
	var cloned []*lookup
	for i, trail := range c.Images.Trace(ctx, c.scope(), lists.Map(lookups, (*lookup).imageSource), leads, known) {
		q := lookups[i]
		if q.trail, q.imageErr, q.learned = trail, trail.Err, append(q.learned, trail.Learned...); len(trail.Clones) > 0 {
			cloned = append(cloned, q)
		}
	}
	errs := fanout.Each(c.Parallel, cloned, func(q *lookup) (err error) {
		live := slices.DeleteFunc(q.trail.Clones, func(clone imaged.Clone) bool { return !c.lives(clone.Instance) })
		q.trail.Clones, err = q.firstWithoutNode(ctx, live)
		return err
	})
	for i, q := range cloned {
		q.imageErr = cmp.Or(q.imageErr, errs[i])
	}
}

// firstWithoutNode narrows the clones to one, if there is any, that has not been shown
// to have a node of its own. One that the search index misses counts as having none.
func (q *lookup) firstWithoutNode(ctx context.Context, clones []imaged.Clone) ([]imaged.Clone, error) {
	for group := range slices.Chunk(clones, idsPerSearch) {
		probes := make([]*lookup, len(group))
		for i, clone := range group {
			work := cleanup.Work{Ref: cleanup.Ref{Kind: cleanup.Instance, ID: clone.ID}}
			probes[i] = &lookup{Cleaner: q.Cleaner, work: work, instanceID: clone.ID}
		}
		q.findCandidates(ctx, probes)
		errs := fanout.Each(q.Parallel, probes, func(probe *lookup) error { return probe.keepOwnNode(ctx, q) })
		for i, probe := range probes {
			if errs[i] != nil || len(probe.candidates) == 0 {
				return group[i : i+1], errs[i]
			}
		}
	}
	return nil, nil
}

// keepOwnNode narrows a clone's candidates to one whose node is its own and not the imaged instance's.
func (q *lookup) keepOwnNode(ctx context.Context, source *lookup) error {
	candidates := q.candidates
	q.candidates = nil
	for _, s := range candidates {
		if source.has(s.org, s.name) {
			continue
		}
		node, err := s.org.Node(ctx, s.name)
		if err != nil {
			return err
		}
		if node != nil && cmp.Or(node.InstanceID, instance.NamedIn(s.name)) == q.instanceID {
			q.candidates = []*candidate{s}
			return nil
		}
	}
	return cmp.Or(q.searchErrs...)
}

// notImaged is needed because a clone uses a baked-in key from its first boot,
// and the node shows that only after the clone's first good run.
var notImaged = cleanup.Guard[*candidate]{
	Name: "not-imaged",
	Rule: "Each live instance that runs from an image of the dead one, or has a volume made from one of its snapshots, " +
		"has a node of its own. Copies count, in every covered scope and in the account's other regions. None " +
		"is shared outside the cover, or was when it was last seen. Each image is also seven days old, unless it is a " +
		"backup or an operator names the node. With the roster, an instance that has its root volume, or a copy, counts too.",
	Force: "waives the sharing, the seven days, an uncovered region's answer and a fleet's backups",
	Reasons: []cleanup.ReasonHelp{
		{
			Code: KeyInImage, Outcome: cleanup.Kept,
			Meaning: "The instance's key may be in use from an image or from its root volume. The sweep looks again.",
		},
	},
	Check: func(s *candidate, now time.Time) cleanup.Verdict {
		return s.trail.Judge(s.work, s.instanceID, "node", now)
	},
}
