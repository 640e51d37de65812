package recorder_test

import (
	"encoding/json"
	"os"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleaners/proof/roster"
	"github.com/sexton/sexton/shared/cleaners/recorder"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/sandbox"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakechef"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
	"github.com/sexton/sexton/shared/testkit/scene"
)

func TestMain(m *testing.M) { os.Exit(scene.RunNeedingGrants(m, recorder.Function, "observe")) }

var on = rig.Env{"SEXTON_ROSTER": "on"}

type gone struct {
	Version                     int
	InstanceID, Account, Region string
	Launched, Ended             time.Time
	Names, Addresses            []string
	Tags                        map[string]string
}

func announced(w scene.World) (all []gone) {
	w.T.Helper()
	for _, e := range w.In(rig.Home).Events.Published() {
		if e.DetailType == "Sexton Instance Gone" && e.Source == "sexton" {
			var g gone
			w.Must(json.Unmarshal([]byte(e.Detail), &g))
			all = append(all, g)
		}
	}
	return all
}

func record(w scene.World, id string) roster.Record {
	w.T.Helper()
	known, err := w.Functions[recorder.Function].Engine.Ledger.Get(w.T.Context(), []cleanup.FactKey{roster.Key(id)})
	w.Must(err)
	r, err := roster.In(known, id)
	w.Must(err)
	return r
}

func sweepIn(w scene.World, d time.Duration, names ...cleanup.Function) {
	w.T.Helper()
	w.RunFor(d)
	w.Sweep(names...)
	w.Drain()
}

func TestAnEndOutranksTheIndexOfALookWhoseRecordWasLost(t *testing.T) {
	w := scene.New(t, on)
	id := w.Start(fakeec2.Instance{Tags: scene.Tags{"Name": "web-1"}})
	w.Drain()
	w.Clock.Advance(time.Minute)
	store, lost := w.Functions[recorder.Function].Engine.Ledger, record(w, id)
	lost.Seen = w.Clock.Now()
	for _, fact := range lost.Index(nil) {
		_, err := store.Put(t.Context(), fact)
		w.Must(err)
	}

	w.Terminate(id)
	w.Drain()
	key := roster.NameKey("web-1")
	known, err := store.Get(t.Context(), []cleanup.FactKey{key})
	w.Must(err)
	if holder, _ := cleanup.FactIn[roster.Holder](known, key); holder.ID != id || !holder.Over {
		t.Errorf("the name's holder is %+v, so no sweep would find its entries", holder)
	}
}

func TestAnEndIsAnnouncedOnceWithAllThatTheInstanceHeld(t *testing.T) {
	w := scene.New(t, on)
	launched := w.Clock.Now()
	id := w.Start(fakeec2.Instance{
		PrivateDNSName: "ip-10-0-0-5.ec2.internal", PublicIP: "203.0.113.5", IPv6: []string{"2001:db8::5"},
		Tags: scene.Tags{"Name": "web-1"},
	})
	w.EC2.Update(id, func(in *fakeec2.Instance) { in.PublicIP = "203.0.113.6" })
	sweepIn(w, time.Hour, recorder.Function)
	w.Clock.Advance(time.Minute)
	ended := w.Clock.Now()

	w.Terminate(id)
	w.Drain()
	w.AnnounceTermination(id)
	sweepIn(w, time.Minute)
	sweepIn(w, 2*time.Hour)

	want := []gone{{
		Version: 1, InstanceID: id, Account: sandbox.Account, Region: sandbox.Region, Launched: launched, Ended: ended,
		Names:     []string{"ip-10-0-0-5.ec2.internal", "web-1"},
		Addresses: []string{"10.0.0.5", "2001:db8::5", "203.0.113.6", "203.0.113.5"},
		Tags:      scene.Tags{"Name": "web-1"},
	}}
	if got := announced(w); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	w.NoDeadLetters()
}

func TestASweepOfAFleetThatHasNotChangedWritesNothingForIt(t *testing.T) {
	w := scene.New(t, on)
	for range 20 {
		w.Launch(nil)
	}
	sweepIn(w, 0, recorder.Function)
	w.Gate.Reset()

	sweepIn(w, time.Hour, recorder.Function)

	// These are the time of the listing, and the sweep's position after each of its two pages.
	if writes := w.Gate.Count(gate.DynamoDB, "PutItem") + w.Gate.Count(gate.DynamoDB, "BatchWriteItem"); writes != 3 {
		t.Errorf("%d writes", writes)
	}
}

func TestWithNoEventAnInstanceEndsOnlyAfterTwoSweepsAGraceApart(t *testing.T) {
	w := scene.New(t, on)
	id := w.Start(fakeec2.Instance{})
	sweepIn(w, time.Hour, recorder.Function)
	lastListed := w.Clock.Now()
	w.EC2.Forget(id)

	sweepIn(w, time.Hour, recorder.Function)
	missed := w.Clock.Now()
	sweepIn(w, 29*time.Minute, recorder.Function)
	if r := record(w, id); r.Over() || len(announced(w)) > 0 {
		t.Fatalf("it ended within the grace: %+v", r)
	}

	sweepIn(w, time.Minute, recorder.Function)
	if r := record(w, id); !r.Ended.Equal(lastListed) || !r.GraceFrom().Equal(missed) || len(announced(w)) != 1 {
		t.Errorf("got %+v, want the end %s and graces from %s", r, lastListed, missed)
	}
}

