package chefnode_test

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleaners/chefnode"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakechef"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
	"github.com/sexton/sexton/shared/testkit/scene"
)

func TestWeakProofWaitsOneRunInterval(t *testing.T) {
	for name, arrange := range map[string]func(w scene.World, id string){
		"unrelated name": func(w scene.World, id string) {
			w.Register(fakechef.Node{Name: "app", InstanceID: id, Hostname: "ip-10-0-0-1"})
		},
		"no ec2": func(w scene.World, id string) {
			w.EC2.Tag(id, nameTag, " app ")
			w.Register(fakechef.Node{Name: "app"})
		},
		"ec2 is null": func(w scene.World, id string) {
			w.EC2.Tag(id, nameTag, "app")
			w.Register(fakechef.Node{Name: "app", Automatic: map[string]any{"ec2": nil, "ohai_time": "soon", "hostname": 7}})
		},
		"client only": func(w scene.World, id string) {
			w.EC2.Tag(id, nameTag, "app")
			w.Org.PutClient(fakechef.Client{Name: "app"})
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := scene.New(t, nil)
			id := w.Launch(nil)
			arrange(w, id)
			w.Terminate(id)
			w.RunFor(34 * time.Minute)
			if w.Expect("app", cleanup.Waiting, chefnode.WeakProof); !w.Org.HasClient("app") {
				t.Fatal("the client went before the interval was over")
			}
			w.Settle()
			w.Deregistered("app")
		})
	}
}

func TestWeaklyProvenNodeSurvivesASignOfLife(t *testing.T) {
	for reason, live := range map[cleanup.Reason]func(w scene.World){
		chefnode.CheckedIn:     func(w scene.World) { w.Org.CheckIn("app") },
		chefnode.KeyChanged:    func(w scene.World) { w.Org.RotateKey("app") },
		chefnode.OtherInstance: func(w scene.World) { w.Org.PutNode(fakechef.Node{Name: "app", InstanceID: w.Launch(nil)}) },
	} {
		t.Run(string(reason), func(t *testing.T) {
			w := scene.New(t, nil)
			id := w.Launch(nil)
			w.Register(fakechef.Node{Name: "app", InstanceID: id, CheckedIn: w.Clock.Now()})
			w.Terminate(id)
			w.RunFor(20 * time.Minute)
			live(w)
			w.Settle()
			w.Registered("app")
			w.Expect("app", cleanup.Kept, reason)
		})
	}
}

func TestNameThatALiveInstanceClaimsIsKeptAfterAnHour(t *testing.T) {
	for name, claim := range map[string]func(w scene.World) string{
		"Name":     func(w scene.World) string { w.Launch(scene.Tags{"Name": "web-1 "}); return "web-1" },
		"name tag": func(w scene.World) string { w.EC2.Stop(w.Launch(scene.Tags{nameTag: "web-1"})); return "web-1" },
		"private DNS name": func(w scene.World) string {
			spec := fakeec2.Instance{ID: ""}
			spec.PrivateDNSName = "ip-10-9-9-9.ec2.internal"
			w.EC2.Launch(spec)
			return "ip-10-9-9-9"
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := scene.New(t, nil)
			node := claim(w)
			id := w.Server(node)
			w.Terminate(id)
			w.RunFor(50 * time.Minute)
			w.Expect(node, cleanup.Waiting, chefnode.NameClaimed)
			w.Settle()
			w.Expect(node, cleanup.Kept, chefnode.NameClaimed)
			w.Registered(node)

			w.Force(chefnode.Function, node)
			w.Deregistered(node)
			if d := w.History(node); !d[len(d)-1].Forced || d[len(d)-1].Caller == "" {
				t.Errorf("the force is not on record: %+v", d[len(d)-1])
			}
		})
	}
}

func TestReplacementSurvivesAReplayOfTheOldEvent(t *testing.T) {
	w := scene.New(t, rig.Env{"SEXTON_CHEF_RUN_INTERVAL": "0s"})
	old := w.Server("web-1")
	w.EC2.Tag(old, nameTag, "web-1")
	w.Terminate(old)
	w.Settle()

	w.Register(fakechef.Node{Name: "web-1"}) // registered, with no good run yet
	w.Org.RotateKey("web-1")
	w.AnnounceTermination(old)
	w.Settle()
	w.Registered("web-1")

	w.Server("web-1")
	w.AnnounceTermination(old)
	w.Settle()
	w.Registered("web-1")
}

