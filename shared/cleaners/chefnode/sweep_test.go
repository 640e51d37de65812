package chefnode_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleaners/chefnode"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakechef"
	"github.com/sexton/sexton/shared/testkit/scene"
)

func TestSweepTakesOnlyNodesOfThisAccountThatAreLongSilent(t *testing.T) {
	w := scene.New(t, nil)
	w.RegisterStale(fakechef.Node{Name: "stale"})
	w.EC2.Terminate(w.Server("event-dropped"))
	w.RegisterStale(fakechef.Node{Name: "recent", CheckedIn: w.Clock.Now().Add(-10 * time.Minute)})
	w.RegisterStale(fakechef.Node{Name: "other-account", Account: "999999999999"})
	w.RegisterStale(fakechef.Node{Name: "other-region", Region: "eu-west-1"})
	w.RegisterStale(fakechef.Node{
		Name: "no-account", Automatic: map[string]any{"ec2": map[string]any{"instance_id": "i-00000000000000abc"}},
	})
	w.SweepFully(chefnode.Function)
	w.Deregistered("stale", "event-dropped")
	w.Registered("recent", "other-account", "other-region", "no-account")

	for _, name := range []string{"recent", "other-account", "other-region", "no-account"} {
		w.Force(chefnode.Function, name)
	}
	w.Registered("recent", "other-account", "other-region")
	w.Deregistered("no-account")
}

func TestSweptNodeThatChecksInBeforeItsTurnSurvives(t *testing.T) {
	w := scene.New(t, nil)
	w.RegisterStale(fakechef.Node{Name: "web"})
	w.Before("GetNode", func() { w.Org.CheckIn("web") })
	w.SweepFully(chefnode.Function)
	w.Registered("web")
	w.Expect("web", cleanup.Kept, chefnode.CheckedIn)
}

func TestNodeTiedToNoInstanceGoesOnlyByForce(t *testing.T) {
	w := scene.New(t, nil)
	w.Org.PutClient(fakechef.Client{Name: "orphan"})
	w.Register(fakechef.Node{Name: "on-premises", CheckedIn: w.Clock.Now()})
	w.SweepFully(chefnode.Function)
	if !w.Org.HasClient("orphan") {
		t.Fatal("a sweep took a client that nothing ties to an instance")
	}
	w.Force(chefnode.Function, "client:orphan")
	w.Force(chefnode.Function, "on-premises")
	w.Deregistered("orphan")
	w.Registered("on-premises")
}

func TestSweepReachesPastTheSearchWindow(t *testing.T) {
	w := scene.New(t, nil)
	for i := range 10_500 {
		// Healthy nodes of another region fill the index and cost no EC2 reads.
		w.Org.PutNode(fakechef.Node{
			Name: fmt.Sprint("far-", i), InstanceID: fmt.Sprintf("i-0%04x%012x", i*6, i), Region: "eu-west-1",
		})
	}
	var names []string
	for _, id := range []string{"i-00000000000000001", "i-07fffffffffffffff", "i-0ffffffffffffffff", "i-ffffffff"} {
		w.Register(fakechef.Node{Name: "stale-" + id, InstanceID: id, CheckedIn: w.Clock.Now().Add(-2 * scene.Day)})
		names = append(names, "stale-"+id)
	}
	w.SweepFully(chefnode.Function)
	w.Deregistered(names...)
	if left := len(w.Org.NodeNames()); left != 10_500 {
		t.Errorf("%d nodes are left, want 10500", left)
	}
}

func TestSweepExposesAnEmptyIndex(t *testing.T) {
	w := scene.New(t, nil)
	w.RegisterStale(fakechef.Node{Name: "web"})
	w.Org.EmptyIndex()
	w.SweepFully(chefnode.Function)
	w.Mentions(w.Journal.Log(), `"reason":"broken-index"`, "chef-server-ctl reindex", `"SweepFailed":1`)
	w.NoDeadLetters()
}

func TestKeptTargetsCannotStarveTheRestOfASweep(t *testing.T) {
	w := scene.New(t, rig.Env{"SEXTON_CHEF_SWEEP_PER_HOUR": "2"})
	for i := range 5 {
		w.Register(fakechef.Node{
			Name: fmt.Sprint("kept-", i), InstanceID: fmt.Sprintf("i-%017x", i), CheckedIn: w.Clock.Now().Add(-2 * scene.Day),
			Tags: []string{"sexton:keep"},
		})
	}
	w.Register(fakechef.Node{
		Name: "last", InstanceID: "i-fffffffffffffffff", CheckedIn: w.Clock.Now().Add(-2 * scene.Day),
	})
	for range 3 {
		w.Registered("last")
		w.Sweep(chefnode.Function)
		w.RunFor(time.Hour)
	}
	w.Deregistered("last")
}

func TestOverlappingSweepsKeepToTheCap(t *testing.T) {
	w := scene.New(t, rig.Env{"SEXTON_CHEF_SWEEP_PER_HOUR": "3"})
	w.Clock.AdvanceTo(w.Clock.Now().Truncate(time.Hour).Add(time.Hour))
	for i := range 10 {
		w.RegisterStale(fakechef.Node{Name: fmt.Sprint("stale-", i)})
	}
	for range 3 {
		_, err := w.Invoke(t.Context(), chefnode.Function, w.Events.Scheduled().JSON())
		w.Must(err)
	}
	w.RunFor(59 * time.Minute)
	if left := len(w.Org.NodeNames()); left != 7 {
		t.Errorf("%d nodes are left, want 7", left)
	}
	w.NoDeadLetters()
}

func TestSweepThatFillsTheCapSaysSo(t *testing.T) {
	w := scene.New(t, rig.Env{"SEXTON_CHEF_SWEEP_PER_HOUR": "2"})
	for i := range 5 {
		w.RegisterStale(fakechef.Node{Name: fmt.Sprint("stale-", i)})
	}
	w.SweepFully(chefnode.Function)
	w.Mentions(w.Journal.Log(), `"CapReached":1`)
}

func TestSweptTargetThatFailsIsRecordedAndNeverDeadLettered(t *testing.T) {
	w := scene.New(t, nil)
	w.RegisterStale(fakechef.Node{Name: "web"})
	w.Org.Deny(fakechef.DeleteClients)
	for range 3 {
		w.Sweep(chefnode.Function)
		w.RunFor(time.Hour)
	}
	w.NoDeadLetters()
	if history := w.History("web"); len(history) != 2 || history[1].Outcome != cleanup.Failed ||
		history[1].Reason != cleanup.Forbidden {
		t.Errorf("history = %+v, want one intent and one failure", history)
	}
}
