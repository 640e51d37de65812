package simulation

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/sexton/sexton/shared/tests/simulation/truth"
)

// ceilings is how often in 100,000 seeds each harm may be excused: about a quarter more
// than was measured, or a handful for the rarest. An excuse that is not listed fails the run.
var ceilings = map[truth.Kind]map[truth.Action]int{
	truth.Race: {
		truth.Stop: 250, truth.Terminate: 650, truth.DeleteClient: 5200, truth.DeleteNode: 3400, truth.RemakeNode: 3900,
		truth.DeleteAccessPoint: 600, truth.DeleteMountTarget: 800, truth.DeleteFileSystem: 30, truth.RemoveEntry: 80,
	},
	truth.PutBack:               {truth.DeleteClient: 4600, truth.DeleteNode: 1600, truth.RemakeNode: 3900},
	truth.ReplyLost:             {truth.DeleteClient: 50, truth.DeleteNode: 25, truth.RemakeNode: 40},
	truth.FunctionDied:          {truth.DeleteClient: 40, truth.DeleteNode: 35, truth.RemakeNode: 45},
	truth.PutBackRefused:        {truth.DeleteClient: 5, truth.DeleteNode: 5, truth.RemakeNode: 5},
	truth.OlderKey:              {truth.CreateClient: 5},
	truth.ClientLostAndReported: {truth.DeleteClient: 40},
	truth.ClientLostUnseen:      {truth.DeleteClient: 5},
	truth.HiddenClone:           {truth.DeleteClient: 5300, truth.DeleteNode: 1400, truth.RemoveEntry: 10},
	truth.Forced:                {truth.DeleteClient: 65, truth.DeleteNode: 10, truth.RemoveEntry: 130},
}

// ceiling scales to the run, with room for the luck of a short one.
func ceiling(e truth.Excuse, seeds int) int {
	rate, listed := ceilings[e.Kind][e.Action]
	if !listed {
		return 0
	}
	mean := float64(rate) * float64(seeds) / 100_000
	return int(mean + 3*math.Sqrt(mean) + 2)
}

// totals adds up a run's seeds.
type totals struct {
	failed atomic.Int64

	sync.Mutex
	seeds, invocations, calls int
	tally                     map[string]int
	excused                   map[truth.Excuse]int
}

func (t *totals) add(w *world) {
	t.Lock()
	defer t.Unlock()
	t.seeds, t.invocations, t.calls = t.seeds+1, t.invocations+w.invocations, t.calls+w.calls
	for what, n := range w.tally {
		t.tally[what] += n
	}
	for excuse, n := range w.truth.Excused {
		t.excused[excuse] += n
	}
}

func (t *totals) sum(prefixes ...string) (sum int) {
	for what, n := range t.tally {
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(what, prefix) }) {
			sum += n
		}
	}
	return sum
}

// report ends with the tables of docs/simulation.md.
func (t *totals) report() string {
	var b strings.Builder
	line := func(format string, args ...any) {
		b.WriteString(message.NewPrinter(language.English).Sprintf("\n"+format, args...))
	}
	for _, what := range slices.Sorted(maps.Keys(t.tally)) {
		line("%12d  %s", t.tally[what], what)
	}
	line("\n| Over %d seeds | Count |\n|---|--:|", t.seeds)
	line("| Seeds with no sweeps | %d |", t.tally["a seed with no sweeps"])
	line("| Invocations | %d |", t.invocations)
	line("| Calls | %d |", t.calls)
	line("| Calls that met a fault | %d |", t.sum("a call "))
	line("| Stops and deletes | %d |", t.sum("Sexton stops", "Sexton terminates", "Sexton deletes"))
	line("\n| Excused | Action | Count | Ceiling |\n|---|---|--:|--:|")
	for _, e := range slices.SortedFunc(maps.Keys(t.excused), func(a, b truth.Excuse) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Action, b.Action))
	}) {
		line("| %s | %s | %d | %d |", e.Kind, e.Action, t.excused[e], ceiling(e, t.seeds))
	}
	return b.String()
}
