package acceptance

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakechef"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
)

func TestWeakProofWaitsOneRunInterval(t *testing.T) {
	for name, arrange := range map[string]func(w world, id string){
		"unrelated name": func(w world, id string) {
			w.register(fakechef.Node{Name: "app", InstanceID: id, Hostname: "ip-10-0-0-1"})
		},
		"no ec2": func(w world, id string) { w.EC2.Tag(id, nameTag, " app "); w.register(fakechef.Node{Name: "app"}) },
		"ec2 is null": func(w world, id string) {
			w.EC2.Tag(id, nameTag, "app")
			w.register(fakechef.Node{Name: "app", Automatic: map[string]any{"ec2": nil, "ohai_time": "soon", "hostname": 7}})
		},
		"client only": func(w world, id string) { w.EC2.Tag(id, nameTag, "app"); w.Org.PutClient(fakechef.Client{Name: "app"}) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, nil)
			id := w.launch(nil)
			arrange(w, id)
			w.Terminate(id)
			w.runFor(34 * time.Minute)
			if w.expect("app", cleanup.Waiting, cleanup.WeakProof); !w.Org.HasClient("app") {
				t.Fatal("the client went before the interval was over")
			}
			w.settle()
			w.deregistered("app")
		})
	}
}

func TestWeaklyProvenNodeSurvivesASignOfLife(t *testing.T) {
	for reason, live := range map[cleanup.Reason]func(w world){
		cleanup.CheckedIn:     func(w world) { w.Org.CheckIn("app") },
		cleanup.KeyChanged:    func(w world) { w.Org.RotateKey("app") },
		cleanup.OtherInstance: func(w world) { w.Org.PutNode(fakechef.Node{Name: "app", InstanceID: w.launch(nil)}) },
	} {
		t.Run(string(reason), func(t *testing.T) {
			w := newWorld(t, nil)
			id := w.launch(nil)
			w.register(fakechef.Node{Name: "app", InstanceID: id, CheckedIn: w.Clock.Now()})
			w.Terminate(id)
			w.runFor(20 * time.Minute)
			live(w)
			w.settle()
			w.registered("app")
			w.expect("app", cleanup.Kept, reason)
		})
	}
}

func TestNameThatALiveInstanceClaimsIsKeptAfterAnHour(t *testing.T) {
	for name, claim := range map[string]func(w world) string{
		"Name":     func(w world) string { w.launch(tags{"Name": "web-1 "}); return "web-1" },
		"name tag": func(w world) string { w.EC2.Stop(w.launch(tags{nameTag: "web-1"})); return "web-1" },
		"private DNS name": func(w world) string {
			spec := ec2Instance("")
			spec.PrivateDNSName = "ip-10-9-9-9.ec2.internal"
			w.EC2.Launch(spec)
			return "ip-10-9-9-9"
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, nil)
			node := claim(w)
			id := w.server(node)
			w.Terminate(id)
			w.runFor(50 * time.Minute)
			w.expect(node, cleanup.Waiting, cleanup.NameClaimed)
			w.settle()
			w.expect(node, cleanup.Kept, cleanup.NameClaimed)
			w.registered(node)

			w.force(chef, node)
			w.deregistered(node)
			if d := w.history(node); !d[len(d)-1].Forced || d[len(d)-1].Caller == "" {
				t.Errorf("the force is not on record: %+v", d[len(d)-1])
			}
		})
	}
}

func TestReplacementSurvivesAReplayOfTheOldEvent(t *testing.T) {
	w := newWorld(t, rig.Env{"SEXTON_CHEF_RUN_INTERVAL": "0s"})
	old := w.server("web-1")
	w.EC2.Tag(old, nameTag, "web-1")
	w.Terminate(old)
	w.settle()

	w.register(fakechef.Node{Name: "web-1"}) // registered, with no good run yet
	w.Org.RotateKey("web-1")
	w.AnnounceTermination(old)
	w.settle()
	w.registered("web-1")

	w.server("web-1")
	w.AnnounceTermination(old)
	w.settle()
	w.registered("web-1")
}

