package simulation

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sexton/sexton/shared/tests/simulation/truth"
)

const (
	backlog        = 60
	backlogPerHour = 4
	backlogHours   = 48
)

// hourly is what one hour of a backlog looked like.
type hourly struct{ deepest, rows, deadLetters int }

// sweepBacklog leaves many times the hourly cap with no event, and then sweeps every hour.
func sweepBacklog(t *testing.T, kind truth.Function, mode string) (w *world, hours []hourly, before, after []string) {
	t.Helper()
	synctest.Test(t, func(*testing.T) {
		w = calmWorld(kind, backlogPerHour)
		w.deaf, w.truth.DryRun, w.maxInvocations = true, mode == "dry-run", 20000
		if mode == "every delete refused" {
			w.faults = func(op operation) fault { return deny.when(op.deletes) }
		}
		if mode == "every delete failing" {
			w.faults = func(op operation) fault { return failBefore.when(op.deletes) }
		}
		for range backlog {
			w.leave(kind)
		}
		if kind == truth.EFS {
			w.after(10*time.Minute, w.sweep) // to see the owners alive
		}
		w.runFor(day + 2*time.Hour)
		before = w.remains()
		for f := w.functions[kind]; len(hours) < backlogHours; {
			f.deepest = 0
			w.sweep()
			w.runFor(time.Hour)
			hours = append(hours, hourly{f.deepest, w.lastingRows(), w.sqs.Len(f.deadLetters)})
		}
		w.drain()
		after = w.remains()
	})
	return w, hours, before, after
}

func TestABacklogFarOverTheCapMultipliesNothing(t *testing.T) {
	t.Parallel()
	for _, kind := range allFunctions {
		for _, mode := range []string{"enforce", "dry-run", "every delete refused", "every delete failing"} {
			t.Run(fmt.Sprint(kind, " in ", mode), func(t *testing.T) {
				t.Parallel()
				w, hours, before, after := sweepBacklog(t, kind, mode)
				if len(w.truth.Violations) > 0 {
					t.Fatal(w.account(*lines))
				}
				switch {
				case len(before) < backlog:
					t.Errorf("the backlog is only %v", before)
				case mode == "enforce" && len(after) > 0:
					t.Errorf("these are left: %v", after)
				case mode != "enforce" && !slices.Equal(before, after):
					t.Errorf("%d resources became %d", len(before), len(after))
				}
				if got := len(w.recordedTargets()); got != backlog {
					t.Errorf("the history shows %d targets, want %d: some were starved", got, backlog)
				}
				expectLevel(t, hours)
			})
		}
	}
}

// expectLevel allows for a sweep's own message and its share of the cap, each
// with the successor that is sent before it is acknowledged.
func expectLevel(t *testing.T, hours []hourly) {
	t.Helper()
	const deepest = 2 * (backlogPerHour + 1)
	for i, h := range hours {
		if h.deepest > deepest || h.deadLetters > 0 {
			t.Errorf("hour %d: %d messages queued and %d dead letters, want at most %d and none",
				i, h.deepest, h.deadLetters, deepest)
		}
	}
	// Every target has had two turns by then, so no decision is new.
	settled, last := hours[2*backlog/backlogPerHour+2], hours[len(hours)-1]
	if last.rows != settled.rows {
		t.Errorf("the ledger grew from %d to %d items with no new decision", settled.rows, last.rows)
	}
	t.Logf("deepest queue %d, ledger %d items", slices.MaxFunc(hours, func(a, b hourly) int {
		return a.deepest - b.deepest
	}).deepest, last.rows)
}
