package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/fanout"
	"github.com/sexton/sexton/shared/cleanup/lists"
	"github.com/sexton/sexton/shared/engine/ledger"
)

// recordable leaves out what would make the ledger grow with traffic or time
// rather than with decisions. A failure is recorded once its retries are over.
func recordable(plan cleanup.Plan, work cleanup.Work) bool {
	switch {
	case plan.Outcome == cleanup.Nothing, plan.Outcome == cleanup.Failed:
		return false
	case plan.Reason == cleanup.SecondLook, plan.Reason == cleanup.Deferred:
		return false
	case plan.Reason == cleanup.Paused, plan.Reason == cleanup.CapReached:
		return work.Origin != cleanup.FromSweep || !plan.Timing().Deadline.IsZero()
	}
	return true
}

func (r *run) decide(work cleanup.Work, plan cleanup.Plan) cleanup.Decision {
	d := cleanup.Decision{
		Time: r.Now().UTC(), Function: r.Address.Function, Scope: r.Address.Scope, Mode: r.modeFor(plan.Target),
		Origin: work.Origin, Caller: work.Caller, Forced: work.Force,
		Target: plan.Target, Instance: plan.Instance, Since: plan.Since, Recorded: plan.Recorded,
		Outcome: plan.Outcome, Reason: plan.Reason, Detail: plan.Detail, Checks: plan.Checks,
		Owners: plan.Owners, Name: plan.Name, GiB: plan.GiB, Taken: r.stepsTaken(plan.Target), Jobs: plan.Timing().Jobs,
	}
	if plan.Outcome == cleanup.Cleaned {
		d.Announced = work.EventTime.UTC()
	}
	if plan.Outcome == cleanup.Waiting {
		d.Again = plan.Requeue.Again.UTC()
	}
	if plan.Outcome == cleanup.WouldClean || plan.Outcome == cleanup.Waiting {
		d.Outlook = without(plan.Actions.Outlook, d.Taken)
	}
	d.Steps = lists.Map(d.Taken, cleanup.Change.String)
	if plan.Outcome == cleanup.WouldClean {
		d.Steps = lists.Map(plan.Actions.Steps, cleanup.Step.String)
	}
	return d
}

func without(changes, taken []cleanup.Change) []cleanup.Change {
	done := make(map[cleanup.Change]bool, len(taken))
	for _, change := range taken {
		done[change] = true
	}
	return slices.DeleteFunc(slices.Clone(changes), func(c cleanup.Change) bool { return done[c] })
}

// recordIntent says what is about to be deleted and on what proof, so that a
// crash cannot hide a deletion. A retry of the same deletion adds nothing.
func (r *run) recordIntent(ctx context.Context, t *task) error {
	final := t.plan.Actions.Steps[len(t.plan.Actions.Steps)-1]
	intent := fmt.Sprintf("%s %s: %s %s for %s",
		t.plan.Instance, t.plan.Reason, final.Action, final.Resource.Kind, t.work.Caller)
	if final.Claim != nil {
		intent += fmt.Sprint(" ", final.Claim.Name, " ", final.Claim.Rank)
	}
	// After a refusal it is announced again, but not by each hour's sweep.
	if t.last.Intent == intent && (mayHaveDeleted(t.last) || t.work.Origin == cleanup.FromSweep) {
		return nil
	}
	d := r.decide(t.work, t.plan)
	d.Outcome, d.Reason = cleanup.Waiting, cmp.Or(t.plan.Timing().Underway, cleanup.Deleting)
	last := t.last
	last.Intent, last.Proof = intent, t.plan.Reason
	last = after(last, d)
	receipt, err := r.Ledger.RecordIntent(ctx, d, last)
	if err != nil {
		return r.retractIfPartial(ctx, err, d, t.last)
	}
	t.last, t.intent = last, receipt
	return nil
}

// retractIfPartial returns the error of a record, once it has made sure that a retry will write all of that again.
func (r *run) retractIfPartial(ctx context.Context, err error, d cleanup.Decision, previous ledger.LastDecision) error {
	if errors.Is(err, ledger.ErrPartlyWritten) {
		return errors.Join(err, r.Ledger.Retract(ctx, d, previous))
	}
	return err
}

