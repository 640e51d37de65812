package chefnode_test

import (
	"crypto/rand"
	"encoding/hex"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleaners/chefnode"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/chefapi"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakechef"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
	"github.com/sexton/sexton/shared/testkit/scene"
)

const nameTag = "sexton:chef-node"

func TestNodeAndClientGoWithTheirInstanceAndNeighboursStay(t *testing.T) {
	w := scene.New(t, nil)
	id := w.Server("web-1")
	w.Server("web-2")
	w.Terminate(id)
	w.Drain()
	w.Deregistered("web-1")
	w.Registered("web-2")

	history := w.History(id)
	if len(history) != 2 || history[0].Reason != cleanup.Deleting || history[1].Outcome != cleanup.Cleaned {
		t.Errorf("history = %+v, want the intent and then the outcome", history)
	}
	w.AnnounceTermination(id)
	w.Settle()
	if again := w.History(""); len(again) != 2 {
		t.Errorf("a duplicate event changed the history: %+v", again)
	}
}

func TestEveryOrganizationIsCleanedAndOneThatRefusesSparesTheOthers(t *testing.T) {
	w := scene.New(t, nil)
	second, third := w.Chef.Org("second"), w.Chef.Org("third")
	w.Must(w.SaveSecret(t.Context(), w.Chef.Secret()))
	id := w.Server("web-1")
	second.Bootstrap("web-1", id)
	third.Bootstrap("web-1", id)
	w.Chef.RemoveOrg("second")
	w.Terminate(id)
	w.Settle()
	w.Deregistered("web-1")
	if third.HasNode("web-1") || third.HasClient("web-1") {
		t.Error("the third organization was not cleaned")
	}
	w.Mentions(w.ChefDeadLetter(chefapi.WrongOrganization), "organizations/second")
}

func TestNodeOfALiveInstanceSurvivesAnEventAndForce(t *testing.T) {
	w := scene.New(t, nil)
	running, stopped := w.Server("running"), w.Server("stopped")
	w.EC2.Stop(stopped)
	w.Clock.Advance(30 * scene.Day)
	w.AnnounceTermination(running)
	w.AnnounceTermination(stopped)
	w.SweepFully(chefnode.Function)
	for _, target := range []string{running, "stopped", "client:running"} {
		w.Force(chefnode.Function, target)
	}
	w.Registered("running", "stopped")
	w.Expect("stopped", cleanup.Kept, cleanup.InstanceAlive)
}

func TestShuttingDownIsAWaitUnlessTheSettingSaysOtherwise(t *testing.T) {
	w := scene.New(t, nil)
	id := w.Server("web-1")
	w.EC2.ShutDown(id)
	w.Send(chefnode.Function, w.Events.InstanceState(id, "shutting-down").String())
	w.RunFor(5 * time.Minute)
	w.Registered("web-1")

	w.Must(w.Configure(rig.Env{"SEXTON_CHEF_AT": "shutting-down"}))
	w.Settle()
	w.Deregistered("web-1")
}

func TestGuardedNodesSurviveTheirInstance(t *testing.T) {
	for name, c := range map[string]struct {
		arrange func(w scene.World, id string) string
		reason  cleanup.Reason
	}{
		"keep tag in any case": {func(w scene.World, id string) string {
			w.Register(fakechef.Node{Name: "web", Hostname: "web", InstanceID: id, Tags: []string{"a", "Sexton:Keep"}})
			return "web"
		}, cleanup.KeepTag},
		"validator": {func(w scene.World, id string) string {
			w.Org.PutNode(fakechef.Node{Name: "acme-validator", Hostname: "acme-validator", InstanceID: id})
			return "acme-validator"
		}, chefnode.ProtectedClient},
		"Sexton's own client": {func(w scene.World, id string) string {
			w.Org.PutNode(fakechef.Node{Name: fakechef.Admin, Hostname: fakechef.Admin, InstanceID: id})
			return fakechef.Admin
		}, chefnode.ProtectedClient},
		"name tag points to another instance's node": {func(w scene.World, id string) string {
			w.Server("db")
			w.EC2.Tag(id, nameTag, "db")
			return "db"
		}, chefnode.OtherInstance},
		"name holds another instance": {func(w scene.World, id string) string {
			name := "web-" + w.Launch(nil)
			w.Register(fakechef.Node{Name: name, Hostname: name, InstanceID: id})
			return name
		}, chefnode.OtherInstance},
		"too large to save": {func(w scene.World, id string) string {
			noise := make([]byte, 450<<10)
			_, _ = rand.Read(noise)
			w.Register(fakechef.Node{
				Name: "web", Hostname: "web", InstanceID: id, Normal: map[string]any{"blob": hex.EncodeToString(noise)},
			})
			return "web"
		}, chefnode.SnapshotTooLarge},
	} {
		t.Run(name, func(t *testing.T) {
			w := scene.New(t, nil)
			id := w.Launch(nil)
			node := c.arrange(w, id)
			w.Terminate(id)
			w.Settle()
			w.Force(chefnode.Function, id)
			w.Registered(node)
			if history := w.History(node); len(history) != 1 || history[0].Reason != c.reason {
				t.Errorf("history = %+v, want one entry with the reason %s", history, c.reason)
			}
		})
	}
}

