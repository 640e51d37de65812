package drain

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
)

const (
	documentKind cleanup.Kind   = "document"
	runDocument  cleanup.Action = "run"

	// poll is short, because a Spot instance has two minutes for all its steps.
	poll = 5 * time.Second
	// lastCalls is the time after a run's timeout in which a failing read may still delay the answer.
	lastCalls = time.Minute
)

func (l *look) plan(ctx context.Context) cleanup.Plan {
	p := cleanup.Plan{Target: l.work.Ref}
	l.chooseRun()
	err := cmp.Or(l.findAction(ctx), l.awsErr)
	if err == nil {
		p, err = l.judge(ctx, p)
	}
	if err != nil {
		p = cleanup.Fail(l.work.Ref, err)
	}
	if p = l.frame(p); err != nil || !l.mayRetain() {
		return p
	}
	retains, err := l.retains(ctx, l.action.Group)
	if err != nil {
		return l.frame(cleanup.Fail(l.work.Ref, err))
	}
	if retains {
		p.Answer.Instead = new(l.action.step(abandon))
	}
	return p
}

// chooseRun goes on with the instance's run. Only the replay of a failure begins a second.
func (l *look) chooseRun() {
	r, letter, now := l.run, l.work.GivenUp, l.Now()
	failed := r.aborted() || !r.over() && !now.Before(r.Deadline)
	if r.begun() && (!failed || !letter.After(r.Letter) || letter.Before(r.Ended)) {
		return
	}
	l.run = run{Instance: l.work.ID, Asked: r.Asked, Letter: letter, Deadline: now.UTC().Add(l.Timeout)}
	if !l.work.Until.IsZero() {
		l.run.Deadline = l.work.Until.Add(-lastCalls)
	}
	if r.begun() {
		l.run.Replays = r.Replays + 1
	}
}

// frame gives any plan its deadline, and the answer that its hook is owed.
func (l *look) frame(p cleanup.Plan) cleanup.Plan {
	p.Instance, p.Name, p.Underway, p.Jobs = l.work.ID, l.instance.Tags["Name"], Draining, l.run.Steps
	p.Deadline = l.run.Deadline.Add(lastCalls)
	// A token can answer only its own action, so it is safe whatever was read.
	if l.action.Token != "" || l.action.Hook != "" && l.member.held() {
		p.Answer = &cleanup.Answer{Last: l.action.step(proceed), Meanwhile: new(l.action.step(heartbeat))}
	}
	return p
}

// mayRetain reports whether ABANDON is worth asking about.
func (l *look) mayRetain() bool {
	r := l.run
	return r.over() && r.aborted() && l.Now().Before(r.Deadline.Add(lastCalls)) &&
		l.action.Hook != "" && l.member.held() && !l.member.warm()
}

func (l *look) judge(ctx context.Context, p cleanup.Plan) (cleanup.Plan, error) {
	r, now := &l.run, l.Now().UTC()
	// The message that ends a run reports it. A retry may be that message, after a crash.
	mayReport := l.work.Retried || l.byHand()
	joins := r.begun() && l.work.Origin == cleanup.FromSweep && l.work.Until.IsZero() && now.Before(r.Deadline)
	switch {
	case r.over() && mayReport:
		return l.result(p), nil
	case r.over():
		p.Guard("exists", cleanup.Skip(SharedRun, "its steps ended at %s", cleanup.Stamp(r.Ended)))
		return p, nil
	case joins && !mayReport:
		l.action = action{} // the answer is the other message's to give
		p.Guard("exists", cleanup.Skip(SharedRun, "another message follows its steps"))
		return p, nil
	}

	l.guard(&p, now)
	stored := r.begun()
	if !stored {
		// With the ledger unread, a refusal may hide a run that it has cut short.
		if l.ledgerErr != nil && (!p.Refused() || !l.work.Until.IsZero()) {
			return p, l.ledgerErr
		}
		if p.Blocked() {
			return p, nil
		}
		r.plan(l.instance.Tags)
	}
	if err := l.advance(ctx, now); err != nil {
		return p, err
	}
	switch {
	case r.over(), p.Reason == cleanup.KeepTag:
	case p.Refused():
		r.cutShort(p.Detail, now)
	case !now.Before(r.Deadline):
		r.cutShort("the time ran out", now)
	}
	if stored || r.over() {
		p.Learned = []cleanup.Fact{r.fact()}
	}
	if r.over() {
		return l.result(p), nil
	}
	return l.next(p, now), nil
}

// advance moves the run past each step that has ended, or can never begin.
func (l *look) advance(ctx context.Context, now time.Time) error {
	r := &l.run
	if r.inFlight() {
		command, err := l.find(ctx, r)
		if err != nil {
			return err
		}
		if command != nil {
			r.follow(command, now)
		}
	}
	if r.ForGood {
		r.finishStep(r.Steps[r.At].Status, now)
	}
	for !r.over() && r.Tries == 0 && !slices.Contains(l.Documents, r.Steps[r.At].Name) {
		r.finishStep("not allowed by "+documentsSetting.Parameter, now)
	}
	return nil
}

// next waits for the step in hand, or proposes to send it.
func (l *look) next(p cleanup.Plan, now time.Time) cleanup.Plan {
	r := &l.run
	job := r.Steps[r.At]
	p.Guard("drain-once", r.unsent(now))
	claimed := r.claimed(now)
	steps := make([]cleanup.Step, len(r.Steps)-r.At)
	for i, job := range r.Steps[r.At:] {
		steps[i] = cleanup.Step{Action: runDocument, Resource: cleanup.Ref{Kind: documentKind, ID: job.Name}}
	}
	steps[0].Seen, steps[0].Claim = note(claimed), new(claimed.fact())
	p.Propose(Drained, fmt.Sprintf("step %d of %d, %s, is next", r.At+1, len(r.Steps), job.Name), steps[0])
	p.Foresee(steps[1:]...)
	return p
}

// result is the plan of a run that is over.
func (l *look) result(p cleanup.Plan) cleanup.Plan {
	switch r := l.run; {
	case r.aborted():
		p.Fail(cleanup.Permanent(DrainFailed, "%s", r.Failure))
	case r.Failure != "":
		p.Outcome, p.Reason, p.Detail = cleanup.Cleaned, PartlyDrained, r.Failure
	default:
		p.Outcome, p.Reason, p.Detail = cleanup.Cleaned, Drained, "every step succeeded"
	}
	return p
}
