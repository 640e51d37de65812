package drain_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/sexton/sexton/shared/cleaners/drain"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeautoscaling"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakessm"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
)

// announcements are the ways in which Sexton learns of a scale-in.
var announcements = map[string]func(w world, id string){
	"by an event that comes twice": func(w world, id string) {
		w.ScaleIn(id)
		w.Send(drain.Function, w.Events.LifecycleAction(w.AutoScaling.Action(id, "sexton")).String())
	},
	"by a sweep": func(w world, id string) {
		w.AutoScaling.ScaleIn(id)
		w.Sweep(drain.Function)
	},
}

func (w world) returnToService(id string) {
	w.T.Helper()
	if !w.AutoScaling.ReturnToService(id) {
		w.T.Fatalf("%s is %s, and not retained (%s)", id, w.AutoScaling.State(id), w.Journal.Last(id).Detail)
	}
}

func TestOnlyASpotStatusThatEndsTheInstanceDrainsIt(t *testing.T) {
	w := newWorld(t, nil)
	want := map[string][]string{}
	for status, ran := range map[string][]string{
		"marked-for-termination": {"push"}, "instance-terminated-no-capacity": {"push"},
		"instance-terminated-by-experiment": {"push"}, "instance-terminated-by-price": {"push"},
		"fulfilled": nil, "request-canceled-and-instance-running": nil, "marked-for-stop-by-experiment": nil,
		"instance-stopped-no-capacity": nil,
	} {
		id := w.member(plain, "push")
		w.EC2.Update(id, func(in *fakeec2.Instance) { in.SpotStatus = status })
		w.Send(drain.Function, w.Events.SpotWarning(id, "terminate").String())
		want[id] = ran
	}
	w.Settle()
	for id, ran := range want {
		w.ran(id, ran...)
	}
}

func TestASweepDrainsASpotInstanceWhoseWarningWasLostAndOnlyOnce(t *testing.T) {
	w := newWorld(t, nil)
	lost, warned, serving := w.member(plain, "stop push"), w.member(plain, "stop push"), w.member(plain, "stop push")
	w.EC2.Update(lost, func(in *fakeec2.Instance) { in.SpotStatus = "marked-for-termination" })
	w.Interrupt(warned)
	for range 2 {
		w.Sweep(drain.Function)
		w.RunFor(time.Second)
	}
	w.Settle()
	w.SweepFully(drain.Function)
	w.ran(lost, "stop", "push")
	w.ran(warned, "stop", "push")
	w.ran(serving)
	w.NoDeadLetters()
}

func TestASecondScaleInIsDrainedAfresh(t *testing.T) {
	for first, announceFirst := range announcements {
		for second, announceSecond := range announcements {
			t.Run(first+", then "+second, func(t *testing.T) {
				w := newWorld(t, nil)
				id := w.member(retaining, "push broken")
				announceFirst(w, id)
				w.Settle()
				stale := w.Events.LifecycleAction(w.AutoScaling.Action(id, "sexton")).String()
				w.returnToService(id)
				w.SSM.PutDocument("broken", fakessm.Document{Takes: 10 * time.Second})

				announceSecond(w, id)
				for range 3 {
					w.RunFor(3 * time.Second)
					w.Send(drain.Function, stale)
					w.Sweep(drain.Function)
				}
				w.Settle()
				w.ran(id, "push", "broken", "push", "broken")
				w.answered(id, fakeautoscaling.Continue, time.Minute)
			})
		}
	}
}

func TestAnEarlierSuccessDoesNotAnswerASecondScaleIn(t *testing.T) {
	shared := fakeautoscaling.Group{Name: "db", Hooks: map[string]time.Duration{"sexton": 0, "theirs": 0}, Retains: true}
	for how, announce := range announcements {
		t.Run(how, func(t *testing.T) {
			w := newWorld(t, nil)
			id := w.member(shared, "push")
			announce(w, id)
			w.Settle()
			_, err := w.AutoScaling.CompleteLifecycleAction(t.Context(), &autoscaling.CompleteLifecycleActionInput{
				AutoScalingGroupName: &shared.Name, LifecycleHookName: new("theirs"), InstanceId: &id,
				LifecycleActionResult: new(fakeautoscaling.Abandon),
			})
			w.Must(err)
			w.returnToService(id)
			w.SSM.PutDocument("push", fakessm.Document{Fails: true})
			announce(w, id)
			w.Settle()
			w.ran(id, "push", "push")
			w.answered(id, fakeautoscaling.Abandon, time.Minute)
		})
	}
}

func TestASecondScaleInIsKnownWithoutTheGroupsActivities(t *testing.T) {
	w := newWorld(t, nil)
	w.Breaking("DescribeScalingActivities", gate.Deny)
	for _, announce := range announcements {
		id := w.member(retaining, "stop broken")
		w.AutoScaling.ScaleIn(id)
		for range 2 {
			w.Sweep(drain.Function)
			w.RunFor(time.Second)
		}
		w.Settle()
		w.returnToService(id)
		w.EC2.Tag(id, drain.Tag, "push")
		announce(w, id)
		w.Settle()
		w.ran(id, "stop", "broken", "push")
		w.answered(id, fakeautoscaling.Continue, time.Minute)
	}
}

func TestAnInterruptionAfterAReturnToServiceIsDrainedAfresh(t *testing.T) {
	w := newWorld(t, nil)
	id := w.member(retaining, "broken")
	w.ScaleIn(id)
	w.Settle()
	w.returnToService(id)
	w.SSM.PutDocument("broken", fakessm.Document{})
	w.Interrupt(id)
	w.RunFor(time.Minute)
	w.ScaleIn(id)
	w.Settle()
	w.ran(id, "broken", "broken")
	w.answered(id, fakeautoscaling.Continue, 0)
}

