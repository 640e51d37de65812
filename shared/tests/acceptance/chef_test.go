package acceptance

import (
	"crypto/rand"
	"encoding/hex"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakechef"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
)

const nameTag = "sexton:chef-node"

func (w world) register(node fakechef.Node) {
	w.Org.PutNode(node)
	w.Org.PutClient(fakechef.Client{Name: node.Name})
}

func TestNodeAndClientGoWithTheirInstanceAndNeighboursStay(t *testing.T) {
	w := newWorld(t, nil)
	id := w.server("web-1")
	w.server("web-2")
	w.Terminate(id)
	w.drain()
	w.deregistered("web-1")
	w.registered("web-2")

	history := w.history(id)
	if len(history) != 2 || history[0].Reason != cleanup.Deleting || history[1].Outcome != cleanup.Cleaned {
		t.Errorf("history = %+v, want the intent and then the outcome", history)
	}
	w.AnnounceTermination(id)
	w.settle()
	if again := w.history(""); len(again) != 2 {
		t.Errorf("a duplicate event changed the history: %+v", again)
	}
}

func TestEveryOrganizationIsCleanedAndOneThatRefusesSparesTheOthers(t *testing.T) {
	w := newWorld(t, nil)
	second, third := w.Chef.Org("second"), w.Chef.Org("third")
	w.must(w.SaveSecret(t.Context(), w.Chef.Secret()))
	id := w.server("web-1")
	second.Bootstrap("web-1", id)
	third.Bootstrap("web-1", id)
	w.Chef.RemoveOrg("second")
	w.Terminate(id)
	w.settle()
	w.deregistered("web-1")
	if third.HasNode("web-1") || third.HasClient("web-1") {
		t.Error("the third organization was not cleaned")
	}
	w.mentions(w.chefDeadLetter(cleanup.WrongOrganization), "organizations/second")
}

func TestNodeOfALiveInstanceSurvivesAnEventAndForce(t *testing.T) {
	w := newWorld(t, nil)
	running, stopped := w.server("running"), w.server("stopped")
	w.EC2.Stop(stopped)
	w.Clock.Advance(30 * day)
	w.AnnounceTermination(running)
	w.AnnounceTermination(stopped)
	w.sweep(chef)
	for _, target := range []string{running, "stopped", "client:running"} {
		w.force(chef, target)
	}
	w.registered("running", "stopped")
	w.expect("stopped", cleanup.Kept, cleanup.InstanceAlive)
}

func TestShuttingDownIsAWaitUnlessTheSettingSaysOtherwise(t *testing.T) {
	w := newWorld(t, nil)
	id := w.server("web-1")
	w.EC2.ShutDown(id)
	w.Send(chef, w.Events.InstanceState(id, "shutting-down").String())
	w.runFor(5 * time.Minute)
	w.registered("web-1")

	w.must(w.Configure(rig.Env{"SEXTON_CHEF_AT": "shutting-down"}))
	w.settle()
	w.deregistered("web-1")
}

func TestGuardedNodesSurviveTheirInstance(t *testing.T) {
	for name, c := range map[string]struct {
		arrange func(w world, id string) string
		reason  cleanup.Reason
	}{
		"keep tag in any case": {func(w world, id string) string {
			w.register(fakechef.Node{Name: "web", Hostname: "web", InstanceID: id, Tags: []string{"a", "Sexton:Keep"}})
			return "web"
		}, cleanup.KeepTag},
		"validator": {func(w world, id string) string {
			w.Org.PutNode(fakechef.Node{Name: "acme-validator", Hostname: "acme-validator", InstanceID: id})
			return "acme-validator"
		}, cleanup.ProtectedClient},
		"Sexton's own client": {func(w world, id string) string {
			w.Org.PutNode(fakechef.Node{Name: fakechef.Admin, Hostname: fakechef.Admin, InstanceID: id})
			return fakechef.Admin
		}, cleanup.ProtectedClient},
		"name tag points to another instance's node": {func(w world, id string) string {
			w.server("db")
			w.EC2.Tag(id, nameTag, "db")
			return "db"
		}, cleanup.OtherInstance},
		"name holds another instance": {func(w world, id string) string {
			name := "web-" + w.launch(nil)
			w.register(fakechef.Node{Name: name, Hostname: name, InstanceID: id})
			return name
		}, cleanup.OtherInstance},
		"too large to save": {func(w world, id string) string {
			noise := make([]byte, 450<<10)
			_, _ = rand.Read(noise)
			w.register(fakechef.Node{Name: "web", Hostname: "web", InstanceID: id, Normal: map[string]any{"blob": hex.EncodeToString(noise)}})
			return "web"
		}, cleanup.SnapshotTooLarge},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, nil)
			id := w.launch(nil)
			node := c.arrange(w, id)
			w.Terminate(id)
			w.settle()
			w.force(chef, id)
			w.registered(node)
			if history := w.history(node); len(history) != 1 || history[0].Reason != c.reason {
				t.Errorf("history = %+v, want one entry with the reason %s", history, c.reason)
			}
		})
	}
}

