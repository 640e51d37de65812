package chefnode_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleaners/chefnode"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakechef"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
	"github.com/sexton/sexton/shared/testkit/scene"
)

func TestAHubsSweepJudgesEachNodeInItsOwnScope(t *testing.T) {
	w := scene.NewHub(t, nil)
	a, b := w.In(scene.MemberA), w.In(scene.MemberB)
	a.RegisterStale(fakechef.Node{Name: "stale"})
	b.EC2.Terminate(b.Server("event-dropped"))
	orphan := a.Launch(nil)
	w.Org.PutClient(fakechef.Client{Name: "web-" + orphan})
	a.EC2.Terminate(orphan)
	a.Register(fakechef.Node{Name: "silent", InstanceID: a.Launch(nil), CheckedIn: w.Clock.Now().Add(-9 * scene.Day)})
	w.RegisterStale(fakechef.Node{Name: "stranger", Account: "999999999999"})

	w.SweepFully(chefnode.Function)
	w.Deregistered("stale", "event-dropped", "web-"+orphan)
	w.Registered("silent", "stranger")
	if d := w.Journal.Last("stale"); d.Scope != scene.MemberA {
		t.Errorf("it was judged in %s", d.Path())
	}
	w.NoDeadLetters()
}

func TestAHubsSweepAsksChefAsOneAccountWouldAndEachScopeOnce(t *testing.T) {
	hub := scene.NewHub(t, nil)
	single := scene.World{Rig: rig.New(t, nil), T: t}
	// Enough nodes that the walk takes several pages.
	for i := range 1001 {
		name, in := fmt.Sprint("web-", i), hub.In([]cleanup.Scope{scene.MemberA, scene.MemberB}[i%2])
		in.Register(fakechef.Node{Name: name, InstanceID: in.Launch(nil)})
		single.Register(fakechef.Node{Name: name, InstanceID: single.Launch(nil)})
	}
	hub.SweepFully(chefnode.Function)
	single.SweepFully(chefnode.Function)
	for _, service := range []string{gate.Chef, gate.SecretsManager} {
		if got, want := hub.Gate.Count(service, ""), single.Gate.Count(service, ""); got != want {
			t.Errorf("%d calls of %s, want %d", got, service, want)
		}
	}
	if got := hub.Gate.Count(gate.EC2, "DescribeInstances"); got != 6 {
		t.Errorf("%d listings of 6 scopes", got)
	}
}

func TestARefusedRoleIsNotAnEmptyAccount(t *testing.T) {
	w := scene.NewHub(t, nil)
	a := w.In(scene.MemberA)
	a.Register(fakechef.Node{Name: "silent", InstanceID: a.Launch(nil), CheckedIn: w.Clock.Now().Add(-9 * scene.Day)})
	w.In(scene.MemberB).RegisterStale(fakechef.Node{Name: "stale"})
	w.Refuse(scene.AccountA)

	w.SweepFully(chefnode.Function)
	w.Registered("silent")
	w.Deregistered("stale")
	w.Mentions(fmt.Sprint(w.History(string(chefnode.Function))), scene.AccountA, "did not answer")
}

func TestAMembersTagCannotNameAnothersNode(t *testing.T) {
	w := scene.NewHub(t, nil)
	w.Register(fakechef.Node{
		Name: "db", CheckedIn: w.Clock.Now().Add(-9 * scene.Day),
		Automatic: map[string]any{"ec2": map[string]any{"account_id": scene.AccountB}},
	})
	a := w.In(scene.MemberA)
	a.Terminate(a.Launch(scene.Tags{"sexton:chef-node": "db"}))
	w.Settle()
	w.Expect("db", cleanup.Kept, chefnode.OtherAccount)
	w.SweepFully(chefnode.Function)
	w.Registered("db")
}

func TestAMembersOwnSweepFinishesWhatItsDryRunFound(t *testing.T) {
	w := scene.NewHub(t, rig.Env{"SEXTON_ENFORCE_IN": scene.AccountB})
	a := w.In(scene.MemberA)
	id := a.Launch(nil)
	w.Org.PutClient(fakechef.Client{Name: "web-" + id})
	a.Terminate(id)
	w.Settle()
	w.Expect("web-"+id, cleanup.WouldClean, cleanup.InstanceGone)

	a.EC2.Forget(id)
	w.Must(w.Configure(rig.Env{"SEXTON_ENFORCE_IN": "all"}))
	w.SweepFully(chefnode.Function)
	w.Deregistered("web-" + id)
}

func TestANameThatTheRosterShowsInAnotherScopeKeepsTheNode(t *testing.T) {
	w := scene.NewHub(t, rig.Env{"SEXTON_ROSTER": "on"})
	a, b := w.In(scene.MemberA), w.In(scene.MemberB)
	old := a.Server("web")
	successor := b.Launch(scene.Tags{"Name": "web"})
	w.SweepFully("RecordInstance")

	a.Terminate(old)
	w.RunFor(2 * time.Hour)
	w.Registered("web")
	w.Mentions(w.Expect("web", cleanup.Kept, chefnode.NameClaimed).Detail, successor, scene.MemberB.Path())
}

func TestABacklogInADryRunDoesNotUseUpTheSweepOfTheOthers(t *testing.T) {
	w := scene.NewHub(t, rig.Env{"SEXTON_ENFORCE_IN": scene.AccountB, "SEXTON_CHEF_SWEEP_PER_HOUR": "2"})
	for i := range 8 {
		w.In(scene.MemberA).RegisterStale(fakechef.Node{Name: fmt.Sprint("watched-", i)})
	}
	for _, name := range []string{"one", "two"} {
		w.In(scene.MemberB).RegisterStale(fakechef.Node{Name: name})
	}
	w.SweepFully(chefnode.Function)
	w.Deregistered("one", "two")
	if left := w.Org.NodeNames(); len(left) != 8 {
		t.Errorf("the dry run left %v", left)
	}
}
