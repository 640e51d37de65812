package chefnode

import (
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/chefapi"
)

// watch is how a weakly proven name looked when the wait began. No machine can
// check in during an outage, so the wait runs from Sexton's first look and not
// from the event, and begins again after a look that failed.
type watch struct {
	Since     time.Time `json:"since"`
	CheckedIn time.Time `json:"checkedIn,omitzero"`
	Key       string    `json:"key"`

	interrupted bool
}

func (s *candidate) watchKey() cleanup.FactKey {
	return cleanup.FactKey{Subject: s.instanceID, Name: "watch " + s.org.URL() + " " + s.name}
}

func (s *candidate) outageKey() cleanup.FactKey {
	return cleanup.FactKey{Subject: s.instanceID, Name: "outage " + s.org.URL() + " " + s.name}
}

// noteOutage records that Chef did not answer a later look, which may be at a watched name.
func (s *candidate) noteOutage(plan *cleanup.Plan, now time.Time) {
	if s.unread && s.work.Kind == chefapi.NodeKind && s.instanceID != "" {
		plan.Learned = append(plan.Learned, cleanup.NewFact(s.outageKey(), now.UnixMilli(), now.UTC()))
	}
}

func (s *candidate) recallWatch(facts map[cleanup.FactKey]cleanup.Fact) error {
	fact, found := facts[s.watchKey()]
	if !found {
		return nil
	}
	w, err := cleanup.ReadFact[watch](fact)
	w.interrupted = facts[s.outageKey()].Rank > w.Since.UnixMilli()
	s.watch = &w
	return err
}

// watched returns the watch that stands, and begins one if need be.
func (s *candidate) watched(plan *cleanup.Plan, current watch) watch {
	switch {
	case s.watch == nil:
		plan.Learned = append(plan.Learned, cleanup.NewFact(s.watchKey(), 0, current))
		return current
	case s.watch.interrupted:
		again := watch{Since: current.Since, CheckedIn: s.watch.CheckedIn, Key: s.watch.Key}
		plan.Learned = append(plan.Learned, cleanup.NewFact(s.watchKey(), again.Since.UnixMilli(), again))
		return again
	}
	return *s.watch
}

func (s *candidate) silentForARun(plan *cleanup.Plan, now time.Time) cleanup.Verdict {
	current := watch{
		Since: now.UTC(), CheckedIn: s.checkedIn(), Key: fmt.Sprintf("%x", sha256.Sum256([]byte(s.publicKey()))),
	}
	first := s.watched(plan, current)
	_, why := s.explainProof()
	switch end := first.Since.Add(s.Settings.RunInterval); {
	case s.node != nil && !current.CheckedIn.Equal(first.CheckedIn):
		return cleanup.Keep(CheckedIn, "it has been saved since Sexton's first look, so a live machine uses it")
	case s.client != nil && current.Key != first.Key:
		return cleanup.Keep(KeyChanged, "its client has a new key since Sexton's first look, so a new machine has registered")
	case !now.Before(end):
		return cleanup.Pass("it has not checked in since %s", cleanup.Stamp(first.Since))
	case s.work.Force:
		return cleanup.Pass("the wait of one run interval is waived")
	default:
		return cleanup.Wait(end, WeakProof, "%s; it goes at %s unless it checks in", why, cleanup.Stamp(end))
	}
}
