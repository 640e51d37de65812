package chefnode_test

import (
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleaners/chefnode"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakechef"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
	"github.com/sexton/sexton/shared/testkit/scene"
)

// These scenes reach a node by its name, as a sweep or an operator does, where an event starts from the instance.

func TestSweepSparesANamesakeThatAnEarlierGuardHidFromTheEvent(t *testing.T) {
	w := scene.New(t, nil)
	other := w.Chef.Org("other")
	w.Must(w.SaveSecret(t.Context(), w.Chef.Secret()))
	other.PutClient(fakechef.Client{Name: "golden"})
	id, _ := imaged(w, fakeec2.Image{})
	w.EC2.Tag(id, nameTag, "golden")
	w.Terminate(id)
	w.Settle()
	sweepAfter(w, 8*scene.Day)
	if w.Deregistered("golden"); !other.HasClient("golden") {
		t.Error("the other organization's API client is gone")
	}
}

func TestForceByNameSparesABakedKeyThatOnlyATagTiesToItsImage(t *testing.T) {
	w := scene.New(t, nil)
	id := w.Launch(scene.Tags{nameTag: "golden"})
	w.Register(fakechef.Node{Name: "golden"})
	w.EC2.Launch(fakeec2.Instance{ImageID: w.EC2.AddImage(fakeec2.Image{SourceInstanceID: id})})
	w.Terminate(id)
	w.Settle()
	w.Clock.Advance(scene.Day)
	if w.Preview(chefnode.Function, "golden").Forcible() {
		t.Error("force is suggested")
	}
	w.Force(chefnode.Function, "golden")
	w.Registered("golden")
	w.Expect("golden", cleanup.Kept, chefnode.KeyInImage)
}

// newSweptRace is a race whose event never came.
func newSweptRace(t *testing.T) *race {
	r := &race{World: scene.New(t, nil)}
	r.dead, r.live = r.Server("web-1"), r.Launch(nil)
	r.key = r.Org.ClientKey("web-1").Public
	r.EC2.Terminate(r.dead)
	r.Sweep(chefnode.Function)
	return r
}

func TestSweepThatCannotPutAClientBackLeavesADeadLetter(t *testing.T) {
	r := newSweptRace(t)
	r.Before("DeleteClient", func() { r.rekey(); r.save() })
	r.outage("CreateClient", gate.Throttle)
	r.Mentions(r.ChefDeadLetter(chefnode.PutBackFailed), "sexton chef restore web-1")
	r.ReplayChef()
	r.putBack()
}

func TestSweepThatLosesChefBetweenItsTwoDeletesLeavesADeadLetter(t *testing.T) {
	r := newSweptRace(t)
	r.Before("DeleteClient", r.save)
	r.outage("DeleteNode", gate.Throttle)
	r.Breaking("GetNode", gate.Throttle)
	r.RunFor(time.Hour)
	r.StopBreaking()
	r.ReplayChef()
	r.putBack()
}
