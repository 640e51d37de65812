package scene

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
)

// InRounds checks that do makes just these calls, in these serial rounds. Each
// round is its actions, separated by spaces. No call is answered until all of
// its round have arrived, so one that waits for another never ends its round.
func (w World) InRounds(do func(), rounds ...string) {
	w.T.Helper()
	if later := w.inRounds(do, rounds); len(later) > 0 {
		w.T.Errorf("after the last round came %s", later)
	}
}

// BeginsInRounds is InRounds for the first calls that do makes. Any may follow them.
func (w World) BeginsInRounds(do func(), rounds ...string) {
	w.T.Helper()
	w.inRounds(do, rounds)
}

func (w World) inRounds(do func(), rounds []string) (later []string) {
	w.T.Helper()
	const stuck = 5 * time.Second // reached only by a test that fails
	var mu sync.Mutex
	var arrived []string
	done, complete := 0, make(chan struct{})
	w.Gate.SetBefore(func(c gate.Call) {
		mu.Lock()
		round, release := done, complete
		if arrived = append(arrived, c.Action); round < len(rounds) && sameCalls(arrived, rounds[round]) {
			close(complete)
			done, arrived, complete = done+1, nil, make(chan struct{})
		}
		mu.Unlock()
		if round < len(rounds) && !w.T.Failed() {
			select {
			case <-release:
			case <-time.After(stuck):
				w.T.Errorf("%s waits in round %d, which should be %s", c.Action, round+1, rounds[round])
			}
		}
	})
	do()
	w.Gate.SetBefore(nil)
	mu.Lock()
	defer mu.Unlock()
	if done < len(rounds) {
		w.T.Errorf("after %d of %d rounds came %s", done, len(rounds), arrived)
		return nil
	}
	return arrived
}

func sameCalls(arrived []string, round string) bool {
	return slices.Equal(slices.Sorted(slices.Values(arrived)), slices.Sorted(strings.FieldsSeq(round)))
}