func TestRetryThatFindsANewKeyDeletesNothing(t *testing.T) {
	w := newWorld(t, nil)
	w.Terminate(w.server("web-1"))
	w.breaking("DeleteClient", gate.FailBefore)
	w.drain()
	w.mend()
	w.Org.RotateKey("web-1")
	w.settle()
	w.registered("web-1")
	w.expect("web-1", cleanup.Kept, cleanup.KeyChanged)
}

func TestNodeSavedJustBeforeItsDeleteIsPutBack(t *testing.T) {
	w := newWorld(t, nil)
	w.Terminate(w.server("web-1"))
	key, clone := w.Org.ClientKey("web-1").Public, w.launch(nil)
	w.before("DeleteNode", func() { w.Org.PutNode(fakechef.Node{Name: "web-1", InstanceID: clone, RunList: []string{"role[web]"}}) })
	w.settle()
	w.registered("web-1")
	w.expect("web-1", cleanup.Kept, cleanup.PutBack)
	if node := w.Org.NodeJSON("web-1"); !bytes.Contains(node, []byte(clone)) || !bytes.Contains(node, []byte("role[web]")) {
		t.Errorf("the node came back as %s", node)
	}
	if w.Org.ClientKey("web-1").Public != key {
		t.Error("the client came back with another key")
	}
}

func TestLostRaceThatCannotBeUndoneIsDeadLettered(t *testing.T) {
	w := newWorld(t, nil)
	w.Terminate(w.server("web-1"))
	w.Org.Deny(fakechef.CreateClients)
	w.before("DeleteNode", func() { w.Org.PutNode(fakechef.Node{Name: "web-1", Tags: []string{"sexton:keep"}}) })
	w.settle()
	w.mentions(w.chefDeadLetter(cleanup.PutBackFailed), "sexton chef restore web-1")
}

func TestReplacementClaimsTheNameHoweverItIsSpelt(t *testing.T) {
	for node, name := range map[string]string{"web-1": "WEB-1", "web-db": "Web-DB", "web-3.example.com": "web-3"} {
		t.Run(node, func(t *testing.T) {
			w := newWorld(t, nil)
			old := w.launch(tags{"Name": name})
			short, _, _ := strings.Cut(node, ".")
			w.register(fakechef.Node{Name: node, InstanceID: old, Hostname: short, FQDN: node})
			w.launch(tags{"Name": name})
			w.Terminate(old)
			w.settle()
			w.registered(node)
			w.expect(node, cleanup.Kept, cleanup.NameClaimed)
		})
	}
}

func TestFleetsSharedNameAndAVeryLongNameHoldNothingUp(t *testing.T) {
	w := newWorld(t, nil)
	w.launch(tags{"Name": "web"})
	id := w.launch(tags{"Name": "web"})
	long := id + "." + strings.Repeat("x", 254-len(id))
	w.register(fakechef.Node{Name: "web." + id, InstanceID: id, Hostname: "ip-10-0-0-7"})
	w.register(fakechef.Node{Name: long, InstanceID: id})
	w.Terminate(id)
	w.drain()
	w.deregistered("web."+id, long)
}

func TestOutageDoesNotCountAsSilence(t *testing.T) {
	w := newWorld(t, nil)
	id := w.launch(nil)
	w.register(fakechef.Node{Name: "shared", InstanceID: id})
	w.Terminate(id)
	w.drain()
	w.breaking("GetNode", gate.FailBefore)
	w.runFor(40 * time.Minute)
	w.mend()
	w.runFor(34 * time.Minute)
	w.registered("shared")
	w.settle()
	w.deregistered("shared")
}

func TestNameTagSparesANamesakeInAnotherOrganization(t *testing.T) {
	w := newWorld(t, nil)
	other := w.Chef.Org("other")
	w.must(w.SaveSecret(t.Context(), w.Chef.Secret()))
	other.PutClient(fakechef.Client{Name: "jenkins"})
	id := w.server("jenkins")
	w.EC2.Tag(id, nameTag, "jenkins")
	for range 2 {
		w.Terminate(id)
		w.settle()
	}
	if w.deregistered("jenkins"); !other.HasClient("jenkins") {
		t.Error("the other organization's API client is gone")
	}
}
