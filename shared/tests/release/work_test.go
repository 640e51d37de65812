package release

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/sexton/sexton/shared/cleaners/builder"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cli/deadletter"
	"github.com/sexton/sexton/shared/cli/scan"
	"github.com/sexton/sexton/shared/engine/settings"
	"github.com/sexton/sexton/shared/testkit/sandbox"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/scene"
)

func TestWorkThatTheReleaseQueuedIsReadWholeAndFinished(t *testing.T) {
	w := upgraded(t)
	for _, m := range lines[message](w, "queued.jsonl") {
		address := w.Functions[m.Function].Engine.Address
		e, err := address.Parse([]byte(m.Body))
		w.Must(err)
		whole(w, m.Body, json.RawMessage(address.Encode(e.Work)))
		w.Send(m.Function, m.Body)
	}

	// The watch began at 09:20, but the outage that the release noted starts it again.
	w.RunFor(30 * time.Minute)
	if !w.Org.HasNode("api-1") {
		t.Error("api-1 was deleted before it could check in")
	}
	w.cleared("fs-000000b2", true)
	w.Expect(instanceID("b3"), cleanup.Waiting, cleanup.Paused)

	w.SetPaused(builder.Function, false)
	w.Settle()
	w.Deregistered("api-1")
	w.Expect(instanceID("b3"), cleanup.Cleaned, builder.ImageAvailable)
	w.NoDeadLetters()
}

func (w world) letters(function cleanup.Function) *deadletter.Queue {
	d := w.Functions[function]
	s, err := settings.Parse(d.Spec, func(name string) string { return d.Env[name] })
	w.Must(err)
	return deadletter.New(w.AWSConfig(), d.Spec, s)
}

func TestTheReleasesDeadLettersAreReadWholeAndReplayed(t *testing.T) {
	w := upgraded(t)
	for _, m := range lines[message](w, "dead-letters.jsonl") {
		attributes := map[string]types.MessageAttributeValue{}
		for name, value := range m.Attributes {
			attributes[name] = types.MessageAttributeValue{DataType: new("String"), StringValue: &value}
		}
		_, err := w.SQS.SendMessage(t.Context(), &sqs.SendMessageInput{
			QueueUrl: &w.Functions[m.Function].DeadLetter, MessageBody: &m.Body, MessageAttributes: attributes,
		})
		w.Must(err)

		queue := w.letters(m.Function)
		contents, err := queue.Read(t.Context())
		if err != nil || len(contents.Letters) != 1 {
			t.Fatalf("%s has %+v: %v", m.Function, contents, err)
		}
		l := contents.Letters[0]
		if l.Body != m.Body || string(l.Reason) != m.Attributes["reason"] || l.Detail != m.Attributes["detail"] ||
			l.Target != m.Attributes["target"] || (l.Status == 403) != (m.Attributes["status"] == "403") {
			t.Errorf("%+v is read as %+v", m, l)
		}
		_, err = queue.Replay(t.Context(), contents.Letters)
		w.Must(err)
	}
	w.Settle()
	w.Deregistered("worker-1")
	w.cleared("fs-000000d3", true)
	if left := w.DeadLetters(builder.Function); len(left) != 1 || left[0].Body != "not an event" {
		t.Errorf("the unreadable letter came back as %+v", left)
	}
}

func TestAFileOfLettersThatTheReleaseSavedIsReadWholeAndReplayed(t *testing.T) {
	w := upgraded(t)
	text := w.file("saved-letters.jsonl")
	loader := deadletter.Loader{Catalog: w.Catalog, Found: func(l deadletter.Letter) error {
		whole(w, text, l)
		_, err := w.letters(l.Function).Send(t.Context(), []deadletter.Letter{l})
		return err
	}}
	w.Must(loader.Load(strings.NewReader(text)))
	w.Settle()
	w.Deregistered("worker-2")
	w.Registered("worker-1")
}

func TestTheReleasesPlanFileIsReadWholeAndCarriedOut(t *testing.T) {
	w := upgraded(t)
	w.SetPaused(builder.Function, false)
	w.Clock.Advance(10 * time.Minute) // past the graces
	text := w.file("plan.jsonl")
	var entries []scan.Entry
	scope := cleanup.Scope{Account: sandbox.Account, Region: sandbox.Region}
	w.Must(scan.ReadPlan(strings.NewReader(text), w.Catalog, scan.Only(scope), func(e scan.Entry) {
		entries = append(entries, e)
	}))
	whole(w, "["+strings.Join(slices.Collect(strings.Lines(text)), ",")+"]", entries)

	for _, e := range entries {
		work := cleanup.Work{Ref: e.Target(), Instance: e.Instance, Origin: cleanup.FromOperator}
		w.Must(w.Functions[e.Function].Engine.Run(t.Context(), []cleanup.Work{work})[0].Err)
	}
	w.Deregistered("worker-1", "worker-2", "old-1")
	w.cleared("fs-000000b2", true)
	w.cleared("fs-000000d3", true)
	w.Expect(instanceID("b3"), cleanup.Cleaned, builder.ImageAvailable)
	w.Expect(instanceID("c2"), cleanup.Cleaned, builder.Abandoned)
}

func TestAnOutcomeEventStillHasAllThatTheReleasePublished(t *testing.T) {
	w := newWorld(t, firstBegan)
	w.EC2.Launch(fakeec2.Instance{ID: instanceID("a1"), Launched: longBefore, Tags: scene.Tags{"Name": "web-1"}})
	w.Register(chefNode("web-1", "a1"))
	w.Terminate(instanceID("a1"))
	w.Settle()

	published := w.Events.Published()
	if len(published) != 1 {
		t.Fatalf("published %v", published)
	}
	// The ID is EventBridge's, and the sentence may change.
	var released, detail map[string]json.RawMessage
	w.Must(json.Unmarshal([]byte(w.file("outcome.json")), &released))
	w.Must(json.Unmarshal(released["detail"], &detail))
	delete(released, "id")
	delete(released, "detail")
	delete(detail, "detail")
	for _, part := range []struct {
		was map[string]json.RawMessage
		now json.RawMessage
	}{{released, published[0].JSON()}, {detail, published[0].Detail}} {
		was, err := json.Marshal(part.was)
		w.Must(err)
		whole(w, string(was), part.now)
	}
}
