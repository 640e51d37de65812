package engine

import (
	"context"
	"slices"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/fanout"
)

// heed is the part of a plan that the mode leaves. A function that is off only gives the answers that it owes.
func (r *run) heed(work cleanup.Work, plan cleanup.Plan) cleanup.Plan {
	unread := plan.Outcome == cleanup.Failed && plan.Answer == nil
	if r.Mode != cleanup.Off || !r.Address.Answers || work.Origin == cleanup.FromOperator || unread {
		return plan
	}
	off := skip(plan.Target, cleanup.ModeOff, "SEXTON_MODE is off")
	off.Answer = plan.Answer
	return off
}

// ends reports whether a plan, as its cleaner made it, leaves nothing to wait for.
func (r *run) ends(plan cleanup.Plan) bool {
	switch plan.Outcome {
	case cleanup.WouldClean:
		return r.Mode != cleanup.Enforce
	case cleanup.Failed:
		failure := cleanup.Classify(plan.Err)
		return failure.Permanent && failure.Retries == 0
	default:
		return plan.Outcome != cleanup.Waiting
	}
}

// keepDeadline holds open work to its cleaner's deadline. Until then a failure is
// only a short wait, since the queue's backoff would soon outlast the deadline.
func (r *run) keepDeadline(t *task) {
	plan, now := &t.plan, r.Now()
	if plan.Deadline.IsZero() || t.ended {
		return
	}
	if plan.Outcome == cleanup.Failed && t.work.Origin == cleanup.FromOperator {
		return // a person is there to read it
	}
	if plan.Outcome == cleanup.Failed && !r.ends(*plan) {
		r.postpone(t, now.Add(shortWait), "to be tried again: "+plan.Detail)
		plan.Err = nil
	}
	switch {
	case plan.Outcome != cleanup.Waiting:
	case now.Before(plan.Deadline):
		plan.Again = slices.MinFunc([]time.Time{plan.Again, now.Add(shortWait), plan.Deadline}, time.Time.Compare)
	default:
		plan.Fail(cleanup.Permanent(cleanup.Expired, "still waiting at its deadline (%s: %s)", plan.Reason, plan.Detail))
		t.lookAgain = false
	}
}

// answer takes the step that a plan owes. If the last one fails the work is tried again, whatever its outcome was.
func (r *run) answer(ctx context.Context, t *task) {
	owed := t.plan.Answer
	switch {
	case owed == nil, t.lookAgain:
	case t.plan.Outcome != cleanup.Waiting:
		last := owed.Last
		if owed.Instead != nil && r.mayEscalate(ctx, t) {
			last = *owed.Instead
		}
		r.logStep(ctx, t.plan.Target, last)
		if err := fanout.Safely(func() error { return r.Cleaner.Apply(ctx, last) }); err != nil {
			t.plan.Fail(err)
			return
		}
		r.took(t.plan.Target, last)
	case owed.Meanwhile != nil:
		if err := fanout.Safely(func() error { return r.Cleaner.Apply(ctx, *owed.Meanwhile) }); err != nil {
			r.Log.WarnContext(ctx, "a step is left to the next look", "step", owed.Meanwhile.String(), "error", err.Error())
		}
	}
}

// mayEscalate puts an answer's graver step before the mode, the pause and the cap. Any doubt is a no.
func (r *run) mayEscalate(ctx context.Context, t *task) bool {
	if r.Mode != cleanup.Enforce {
		return false
	}
	trial := &task{look: t.look, plan: cleanup.Plan{Target: t.plan.Target, Outcome: cleanup.WouldClean, Capped: true}}
	err := r.checkPause(ctx, trial)
	if err == nil && trial.plan.Outcome == cleanup.WouldClean {
		err = r.checkCap(ctx, trial)
	}
	if err != nil {
		r.Log.WarnContext(ctx, "the milder answer is given", "target", t.plan.Target.ID, "error", err.Error())
	}
	t.plan.Checks = append(t.plan.Checks, trial.plan.Checks...)
	t.filledCap = trial.plan.Reason == cleanup.CapReached
	return err == nil && trial.plan.Outcome == cleanup.WouldClean
}

// start takes a step that must not repeat, whose claim this look holds. Only a later look can say what came of it.
func (r *run) start(ctx context.Context, t *task, starter cleanup.Starter, step cleanup.Step) error {
	receipt, err := starter.Start(ctx, step)
	r.steps.Add(1)
	if err == nil {
		r.took(t.plan.Target, step)
	} else {
		r.Log.WarnContext(ctx, "a step may not have begun", "step", step.String(), "error", err.Error())
	}
	r.confirm(t)
	return r.saveFacts(ctx, receipt)
}
