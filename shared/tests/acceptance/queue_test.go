package acceptance

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/engine/event"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakesqs"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
)

func ec2Instance(id string) fakeec2.Instance { return fakeec2.Instance{ID: id} }

// replayChef moves the dead letters back, and lets the work finish.
func (w world) replayChef() {
	w.t.Helper()
	queue := w.Functions[chef].DeadLetter
	out, err := w.SQS.ReceiveMessage(w.t.Context(), &sqs.ReceiveMessageInput{QueueUrl: &queue, MaxNumberOfMessages: 10})
	w.must(err)
	for _, m := range out.Messages {
		w.Send(chef, event.Renew(*m.Body))
		_, err := w.SQS.DeleteMessage(w.t.Context(), &sqs.DeleteMessageInput{QueueUrl: &queue, ReceiptHandle: m.ReceiptHandle})
		w.must(err)
	}
	w.settle()
}

func (w world) pause(name cleanup.Function, paused bool) {
	w.t.Helper()
	w.must(w.Functions[name].Engine.Ledger.SetPause(w.t.Context(), name, paused, "ops"))
}

func TestBadBodiesAreDeadLetteredUnchangedAndTheBatchGoesOn(t *testing.T) {
	w := newWorld(t, nil)
	id := w.server("foreign")
	w.EC2.Forget(id) // as another account's instance reads from here
	good := w.Events.InstanceState(id, "terminated").String()
	bad := map[string]cleanup.Reason{
		"not json":                         cleanup.UnreadableEvent,
		"[]":                               cleanup.UnreadableEvent,
		"{}":                               cleanup.UnknownEvent,
		`{"detail-type":"Object Created"}`: cleanup.UnknownEvent,
		`{"sexton":2}`:                     cleanup.UnreadableEvent,
		w.Events.ImageState("ami-0123abcd", "available").String(): cleanup.UnknownEvent,
		strings.ReplaceAll(good, id, "i-*"):                       cleanup.MalformedID,
		strings.ReplaceAll(good, "123456789012", "999999999999"):  cleanup.WrongAccount,
		strings.ReplaceAll(good, "us-east-1", "eu-west-1"):        cleanup.WrongRegion,
		good + strings.Repeat(" ", event.MaxSize):                 cleanup.UnreadableEvent,
	}
	for body := range bad {
		w.Send(chef, body)
	}
	w.Terminate(w.server("web-1"))
	w.drain()
	w.deregistered("web-1")
	w.registered("foreign")
	for _, m := range w.DeadLetters(chef) {
		if want := bad[m.Body]; m.Attributes["reason"] != string(want) || m.Attributes["detail"] == "" {
			t.Errorf("%.80s: attributes %v, want the reason %q", m.Body, m.Attributes, want)
		}
		delete(bad, m.Body)
	}
	if len(bad) > 0 {
		t.Errorf("%d bodies were not dead-lettered unchanged", len(bad))
	}
}

func TestIgnoredStateIsNothingAndCostsNoCall(t *testing.T) {
	w := newWorld(t, nil)
	id := w.server("web-1")
	w.Gate.Reset()
	for _, state := range []string{"running", "stopped"} {
		results, err := w.Invoke(t.Context(), chef, w.Events.InstanceState(id, state).JSON())
		if err != nil || len(results) != 1 || results[0].Outcome != cleanup.Nothing || results[0].Target != id {
			t.Errorf("%s: %+v, %v", state, results, err)
		}
	}
	if calls := w.Gate.Calls(); len(calls) > 0 {
		t.Errorf("calls were made: %+v", calls)
	}
}

func TestBareEventAnswersWithResultsOrAnErrorAndQueuesItsWait(t *testing.T) {
	w := newWorld(t, nil)
	id := w.server("web-1")
	fs := w.fileSystem(tags{ownedBy: id})
	w.EC2.Terminate(id)
	terminated := w.Events.InstanceState(id, "terminated").JSON()

	w.breaking("Search", gate.FailBefore)
	if _, err := w.Invoke(t.Context(), chef, terminated); err == nil {
		t.Error("failed work gave no error")
	}
	w.mend()
	reply, err := w.Functions[chef].Invoke(t.Context(), terminated)
	w.must(err)
	want := `{"results":[{"target":"web-1","outcome":"cleaned","reason":"instance-gone","detail":"it records ` + id +
		` and has that machine's name","steps":["delete client web-1","delete node web-1"]}]}`
	if string(reply) != want {
		t.Errorf("reply = %s\n   want %s", reply, want)
	}

	results, err := w.Invoke(t.Context(), efs, terminated)
	if err != nil || results[0].Outcome != cleanup.Waiting {
		t.Errorf("results = %+v, %v", results, err)
	}
	w.settle()
	w.cleared(fs)
}

