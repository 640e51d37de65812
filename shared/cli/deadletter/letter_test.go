package deadletter

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleaners/builder"
	"github.com/sexton/sexton/shared/cleaners/catalog"
	"github.com/sexton/sexton/shared/cleaners/chefnode"
	"github.com/sexton/sexton/shared/cleaners/filesystem"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/chefapi"
	"github.com/sexton/sexton/shared/engine/event"
	"github.com/sexton/sexton/shared/testkit/sandbox"
)

const instanceID = "i-0123456789abcdef0"

func address(function cleanup.Function) event.Address {
	spec, _ := catalog.All.Find(function)
	return event.Address{Spec: spec, Scope: cleanup.Scope{Account: sandbox.Account, Region: sandbox.Region}}
}

var (
	chef      = address(chefnode.Function)
	addresses = []event.Address{address(builder.Function), chef, address(filesystem.Function)}
)

func termination(id string) string {
	return fmt.Sprintf(`{"source":"aws.ec2","detail-type":"EC2 Instance State-change Notification","account":%q,`+
		`"region":%q,`+
		`"time":"2026-01-31T12:00:00Z","detail":{"instance-id":%q,"state":"terminated"}}`, sandbox.Account,
		sandbox.Region, id)
}

func wrapped(payload, response string) string {
	return `{"version":"1.0","requestContext":{"condition":"RetriesExhausted","approximateInvokeCount":3},` +
		`"requestPayload":` + payload +
		`,"responseContext":{"statusCode":200,"functionError":"Unhandled"},"responsePayload":` + response + `}`
}

func load(text string) (letters []Letter, err error) {
	loader := Loader{Catalog: catalog.All, Addresses: addresses, Found: func(l Letter) error {
		letters = append(letters, l)
		return nil
	}}
	err = loader.Load(strings.NewReader(text))
	return letters, err
}

func notification(message string) string {
	return `{"Type":"Notification","Message":` + quoted(message) + `}`
}

func quoted(text string) string {
	encoded, _ := json.Marshal(text)
	return string(encoded)
}

func TestEveryShapeGivesItsCauseItsResourceAndTheEventToReplay(t *testing.T) {
	bare := termination(instanceID)
	for name, c := range map[string]struct {
		body       string
		attributes map[string]string
		want       Letter
	}{
		"function": {bare, map[string]string{"reason": "forbidden", "detail": "no right", "status": "403", "target": "web-1"},
			Letter{Sender: Function, Reason: "forbidden", Detail: "no right", Status: 403, Target: "web-1"}},
		"EventBridge": {bare, map[string]string{"RULE_ARN": "arn", "ERROR_CODE": "NO_PERMISSIONS", "ERROR_MESSAGE": "denied"},
			Letter{Sender: EventBridge, Reason: "undelivered", Detail: "NO_PERMISSIONS: denied"}},
		"async with the function's reason": {bare, map[string]string{
			"RequestID": "1", "ErrorCode": "200", "ErrorMessage": "bad-secret: no key",
		},
			Letter{Sender: LambdaAsync, Reason: "bad-secret", Detail: "no key"}},
		"async after a timeout": {bare, map[string]string{
			"RequestID": "1", "ErrorCode": "200", "ErrorMessage": "error: Task timed out",
		},
			Letter{Sender: LambdaAsync, Reason: "crashed", Detail: "error: Task timed out"}},
		"async throttled": {bare, map[string]string{"RequestID": "1", "ErrorCode": "429", "ErrorMessage": "Rate Exceeded."},
			Letter{Sender: LambdaAsync, Reason: "throttled", Detail: "Rate Exceeded.", Status: 429}},
		"destination": {wrapped(bare, `{"errorMessage":"unauthorized: bad key"}`), nil,
			Letter{Sender: LambdaDestination, Reason: "unauthorized", Detail: "bad key"}},
		"destination with no answer": {wrapped(bare, "null"), nil,
			Letter{Sender: LambdaDestination, Reason: "crashed", Detail: "RetriesExhausted"}},
		"redrive": {bare, nil,
			Letter{
				Sender: RedrivePolicy, Reason: "crashed",
				Detail: "the function never answered for this message; its log may say why",
			}},
	} {
		t.Run(name, func(t *testing.T) {
			c.want.Function, c.want.Resource, c.want.Body = chef.Function, instanceID, c.body
			c.want.Scope = chef.Scope
			got := parse(chef, c.body, c.attributes)
			if !reflect.DeepEqual(got, c.want) {
				t.Errorf("got %+v, want %+v", got, c.want)
			}
			if got.work() != bare {
				t.Errorf("it would replay %s", got.work())
			}
		})
	}
}

