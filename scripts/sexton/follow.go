package main

import (
	"context"
	"fmt"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/lists"
	"github.com/sexton/sexton/shared/cli/terminal"
	"github.com/sexton/sexton/shared/engine"
)

// waitsShown keeps a long plan's waits from flooding the screen.
const waitsShown = 10

// follow runs jobs and their waits, and returns the last decision about each target.
func (a *app) follow(ctx context.Context, jobs []job, timeout time.Duration) []cleanup.Decision {
	announced := map[string]bool{}
	follower := engine.Follower{
		Deadline: a.now().Add(timeout),
		Sleep:    a.countDown,
		Waiting: func(d cleanup.Decision) {
			if key := fmt.Sprint(d.Target, d.Reason); !announced[key] && len(announced) < waitsShown {
				announced[key] = true
				a.log.Line("%s: %s (%s): %s", a.named(targetName(d.Target), d.Scope),
					styledOutcome(d.Outcome), d.Reason, d.Detail)
			}
		},
		Unrecorded: func(err error) { a.log.Line("%s %s", terminal.Yellow.Of("warning:"), err) },
		Progress: func(function cleanup.Function, total int) engine.Progress {
			return a.log.Progress(string(function), total)
		},
	}
	followed := lists.Map(jobs, func(j job) engine.Job { return engine.Job{Engine: j.engine, Work: j.work} })
	return follower.Follow(ctx, followed...)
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