func TestRetryableFailureBacksOffForAboutTwoHoursAndThenIsDeadLettered(t *testing.T) {
	w := newWorld(t, nil)
	w.breaking("GetNode", gate.FailBefore)
	start := w.Clock.Now()
	w.Terminate(w.server("web-1"))
	w.settle()
	w.chefDeadLetter(cleanup.Unavailable)
	if took := w.Clock.Now().Sub(start); took < 90*time.Minute || took > 150*time.Minute {
		t.Errorf("gave up after %s", took)
	}
	if history := w.history("web-1"); len(history) != 1 || history[0].Outcome != cleanup.Failed {
		t.Errorf("history = %+v, want one failure", history)
	}
}

func TestWaitIsAcknowledgedOnlyOnceItsOwnEntryWasSent(t *testing.T) {
	w := newWorld(t, nil)
	w.Org.SetIndexLag(10 * time.Second)
	lucky, unlucky := w.server("lucky"), w.server("unlucky")
	w.SQS.FailEntries(func(e fakesqs.Entry) bool { return strings.Contains(e.Body, unlucky) })
	w.Terminate(lucky)
	w.Terminate(unlucky)
	delivery, err := w.Deliver(t.Context(), chef)
	if err != nil || delivery.Received != 2 || delivery.Failed != 1 {
		t.Errorf("delivery = %+v, %v, want one of two to fail", delivery, err)
	}
	w.SQS.FailEntries(nil)
	w.settle()
	w.deregistered("lucky", "unlucky")
}

func TestMessageSurvivesADeadLetterQueueThatIsDown(t *testing.T) {
	w := newWorld(t, nil)
	w.breaking("SendMessageBatch", gate.Deny)
	w.Send(chef, "not json")
	w.settle()
	if dead := w.DeadLetters(chef); len(dead) != 1 || dead[0].Body != "not json" {
		t.Errorf("dead letters = %+v, want the body by the redrive policy", dead)
	}
}

func TestPauseHoldsFromTheNextTargetOn(t *testing.T) {
	w := newWorld(t, rig.Env{"SEXTON_BUILDER_GRACE": "0s"})
	var ids []string
	for range 10 {
		id, image := w.build(fakeec2.Instance{Tags: marked()}, fakeec2.Image{})
		w.AnnounceImage(image, "available")
		ids = append(ids, id)
	}
	w.before("BatchWriteItem", func() { w.pause(builders, true) })
	w.runFor(time.Hour)
	running := func(id string) bool { return w.EC2.State(id) == fakeec2.Running }
	if !slices.ContainsFunc(ids, running) {
		t.Error("the pause held nothing back")
	}
	w.pause(builders, false)
	w.settle()
	if slices.ContainsFunc(ids, running) {
		t.Error("work did not go on after the resume")
	}
}

func TestEventStillWaitingAfterADayIsDeadLetteredAndAReplayGetsANewDay(t *testing.T) {
	w := newWorld(t, nil)
	w.pause(chef, true)
	w.pause(efs, true)
	id := w.server("web-1")
	fs := w.fileSystem(tags{ownedBy: id})
	w.Terminate(id)
	w.settle()
	w.registered("web-1")
	w.untouched(fs)
	w.mentions(w.chefDeadLetter(cleanup.Expired), "paused")
	if dead := w.DeadLetters(efs); len(dead) > 0 {
		t.Errorf("EFS work with saved evidence was dead-lettered: %+v", dead)
	}

	w.pause(chef, false)
	w.pause(efs, false)
	w.replayChef()
	w.sweep(efs)
	w.deregistered("web-1")
	w.cleared(fs)
}

func TestCapHoldsWorkForTheNextHourAndCountsATargetOnce(t *testing.T) {
	w := newWorld(t, rig.Env{"SEXTON_BUILDER_GRACE": "0s", "SEXTON_BUILDER_PER_HOUR": "2"})
	w.Clock.AdvanceTo(w.Clock.Now().Truncate(time.Hour).Add(time.Hour))
	for range 5 {
		_, image := w.build(fakeec2.Instance{Tags: marked()}, fakeec2.Image{})
		w.AnnounceImage(image, "available")
	}
	w.breaking("TerminateInstances", gate.FailBefore)
	w.runFor(2 * time.Minute)
	w.mend()
	for _, want := range []int{2, 4, 5} {
		w.runFor(50 * time.Minute)
		gone := slices.DeleteFunc(w.EC2.Instances(), func(i fakeec2.Instance) bool { return i.State == fakeec2.Running })
		if len(gone) != want {
			t.Errorf("%d builders are gone at %s, want %d", len(gone), w.Clock.Now().Format(time.TimeOnly), want)
		}
	}
	w.mentions(w.Journal.Log(), `"CapReached":3`)
}

// everything arranges one cleanable target for each function, and announces it.
func (w world) everything() (builder, fs string) {
	builder, image := w.build(fakeec2.Instance{Tags: marked()}, fakeec2.Image{})
	w.AnnounceImage(image, "available")
	id := w.server("web-1")
	w.EC2.Tag(id, nameTag, "web-1")
	fs = w.fileSystem(tags{ownedBy: id})
	w.Terminate(id)
	return builder, fs
}

