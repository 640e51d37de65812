package recorder_test

import (
	"strings"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleaners/recorder"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
	"github.com/sexton/sexton/shared/testkit/scene"
)

// walk takes a sweep one page at a time, each with a cleaner that has just started. It returns the IDs that it found.
func walk(w scene.World, between func()) map[string]bool {
	w.T.Helper()
	f := w.Functions[recorder.Function]
	found, lastKey := map[string]bool{}, ""
	for cursor, more := "", true; more; more = cursor != "" {
		cold, err := recorder.New(f.Function.Env)
		w.Must(err)
		page, err := cold.Cleaner.List(w.T.Context(), f.Engine.Ledger, cursor)
		w.Must(err)
		for _, fact := range page.Learned {
			_, err := f.Engine.Ledger.Put(w.T.Context(), fact)
			w.Must(err)
		}
		for _, one := range page.Found {
			if one.Key <= lastKey {
				w.T.Fatalf("the engine would pass over %s, which follows %s", one.Key, lastKey)
			}
			found[one.Target.ID], lastKey = true, one.Key
		}
		cursor = page.Next
		between()
	}
	return found
}

func TestASweepGoesOnFromItsLastPageAfterAColdStart(t *testing.T) {
	w := scene.New(t, on)
	first, vanished := w.Start(fakeec2.Instance{}), w.Start(fakeec2.Instance{})
	w.EC2.Forget(vanished)
	for range 2100 {
		w.EC2.Launch(fakeec2.Instance{})
	}
	w.Gate.Reset()

	found := walk(w, func() {})

	if pages := w.Gate.Count(gate.EC2, "DescribeInstances"); pages != 3 {
		t.Errorf("%d page requests for 3 pages", pages)
	}
	if len(found) != 2101 || found[first] || !found[vanished] {
		t.Errorf("found %d; the unchanged one: %t; the vanished one: %t", len(found), found[first], found[vanished])
	}
}

func TestASweepThatHasLostAPageBeginsAgainAndMissesNobody(t *testing.T) {
	w := scene.New(t, on)
	first := w.Start(fakeec2.Instance{})
	for range 1100 {
		w.EC2.Launch(fakeec2.Instance{})
	}
	delays := []time.Duration{2 * scene.Day}

	found := walk(w, func() {
		if len(delays) > 0 {
			w.Clock.Advance(delays[0])
			delays = nil
		}
	})

	if found[first] || len(found) != 1100 {
		t.Errorf("found %d; the one on the lost page was taken for gone: %t", len(found), found[first])
	}
}

func TestASweepThatListedAnInstanceAsTerminatedIsNoTimeAtWhichItLived(t *testing.T) {
	w := scene.New(t, on)
	id := w.Start(fakeec2.Instance{})
	sweepIn(w, time.Hour, recorder.Function)
	lastLived := w.Clock.Now()
	w.Clock.Advance(time.Minute)
	w.EC2.Terminate(id)
	w.Clock.Advance(30 * time.Minute)
	walk(w, func() {}) // the look that it asks for is lost
	w.EC2.Forget(id)

	for range 2 {
		sweepIn(w, time.Hour, recorder.Function)
	}

	if r := record(w, id); !r.Ended.Equal(lastLived) {
		t.Errorf("its end is dated %s, want %s", r.Ended, lastLived)
	}
}

func TestAnEventThatNamesTheWrongScopeEndsNoInstanceThatTheRosterLacks(t *testing.T) {
	w := scene.NewHub(t, on)
	live := w.In(scene.MemberA).EC2.Launch(fakeec2.Instance{})
	dead := w.EC2.Launch(fakeec2.Instance{})
	w.EC2.Forget(dead)

	w.AnnounceTermination(live)
	w.AnnounceTermination(dead)
	w.Settle()

	if got := announced(w); len(got) != 1 || got[0].InstanceID != dead {
		t.Errorf("announced: %v", got)
	}
}

func TestASweepCountsAsFailedOnlyOnceItIsGivenUp(t *testing.T) {
	w := scene.New(t, on)
	failures := func() int { return strings.Count(w.Journal.Log(), `"SweepFailed":1`) }
	w.Breaking("DescribeInstances", gate.Throttle)
	sweepIn(w, 0, recorder.Function)
	w.StopBreaking()
	w.Settle()
	if n := failures(); n != 0 {
		t.Errorf("a sweep that succeeded on its second try counted %d failures", n)
	}

	w.Breaking("DescribeInstances", gate.Throttle)
	sweepIn(w, time.Hour, recorder.Function)
	w.Settle()
	if n := failures(); n != 1 {
		t.Errorf("a sweep that was given up counted %d failures", n)
	}
}

func TestASweepOfAnUnchangedFleetReadsNoRowByItsKey(t *testing.T) {
	const n = 40
	w := scene.New(t, on)
	for range n {
		w.EC2.Launch(fakeec2.Instance{})
	}
	sweepIn(w, 0, recorder.Function)
	before := w.TableUnits()

	found := walk(w, func() {})

	if units := w.TableUnits().Reads - before.Reads; len(found) > 0 || units > n/10 {
		t.Errorf("it found %v, for %d read units", found, units)
	}
}

func TestRowsThatAreWrittenDuringAListingAreJudgedAsTheyNowStand(t *testing.T) {
	w := scene.New(t, on)
	for range 2000 {
		w.EC2.Launch(fakeec2.Instance{})
	}
	f := w.Functions[recorder.Function].Engine
	page, err := f.Cleaner.List(t.Context(), f.Ledger, "")
	w.Must(err)
	recorded, vanished := w.Start(fakeec2.Instance{}), w.Start(fakeec2.Instance{})
	w.EC2.Forget(vanished)

	found := map[string]bool{}
	for page.Next != "" {
		for _, fact := range page.Learned {
			_, err := f.Ledger.Put(t.Context(), fact)
			w.Must(err)
		}
		page, err = f.Cleaner.List(t.Context(), f.Ledger, page.Next)
		w.Must(err)
		for _, one := range page.Found {
			found[one.Target.ID] = true
		}
	}

	if found[recorded] || !found[vanished] {
		t.Errorf("the recorded one was found: %t; the vanished one: %t", found[recorded], found[vanished])
	}
}