func TestOnlyTheTrueNodeGoesWhenOthersMentionItsInstance(t *testing.T) {
	w := newWorld(t, nil)
	id := "i-0123abcd"
	w.EC2.Launch(ec2Instance(id))
	w.register(fakechef.Node{Name: "monitor", InstanceID: w.launch(nil), Normal: map[string]any{"hosts": map[string]any{"ec2_instance_id": id}}})
	w.register(fakechef.Node{Name: "pretender", Normal: map[string]any{"ec2": map[string]any{"instance_id": id}}})
	w.register(fakechef.Node{Name: "web-" + id + "000000000"})
	w.register(fakechef.Node{Name: "built-from-am" + id})
	w.Org.Bootstrap("web", id)
	w.Terminate(id)
	w.settle()
	w.deregistered("web")
	w.registered("monitor", "pretender", "web-"+id+"000000000", "built-from-am"+id)
}

func TestHostileNameTagNeverReachesAPath(t *testing.T) {
	w := newWorld(t, rig.Env{"SEXTON_CHEF_RUN_INTERVAL": "0s"})
	w.register(fakechef.Node{Name: "web"})
	for _, name := range []string{"..", ".", "web#x", "web?x", "../clients/web", "*", "web OR name:*"} {
		w.Terminate(w.launch(tags{nameTag: name}))
	}
	w.settle()
	w.registered("web")
	w.noDeadLetters()
	if calls := w.Gate.Count(gate.Chef, "") - w.Gate.Count(gate.Chef, "Search"); calls != 0 {
		t.Errorf("%d calls named a node or client", calls)
	}
}

func TestNameThatHoldsTheInstanceIsStrongProofUnlessItRunsOn(t *testing.T) {
	w := newWorld(t, nil)
	id := w.launch(nil)
	w.Org.PutClient(fakechef.Client{Name: "died-in-bootstrap." + id})
	w.register(fakechef.Node{Name: "no-ec2_" + id})
	w.register(fakechef.Node{Name: "baked-" + id})
	w.Terminate(id)
	w.Clock.Advance(30 * time.Minute)
	w.Org.CheckIn("baked-" + id)
	w.drain()
	w.deregistered("died-in-bootstrap."+id, "no-ec2_"+id)
	w.registered("baked-" + id)
}

func TestFailureBetweenTheTwoDeletesIsFinishedByTheRetry(t *testing.T) {
	w := newWorld(t, nil)
	w.Terminate(w.server("web-1"))
	w.breaking("DeleteNode", gate.FailBefore)
	w.drain()
	if w.Org.HasClient("web-1") || !w.Org.HasNode("web-1") {
		t.Fatal("want the client gone first, and the node left to find it by")
	}
	w.mend()
	w.settle()
	w.deregistered("web-1")
	w.noDeadLetters()
}

func TestNoSnapshotMeansNoDelete(t *testing.T) {
	w := newWorld(t, nil)
	w.Terminate(w.server("web-1"))
	w.breaking("PutItem", gate.FailBefore)
	w.runFor(time.Minute)
	w.registered("web-1")
}

func TestLaggingIndexGetsASecondLook(t *testing.T) {
	w := newWorld(t, nil)
	w.Org.SetIndexLag(50 * time.Second)
	w.Terminate(w.server("web-1"))
	w.drain()
	w.registered("web-1")
	w.settle()
	w.deregistered("web-1")
}

func TestReplayDaysLaterFindsTheNodeByItsSavedNameTag(t *testing.T) {
	w := newWorld(t, nil)
	id := w.launch(tags{nameTag: "no-ec2"})
	w.register(fakechef.Node{Name: "no-ec2"})
	w.Org.Bootstrap("recorded", id)
	w.Terminate(id)
	w.breaking("Search", gate.FailBefore)
	w.settle()
	w.chefDeadLetter(cleanup.Unavailable)

	w.mend()
	w.Clock.Advance(5 * day)
	w.replayChef()
	w.deregistered("no-ec2", "recorded")
}

func TestRefusedDeleteIsDeadLetteredAndAReplayFinishesIt(t *testing.T) {
	w := newWorld(t, nil)
	w.Org.Deny(fakechef.DeleteClients)
	w.Terminate(w.server("web-1"))
	w.drain()
	w.registered("web-1")
	w.mentions(w.chefDeadLetter(cleanup.Forbidden), "403", "clients/web-1")

	w.Org.Deny()
	w.replayChef()
	w.deregistered("web-1")
}