// conclude reports a task's decision, and records it if it differs from the last. The
// last task of a pass also sends on what the listeners have gathered, in the same round trip.
func (r *run) conclude(ctx context.Context, t *task, isLast func() bool) {
	if t.plan.Requeue.BetweenStages {
		// If the target goes while it waits, that is someone else's doing.
		t.last.Intent, t.last.Proof = "", ""
	}
	t.decision = r.decide(t.work, t.plan)
	changed := !r.preview && recordable(t.plan, t.work) && r.differs(t.last, t.decision)
	r.report(ctx, Report{Decision: t.decision, Changed: changed, FilledCap: t.filledCap})
	var writes []func() error
	if changed {
		writes = append(writes, func() error {
			err := r.Ledger.RecordOutcome(ctx, t.intent, t.decision, after(t.last, t.decision))
			return r.retractIfPartial(ctx, err, t.decision, t.last)
		})
	}
	if isLast() && r.Flush != nil && !r.outOfTime(ctx) {
		writes = append(writes, func() error { r.Flush(ctx); return nil })
	}
	switch err := fanout.Together(r.limits.Parallel, writes...); {
	case err == nil:
	case t.plan.Outcome == cleanup.Waiting && !t.plan.Timing().Deadline.IsZero():
		// A backoff could outlast the deadline, and the next look records it.
		r.Log.WarnContext(ctx, "a wait is missing from the ledger", "error", err.Error())
	default:
		// What happened has been reported, and the work is tried again.
		t.plan.Err, t.lookAgain = err, false
	}
}

// differs heeds the instance only for what goes by a name, which passes from one instance to the next.
func (r *run) differs(s ledger.LastDecision, d cleanup.Decision) bool {
	kind, known := r.Address.Kind(d.Target.Kind)
	return s.Outcome != d.Outcome || s.Reason != d.Reason || known && kind.Prefix == "" && s.Instance != d.Instance
}

func after(s ledger.LastDecision, d cleanup.Decision) ledger.LastDecision {
	s.Instance, s.Outcome, s.Reason, s.Serial = d.Instance, d.Outcome, d.Reason, s.Serial+1
	if d.Outcome == cleanup.Cleaned || d.Outcome == cleanup.Kept {
		s.Intent, s.Proof = "", ""
	}
	return s
}

// recordFailures files the failures of work that will not be tried again. It
// does what it can: the ledger may be the very thing that failed.
func (r *run) recordFailures(ctx context.Context, results []Result) {
	var failures []cleanup.Decision
	var targets []cleanup.Ref
	seen := map[cleanup.Ref]bool{}
	for _, result := range results {
		for _, d := range result.Decisions {
			if d.Outcome == cleanup.Failed && d.Target.ID != "" && !seen[d.Target] {
				seen[d.Target], failures, targets = true, append(failures, d), append(targets, d.Target)
			}
		}
	}
	if r.preview || len(failures) == 0 {
		return
	}
	reading, err := r.Ledger.Read(ctx, r.Address.Function, nil, targets)
	if err == nil {
		err = fanout.All(r.limits.Parallel, failures, func(d cleanup.Decision) error {
			last := reading.Last[d.Target]
			if last.Err != nil {
				return last.Err // a newer release may need that item
			}
			if !r.differs(last.Value, d) {
				return nil
			}
			return r.retractIfPartial(ctx, r.Ledger.Record(ctx, d, after(last.Value, d)), d, last.Value)
		})
	}
	if err != nil {
		r.Log.WarnContext(ctx, "a failure is missing from the ledger", "error", err.Error())
	}
}

// announce reports a decision that the engine reached without the cleaner.
func (r *run) announce(ctx context.Context, work cleanup.Work, plan cleanup.Plan) Result {
	plan.Instance = work.Instance
	d := r.decide(work, plan)
	r.report(ctx, Report{Decision: d})
	return Result{Work: work, Decisions: []cleanup.Decision{d}, Err: plan.Err}
}

func (r *run) report(ctx context.Context, report Report) {
	message, level := "decision", slog.LevelInfo
	if report.DeadLettered {
		message = "dead letter"
	}
	if report.Outcome == cleanup.Failed {
		level = slog.LevelError
	}
	r.Log.LogAttrs(ctx, level, message,
		slog.String("target", report.Target.ID), slog.String("kind", string(report.Target.Kind)),
		slog.String("organization", report.Target.Organization), slog.String("instance", report.Instance),
		slog.String("outcome", string(report.Outcome)), slog.String("reason", string(report.Reason)),
		slog.String("detail", report.Detail), slog.Int("steps", len(report.Steps)),
		slog.String("origin", string(report.Origin)), slog.String("mode", string(report.Mode)),
		slog.String("account", report.Account), slog.String("region", report.Region))
	for _, listen := range r.Listeners {
		listen(report)
	}
}
