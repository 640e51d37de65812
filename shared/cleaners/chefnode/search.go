package chefnode

import (
	"context"
	"slices"
	"strings"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/fanout"
	"github.com/sexton/sexton/shared/clients/chefapi"
)

const (
	// idsPerSearch keeps a query well inside nginx's 8 KB request line.
	idsPerSearch = 50
	searchRows   = 1000
)

// search is one query, shared by several lookups.
type search struct {
	org     Organization
	index   cleanup.Kind
	lookups []*lookup
	hits    []chefapi.Hit
}

// findCandidates gives each lookup the names that are worth reading.
func (c *Cleaner) findCandidates(ctx context.Context, lookups []*lookup) {
	if len(lookups) == 0 {
		return
	}
	orgs, err := c.Organizations(ctx)
	var byInstance []*lookup
	for _, q := range lookups {
		switch {
		case err != nil:
			q.err = err
		case q.work.Kind == cleanup.Instance:
			byInstance = append(byInstance, q)
		default:
			var named []Organization
			named, q.err = c.organizationsOf(ctx, q.work.Ref)
			for _, org := range named {
				q.candidate(org, q.work.ID)
			}
		}
	}

	var searches []*search
	for _, org := range orgs {
		for group := range slices.Chunk(byInstance, idsPerSearch) {
			searches = append(searches,
				&search{org: org, index: chefapi.NodeKind, lookups: group}, &search{
					org: org, index: chefapi.ClientKind, lookups: group,
				})
		}
	}
	errs := fanout.Each(c.Parallel, searches, func(s *search) error { return s.run(ctx, s.lookups) })
	for i, s := range searches {
		for _, q := range s.lookups {
			q.takeHits(s, errs[i])
		}
	}
}

// run spells out every clause: the real server misreads `field:(a OR b)`, and
// refuses an escaped hyphen.
func (s *search) run(ctx context.Context, lookups []*lookup) error {
	var clauses []string
	for _, q := range lookups {
		if s.index == chefapi.NodeKind {
			clauses = append(clauses, "ec2_instance_id:"+q.instanceID)
		}
		clauses = append(clauses, "name:*"+q.instanceID+"*")
	}
	hits, err := s.org.Search(ctx, s.index, strings.Join(clauses, " OR "), searchRows)
	if half := len(lookups) / 2; err == nil && hits.Full && half > 0 {
		if err := s.run(ctx, lookups[:half]); err != nil {
			return err
		}
		return s.run(ctx, lookups[half:])
	}
	s.hits = append(s.hits, hits.Rows...)
	return err
}

// takeHits passes over a node that merely mentions the ID, as a monitoring server's does.
func (q *lookup) takeHits(s *search, err error) {
	if err != nil {
		q.searchErrs = append(q.searchErrs, err)
		return
	}
	for _, hit := range s.hits {
		if hit.InstanceID == q.instanceID ||
			strings.Contains(hit.Name, q.instanceID) && slices.Contains(InstanceIDs(hit.Name), q.instanceID) {
			q.candidate(s.org, hit.Name)
		}
	}
	q.candidate(s.org, q.labels.Node)
}

func (q *lookup) candidate(org Organization, name string) {
	known := slices.ContainsFunc(q.candidates, func(s *candidate) bool {
		return s.org.URL() == org.URL() && s.name == name
	})
	if !known && chefapi.ValidNodeName(name) {
		q.candidates = append(q.candidates, &candidate{lookup: q, org: org, name: name})
	}
}