func TestALiveInstanceDoesNotEndByAFalseEventAGapOrAFailedRead(t *testing.T) {
	w := scene.New(t, on)
	id := w.Start(fakeec2.Instance{})
	hide := func(hidden bool) { w.EC2.Update(id, func(in *fakeec2.Instance) { in.Hidden = hidden }) }

	w.AnnounceTermination(id)
	w.Settle()
	for range 2 {
		hide(true)
		sweepIn(w, time.Hour, recorder.Function)
		hide(false)
		sweepIn(w, time.Hour, recorder.Function)
	}
	w.Breaking("DescribeInstances", gate.Blank)
	sweepIn(w, time.Hour, recorder.Function)
	sweepIn(w, time.Hour, recorder.Function)

	if r := record(w, id); r.Over() || !r.Missed.IsZero() || len(announced(w)) > 0 {
		t.Errorf("got %+v, and %v", r, announced(w))
	}
}

func TestAnEndIsWrittenWhileEventBridgeIsDownAndAnnouncedAfterwards(t *testing.T) {
	w := scene.New(t, on)
	id := w.Start(fakeec2.Instance{})
	w.Breaking("PutEvents", gate.FailBefore)

	w.Terminate(id)
	w.Drain()
	if !record(w, id).Over() {
		t.Error("the end is not written")
	}
	w.StopBreaking()
	w.Settle()

	if len(announced(w)) != 1 {
		t.Errorf("announced: %v", announced(w))
	}
}

func TestAnInstanceThatOutlivesTheRetentionStaysOnTheRoster(t *testing.T) {
	w := scene.New(t, on)
	id := w.Start(fakeec2.Instance{Tags: scene.Tags{"Name": "old"}})
	for range 3 {
		sweepIn(w, 50*scene.Day, recorder.Function)
	}
	w.EC2.Forget(id)
	w.AnnounceTermination(id)
	w.Drain()

	if got := announced(w); len(got) != 1 || !slices.Contains(got[0].Names, "old") {
		t.Errorf("announced: %v", got)
	}
}

func TestTheFirstCleanersTakeAMissedEndAsItsEvent(t *testing.T) {
	w := scene.New(t, on)
	id := w.Launch(nil)
	fs := w.AddFileSystem(scene.Tags{"sexton:owned-by": id})
	// Neither the node's account nor the file system's owner is ever seen by the cleaners themselves.
	w.Org.PutClient(fakechef.Client{Name: "web-" + id})
	w.Org.PutNode(fakechef.Node{Name: "web-" + id})
	live := w.Server("live")
	sweepIn(w, time.Minute, recorder.Function)
	w.EC2.Forget(id)

	sweepIn(w, time.Hour)
	w.Untouched(fs)
	w.Registered("web-" + id)
	sweepIn(w, time.Hour)
	sweepIn(w, time.Hour)
	w.Settle()

	w.Cleared(fs)
	w.Deregistered("web-" + id)
	w.Registered("live")
	w.InState(live, fakeec2.Running)
}

func TestAMissedEndFindsANodeTiedOnlyByATagThatEC2HasForgotten(t *testing.T) {
	w := scene.New(t, on)
	id := w.Start(fakeec2.Instance{Tags: scene.Tags{"sexton:chef-node": "db-1"}})
	w.Register(fakechef.Node{Name: "db-1"})
	w.EC2.Forget(id)

	for range 3 {
		sweepIn(w, time.Hour)
	}
	w.Settle()

	w.Deregistered("db-1")
}

func TestAHubRecordsAMemberThatIsInADryRun(t *testing.T) {
	w := scene.NewHub(t, rig.Env{"SEXTON_ROSTER": "on", "SEXTON_ENFORCE_IN": ""})
	member := w.In(scene.MemberA)
	id := member.Start(fakeec2.Instance{})

	// An event that names the wrong account must not end it.
	w.AnnounceTermination(id)
	w.Settle()
	if record(w, id).Over() {
		t.Fatal("the home ended a member's instance")
	}
	member.Terminate(id)
	w.Settle()

	if got := announced(w); len(got) != 1 || got[0].Account != scene.MemberA.Account {
		t.Errorf("announced: %v", got)
	}
}

func TestAnEndThatEC2DoesNotDateVouchesForNoBackupRestoredAfterIt(t *testing.T) {
	w := scene.New(t, on)
	id := w.EC2.Launch(fakeec2.Instance{PowersOff: true})
	w.EC2.Terminate(id)
	w.Clock.Advance(10 * time.Minute)
	restored := w.AddFileSystem(scene.Tags{"sexton:owned-by": id, "sexton:delete-data": "true"})

	sweepIn(w, 10*time.Minute, recorder.Function)
	sweepIn(w, time.Minute)
	w.Settle()

	w.Untouched(restored)
}

func TestAnEndThatEC2DoesNotDateTakesItsEventsTime(t *testing.T) {
	w := scene.New(t, on)
	id := w.Start(fakeec2.Instance{PowersOff: true})
	w.Clock.Advance(10 * scene.Day)
	ended := w.Clock.Now()

	w.Terminate(id)
	w.Drain()

	if r := record(w, id); !r.GraceFrom().Equal(ended) {
		t.Errorf("graces run from %s, want %s", r.GraceFrom(), ended)
	}
}

func TestANodeThatRanUntilAMissedEndIsStillSwept(t *testing.T) {
	w := scene.New(t, on)
	id := w.Start(fakeec2.Instance{})
	sweepIn(w, time.Hour, recorder.Function)
	w.Clock.Advance(30 * time.Minute)
	w.Register(fakechef.Node{Name: "web-" + id, InstanceID: id, CheckedIn: w.Clock.Now()})
	w.EC2.Forget(id)

	for range 3 {
		sweepIn(w, time.Hour)
	}
	w.Registered("web-" + id)
	sweepIn(w, scene.Day)

	w.Deregistered("web-" + id)
}
