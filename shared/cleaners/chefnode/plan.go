package chefnode

import (
	"fmt"
	"slices"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/chefapi"
	"github.com/sexton/sexton/shared/clients/instance"
)

const (
	// indexLag is the longest that a working index is known to trail the database.
	indexLag = time.Minute
	// operatorIndexLag is enough for a current server, and a person is waiting.
	operatorIndexLag = 3 * time.Second
)

// proof is how firmly a name is tied to the instance.
type proof int

const (
	none proof = iota
	weak
	strong
)

// plans gives the plans for one item of work. A name that an operator gave is
// reported as gone only if no organization has it.
func plans(lookups []*lookup, now time.Time) []cleanup.Plan {
	var all []cleanup.Plan
	for _, q := range lookups {
		all = append(all, q.plans(now)...)
	}
	if found := slices.DeleteFunc(slices.Clone(all), func(p cleanup.Plan) bool {
		return p.Reason == cleanup.AlreadyGone
	}); len(found) > 0 {
		return found
	}
	return all[:min(len(all), 1)]
}

func (q *lookup) plans(now time.Time) []cleanup.Plan {
	plan := cleanup.Plan{Target: q.work.Ref, Instance: q.instanceID}
	if plan.Target.Kind == chefapi.ClientKind {
		plan.Target.Kind = chefapi.NodeKind
	}
	if q.err != nil {
		plan.Fail(q.err)
		return []cleanup.Plan{plan}
	}
	if plan.Guard("instance-gone", q.instanceGone(now)); plan.Blocked() {
		return []cleanup.Plan{plan}
	}

	var plans []cleanup.Plan
	for _, s := range q.candidates {
		if s.err != nil || q.work.Kind != cleanup.Instance || s.related() || s.lostClient(now) {
			plans = append(plans, s.plan(now))
		}
	}
	if len(q.searchErrs) > 0 {
		// One organization's retryable failure outweighs another's permanent one: it is worth the retry.
		i := slices.IndexFunc(q.searchErrs, func(err error) bool { return !cleanup.Classify(err).Permanent })
		plan.Fail(q.searchErrs[max(i, 0)])
		return append(plans, plan)
	}
	if len(plans) == 0 {
		plan.Guard("second-look", q.notFound(now))
		return []cleanup.Plan{plan}
	}
	return plans
}

func (q *lookup) notFound(now time.Time) cleanup.Verdict {
	what := "no node or client is tied to " + q.instanceID
	if tag := q.labels.Node; tag != "" && !chefapi.ValidNodeName(tag) {
		what += fmt.Sprintf(", and its %s tag %.80q is not a valid node name", q.Settings.NameTag, tag)
	}
	lag := indexLag
	if q.work.Origin == cleanup.FromOperator {
		lag = operatorIndexLag
	}
	if again := q.work.Received.Add(lag); now.Before(again) {
		return cleanup.Wait(again, cleanup.SecondLook, "%s; the search index may lag, so it gets a second look", what)
	}
	return cleanup.Skip(NoNode, "%s", what)
}

func (s *candidate) ref(kind cleanup.Kind) cleanup.Ref {
	return cleanup.Ref{Kind: kind, ID: s.name, Organization: s.org.URL()}
}

func (s *candidate) missing() bool { return s.node == nil && s.client == nil }

// recorded is the instance that last saved the node, or empty.
func (s *candidate) recorded() string {
	if s.node == nil {
		return ""
	}
	return s.node.InstanceID
}

func (s *candidate) checkedIn() time.Time {
	if s.node == nil {
		return time.Time{}
	}
	return s.node.CheckedIn
}

func (s *candidate) publicKey() string {
	if s.client == nil {
		return ""
	}
	return s.client.PublicKey
}

// related is false for a false hit.
func (s *candidate) related() bool { return !s.missing() && s.proof() != none }

func (s *candidate) proof() proof {
	p, _ := s.explainProof()
	return p
}

func (s *candidate) explainProof() (proof, string) {
	records := s.instanceID != "" && s.recorded() == s.instanceID
	switch {
	case slices.Contains(InstanceIDs(s.name), s.instanceID):
		return strong, "its name holds " + s.instanceID
	case records && s.namedAfterHost():
		return strong, "it records " + s.instanceID + " and has that machine's name"
	case records:
		// Clones of an image with a baked-in key all save to one node.
		return weak, "it records " + s.instanceID + " under an unrelated name"
	case s.name == s.labels.Node:
		return weak, "only the " + s.Settings.NameTag + " tag of " + s.instanceID + " points to it"
	}
	return none, "nothing ties it to a terminated instance"
}

func (s *candidate) namedAfterHost() bool {
	names := []string{s.labels.Node, s.labels.Name}
	for _, host := range s.node.Hostnames {
		names = append(names, host, shortName(host))
	}
	return slices.ContainsFunc(names, sameName(s.name))
}

func (s *candidate) plan(now time.Time) cleanup.Plan {
	plan := cleanup.Plan{Target: s.ref(chefapi.NodeKind), Instance: s.instanceID, Since: s.checkedIn(), Follow: true}
	switch {
	case s.err != nil:
		plan.Fail(s.err)
		s.noteOutage(&plan, now)
		return plan
	case s.missing():
		plan.Guard("exists", cleanup.Skip(cleanup.AlreadyGone, "there is no node or client of that name"))
		return plan
	}
	plan.Guard("instance-gone", s.instanceGone(now))
	plan.Guard("keep-tag", s.notKept())
	plan.Guard("ordinary-client", s.ordinaryClient())
	plan.Guard("same-instance", s.sameInstance())
	plan.Guard("same-key", s.sameKey(now))
	plan.Guard("tied", s.tied())
	if s.merelyAbsent() {
		plan.Guard("this-account", s.thisAccount())
		plan.Guard("long-silent", s.longSilent(now))
	} else {
		plan.Guard("silent-since-event", s.silentSinceEvent())
		if s.proof() == weak && !plan.Refused() {
			plan.Guard("silent-for-a-run", s.silentForARun(&plan, now))
		}
	}
	plan.Guard("unclaimed", s.unclaimed(now))
	if s.claimant != "" && s.labels.Name != "" {
		// The claim may have been found by this spelling, and must outlast the dead instance's tags.
		plan.Learned = append(plan.Learned, cleanup.NewFact(labelsKey(s.instanceID), 1, s.labels))
	}
	plan.Guard("snapshot-fits", s.snapshotFits())

	_, why := s.explainProof()
	plan.Propose(cleanup.InstanceGone, why, s.steps(now)...)
	plan.Backup = s.backup(now)
	plan.Capped = s.work.Origin == cleanup.FromSweep || s.merelyAbsent()
	s.undoUnfinished(&plan, now)
	return plan
}

// mayBeGone reports whether Chef is worth asking.
func (q *lookup) mayBeGone() bool {
	plan := cleanup.Conclude(q.work.Ref, "instance-gone", q.instanceGone(q.Now()))
	return !plan.Blocked()
}

// merelyAbsent means that neither EC2 nor an event says that the instance ended.
func (q *lookup) merelyAbsent() bool {
	return q.instance.State == instance.Absent && q.work.EventTime.IsZero()
}