func TestOnlyTheTrueNodeGoesWhenOthersMentionItsInstance(t *testing.T) {
	w := scene.New(t, nil)
	id := "i-0123abcd"
	w.EC2.Launch(fakeec2.Instance{ID: id})
	w.Register(fakechef.Node{
		Name: "monitor", InstanceID: w.Launch(nil), Normal: map[string]any{"hosts": map[string]any{"ec2_instance_id": id}},
	})
	w.Register(fakechef.Node{Name: "pretender", Normal: map[string]any{"ec2": map[string]any{"instance_id": id}}})
	w.Register(fakechef.Node{Name: "web-" + id + "000000000"})
	w.Register(fakechef.Node{Name: "built-from-am" + id})
	w.Org.Bootstrap("web", id)
	w.Terminate(id)
	w.Settle()
	w.Deregistered("web")
	w.Registered("monitor", "pretender", "web-"+id+"000000000", "built-from-am"+id)
}

func TestHostileNameTagNeverReachesAPath(t *testing.T) {
	w := scene.New(t, rig.Env{"SEXTON_CHEF_RUN_INTERVAL": "0s"})
	w.Register(fakechef.Node{Name: "web"})
	for _, name := range []string{"..", ".", "web#x", "web?x", "../clients/web", "*", "web OR name:*"} {
		w.Terminate(w.Launch(scene.Tags{nameTag: name}))
	}
	w.Settle()
	w.Registered("web")
	w.NoDeadLetters()
	if calls := w.Gate.Count(gate.Chef, "") - w.Gate.Count(gate.Chef, "Search"); calls != 0 {
		t.Errorf("%d calls named a node or client", calls)
	}
}

func TestNameThatHoldsTheInstanceIsStrongProofUnlessItRunsOn(t *testing.T) {
	w := scene.New(t, nil)
	id := w.Launch(nil)
	w.Org.PutClient(fakechef.Client{Name: "died-in-bootstrap." + id})
	w.Register(fakechef.Node{Name: "no-ec2_" + id})
	w.Register(fakechef.Node{Name: "baked-" + id})
	w.Terminate(id)
	w.Clock.Advance(30 * time.Minute)
	w.Org.CheckIn("baked-" + id)
	w.Drain()
	w.Deregistered("died-in-bootstrap."+id, "no-ec2_"+id)
	w.Registered("baked-" + id)
}

func TestFailureBetweenTheTwoDeletesIsFinishedByTheRetry(t *testing.T) {
	w := scene.New(t, nil)
	w.Terminate(w.Server("web-1"))
	w.Breaking("DeleteNode", gate.FailBefore)
	w.Drain()
	if w.Org.HasClient("web-1") || !w.Org.HasNode("web-1") {
		t.Fatal("want the client gone first, and the node left to find it by")
	}
	w.StopBreaking()
	w.Settle()
	w.Deregistered("web-1")
	w.NoDeadLetters()
}

func TestNoSnapshotMeansNoDelete(t *testing.T) {
	w := scene.New(t, nil)
	w.Terminate(w.Server("web-1"))
	w.Breaking("PutItem", gate.FailBefore)
	w.RunFor(time.Minute)
	w.Registered("web-1")
}

func TestLaggingIndexGetsASecondLook(t *testing.T) {
	w := scene.New(t, nil)
	w.Org.SetIndexLag(50 * time.Second)
	w.Terminate(w.Server("web-1"))
	w.Drain()
	w.Registered("web-1")
	w.Settle()
	w.Deregistered("web-1")
}

func TestReplayDaysLaterFindsTheNodeByItsSavedNameTag(t *testing.T) {
	w := scene.New(t, nil)
	id := w.Launch(scene.Tags{nameTag: "no-ec2"})
	w.Register(fakechef.Node{Name: "no-ec2"})
	w.Org.Bootstrap("recorded", id)
	w.Terminate(id)
	w.Breaking("Search", gate.FailBefore)
	w.Settle()
	w.ChefDeadLetter(cleanup.Unavailable)

	w.StopBreaking()
	w.Clock.Advance(5 * scene.Day)
	w.ReplayChef()
	w.Deregistered("no-ec2", "recorded")
}

func TestRefusedDeleteIsDeadLetteredAndAReplayFinishesIt(t *testing.T) {
	w := scene.New(t, nil)
	w.Org.Deny(fakechef.DeleteClients)
	w.Terminate(w.Server("web-1"))
	w.Drain()
	w.Registered("web-1")
	w.Mentions(w.ChefDeadLetter(cleanup.Forbidden), "403", "clients/web-1")

	w.Org.Deny()
	w.ReplayChef()
	w.Deregistered("web-1")
}