func TestAFalseWarningDoesNotCutAScaleInShort(t *testing.T) {
	w := newWorld(t, nil)
	id := w.member(retaining, "stop push")
	warning := w.Events.SpotWarning(id, "terminate").String()
	w.RunFor(time.Hour)
	w.ScaleIn(id)
	w.Drain()
	w.Send(drain.Function, warning)
	w.Settle()
	w.ran(id, "stop", "push")
	w.answered(id, fakeautoscaling.Continue, time.Minute)
}

func TestTheAdviceEndsARetainedInstanceWhoseStepAlwaysFails(t *testing.T) {
	w := newWorld(t, nil)
	id := w.member(retaining, "broken")
	w.ScaleIn(id)
	w.Settle()
	terminate := "aws autoscaling terminate-instance-in-auto-scaling-group --instance-id ID " +
		"--no-should-decrement-desired-capacity"
	run := func(command string) {
		key, untags := strings.CutPrefix(command, "aws ec2 delete-tags --resources ID --tags Key=")
		switch {
		case untags:
			w.EC2.Untag(id, key)
		case command == terminate:
			w.ScaleIn(id) // Auto Scaling runs the hook again
		default:
			t.Fatalf("the sandbox cannot run %q", command)
		}
		w.Settle()
	}
	w.AutoScaling.SetLag(10 * time.Second)
	w.RunFor(time.Minute)
	run(terminate)
	w.answered(id, fakeautoscaling.Abandon, time.Minute)

	failed := slices.IndexFunc(drain.Spec.Reasons, func(r cleanup.ReasonHelp) bool { return r.Code == drain.DrainFailed })
	advice := drain.Spec.Reasons[failed].Advice
	for _, quoted := range regexp.MustCompile("`(aws [^`]*)`").FindAllStringSubmatch(advice, -1) {
		run(quoted[1])
	}
	w.ran(id, "broken", "broken")
	w.InState(id, fakeec2.Terminated)
}

func TestAPreviewSendsNoHeartbeat(t *testing.T) {
	w := newWorld(t, nil)
	id := w.member(retaining, "broken")
	w.ScaleIn(id)
	w.Settle()
	w.returnToService(id)
	w.AutoScaling.ScaleIn(id)
	w.Gate.SetFaults(func(c gate.Call) gate.Fault {
		if c.Action == "RecordLifecycleActionHeartbeat" {
			t.Error("a preview sent a heartbeat")
		}
		return gate.None
	})
	work := cleanup.Work{Ref: cleanup.Ref{Kind: cleanup.Instance, ID: id}, Origin: cleanup.FromSweep}
	results := w.Functions[drain.Function].Engine.Preview(t.Context(), []cleanup.Work{work})
	if d := results[0].Decisions[0]; d.Outcome != cleanup.WouldClean {
		t.Errorf("the preview is %+v, want a new run", d)
	}
}

// What the release 8bff7a6 stores and queues while the first of two steps runs.
const (
	releasedRank = 3
	releasedRun  = `{"instance":%q,"deadline":%q,"steps":[{"name":"stop","status":"Pending","id":%q},` +
		`{"name":"push","status":"not run"}],"at":0,"tries":1,"sent":%q}`
	releasedMessage = `{"sexton":1,"function":"DrainInstance","account":%q,"region":%q,` +
		`"work":{"kind":"instance","id":%q,%s,"until":%q,"received":%q}}`
)

func TestARunThatTheReleaseLeftUnderWayGoesOn(t *testing.T) {
	w := newWorld(t, nil)
	e := w.Functions[drain.Function].Engine
	stamp := func(d time.Duration) string { return cleanup.Stamp(w.Clock.Now().Add(d)) }
	for _, origin := range []string{"hook", "sweep", "warning"} {
		id := w.member(retaining, "stop push")
		work := `"origin":"sweep"`
		if origin == "warning" {
			w.EC2.Update(id, func(in *fakeec2.Instance) { in.SpotStatus = "marked-for-termination" })
			work = fmt.Sprintf(`"origin":"event","eventTime":%q,"state":"terminate"`, stamp(0))
		} else if a := w.AutoScaling.ScaleIn(id)[0]; origin == "hook" {
			work = fmt.Sprintf(`"origin":"event","eventTime":%q,"detail":%q`, stamp(0), w.Events.LifecycleAction(a).Detail)
		}
		sent, err := w.SSM.SendCommand(t.Context(), &ssm.SendCommandInput{
			DocumentName: new("stop"), InstanceIds: []string{id}, Comment: new("Sexton drain, run 1, step 1"),
		})
		w.Must(err)
		_, err = e.Ledger.Put(t.Context(), cleanup.Fact{
			FactKey: cleanup.FactKey{Subject: id, Name: "drain"}, Rank: releasedRank,
			Value: fmt.Appendf(nil, releasedRun, id, stamp(timeout), *sent.Command.CommandId, stamp(0)),
		})
		w.Must(err)
		queued := fmt.Sprintf(releasedMessage,
			e.Address.Account, e.Address.Region, id, work, stamp(timeout+time.Minute), stamp(0))

		w.RunFor(2 * time.Second)
		if origin == "warning" {
			w.AutoScaling.ScaleIn(id)
		}
		w.Send(drain.Function, queued)
		w.Sweep(drain.Function)
		w.Send(drain.Function, w.Events.LifecycleAction(w.AutoScaling.Action(id, "sexton")).String())
		w.Settle()
		w.ran(id, "stop", "push")
		w.answered(id, fakeautoscaling.Continue, time.Minute)
	}
	w.NoDeadLetters()
}
