package event

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleaners/chefnode"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/chefapi"
)

var here = Address{Spec: chefnode.Spec, Scope: cleanup.Scope{Account: "123456789012", Region: "us-east-1"}}

// formatOne is a message as it lies in people's queues. Never change it.
const formatOne = `{"sexton":1,"function":"DeregisterChef","account":"123456789012","region":"us-east-1",` +
	`"work":{"kind":"node","id":"web-1",` +
	`"organization":"https://chef.example.com/organizations/acme","origin":"event","instance":"i-0123abcd",` +
	`"eventTime":"2026-01-02T03:04:05Z","received":"2026-01-02T03:04:07Z"}}`

func TestStoredMessageOpensWholeAndAReplayKeepsItsEvidence(t *testing.T) {
	want := cleanup.Work{
		Ref:    cleanup.Ref{Kind: chefapi.NodeKind, ID: "web-1", Organization: "https://chef.example.com/organizations/acme"},
		Origin: cleanup.FromEvent, Instance: "i-0123abcd",
		EventTime: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), Received: time.Date(2026, 1, 2, 3, 4, 7, 0, time.UTC),
	}
	if e, err := here.Parse([]byte(formatOne)); err != nil || e.Work != want || here.Encode(want) != formatOne {
		t.Errorf("got %+v, %v", e.Work, err)
	}
	want.Received = time.Time{}
	if e, err := here.Parse([]byte(Renew(formatOne))); err != nil || e.Work != want {
		t.Errorf("renewed: %+v, %v", e.Work, err)
	}
}

func TestMessageIsHeldToTheSameRulesAsAnEvent(t *testing.T) {
	for reason, change := range map[cleanup.Reason][2]string{
		cleanup.MalformedID:     {`"web-1"`, `".."`},
		cleanup.WrongAccount:    {"123456789012", "999999999999"},
		cleanup.UnknownEvent:    {"DeregisterChef", "ClearEfs"},
		cleanup.UnreadableEvent: {`"origin":"event"`, `"origin":"operator"`},
	} {
		_, err := here.Parse([]byte(strings.Replace(formatOne, change[0], change[1], 1)))
		if err == nil || cleanup.Classify(err).Reason != reason {
			t.Errorf("%s: %v, want %s", change[1], err, reason)
		}
	}
}

func FuzzParse(f *testing.F) {
	samples, _ := filepath.Glob("../../../events/*.json")
	for _, path := range samples {
		body, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(body)
	}
	f.Add([]byte(formatOne))
	f.Add([]byte(strings.Replace(formatOne, `"origin"`, `"Force":true,"origin"`, 1)))
	f.Fuzz(func(t *testing.T, body []byte) {
		e, err := here.Parse(body)
		switch {
		case err != nil:
			if !cleanup.Classify(err).Permanent {
				t.Errorf("%v would be retried", err)
			}
		case e.Work.Force:
			t.Error("a body asked for force")
		case !e.Check && e.Work.Ref != here.sweepRef():
			if err := here.validate(e.Work.Ref); err != nil {
				t.Error(err)
			}
			if again, err := here.Parse([]byte(here.Encode(e.Work))); err != nil || again.Work.Ref != e.Work.Ref ||
				!again.Work.EventTime.Equal(e.Work.EventTime) {
				t.Errorf("%+v does not survive a wait: %+v, %v", e.Work, again.Work, err)
			}
		}
	})
}
