package conformance

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
)

// engineWrites are the calls with an effect that the engine makes for every cleaner.
var engineWrites = []string{
	"PutItem", "BatchWriteItem", "TransactWriteItems", "SendMessage", "SendMessageBatch", "PutEvents",
}

// outage is one action failing from its nth call on, until the clock moves. A single failure would
// show nothing, since the SDK tries again at once.
type outage struct {
	action string
	nth    int
	fault  gate.Fault
}

func (o outage) String() string { return fmt.Sprintf("%s %d %s", o.action, o.nth, o.fault) }

// outages lists each way in which each of the calls since the gate was reset can fail.
// A read has no effect to fail after.
func (w *world) outages() []outage {
	var outages []outage
	calls := map[string]int{}
	for _, c := range w.Gate.Calls() {
		if !w.byCleaner(c) {
			continue
		}
		calls[c.Action]++
		outages = append(outages, outage{c.Action, calls[c.Action], gate.FailBefore})
		if w.isChange(c) || slices.Contains(engineWrites, c.Action) {
			outages = append(outages, outage{c.Action, calls[c.Action], gate.FailAfter})
		}
	}
	return outages
}

// suffer makes an outage happen, and fails the test if no call meets it.
func (w *world) suffer(o outage) {
	var mu sync.Mutex
	var calls int
	var began time.Time
	if o.fault == gate.FailAfter && slices.Contains(w.changes, o.action) {
		w.allowRepeatedDeletes()
	}
	w.Gate.SetFaults(func(c gate.Call) gate.Fault {
		if c.Action != o.action || !w.byCleaner(c) {
			return gate.None
		}
		mu.Lock()
		defer mu.Unlock()
		if calls++; calls == o.nth {
			began = w.Clock.Now()
		}
		if began.Equal(w.Clock.Now()) {
			return o.fault
		}
		return gate.None
	})
	w.T.Cleanup(func() {
		if w.Gate.Fired()[o.fault] == 0 {
			w.T.Errorf("no call met the outage %s", o)
		}
	})
}

func TestTheDeadAreRemovedWhicheverCallFails(t *testing.T) {
	forEachCleaner(t, faultTrial, func(t *testing.T, s scenes) {
		sound := s.deploy(t, nil)
		_, dead := sound.live(), sound.dead()
		sound.Gate.Reset()
		var afterStage []state
		for stage := range s.stages() {
			sound.runStages(stage, stage+1, dead)
			afterStage = append(afterStage, dead.state())
		}
		sound.want(removed, dead)

		for _, o := range sound.outages() {
			t.Run(o.String(), func(t *testing.T) {
				w := s.deploy(t, nil)
				live, dead := w.live(), w.dead()
				w.suffer(o)

				for stage, want := range afterStage {
					w.beginStage(stage, dead)
					// An event must finish its own work, but a sweep may leave that to the next.
					if w.Settle(); stage > 0 && dead.state() != want {
						w.RunFor(time.Hour)
						w.sweep()
					}
					w.want(want, dead)
				}

				w.StopBreaking()
				w.want(intact, live)
				w.NoDeadLetters()
				if !w.recordedAsCleaned(dead) {
					w.sweep()
					w.wantRecordedAsCleaned(dead)
				}
			})
		}
	})
}

func TestTheLiveSurviveAFalseEventWhicheverCallKeepsFailing(t *testing.T) {
	forEachCleaner(t, faultTrial, func(t *testing.T, s scenes) {
		sound := s.deploy(t, nil)
		live := sound.live()
		sound.Gate.Reset()
		sound.runAllStages(live)

		for _, o := range sound.outages() {
			if o.nth > 1 || o.fault != gate.FailBefore {
				continue
			}
			t.Run(o.action, func(t *testing.T) {
				w := s.deploy(t, nil)
				live := w.live()
				w.Breaking(o.action, o.fault)

				w.runAllStages(live)

				w.wantNoChanges()
				w.want(intact, live)
			})
		}
	})
}
