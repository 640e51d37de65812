package simulation

import (
	"flag"
	"fmt"
	"go/build"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/sexton/sexton/shared/tests/simulation/truth"
)

// usualSeeds is enough for all but the rarest faults and histories to occur.
const usualSeeds = 500

var (
	firstSeed = flag.Int("first", 0, "the first seed to run")
	seeds     = flag.Int("seeds", usualSeeds, "how many seeds to run")
	only      = flag.String("only", "", "run only the seeds of this one cleaner: builder, chefnode or filesystem")
	lines     = flag.Int("lines", 30, "how much of a failing seed's history to print")
)

// caught begins the report of a failing seed or scene. The guards test looks for it.
const caught = "the checker fails"

func TestBothPromisesHoldUnderFaults(t *testing.T) {
	t.Parallel()
	tally := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		if *only != "" && !slices.Equal(functionsOf(seed), []truth.Function{truth.Function(*only)}) {
			continue
		}
		w := simulate(t, seed)
		if len(w.truth.Violations) > 0 {
			t.Fatalf("%s seed %d: %s\nrepeat it with: go test ./shared/tests/simulation -run BothPromises -first %d -seeds 1",
				caught, seed, w.account(*lines), seed)
		}
		w.addTo(tally)
	}
	var report strings.Builder
	for _, what := range slices.Sorted(maps.Keys(tally)) {
		fmt.Fprintf(&report, "\n%10d  %s", tally[what], what)
	}
	t.Log(report.String())
	if *seeds >= usualSeeds && *only == "" {
		for _, what := range expected(*seeds) {
			if tally[what] == 0 {
				t.Errorf("no seed had %s", what)
			}
		}
	}
}

func (w *world) addTo(tally map[string]int) {
	for what, n := range w.tally {
		tally[what] += n
	}
	for what, n := range w.truth.Excused {
		tally["limit: "+what] += n
	}
	tally["all seeds"]++
	tally["all calls"] += w.calls
	tally["all invocations"] += w.invocations
}

func TestASeedReplaysExactly(t *testing.T) {
	t.Parallel()
	for seed := range 20 {
		first, second := fmt.Sprint(simulate(t, seed).history), fmt.Sprint(simulate(t, seed).history)
		if first != second {
			t.Errorf("seed %d has two histories:\n%s\n%s", seed, first, second)
		}
	}
}

func TestTheCheckerSharesNoCodeWithTheProduct(t *testing.T) {
	t.Parallel()
	checker, err := build.ImportDir("truth", 0)
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range checker.Imports {
		if strings.Contains(path, ".") {
			t.Errorf("the checker imports %s, which is not in the standard library", path)
		}
	}
}
