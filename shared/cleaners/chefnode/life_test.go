package chefnode_test

import (
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleaners/chefnode"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakechef"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
	"github.com/sexton/sexton/shared/testkit/scene"
)

func TestAnyChangeToAWatchedNodeKeepsItThroughLaterSweeps(t *testing.T) {
	for name, frozen := range map[string]bool{"no ohai_time": false, "an ohai_time that stands still": true} {
		t.Run(name, func(t *testing.T) {
			w := scene.New(t, nil)
			node := fakechef.Node{Name: "app", InstanceID: w.Launch(nil), Automatic: map[string]any{"uptime": 1}}
			if frozen {
				node.CheckedIn = w.Clock.Now()
			}
			w.Register(node)
			w.Terminate(node.InstanceID)
			w.RunFor(20 * time.Minute)
			node.Automatic["uptime"] = 2
			w.Org.PutNode(node)
			w.Settle()
			sweepAfter(w, 2*scene.Day)
			w.Registered("app")
			w.Expect("app", cleanup.Kept, chefnode.CheckedIn)
		})
	}
}

func TestNodeThatAppearsForAWatchedClientKeepsIt(t *testing.T) {
	w := scene.New(t, nil)
	w.Org.PutClient(fakechef.Client{Name: "app"})
	w.Terminate(w.Launch(scene.Tags{nameTag: "app"}))
	w.RunFor(20 * time.Minute)
	w.Org.PutNode(fakechef.Node{Name: "app"})
	w.Settle()
	w.Registered("app")
}

func TestCheckInWellAfterTheEndKeepsANodeThatRecordsTheDeadInstance(t *testing.T) {
	w := scene.New(t, nil)
	id := w.Server("web-1")
	w.EC2.Terminate(id)
	event := w.Events.InstanceState(id, "terminated").String()
	w.Clock.Advance(2 * scene.Day)
	w.Org.CheckIn("web-1")
	w.Send(chefnode.Function, event)
	w.Settle()
	sweepAfter(w, 3*scene.Day)
	w.Registered("web-1")
	w.Expect("web-1", cleanup.Kept, chefnode.CheckedIn)

	w.Force(chefnode.Function, "web-1")
	w.Deregistered("web-1")
}

func TestInstanceThatStillShowsRunningJustAfterItsEventIsAWait(t *testing.T) {
	w := scene.New(t, nil)
	late, mistaken := w.Launch(scene.Tags{nameTag: "late"}), w.Server("mistaken")
	w.Register(fakechef.Node{Name: "late"})
	w.AnnounceTermination(late)
	w.AnnounceTermination(mistaken)
	w.RunFor(time.Minute)
	w.Expect(late, cleanup.Waiting, cleanup.SecondLook)
	w.EC2.Forget(late) // and its tags with it
	w.Settle()
	w.Deregistered("late")
	w.Registered("mistaken")
	w.Expect(mistaken, cleanup.Kept, cleanup.InstanceAlive)
}

func TestOrganizationThatDoesNotAnswerMayHoldTheNameThatATagMeans(t *testing.T) {
	w := scene.New(t, nil)
	w.Chef.Org("other")
	w.Must(w.SaveSecret(t.Context(), w.Chef.Secret()))
	w.Chef.RemoveOrg("other")
	w.Org.PutClient(fakechef.Client{Name: "jenkins"})
	w.Terminate(w.Launch(scene.Tags{nameTag: "jenkins"}))
	w.Settle()
	if !w.Org.HasClient("jenkins") || w.Gate.Count(gate.Chef, "GetClient") == 0 {
		t.Error("the API client is gone, or was never judged")
	}
}
