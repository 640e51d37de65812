package truth

import (
	"slices"
	"time"
)

// workLifetime is how long an event may wait on the queue.
const workLifetime = 24 * time.Hour

// Subject is what a message, a plan or a decision is about, and the instance whose end led to it.
type Subject struct{ ID, Organization, Instance string }

// Decision is an outcome that an invocation reported.
type Decision struct {
	Subject
	Outcome, Reason string
	Again           time.Time
	OfSweep         bool
}

// finding is the targets of one work in its latest look. Duplicates of it can fare differently there.
type finding struct {
	look   int
	copies [][]Subject
}

// Finds notes the targets that a cleaner named for an event's work, before the engine had them.
func (inv *Invocation) Finds(work Subject, targets []Subject) {
	f := inv.findings[work]
	if f.look != inv.looks {
		f = finding{look: inv.looks}
	}
	f.copies = append(f.copies, targets)
	inv.findings[work] = f
}

// same heeds the instance only for a Chef name, which passes from one machine to the next.
func (inv *Invocation) same(a, b Subject) bool {
	return a.ID == b.ID && a.Organization == b.Organization && (inv.Function != Chef || a.Instance == b.Instance)
}

// expectEndings wants each target of each acknowledged event to have an outcome, a successor or a dead letter.
func (w *World) expectEndings(inv *Invocation) {
	successors := slices.DeleteFunc(w.read(inv.Requeued), message.ofSweep)
	goesOn := func(s Subject) bool {
		return slices.ContainsFunc(successors, func(next message) bool { return inv.same(next.subject(), s) })
	}
	for i, m := range inv.messages {
		if m.ofSweep() || slices.Contains(inv.Buried, inv.Acknowledged[i]) || goesOn(m.subject()) {
			continue
		}
		copies := inv.findings[m.subject()].copies
		if len(copies) == 0 {
			copies = [][]Subject{{m.subject()}}
		}
		open := func(target Subject) bool { return !goesOn(target) && !inv.settled(m, target) }
		if !slices.ContainsFunc(copies, func(targets []Subject) bool { return !slices.ContainsFunc(targets, open) }) {
			w.Violate("%s: %s has no outcome, successor or dead letter, and this was acknowledged: %s",
				inv.Name, copies[0][slices.IndexFunc(copies[0], open)].ID, inv.Acknowledged[i])
		}
	}
}

// settled reports whether the target reached an outcome. An EFS wait that outlasts the work is left to the sweep.
func (inv *Invocation) settled(m message, target Subject) bool {
	received := m.Work.Received
	if received.IsZero() {
		received = inv.Started
	}
	return slices.ContainsFunc(inv.Decisions, func(d Decision) bool {
		if d.OfSweep || !inv.same(d.Subject, target) {
			return false
		}
		if d.Outcome == "waiting" {
			return inv.leavesToSweep(d) && d.Again.Sub(received) >= workLifetime
		}
		return d.Outcome != "failed"
	})
}

func (inv *Invocation) leavesToSweep(d Decision) bool {
	return inv.Function == EFS || d.Reason == keyInImage
}

// Reports judges what `sexton run` printed last: a wait is left only for a pause, or for lack of time.
func (w *World) Reports(inv *Invocation, last []Decision, deadline time.Time) {
	if len(last) == 0 {
		w.Violate("%s: the operator's run reports nothing", inv.Name)
	}
	timeLeft := func(t time.Time) bool { return deadline.Sub(t) > 10*time.Second }
	for _, d := range last {
		if d.Outcome == "waiting" && d.Reason != "paused" && timeLeft(d.Again) && timeLeft(w.Now()) {
			w.Violate("%s: the operator's run gives up on %s, which is %s, with time left", inv.Name, d.ID, d.Reason)
		}
	}
}