func TestRetryThatFindsANewKeyDeletesNothing(t *testing.T) {
	w := scene.New(t, nil)
	w.Terminate(w.Server("web-1"))
	w.Breaking("DeleteClient", gate.FailBefore)
	w.Drain()
	w.StopBreaking()
	w.Org.RotateKey("web-1")
	w.Settle()
	w.Registered("web-1")
	w.Expect("web-1", cleanup.Kept, chefnode.KeyChanged)
}

func TestNodeSavedJustBeforeItsDeleteIsPutBack(t *testing.T) {
	w := scene.New(t, nil)
	w.Terminate(w.Server("web-1"))
	key, clone := w.Org.ClientKey("web-1").Public, w.Launch(nil)
	w.Before("DeleteNode", func() {
		w.Org.PutNode(fakechef.Node{Name: "web-1", InstanceID: clone, RunList: []string{"role[web]"}})
	})
	w.Settle()
	w.Registered("web-1")
	w.Expect("web-1", cleanup.Kept, chefnode.PutBack)
	if node := w.Org.NodeJSON("web-1"); !bytes.Contains(node, []byte(clone)) ||
		!bytes.Contains(node, []byte("role[web]")) {
		t.Errorf("the node came back as %s", node)
	}
	if w.Org.ClientKey("web-1").Public != key {
		t.Error("the client came back with another key")
	}
}

func TestLostRaceThatCannotBeUndoneIsDeadLettered(t *testing.T) {
	w := scene.New(t, nil)
	w.Terminate(w.Server("web-1"))
	w.Org.Deny(fakechef.CreateClients)
	w.Before("DeleteNode", func() { w.Org.PutNode(fakechef.Node{Name: "web-1", Tags: []string{"sexton:keep"}}) })
	w.Settle()
	w.Mentions(w.ChefDeadLetter(chefnode.PutBackFailed), "sexton chef restore web-1")
}

func TestReplacementClaimsTheNameHoweverItIsSpelt(t *testing.T) {
	for node, name := range map[string]string{"web-1": "WEB-1", "web-db": "Web-DB", "web-3.example.com": "web-3"} {
		t.Run(node, func(t *testing.T) {
			w := scene.New(t, nil)
			old := w.Launch(scene.Tags{"Name": name})
			short, _, _ := strings.Cut(node, ".")
			w.Register(fakechef.Node{Name: node, InstanceID: old, Hostname: short, FQDN: node})
			w.Launch(scene.Tags{"Name": name})
			w.Terminate(old)
			w.Settle()
			w.Registered(node)
			w.Expect(node, cleanup.Kept, chefnode.NameClaimed)
		})
	}
}

func TestFleetsSharedNameAndAVeryLongNameHoldNothingUp(t *testing.T) {
	w := scene.New(t, nil)
	w.Launch(scene.Tags{"Name": "web"})
	id := w.Launch(scene.Tags{"Name": "web"})
	long := id + "." + strings.Repeat("x", 254-len(id))
	w.Register(fakechef.Node{Name: "web." + id, InstanceID: id, Hostname: "ip-10-0-0-7"})
	w.Register(fakechef.Node{Name: long, InstanceID: id})
	w.Terminate(id)
	w.Drain()
	w.Deregistered("web."+id, long)
}

func TestOutageDoesNotCountAsSilence(t *testing.T) {
	w := scene.New(t, nil)
	id := w.Launch(nil)
	w.Register(fakechef.Node{Name: "shared", InstanceID: id})
	w.Terminate(id)
	w.Drain()
	w.Breaking("GetNode", gate.FailBefore)
	w.RunFor(40 * time.Minute)
	w.StopBreaking()
	w.RunFor(34 * time.Minute)
	w.Registered("shared")
	w.Settle()
	w.Deregistered("shared")
}

func TestNameTagSparesANamesakeInAnotherOrganization(t *testing.T) {
	w := scene.New(t, nil)
	other := w.Chef.Org("other")
	w.Must(w.SaveSecret(t.Context(), w.Chef.Secret()))
	other.PutClient(fakechef.Client{Name: "jenkins"})
	id := w.Server("jenkins")
	w.EC2.Tag(id, nameTag, "jenkins")
	for range 2 {
		w.Terminate(id)
		w.Settle()
	}
	if w.Deregistered("jenkins"); !other.HasClient("jenkins") {
		t.Error("the other organization's API client is gone")
	}
}
