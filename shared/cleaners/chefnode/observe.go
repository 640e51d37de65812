package chefnode

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/fanout"
	"github.com/sexton/sexton/shared/clients/chefapi"
	"github.com/sexton/sexton/shared/clients/instance"
)

// lookup is what was read about one instance, for one item of work.
type lookup struct {
	*Cleaner
	work cleanup.Work
	// instanceID is empty for a node that an operator named and nothing ties to an instance.
	instanceID string
	instance   instance.Instance
	labels     labels
	err        error

	candidates []*candidate
	// searchErrs are the failures of single organizations, which spare the others.
	searchErrs []error
}

// candidate is a name, in one organization, that may belong to the lookup's instance.
type candidate struct {
	*lookup
	org  Organization
	name string
	err  error
	// unread is set when err is Chef's.
	unread bool

	// node and client are nil where there is none.
	node   *chefapi.Node
	client *chefapi.Client
	// snapshot is how they look now, and saved how they looked to an earlier try.
	snapshot  []byte
	saved     *Snapshot
	savedRank int64
	watch     *watch
	claimant  string
	// sameNameElsewhere is another organization in which the name is, or was, as likely to be this instance's.
	sameNameElsewhere string
}

// Observe implements cleanup.Cleaner.
func (c *Cleaner) Observe(ctx context.Context, memory cleanup.Facts, work []cleanup.Work) []cleanup.Observation {
	observations := make([]cleanup.Observation, len(work))
	var lookups []*lookup
	for i, opened := range c.open(ctx, work) {
		lookups = append(lookups, opened...)
		observations[i] = func(now time.Time) []cleanup.Plan { return plans(opened, now) }
	}

	c.readInstances(ctx, memory, lookups)
	lookups = slices.DeleteFunc(lookups, func(q *lookup) bool { return q.err != nil || !q.mayBeGone() })
	c.findCandidates(ctx, lookups)
	c.findUnfinished(ctx, memory, lookups)

	var candidates []*candidate
	for _, q := range lookups {
		candidates = append(candidates, q.candidates...)
	}
	for i, err := range fanout.Each(c.Parallel, candidates, func(s *candidate) error { return s.read(ctx) }) {
		candidates[i].err, candidates[i].unread = err, err != nil
	}
	candidates = slices.DeleteFunc(candidates, func(s *candidate) bool { return s.err != nil || s.missing() })
	if err := c.readContext(ctx, memory, candidates); err != nil {
		for _, s := range candidates {
			s.err = err
		}
	}
	return observations
}

// open turns each item of work into lookups.
func (c *Cleaner) open(ctx context.Context, work []cleanup.Work) [][]*lookup {
	opened := make([][]*lookup, len(work))
	var bare []int
	for i, w := range work {
		q := &lookup{Cleaner: c, work: w, instanceID: w.Instance}
		if opened[i] = []*lookup{q}; w.Kind == cleanup.Instance {
			q.instanceID = w.ID
		} else if w.Instance == "" {
			bare = append(bare, i)
		}
	}
	errs := fanout.Each(c.Parallel, bare, func(i int) error {
		lookups, err := c.openByName(ctx, work[i])
		if err == nil {
			opened[i] = lookups
		}
		return err
	})
	for n, i := range bare {
		if errs[n] != nil {
			opened[i][0].err = errs[n]
		}
	}
	return opened
}

// openByName asks each organization which instance its node of that name belongs to.
func (c *Cleaner) openByName(ctx context.Context, work cleanup.Work) ([]*lookup, error) {
	orgs, err := c.organizationsOf(ctx, work.Ref)
	var lookups []*lookup
	for _, org := range orgs {
		q := &lookup{Cleaner: c, work: work}
		q.work.Organization = org.URL()
		node, err := org.Node(ctx, work.ID)
		if ids := InstanceIDs(work.ID); node != nil && cleanup.ValidInstanceID(node.InstanceID) {
			q.instanceID = node.InstanceID
		} else if len(ids) > 0 {
			q.instanceID = ids[0]
		}
		q.err, lookups = err, append(lookups, q)
	}
	return lookups, err
}

func (c *Cleaner) organizationsOf(ctx context.Context, ref cleanup.Ref) ([]Organization, error) {
	if ref.Organization == "" {
		return c.Organizations(ctx)
	}
	org, err := c.Organization(ctx, ref.Organization)
	if err != nil {
		return nil, err
	}
	return []Organization{org}, nil
}