func TestDryRunRecordsWhatItWouldDoAndSpendsNoCap(t *testing.T) {
	w := newWorld(t, rig.Env{"SEXTON_MODE": "dry-run"})
	builder, fs := w.everything()
	w.sweep()
	w.state(builder, fakeec2.Running)
	w.registered("web-1")
	w.untouched(fs)
	for _, target := range []string{builder, "web-1", fs} {
		history := w.history(target)
		if last := history[len(history)-1]; last.Outcome != cleanup.WouldClean || len(last.Steps) == 0 {
			t.Errorf("%s: last recorded as %+v", target, last)
		}
	}
	if w.Gate.Count(gate.DynamoDB, "TransactWriteItems") > 0 {
		t.Error("a dry run spent some of a cap")
	}
}

func TestPreviewSendsAndWritesNothing(t *testing.T) {
	w := newWorld(t, rig.Env{"AWS_SAM_LOCAL": "true", "AWS_ENDPOINT_URL": ""})
	w.everything()
	w.Send(chef, "not json")
	w.Sweep()
	w.Gate.Reset()
	w.drain()
	w.expect("web-1", cleanup.WouldClean, cleanup.InstanceGone)
	for _, call := range w.Gate.Calls() {
		reads := []string{"Describe", "Get", "BatchGet", "Query", "Search", "List"}
		if !slices.ContainsFunc(reads, func(verb string) bool { return strings.HasPrefix(call.Action, verb) }) {
			t.Errorf("a preview called %s", call.Action)
		}
	}
}

func TestModeOffTouchesNothing(t *testing.T) {
	w := newWorld(t, rig.Env{"SEXTON_MODE": "off"})
	w.everything()
	w.Gate.Reset()
	w.sweep()
	if calls := w.Gate.Calls(); len(calls) > 0 {
		t.Errorf("calls were made: %+v", calls)
	}
}

func TestPlanThatGrewOldIsObservedAgain(t *testing.T) {
	w := newWorld(t, nil)
	w.Terminate(w.server("web-1"))
	w.before("PutItem", func() {
		w.Clock.Advance(11 * time.Second)
		w.Org.RotateKey("web-1")
	})
	w.drain()
	w.registered("web-1")
	if w.Gate.Count(gate.Chef, "DeleteClient") > 0 {
		t.Error("the old plan was applied")
	}
}

func TestUnstartedWorkGoesBackToTheQueueNearTheDeadline(t *testing.T) {
	w := newWorld(t, nil)
	w.Terminate(w.server("web-1"))
	w.before("GetNode", func() { w.Clock.Advance(110 * time.Second) })
	delivery, err := w.Deliver(t.Context(), chef)
	if w.expect("web-1", cleanup.Waiting, cleanup.Deferred); err != nil || delivery.Failed != 0 {
		t.Errorf("delivery = %+v, %v, want no try spent", delivery, err)
	}
	w.settle()
	w.deregistered("web-1")
}

// poisoned panics on one instance's work, or on one node's steps.
type poisoned struct {
	cleanup.Cleaner
	instance, node string
}

func (p poisoned) Observe(ctx context.Context, memory cleanup.Facts, work []cleanup.Work) []cleanup.Observation {
	if slices.ContainsFunc(work, func(w cleanup.Work) bool { return w.ID == p.instance }) {
		panic("poison")
	}
	return p.Cleaner.Observe(ctx, memory, work)
}

func (p poisoned) Apply(ctx context.Context, step cleanup.Step) error {
	if step.Resource.ID == p.node {
		panic("poison")
	}
	return p.Cleaner.Apply(ctx, step)
}

func TestPanicInOneTargetSparesTheBatch(t *testing.T) {
	w := newWorld(t, nil)
	first := w.server("in-observe")
	e := w.Functions[chef].Engine
	e.Cleaner = poisoned{Cleaner: e.Cleaner, instance: first, node: "in-apply"}
	for _, id := range []string{w.server("a"), first, w.server("in-apply"), w.server("b")} {
		w.Terminate(id)
	}
	w.settle()
	w.deregistered("a", "b")
	if dead := w.DeadLetters(chef); len(dead) != 2 || dead[0].Attributes["reason"] != "crashed" {
		t.Errorf("dead letters = %+v, want two crashes", dead)
	}
}

func TestBurstOfUnmanagedTerminationsIsCheapAndLeavesNoTrace(t *testing.T) {
	w := newWorld(t, nil)
	w.fileSystem(nil)
	const burst = 500
	for i := range burst {
		id := w.launch(tags{"Name": fmt.Sprint("spot-", i)})
		if i == burst/2 {
			w.Org.Bootstrap("managed", id)
		}
		w.Terminate(id)
	}
	w.Gate.Reset()
	w.settle()
	w.deregistered("managed")
	w.noDeadLetters()
	// Chef looks twice and EFS once.
	if perPass := float64(len(w.Gate.Calls())) / (3 * burst); perPass > 0.3 {
		t.Errorf("%.2f calls per termination and pass", perPass)
	}
	if history := w.history(""); len(history) != 2 {
		t.Errorf("the ledger has %d decisions, want the managed node's two", len(history))
	}
}
