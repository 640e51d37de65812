package acceptance

import (
	"fmt"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakechef"
)

// stale registers a node whose instance EC2 forgot long ago.
func (w world) stale(node fakechef.Node) {
	node.InstanceID = w.launch(nil)
	w.EC2.Forget(node.InstanceID)
	if node.CheckedIn.IsZero() {
		node.CheckedIn = w.Clock.Now().Add(-2 * day)
	}
	w.register(node)
}

func TestSweepTakesOnlyNodesOfThisAccountThatAreLongSilent(t *testing.T) {
	w := newWorld(t, nil)
	w.stale(fakechef.Node{Name: "stale"})
	w.EC2.Terminate(w.server("event-dropped"))
	w.stale(fakechef.Node{Name: "recent", CheckedIn: w.Clock.Now().Add(-10 * time.Minute)})
	w.stale(fakechef.Node{Name: "other-account", Account: "999999999999"})
	w.stale(fakechef.Node{Name: "other-region", Region: "eu-west-1"})
	w.stale(fakechef.Node{Name: "no-account", Automatic: map[string]any{"ec2": map[string]any{"instance_id": "i-00000000000000abc"}}})
	w.sweep(chef)
	w.deregistered("stale", "event-dropped")
	w.registered("recent", "other-account", "other-region", "no-account")

	for _, name := range []string{"recent", "other-account", "other-region", "no-account"} {
		w.force(chef, name)
	}
	w.registered("recent", "other-account", "other-region")
	w.deregistered("no-account")
}

func TestSweptNodeThatChecksInBeforeItsTurnSurvives(t *testing.T) {
	w := newWorld(t, nil)
	w.stale(fakechef.Node{Name: "web"})
	w.before("GetNode", func() { w.Org.CheckIn("web") })
	w.sweep(chef)
	w.registered("web")
	w.expect("web", cleanup.Kept, cleanup.CheckedIn)
}

func TestNodeTiedToNoInstanceGoesOnlyByForce(t *testing.T) {
	w := newWorld(t, nil)
	w.Org.PutClient(fakechef.Client{Name: "orphan"})
	w.register(fakechef.Node{Name: "on-premises", CheckedIn: w.Clock.Now()})
	w.sweep(chef)
	if !w.Org.HasClient("orphan") {
		t.Fatal("a sweep took a client that nothing ties to an instance")
	}
	w.force(chef, "client:orphan")
	w.force(chef, "on-premises")
	w.deregistered("orphan")
	w.registered("on-premises")
}

func TestSweepReachesPastTheSearchWindow(t *testing.T) {
	w := newWorld(t, nil)
	for i := range 10_500 {
		// Healthy nodes of another region fill the index and cost no EC2 reads.
		w.Org.PutNode(fakechef.Node{Name: fmt.Sprint("far-", i), InstanceID: fmt.Sprintf("i-0%04x%012x", i*6, i), Region: "eu-west-1"})
	}
	var names []string
	for _, id := range []string{"i-00000000000000001", "i-07fffffffffffffff", "i-0ffffffffffffffff", "i-ffffffff"} {
		w.register(fakechef.Node{Name: "stale-" + id, InstanceID: id, CheckedIn: w.Clock.Now().Add(-2 * day)})
		names = append(names, "stale-"+id)
	}
	w.sweep(chef)
	w.deregistered(names...)
	if left := len(w.Org.NodeNames()); left != 10_500 {
		t.Errorf("%d nodes are left, want 10500", left)
	}
}

func TestSweepExposesAnEmptyIndex(t *testing.T) {
	w := newWorld(t, nil)
	w.stale(fakechef.Node{Name: "web"})
	w.Org.EmptyIndex()
	w.sweep(chef)
	w.mentions(w.Journal.Log(), `"reason":"broken-index"`, "chef-server-ctl reindex", `"SweepFailed":1`)
	w.noDeadLetters()
}

func TestKeptTargetsCannotStarveTheRestOfASweep(t *testing.T) {
	w := newWorld(t, rig.Env{"SEXTON_CHEF_SWEEP_PER_HOUR": "2"})
	for i := range 5 {
		w.register(fakechef.Node{
			Name: fmt.Sprint("kept-", i), InstanceID: fmt.Sprintf("i-%017x", i), CheckedIn: w.Clock.Now().Add(-2 * day), Tags: []string{"sexton:keep"},
		})
	}
	w.register(fakechef.Node{Name: "last", InstanceID: "i-fffffffffffffffff", CheckedIn: w.Clock.Now().Add(-2 * day)})
	for range 3 {
		w.registered("last")
		w.Sweep(chef)
		w.runFor(time.Hour)
	}
	w.deregistered("last")
}

func TestOverlappingSweepsKeepToTheCap(t *testing.T) {
	w := newWorld(t, rig.Env{"SEXTON_CHEF_SWEEP_PER_HOUR": "3"})
	w.Clock.AdvanceTo(w.Clock.Now().Truncate(time.Hour).Add(time.Hour))
	for i := range 10 {
		w.stale(fakechef.Node{Name: fmt.Sprint("stale-", i)})
	}
	for range 3 {
		_, err := w.Invoke(t.Context(), chef, w.Events.Scheduled().JSON())
		w.must(err)
	}
	w.runFor(59 * time.Minute)
	if left := len(w.Org.NodeNames()); left != 7 {
		t.Errorf("%d nodes are left, want 7", left)
	}
	w.noDeadLetters()
}

func TestSweepThatFillsTheCapSaysSo(t *testing.T) {
	w := newWorld(t, rig.Env{"SEXTON_CHEF_SWEEP_PER_HOUR": "2"})
	for i := range 5 {
		w.stale(fakechef.Node{Name: fmt.Sprint("stale-", i)})
	}
	w.sweep(chef)
	w.mentions(w.Journal.Log(), `"CapReached":1`)
}

func TestSweptTargetThatFailsIsRecordedAndNeverDeadLettered(t *testing.T) {
	w := newWorld(t, nil)
	w.stale(fakechef.Node{Name: "web"})
	w.Org.Deny(fakechef.DeleteClients)
	for range 3 {
		w.Sweep(chef)
		w.runFor(time.Hour)
	}
	w.noDeadLetters()
	if history := w.history("web"); len(history) != 2 || history[1].Outcome != cleanup.Failed || history[1].Reason != cleanup.Forbidden {
		t.Errorf("history = %+v, want one intent and one failure", history)
	}
}