// readInstances asks EC2, and saves the name tags before any Chef call can fail.
func (c *Cleaner) readInstances(ctx context.Context, memory cleanup.Facts, all []*lookup) {
	var lookups []*lookup
	var ids []string
	var keys []cleanup.FactKey
	for _, q := range all {
		if q.err == nil && q.instanceID != "" {
			lookups, ids, keys = append(lookups, q), append(ids, q.instanceID), append(keys, labelsKey(q.instanceID))
		}
	}
	var instances map[string]instance.Instance
	var saved map[cleanup.FactKey]cleanup.Fact
	err := fanout.Together(c.Parallel,
		func() (err error) { instances, err = instance.ByID(ctx, c.EC2, ids); return err },
		func() (err error) { saved, err = memory.Get(ctx, keys); return err },
	)
	errs := fanout.Each(c.Parallel, lookups, func(q *lookup) error {
		q.instance = instances[q.instanceID]
		// Even if the ledger could not be read, a tag in hand is worth saving.
		return cmp.Or(q.settleLabels(ctx, memory, saved), err)
	})
	for i, q := range lookups {
		q.err = errs[i]
	}
}

func (q *lookup) settleLabels(ctx context.Context, memory cleanup.Facts, facts map[cleanup.FactKey]cleanup.Fact) error {
	q.labels = q.labelsOf(q.instance)
	fact, known := facts[labelsKey(q.instanceID)]
	var saved labels
	if known {
		var err error
		if saved, err = cleanup.ReadFact[labels](fact); err != nil {
			return err
		}
	}
	if q.labels.Node == "" && known {
		q.labels = saved
	}
	if q.labels.Node == saved.Node || q.instance.State.Alive() {
		return nil
	}
	_, err := memory.Put(ctx, cleanup.NewFact(labelsKey(q.instanceID), fact.Rank+1, q.labels))
	return err
}

// read gets the node and the client from the server's database: a search hit proves nothing.
func (s *candidate) read(ctx context.Context) error {
	err := fanout.Together(s.Parallel,
		func() (err error) { s.client, err = s.org.Client(ctx, s.name); return err },
		func() (err error) { s.node, err = s.org.Node(ctx, s.name); return err },
	)
	if err != nil || s.missing() {
		return err
	}
	s.snapshot, err = s.takeSnapshot().encode()
	if s.node != nil {
		// A batch holds every node at once, so only the compressed copy stays.
		node := *s.node
		node.Saved, s.node = nil, &node
	}
	return err
}

// readContext reads what EC2 and the ledger know about the candidates' names.
func (c *Cleaner) readContext(ctx context.Context, memory cleanup.Facts, candidates []*candidate) error {
	var keys []cleanup.FactKey
	for _, s := range candidates {
		keys = append(keys, s.snapshotKey())
		if s.proof() == weak {
			keys = append(keys, s.watchKey(), s.outageKey())
			for _, other := range s.namesakes() {
				keys = append(keys, other.snapshotKey())
			}
		}
	}
	var facts map[cleanup.FactKey]cleanup.Fact
	err := fanout.Together(c.Parallel,
		func() error { return c.findClaimants(ctx, candidates) },
		func() (err error) { facts, err = memory.Get(ctx, keys); return err },
	)
	for _, s := range candidates {
		s.err = s.recall(facts)
	}
	return err
}

func (s *candidate) recall(facts map[cleanup.FactKey]cleanup.Fact) error {
	if fact, found := facts[s.snapshotKey()]; found {
		saved, err := decodeSnapshot(fact)
		if err != nil {
			return err
		}
		saved.Node = nil
		s.saved, s.savedRank = &saved, fact.Rank
	}
	for _, other := range s.namesakes() {
		if _, deleted := facts[other.snapshotKey()]; deleted ||
			!other.missing() && cmp.Or(other.recorded(), s.instanceID) == s.instanceID {
			s.sameNameElsewhere = other.org.URL()
		}
	}
	return s.recallWatch(facts)
}

// namesakes are the candidates of the same name in the other organizations.
func (s *candidate) namesakes() []*candidate {
	return slices.DeleteFunc(slices.Clone(s.candidates), func(other *candidate) bool {
		return other == s || other.name != s.name
	})
}