func TestAReplayResetsTheDeadlineAndKeepsTheEvidence(t *testing.T) {
	then := time.Date(2026, 1, 31, 12, 0, 0, 0, time.UTC)
	work := cleanup.Work{
		Ref: cleanup.Ref{Kind: chefapi.NodeKind, ID: "web-1"}, Origin: cleanup.FromEvent, Instance: instanceID,
		EventTime: then, Received: then,
	}
	l := parse(chef, chef.Encode(work), nil)

	replayed, err := chef.Parse([]byte(l.work()))

	if work.Received = (time.Time{}); err != nil || replayed.Work != work {
		t.Errorf("got %+v, %v; want %+v", replayed.Work, err, work)
	}
	if !l.Names("web-1") || !l.Names(instanceID) || l.Names("") {
		t.Errorf("the letter is %+v", l)
	}
}

func TestEventsAreLoadedHoweverTheyWereSaved(t *testing.T) {
	one, two := termination(instanceID), termination("i-0123456789abcdef1")
	for name, text := range map[string]string{
		"JSON Lines": one + "\n\n" + two + "\n",
		"array":      "[" + one + ",\n" + two + "]",
		"receive-message": `{"Messages":[{"MessageId":"1","Body":` + quoted(one) + `},{"Body":` +
			quoted(wrapped(two, "{}")) + `}]}`,
		"Lambda's batch": `{"Records":[{"messageId":"1","body":` + quoted(one) + `,"messageAttributes":{}},{"body":` +
			quoted(two) + `}]}`,
		"bodies":       "[" + quoted(one) + "," + quoted(two) + "]",
		"SNS":          notification(one) + `{"Records":[{"Sns":` + notification(two) + `}]}`,
		"SNS in SQS":   `{"Messages":[{"Body":` + quoted(notification(one)) + `}]}` + quoted(notification(two)),
		"logs":         `{"events":[{"message":` + quoted(one) + `},{"message":` + quoted(two) + `}]}`,
		"destinations": wrapped(one, "{}") + wrapped(two, "{}"),
	} {
		t.Run(name, func(t *testing.T) {
			letters, err := load(text)
			var got []string
			for _, l := range letters {
				got = append(got, string(l.Function)+l.work())
			}
			want := []string{"DeregisterChef" + one, "ClearEfs" + one, "DeregisterChef" + two, "ClearEfs" + two}
			if err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("got %q and %v, want %q", got, err, want)
			}
		})
	}
}

func TestAFileWithOneBadEntryIsRefusedWithItsPlaceAndCause(t *testing.T) {
	good := termination(instanceID)
	with := func(from, to string) string { return strings.Replace(good, from, to, 1) }
	const autoScaling = `{"source":"aws.autoscaling","detail-type":"EC2 Instance Terminate Successful"}`
	const cloudTrail = `{"Records":[{"eventName":"TerminateInstances"}]}`
	for bad, want := range map[string]string{
		with(sandbox.Account, "999999999999"): `entry 2: the event is from account "999999999999"`,
		with("00Z", "00"):                     "line 2, entry 2: the event's time is unreadable",
		autoScaling:                           `"EC2 Instance State-change Notification"`,
		cloudTrail:                            "`sexton run ID`",
		termination("i-*"):                    `entry 2: "i-*" is not a valid instance ID`,
		`{"hello":1}`:                         "entry 2: not an EventBridge event",
		`42`:                                  "entry 2: the body is not a JSON event",
		event.CheckRequest:                    "entry 2: a health check",
		`{"detail":`:                          "ends too soon",
		`{"sender":"x","body":"y"}`:           "not one of Sexton's functions",
		`{"sender":"x","body":"y","sent":"today"}`: `"today" is not a time like`,
		`{"sender":"x","body":"y","id":1}`:         "its id cannot be a JSON number",
	} {
		if letters, err := load(good + "\n" + bad); len(letters) != 2 || err == nil ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %d letters and %v, want %q", bad, len(letters), err, want)
		}
	}
}

