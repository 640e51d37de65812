package simulation

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sexton/sexton/shared/tests/simulation/truth"
)

// ending is how one run of a usual path came out.
type ending struct {
	*world
	before, spared, remains []string
	struck                  []operation
	// recorded holds the targets whose deletion the ledger's history shows.
	recorded []string
}

// usualPath cleans up after one resource beside a protected one, by its event
// alone or by sweeps alone. The fault strikes the nth call.
func usualPath(t *testing.T, kind truth.Function, bySweep bool, nth int, f fault) (e ending) {
	t.Helper()
	synctest.Test(t, func(*testing.T) {
		w := calmWorld(kind, 100)
		e.world, w.deaf = w, bySweep
		w.faults = func(op operation) fault {
			if w.calls != nth {
				return healthy
			}
			e.struck = append(e.struck, op)
			return f
		}
		w.spare(kind)
		e.spared = w.remains()
		w.leave(kind)
		e.before = w.remains()
		if bySweep {
			// The first sweep sees the owner alive, and the second finds it terminated.
			for _, at := range []time.Duration{0, time.Hour, 2 * time.Hour} {
				w.after(at+10*time.Second, w.sweep)
			}
		}
		w.runFor(3 * time.Hour)
		w.drain()
		w.expectNoDeadLetters()
		e.remains, e.recorded = w.remains(), w.recordedTargets()
	})
	return e
}

func TestAFaultAtAnyCallEndsInTheSameWorld(t *testing.T) {
	t.Parallel()
	for _, kind := range allFunctions {
		for _, path := range []string{"event", "sweep"} {
			t.Run(fmt.Sprint(kind, " by ", path), func(t *testing.T) {
				t.Parallel()
				want := usualPath(t, kind, path == "sweep", 0, healthy)
				if !slices.Equal(want.remains, want.spared) || len(want.recorded) == 0 {
					t.Fatalf("with no fault, %v became %v; want %v. The history shows %v",
						want.before, want.remains, want.spared, want.recorded)
				}
				for nth := 1; nth <= want.calls; nth++ {
					for _, f := range []fault{failBefore, failAfter, dieBefore, dieAfter} {
						expectSameEnding(t, fmt.Sprintf("call %d %s", nth, f), usualPath(t, kind, path == "sweep", nth, f), want)
					}
				}
				t.Logf("%d calls", want.calls)
			})
		}
	}
}

func expectSameEnding(t *testing.T, what string, got, want ending) {
	t.Helper()
	switch {
	case len(got.struck) != 1:
		t.Errorf("%s: the fault struck %d times", what, len(got.struck))
	case len(got.truth.Violations) > 0:
		t.Errorf("%s (%v): %s", what, got.struck, got.account(*lines))
	case !slices.Equal(got.remains, want.remains):
		t.Errorf("%s (%v): what remains is %v, want %v", what, got.struck, got.remains, want.remains)
	case !slices.Equal(got.recorded, want.recorded):
		t.Errorf("%s (%v): the history shows the deletion of %v, want %v", what, got.struck, got.recorded, want.recorded)
	}
}
