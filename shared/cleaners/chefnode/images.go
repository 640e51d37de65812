package chefnode

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/fanout"
	"github.com/sexton/sexton/shared/clients/image"
	"github.com/sexton/sexton/shared/clients/instance"
)

// imageGrace is how long a new image has to be launched from.
const imageGrace = 7 * 24 * time.Hour

// images are those made from one instance, and their descendants, by ID. They are
// remembered, because instances go on running from an image that is deregistered.
type images map[string]seenImage

type seenImage struct {
	Created time.Time `json:"created"`
	// Backup is set for any image that counts only while something runs from it.
	Backup bool `json:"backup,omitempty"`
}

func imagesKey(instanceID string) cleanup.FactKey {
	return cleanup.FactKey{Subject: instanceID, Name: "chef images"}
}

func (all images) note(made image.Image, backup bool) {
	if made.Pending() || made.Finished() {
		all[made.ID] = seenImage{Created: made.Created, Backup: backup}
	} else {
		delete(all, made.ID) // nothing can be launched from a build that failed
	}
}

func (all images) ids() []string { return slices.Sorted(maps.Keys(all)) }

// followImages finds what runs from the images of the lookups' instances. For
// instances that were never imaged it makes no call.
func (c *Cleaner) followImages(
	ctx context.Context, lookups []*lookup, made map[string][]image.Image, known map[cleanup.FactKey]cleanup.Fact,
) {
	var imaged []*lookup
	for _, q := range lookups {
		if q.imageErr = q.recallImages(known, made[q.instanceID]); len(q.images) > 0 {
			imaged = append(imaged, q)
		}
	}
	clones, err := c.findClones(ctx, imaged)
	errs := fanout.Each(c.Parallel, imaged, func(q *lookup) (err error) {
		q.rememberImages(known)
		q.clone, err = q.firstWithoutNode(ctx, slices.DeleteFunc(slices.Clone(clones), func(inst instance.Instance) bool {
			_, ours := q.images[inst.ImageID]
			return !ours || !c.lives(inst)
		}))
		return err
	})
	for i, q := range imaged {
		q.imageErr = cmp.Or(err, errs[i])
	}
}

func (q *lookup) recallImages(known map[cleanup.FactKey]cleanup.Fact, made []image.Image) error {
	saved, err := readFact[images](known, imagesKey(q.instanceID))
	if err != nil {
		return err
	}
	q.images = images{}
	maps.Copy(q.images, saved)
	for _, one := range made {
		q.images.note(one, one.Backup)
	}
	return nil
}

func (q *lookup) rememberImages(known map[cleanup.FactKey]cleanup.Fact) {
	saved := known[imagesKey(q.instanceID)]
	fact := cleanup.NewFact(imagesKey(q.instanceID), saved.Rank+1, q.images)
	if !slices.Equal(fact.Value, saved.Value) || fading(saved, q.Now()) {
		q.learned = append(q.learned, fact)
	}
}

// findClones adds the descendants to each lookup's images, and returns the instances that run from any of them.
func (c *Cleaner) findClones(ctx context.Context, lookups []*lookup) ([]instance.Instance, error) {
	var ids []string
	for _, q := range lookups {
		ids = append(ids, q.images.ids()...)
	}
	descendants, err := image.Descendants(ctx, c.EC2, ids)
	if err != nil {
		return nil, err
	}
	for _, child := range descendants {
		ids = append(ids, child.ID)
		for _, q := range lookups {
			if parent, ours := q.images[child.Parent]; ours {
				// Images that are built on this one may come weekly, and their seven days would never end.
				q.images.note(child, parent.Backup || !child.Copy())
			}
		}
	}
	return instance.Unterminated(ctx, c.EC2, "image-id", ids...)
}

// firstWithoutNode returns a clone that has not been shown to have a node of its
// own. One that the search index misses counts as having none.
func (q *lookup) firstWithoutNode(ctx context.Context, clones []instance.Instance) (instance.Instance, error) {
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
				return group[i], errs[i]
			}
		}
	}
	return instance.Instance{}, nil
}

// keepOwnNode narrows a clone's candidates to one whose node is its own and not the imaged instance's.
func (q *lookup) keepOwnNode(ctx context.Context, imaged *lookup) error {
	candidates := q.candidates
	q.candidates = nil
	for _, s := range candidates {
		if imaged.has(s.org, s.name) {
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
func (s *candidate) notImaged(now time.Time) cleanup.Verdict {
	if s.clone.ID != "" {
		return cleanup.Keep(KeyInImage, "%s instance %s was launched from %s, an image of %s, and has no node of its own",
			s.clone.State, s.clone.ID, s.clone.ImageID, s.instanceID)
	}
	var newest string
	for _, id := range s.images.ids() {
		if seen := s.images[id]; !seen.Backup && !seen.Created.Before(s.images[newest].Created) {
			newest = id
		}
	}
	named := s.work.Origin == cleanup.FromOperator && s.work.Kind != cleanup.Instance
	switch until := s.images[newest].Created.Add(imageGrace); {
	case len(s.images) == 0:
		return cleanup.Pass("no image of it is known")
	case !now.Before(until):
		return cleanup.Pass("nothing without a node of its own runs from its images")
	case named || s.work.Force:
		return cleanup.Pass("nothing without a node of its own runs from %s yet; the wait is waived", newest)
	default:
		return cleanup.Keep(KeyInImage, "its key may be in %s, an image of %s; a sweep takes it after %s unless it is in use",
			newest, s.instanceID, cleanup.Stamp(until))
	}
}
