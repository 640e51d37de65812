package engine

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/fanout"
	"github.com/sexton/sexton/shared/cleanup/lists"
	"github.com/sexton/sexton/shared/engine/ledger"
)

// A batch is observed whole, once. Targets that need another look, because
// their plan grew old or must be confirmed, are taken in ever smaller groups,
// so that slow reads cannot keep every plan too old to use.
var regroupings = []int{8, 1, 1}

// patience stretches the age limit of a plan whose target was read alone. No
// look can be quicker, so without it a slow service would stop all cleanup.
const patience = 3

// request is work to observe on behalf of some of the batch's items.
type request struct {
	work  cleanup.Work
	items []*item
}

// item gathers what is known about each target of one item of the batch.
type item struct {
	work  cleanup.Work
	tasks []*task
}

// task is a plan on its way to a decision. Duplicate events share one.
type task struct {
	request
	plan     cleanup.Plan
	observed time.Time
	// maxAge is how long after observed a step may still be begun.
	maxAge time.Duration
	last   ledger.LastDecision
	// intent is zero unless this task has announced a deletion.
	intent ledger.Receipt
	// lookAgain asks for another look in this invocation, if there is time.
	lookAgain bool
	// ended means that the cleaner's own plan left nothing to wait for.
	ended     bool
	filledCap bool
	decision  cleanup.Decision
}

func (r *run) process(ctx context.Context, work []cleanup.Work) []Result {
	ctx, cancel := r.working(ctx)
	defer cancel()

	items := make([]*item, len(work))
	var requests []request
	for i, w := range work {
		items[i] = &item{work: r.received(w)}
		requests = append(requests, request{work: items[i].work, items: items[i : i+1]})
	}
	requests = r.pass(ctx, requests, false)
	for _, size := range regroupings {
		var again []request
		for group := range slices.Chunk(requests, size) {
			if !r.outOfTime(ctx) {
				again = append(again, r.pass(ctx, group, size == 1)...)
			}
		}
		requests = again
	}

	return lists.Map(items, (*item).result)
}

// received starts the deadline of work that has none yet.
func (r *run) received(w cleanup.Work) cleanup.Work {
	if now := r.Now().UTC(); w.Received.IsZero() || w.Received.After(now) {
		w.Received = now
	}
	return w
}

// pass observes, plans and settles once, and returns what needs another look.
func (r *run) pass(ctx context.Context, requests []request, alone bool) []request {
	observed, maxAge := r.Now(), r.limits.PlanAge
	if alone {
		maxAge *= patience
	}
	facts := r.newPassFacts()
	tasks := r.plan(requests, r.observe(ctx, facts, requests))
	for _, t := range tasks {
		t.observed, t.maxAge = observed, maxAge
	}
	facts.loadLastDecisions(ctx, tasks)
	var concluded atomic.Int64
	isLast := func() bool { return concluded.Add(1) == int64(len(tasks)) }
	fanout.Each(r.limits.Parallel, tasks, func(t *task) error {
		r.settle(ctx, t)
		r.conclude(ctx, t, isLast)
		return nil
	})

	var again []request
	for _, t := range tasks {
		for _, it := range t.items {
			it.note(t)
		}
		if t.lookAgain {
			again = append(again, request{work: t.next(), items: t.items})
		}
	}
	return again
}

// observe isolates a panic by observing each half of the batch again.
func (r *run) observe(ctx context.Context, facts cleanup.Facts, requests []request) []cleanup.Observation {
	if len(requests) == 0 {
		return nil
	}
	work := lists.Map(requests, func(l request) cleanup.Work {
		l.work.Preview = r.preview
		return l.work
	})
	var observations []cleanup.Observation
	err := fanout.Safely(func() error {
		observations = r.Cleaner.Observe(ctx, facts, work)
		return nil
	})
	switch half := len(requests) / 2; {
	case err == nil:
		return observations
	case half == 0:
		return []cleanup.Observation{cleanup.Settled(cleanup.Fail(work[0].Ref, err))}
	default:
		return append(r.observe(ctx, facts, requests[:half]), r.observe(ctx, facts, requests[half:])...)
	}
}

func (r *run) plan(requests []request, observations []cleanup.Observation) []*task {
	type identity struct {
		target   cleanup.Ref
		instance string
		outcome  cleanup.Outcome
		reason   cleanup.Reason
		origin   cleanup.Origin
		via      cleanup.Ref
		// own keeps apart work that has a deadline, since each may owe another answer.
		own cleanup.Work
	}
	var tasks []*task
	shared := map[identity]*task{}
	now := r.Now()
	for i, l := range requests {
		var plans []cleanup.Plan
		err := fanout.Safely(func() error {
			plans = observations[i](now)
			if len(plans) == 0 || slices.ContainsFunc(plans, func(p cleanup.Plan) bool { return p.Outcome == "" }) {
				return errors.New("the cleaner reached no verdict")
			}
			return nil
		})
		if err != nil {
			plans = []cleanup.Plan{cleanup.Fail(l.work.Ref, err)}
		}
		for _, p := range r.limitToOrganization(l.work, plans) {
			if l.work.LeftToSweeps() && cleanup.IsRegionNotEnabled(p.Err) {
				p.Outcome, p.Err = cleanup.Kept, nil // a sweep skips such a region, whichever scope listed the target
			}
			p = r.applyMode(l.work, p)
			id := identity{target: p.Target, instance: p.Instance, outcome: p.Outcome, reason: p.Reason, origin: l.work.Origin}
			if !p.Requeue.Follow {
				id.via = l.work.Ref
			}
			if !p.Timing().Deadline.IsZero() || p.Timing().Answer != nil {
				id.own = l.work
			}
			t := shared[id]
			if t == nil {
				t = &task{request: request{work: l.work}, plan: p, ended: r.ends(p)}
				shared[id], tasks = t, append(tasks, t)
			}
			t.items = append(t.items, l.items...)
		}
	}
	return tasks
}

// next is the work that takes another look at the task's target.
func (t *task) next() cleanup.Work {
	work := t.work
	if !t.plan.Timing().Deadline.IsZero() {
		work.Until = t.plan.Timing().Deadline.UTC()
	}
	if t.plan.Requeue.Follow {
		work.Ref, work.Instance = t.plan.Target, t.plan.Instance
	}
	return work
}

// note keeps the latest task about each target.
func (it *item) note(t *task) {
	i := slices.IndexFunc(it.tasks, func(earlier *task) bool {
		return earlier.plan.Target == t.plan.Target || earlier.lookAgain && earlier.next() == t.work
	})
	if i < 0 {
		it.tasks = append(it.tasks, t)
	} else {
		it.tasks[i] = t
	}
}

func (it *item) result() Result {
	result := Result{Work: it.work}
	for _, t := range it.tasks {
		result.Decisions = append(result.Decisions, t.decision)
		if !t.plan.Timing().Deadline.IsZero() {
			result.Work.Until = t.plan.Timing().Deadline.UTC()
		}
		switch {
		case t.plan.Err != nil:
			if result.Err == nil || cleanup.Classify(result.Err).Permanent && !cleanup.Classify(t.plan.Err).Permanent {
				result.Err = t.plan.Err
			}
		case t.plan.Outcome == cleanup.Waiting:
			result.Waits = append(result.Waits, Wait{
				Work: t.next(), At: t.plan.Requeue.Again, target: t.plan.Target, sweepFinishes: t.plan.Requeue.SweepFinishes,
			})
		}
	}
	return result
}
