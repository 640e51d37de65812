package chefnode_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleaners/chefnode"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/sandbox"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakechef"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
	"github.com/sexton/sexton/shared/testkit/scene"
)

type object = map[string]any

func provisionedAs(id string) object {
	return object{"chef_provisioning": object{"reference": object{"instance_id": id}}}
}

func TestOldOhaiIsSweptByItsZoneAndItsInterfacesOwner(t *testing.T) {
	w := scene.New(t, nil)
	register := func(name, zone string, owners ...string) {
		id := w.Launch(nil)
		w.EC2.Forget(id)
		interfaces := object{}
		for _, owner := range owners {
			interfaces["0a:"+owner] = object{"owner_id": owner}
		}
		w.Register(fakechef.Node{Name: name, CheckedIn: w.Clock.Now().Add(-2 * scene.Day), Automatic: object{
			"ec2": object{"instance_id": id, "placement_availability_zone": zone, "network_interfaces_macs": interfaces},
		}})
	}
	register("ours", sandbox.Region+"a", sandbox.Account)
	register("local-zone", sandbox.Region+"-bos-1a", sandbox.Account)
	register("other-region", "eu-west-1a", sandbox.Account)
	register("other-account", sandbox.Region+"a", "999999999999")
	register("two-owners", sandbox.Region+"a", sandbox.Account, "999999999999")
	w.SweepFully(chefnode.Function)
	w.Deregistered("ours", "local-zone")
	w.Registered("other-region", "other-account", "two-owners")
}

func TestDigitsInANameAndAProvisioningReferenceAreWeakTies(t *testing.T) {
	w := scene.New(t, nil)
	ids := map[string]string{
		"worker-0123456789abcdef0": "i-0123456789abcdef0",
		"WORKER_0123456789ABCDEF1": "i-0123456789abcdef1",
		"node0ABCDEFABCDEFABC2":    "i-0abcdefabcdefabc2",
		"provisioned":              "i-0123456789abcdef3",
	}
	for name, id := range ids {
		node := fakechef.Node{Name: name}
		if name == "provisioned" {
			node.Normal = provisionedAs(id)
		}
		w.Register(node)
		w.Terminate(w.EC2.Launch(fakeec2.Instance{ID: id}))
	}
	w.Register(fakechef.Node{Name: "worker-0123456789fedcba0"})
	w.RunFor(34 * time.Minute)
	for name := range ids {
		w.Registered(name)
		w.Expect(name, cleanup.Waiting, chefnode.WeakProof)
	}
	w.Settle()
	for name := range ids {
		w.Deregistered(name)
	}
	w.Registered("worker-0123456789fedcba0")
}

func TestWeakTieToALiveInstanceProtectsANode(t *testing.T) {
	w := scene.New(t, nil)
	live := w.EC2.Launch(fakeec2.Instance{ID: "i-0123456789abcdef0"})
	digits := "worker-" + strings.TrimPrefix(live, "i-")
	w.Register(fakechef.Node{Name: digits})
	w.Register(fakechef.Node{Name: "provisioned", Normal: provisionedAs(live)})
	for _, name := range []string{digits, "provisioned"} {
		w.Terminate(w.Launch(scene.Tags{nameTag: name}))
		w.Settle()
		w.Force(chefnode.Function, name)
		w.Registered(name)
	}
}

func TestSweepFinishesWhatADryRunFound(t *testing.T) {
	w := scene.New(t, rig.Env{"SEXTON_MODE": "dry-run"})
	bootstrapped, unrecorded := w.Launch(nil), w.Launch(nil)
	w.Org.PutClient(fakechef.Client{Name: "web-" + bootstrapped})
	w.Register(fakechef.Node{Name: "no-account", Automatic: object{"ec2": object{"instance_id": unrecorded}}})
	w.Terminate(bootstrapped)
	w.Terminate(unrecorded)
	for _, name := range []string{"tagged", "reused"} {
		w.Register(fakechef.Node{Name: name})
		w.Terminate(w.Launch(scene.Tags{nameTag: name}))
	}
	w.Settle()
	w.Registered("tagged", "no-account")
	w.Org.RotateKey("reused")

	w.Must(w.Configure(rig.Env{"SEXTON_MODE": "enforce"}))
	sweepAfter(w, 10*scene.Day)
	w.Deregistered("web-"+bootstrapped, "tagged", "no-account")
	w.Registered("reused")

	sweepAfter(w, time.Hour)
	w.Register(fakechef.Node{Name: "tagged"})
	w.Gate.Reset()
	sweepAfter(w, time.Hour)
	if reads := w.Gate.Count(gate.Chef, "GetNode"); reads > 0 {
		t.Errorf("the sweep read %d nodes that it had finished with", reads)
	}
}

func TestSweepTakesAClientWithNoNodeOnlyIfItsInstanceWasSeenToEnd(t *testing.T) {
	w := scene.New(t, nil)
	ended, booting, elsewhere := w.Launch(nil), w.Launch(nil), w.Launch(nil)
	w.EC2.Terminate(ended)
	w.EC2.Forget(elsewhere)
	for _, id := range []string{ended, booting, elsewhere} {
		w.Org.PutClient(fakechef.Client{Name: "web-" + id})
	}
	w.SweepFully(chefnode.Function)
	w.Deregistered("web-" + ended)
	if !w.Org.HasClient("web-"+booting) || !w.Org.HasClient("web-"+elsewhere) {
		t.Error("the client of an instance that may live is gone")
	}
}

func TestProxysEmptyListingDoesNotMakeTheSweepForgetAClient(t *testing.T) {
	w := scene.New(t, rig.Env{"SEXTON_MODE": "dry-run"})
	w.Server("other")
	w.Org.PutClient(fakechef.Client{Name: "app"})
	w.Terminate(w.Launch(scene.Tags{nameTag: "app"}))
	w.Settle()
	w.Expect("app", cleanup.WouldClean, cleanup.InstanceGone)

	w.Chef.SetProxy(func(c gate.Call) *fakechef.Page {
		if c.Action == "ListClients" {
			return &fakechef.Page{Status: http.StatusOK, Body: "{}"}
		}
		return nil
	})
	sweepAfter(w, time.Hour)
	w.Chef.SetProxy(nil)
	w.Must(w.Configure(rig.Env{"SEXTON_MODE": "enforce"}))
	sweepAfter(w, time.Hour)
	w.Deregistered("app")
}
