package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cli/terminal"
	"github.com/sexton/sexton/shared/engine"
	"github.com/sexton/sexton/shared/engine/function"
)

const (
	// runBatch is as much as one look takes on. Ctrl-C takes effect between looks.
	runBatch = 25
	// runTries and retryPause ride out a retryable failure, as a queue would.
	runTries   = 3
	retryPause = 5 * time.Second
	// shortestWait keeps work that is always due from spinning.
	shortestWait = time.Second
	// waitsShown keeps a long plan's waits from flooding the screen.
	waitsShown = 10
)

// look is work that is due at a time, and the decisions that it will replace.
type look struct {
	work     cleanup.Work
	at       time.Time
	failures int
	standing []cleanup.Decision
}

// follower takes one function's work to its end, in place of the queue.
type follower struct {
	*app
	function *function.Function
	deadline time.Time
	pending  []look
	settled  []cleanup.Decision
	// announced holds the waits already reported.
	announced map[string]bool
}

// follow runs jobs and their waits, and returns the last decision about each target.
func (a *app) follow(ctx context.Context, jobs []job, timeout time.Duration) []cleanup.Decision {
	followers := make([]*follower, len(jobs))
	for i, j := range jobs {
		followers[i] = &follower{app: a, function: j.function, deadline: a.now().Add(timeout), announced: map[string]bool{}}
		for _, work := range j.work {
			followers[i].pending = append(followers[i].pending, look{work: work})
		}
	}
	for ctx.Err() == nil {
		var times []time.Time
		// Builders come last, so that the others see each instance as the plan did.
		for _, f := range slices.Backward(followers) {
			f.lookAtDue(ctx)
			for _, l := range f.pending {
				times = append(times, l.at)
			}
		}
		if len(times) == 0 {
			break
		}
		a.countDown(ctx, slices.MinFunc(times, time.Time.Compare))
	}
	var decisions []cleanup.Decision
	for _, f := range followers {
		decisions = append(decisions, f.result()...)
	}
	return decisions
}

func (f *follower) lookAtDue(ctx context.Context) {
	var due, later []look
	for _, l := range f.pending {
		if l.at.After(f.now()) {
			later = append(later, l)
		} else {
			due = append(due, l)
		}
	}
	f.pending = later
	var progress terminal.Progress
	if len(due) > runBatch {
		progress = f.log.Progress(string(f.function.Engine.Address.Function), len(due))
	}
	// A look that has begun is finished, so that Ctrl-C cannot part a client from its node.
	whole := context.WithoutCancel(ctx)
	for batch := range slices.Chunk(due, runBatch) {
		if ctx.Err() != nil {
			f.pending = append(f.pending, batch...)
			continue
		}
		work := make([]cleanup.Work, len(batch))
		for i, l := range batch {
			work[i] = l.work
		}
		for i, result := range f.function.Engine.Run(whole, work) {
			f.take(batch[i], result)
		}
		f.function.Flush(whole)
		progress.Add(len(batch))
	}
	progress.Done()
}

// take files a look's decisions as settled, or under the looks that will replace them.
func (f *follower) take(l look, result engine.Result) {
	var open []cleanup.Decision
	retry := result.Err != nil && !cleanup.Classify(result.Err).Permanent && l.failures+1 < runTries
	for _, d := range result.Decisions {
		if d.Outcome == cleanup.Waiting || d.Outcome == cleanup.Failed && retry {
			open = append(open, d)
		} else {
			f.settled = append(f.settled, d)
		}
	}
	if retry {
		f.schedule(look{work: result.Work, at: f.now().Add(retryPause), failures: l.failures + 1, standing: open})
		return
	}
	if result.Err != nil && !anyFailed(result.Decisions) {
		// The work was done, but the ledger does not show it.
		f.log.Line("%s %s", terminal.Yellow.Of("warning:"), result.Err)
	}
	for _, wait := range result.Waits {
		// A wait follows its own target, or else goes through the same work again.
		i := max(slices.IndexFunc(open, func(d cleanup.Decision) bool { return d.Target == wait.Work.Ref }), 0)
		f.schedule(look{work: wait.Work, at: wait.At, standing: []cleanup.Decision{open[i]}})
		open = slices.Delete(open, i, i+1)
	}
	f.settled = append(f.settled, open...)
}

func (f *follower) schedule(l look) {
	if earliest := f.now().Add(shortestWait); l.at.Before(earliest) {
		l.at = earliest
	}
	paused := slices.ContainsFunc(l.standing, func(d cleanup.Decision) bool { return d.Reason == cleanup.Paused })
	if paused || l.at.After(f.deadline) {
		f.settled = append(f.settled, l.standing...)
		return
	}
	for _, d := range l.standing {
		f.announce(d)
	}
	if i := slices.IndexFunc(f.pending, func(p look) bool { return p.work == l.work }); i >= 0 {
		f.pending[i].standing = append(f.pending[i].standing, l.standing...)
		if l.at.Before(f.pending[i].at) {
			f.pending[i].at = l.at
		}
		return
	}
	f.pending = append(f.pending, l)
}

func (f *follower) announce(d cleanup.Decision) {
	key := fmt.Sprint(d.Target, d.Reason)
	if !f.announced[key] && len(f.announced) < waitsShown {
		f.announced[key] = true
		f.log.Line("%s: %s (%s): %s", targetName(d.Target), styledOutcome(d.Outcome), d.Reason, d.Detail)
	}
}

// result has one decision for each target, in the order first seen.
func (f *follower) result() []cleanup.Decision {
	all := f.settled
	for _, l := range f.pending {
		all = append(all, l.standing...)
		if len(l.standing) == 0 {
			all = append(all, f.unseen(l.work))
		}
	}
	var decisions []cleanup.Decision
	index := map[cleanup.Ref]int{}
	for _, d := range all {
		i, seen := index[d.Target]
		switch {
		case !seen:
			index[d.Target], decisions = len(decisions), append(decisions, d)
		case d.Outcome != cleanup.Nothing || decisions[i].Outcome != cleanup.Cleaned:
			decisions[i] = d
		}
	}
	return decisions
}

func (f *follower) unseen(work cleanup.Work) cleanup.Decision {
	return cleanup.Decision{
		Time: f.now().UTC(), Function: f.function.Engine.Address.Function, Mode: cleanup.Enforce, Origin: work.Origin,
		Target: work.Ref, Outcome: cleanup.Waiting, Reason: cleanup.Deferred, Detail: "the run was interrupted first",
	}
}

// countDown waits for the next look, and shows that it is waiting.
func (a *app) countDown(ctx context.Context, until time.Time) {
	left := until.Sub(a.now())
	if left <= 0 {
		return
	}
	if !a.log.Live {
		a.log.Line("Looking again in %s.", terminal.Span(left))
		_ = a.sleep(ctx, left) // the caller checks ctx
		return
	}
	progress := a.log.Progress("Seconds to the next look", int(left/time.Second))
	defer progress.Done()
	for ; left > 0 && a.sleep(ctx, min(left, time.Second)) == nil; left = until.Sub(a.now()) {
		progress.Add(1)
	}
}