func TestSaveNeverOverwritesAndLoadReadsItBack(t *testing.T) {
	path := filepath.Join(t.TempDir(), "dropped.jsonl")
	saved := []Letter{
		parse(chef, "not JSON\n\x1b", nil), parse(chef, termination(instanceID), map[string]string{"reason": "forbidden"}),
	}
	if err := Save(path, saved); err != nil {
		t.Fatal(err)
	}
	if err := Save(path, saved[:1]); err == nil {
		t.Error("a second save succeeded")
	}
	text, _ := os.ReadFile(path)
	loaded, err := load(string(text))
	if err != nil || !reflect.DeepEqual(loaded, saved) {
		t.Errorf("got %+v and %v, want %+v", loaded, err, saved)
	}
}

func FuzzALetterIsNeverLostOrLeftWithoutAReason(f *testing.F) {
	bare := termination(instanceID)
	f.Add(bare, "reason", "forbidden")
	f.Add(bare, "ERROR_CODE", "NO_PERMISSIONS")
	f.Add(wrapped(bare, `{"errorMessage":"timeout: x"}`), "", "")
	f.Add(wrapped("null", "7"), "ErrorMessage", ": ")
	f.Add(`{"sexton":1,"work":{"kind":"node","id":".."}}`, "status", "x")
	f.Add(`{"Messages":[null,[],{"Body":""}]}`, "RequestID", "\x00")
	f.Fuzz(func(t *testing.T, body, name, value string) {
		l := parse(chef, body, map[string]string{name: value})
		if l.Body != body || l.Reason == "" || l.Sender == "" || body != "" && l.work() == "" {
			t.Errorf("got %+v, which would replay %q", l, l.work())
		}
		letters, _ := load(body)
		for _, l := range letters {
			if l.Function == "" || l.work() == "" {
				t.Errorf("loaded %+v", l)
			}
		}
	})
}

func TestTimesAreReadHoweverAFileSpellsThem(t *testing.T) {
	want := time.Date(2026, 1, 31, 12, 0, 0, 0, time.UTC)
	work := chef.Encode(cleanup.Work{
		Ref: cleanup.Ref{Kind: cleanup.Instance, ID: instanceID}, Origin: cleanup.FromEvent, EventTime: want,
	})
	for _, spelling := range []string{"2026-01-31 12:00:00Z", "2026-01-31T13:00:00+0100"} {
		saved := `{"function":"DeregisterChef","sender":"function","sent":"` + spelling + `","body":` + quoted(work) + `}`
		letters, err := load(strings.ReplaceAll(saved+work+termination(instanceID), cleanup.Stamp(want), spelling))
		if err != nil || len(letters) != 4 || !letters[0].Sent.Equal(want) {
			t.Fatalf("%s gave %+v, %v", spelling, letters, err)
		}
		for _, l := range letters {
			if e, err := address(l.Function).Parse([]byte(l.work())); err != nil || !e.Work.EventTime.Equal(want) {
				t.Errorf("%s gave %+v, %v", l.Body, e, err)
			}
		}
	}
}

func TestASpoolGivesBackEveryLetterInOrderAndLeavesNoFile(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("TMPDIR", folder)
	spool, err := NewSpool()
	if err != nil {
		t.Fatal(err)
	}
	for _, id := range "abcde" {
		err = errors.Join(err, spool.Add(Letter{ID: string(id), Body: strings.Repeat("x", spoolBytes/2)}))
	}
	got := ""
	err = errors.Join(err, spool.Each(func(letters []Letter) error {
		for _, l := range letters {
			got += l.ID
		}
		got += " "
		return nil
	}), spool.Close())
	if left, _ := os.ReadDir(folder); err != nil || got != "ab cd e " || len(left) > 0 {
		t.Errorf("got %q, %v, and left %v", got, err, left)
	}
}
