package conformance

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"

	"github.com/sexton/sexton/shared/cleaners/catalog"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/lists"
	"github.com/sexton/sexton/shared/engine/ledger"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
)

// loseReplies lets each change take effect, and then answers with a failure.
func loseReplies(w *world, _ target) {
	w.allowRepeatedDeletes()
	w.breakChanges(gate.FailAfter)
}

// crashAfterRemoval lets no call through once the target has gone.
func crashAfterRemoval(w *world, t target) {
	w.Gate.SetFaults(func(c gate.Call) gate.Fault {
		if w.byCleaner(c) && t.state() == removed {
			return gate.Deny // which no client tries again
		}
		return gate.None
	})
}

// deliverUntilRemoved stops after the invocation that removes the target, and ends the faults.
func (w *world) deliverUntilRemoved(t target) {
	w.T.Helper()
	const maxTries = 50
	defer w.StopBreaking()
	for tries := 0; t.state() != removed; tries++ {
		due, waiting := w.SQS.NextVisible(w.deployed().Work)
		if !waiting || tries > maxTries {
			w.T.Fatalf("%s was not removed: %s", t.id, w.Journal.Last(t.id).Detail)
		}
		w.Clock.AdvanceTo(due)
		_, err := w.Deliver(w.T.Context(), w.function)
		w.Must(err)
	}
	if len(w.Gate.Fired()) == 0 {
		w.T.Fatal("no call met the fault")
	}
}

// loseMessages empties the cleaner's queue, as a dead letter would.
func (w *world) loseMessages() {
	w.T.Helper()
	queue := w.deployed().Work
	for due, waiting := w.SQS.NextVisible(queue); waiting; due, waiting = w.SQS.NextVisible(queue) {
		w.Clock.AdvanceTo(due)
		_, err := w.SQS.Deliver(w.T.Context(), queue, 10, func(context.Context, []byte) ([]byte, error) {
			return []byte("{}"), nil
		})
		w.Must(err)
	}
}

func TestADeleteThatWasNotSeenToEndIsStillRecordedAsCleaned(t *testing.T) {
	faults := map[string]func(*world, target){"lost reply": loseReplies, "crash": crashAfterRemoval}
	forEachCleaner(t, unfinishedTrial, func(t *testing.T, s scenes) {
		nextLooks := []string{"retry", "replay", "sweep"}
		if len(s.longWaits) > 0 {
			nextLooks = []string{"sweep"} // the event's work ended long before
		}
		if spec, _ := lists.First(catalog.All, func(c cleanup.Spec) bool { return c.Function == s.function }); spec.Answers {
			nextLooks = []string{"retry"} // an answer is no delete, and is never listed as unfinished
		}
		for name, fault := range faults {
			for _, next := range nextLooks {
				t.Run(name+", then a "+next, func(t *testing.T) {
					w := s.deploy(t, nil)
					dead, lastStage := w.dead(), len(s.longWaits)
					body := dead.event()
					w.runStages(0, lastStage, dead)
					w.beginStage(lastStage, dead)
					fault(w, dead)
					if w.deliverUntilRemoved(dead); next != "retry" {
						w.loseMessages()
					}
					w.Clock.Advance(time.Minute)

					switch next {
					case "sweep":
						w.Sweep(s.function)
					case "replay":
						w.Send(s.function, body)
					}
					w.Settle()

					w.wantRecordedAsCleaned(dead)
				})
			}
		}
	})
}

// The engine decides this for every cleaner, so one is enough to show it.
func TestAFailedDeleteIsCleanedOnlyIfItMayHaveTakenEffect(t *testing.T) {
	t.Parallel()
	for fault, want := range map[gate.Fault]cleanup.Outcome{gate.FailAfter: cleanup.Cleaned, gate.Deny: cleanup.Failed} {
		t.Run(string(want), func(t *testing.T) {
			w := alarmScenes.deploy(t, nil)
			alarm := w.dead()
			w.Breaking("DeleteAlarms", fault)
			_, _ = w.Invoke(t.Context(), w.function, []byte(alarm.event())) // the history shows how it ended
			if last := w.lastDecision(alarm); last.Outcome != cleanup.Failed {
				t.Fatalf("the first try ended at %s (%s)", last.Outcome, last.Reason)
			}
			if alarm.state() != removed {
				_, err := w.CloudWatch.DeleteAlarms(t.Context(), &cloudwatch.DeleteAlarmsInput{AlarmNames: []string{alarm.id}})
				w.Must(err)
			}
			w.SweepFully(w.function)
			if last := w.lastDecision(alarm); last.Outcome != want {
				t.Errorf("the history ends at %s (%s)", last.Outcome, last.Reason)
			}
		})
	}
}

// Every decision of a day is filed in one partition, so that is the first which DynamoDB throttles.
func TestARecordThatWasOnlyPartlyWrittenIsWrittenAgain(t *testing.T) {
	t.Parallel()
	for name, from := range map[string]state{"the intent": intact, "the outcome": removed} {
		t.Run(name, func(t *testing.T) {
			w := alarmScenes.deploy(t, nil)
			alarm := w.dead()
			w.Gate.SetFaults(func(gate.Call) gate.Fault {
				if alarm.state() == from {
					w.ThrottlePartitions("/day/")
				}
				return gate.None
			})
			w.Send(w.function, alarm.event())
			w.RunFor(time.Minute)
			w.want(from, alarm)

			w.StopBreaking()
			w.ThrottlePartitions("")
			w.Settle()
			w.SweepFully(w.function)

			w.wantRecordedAsCleaned(alarm)
			day, err := w.deployed().Engine.Ledger.Decisions(t.Context(), ledger.Query{Since: w.Clock.Now().Add(-time.Hour)})
			w.Must(err)
			outcomes := lists.Map(day.Found, func(d cleanup.Decision) cleanup.Outcome { return d.Outcome })
			if !slices.Equal(outcomes, []cleanup.Outcome{cleanup.Waiting, cleanup.Cleaned}) {
				t.Errorf("the day's history has %v", outcomes)
			}
		})
	}
}
