package simulation

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/chefapi"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakechef"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/tests/simulation/truth"
)

// chefStory gives a name a life: a machine takes it, and may end, share it or pass it on.
func (w *world) chefStory() {
	pick(w, w.plainNode, w.plainNode, w.plainNode, w.reusedName, w.reusedName, w.bakedKey, w.bakedKey,
		w.sharedKey, w.imagedKey, w.imagedKey, w.twoOrganizations, w.strayTag, w.unlistedNode)()
}

func (w *world) register(m *truth.Machine, e *entry) {
	w.happen("a registration", e.Name+" by "+m.ID)
	m.Key, e.First = "key of "+m.ID, cmp.Or(e.First, m)
	w.saveClient(e, &truth.Client{Key: m.Key})
}

func (w *world) bootstrap(m *truth.Machine, e *entry) {
	w.register(m, e)
	w.checkIn(m, e)
}

// checkIn saves the node now, and again within each run interval.
func (w *world) checkIn(m *truth.Machine, e *entry) {
	if m.State == truth.Running && e.Client != nil && e.Client.Key == m.Key {
		var node truth.Node
		if e.Node != nil {
			node = *e.Node
		}
		w.truth.Changing()
		again := node.SavedBy == m && !node.Blank
		if node.SavedBy, node.CheckedIn, node.Blank = m, now(), false; again {
			e.Node, e.unsent = &node, true
		} else {
			w.note("a node saved: %s by %s", e.Name, m.ID)
			w.saveNode(e, &node)
		}
	}
	if m.Alive() {
		w.after(w.between(runInterval-10*time.Minute, runInterval-time.Second), func() { w.checkIn(m, e) })
	}
}

func (w *world) lifetime() time.Duration { return w.between(2*time.Minute, 100*time.Minute) }

func (w *world) plainNode() {
	m, e := w.namedMachine(allStyles...)
	w.vary(m, e)
	if w.register(m, e); w.chance(15) {
		w.happen("a bootstrap that dies", e.Name)
	} else if w.checkIn(m, e); w.rand.IntN(300) == 0 {
		w.happen("a huge node", e.Name)
		w.saveNode(e, &truth.Node{SavedBy: m, CheckedIn: now(), Huge: true})
	}
	if w.chance(20) {
		w.happen("a second node of one machine", m.ID)
		w.bootstrap(m, w.entry("second-"+m.ID, m))
	}
	life := w.lifetime()
	if w.chance(10) {
		w.twist(life, func() { e.doomed = func() { w.rekey(m, e) } })
	}
	if w.chance(85) {
		w.after(life, func() { w.terminate(m) })
	} else if w.chance(50) {
		w.after(life, func() { w.stop(m) })
	}
	if w.chance(60) {
		w.twist(life+w.between(0, 2*time.Minute), pick(w,
			func() { w.keepNode(e) }, func() { w.keepNode(e) }, func() { w.rekey(m, e) },
			func() { w.operate(truth.Chef, cleanup.Ref{Kind: cleanup.Instance, ID: m.ID}) },
			func() { w.operate(truth.Chef, w.refOf(e)) }))
	}
}

// vary gives a node one of the rarer forms, or a neighbour.
func (w *world) vary(m *truth.Machine, e *entry) {
	switch {
	case m.Records && w.chance(15):
		w.happen("a node from an old Ohai", e.Name)
		m.OldOhai = true
	case !m.Records && w.chance(40):
		w.happen("a node from chef-provisioning", e.Name)
		e.Provisioned = true
	case w.chance(10):
		w.happen("a node with no ohai_time", e.Name)
		m.Untimed = true
	case e.style == itsFullName:
		w.happen("a live namesake in another domain", e.Name)
		w.launch(w.machine(), fakeec2.Instance{Tags: map[string]string{"Name": strings.Replace(e.Name, "blue", "green", 1)}})
	}
}

// refOf names a node as an operator might, with or without its organization.
func (w *world) refOf(e *entry) cleanup.Ref {
	return cleanup.Ref{Kind: chefapi.NodeKind, ID: e.Name, Organization: pick(w, "", e.Organization)}
}

func (w *world) keepNode(e *entry) {
	w.forAWhile("a keep tag on a node", e.Name, func(on bool) {
		if e.Node != nil {
			node := *e.Node
			node.Keep, node.Blank = on, false
			e.Disturbed, e.Edited = true, true
			w.saveNode(e, &node)
		}
	})
}

func (w *world) rekey(m *truth.Machine, e *entry) {
	if e.Client != nil {
		w.happen("a client's key changed", e.Name)
		e.Disturbed = true
		w.saveClient(e, &truth.Client{Key: "second key of " + m.ID})
	}
}

// strayTag ends a machine whose name tag points to what is not its own.
func (w *world) strayTag() {
	var e *entry
	if w.chance(50) {
		other := w.launch(w.machine(), fakeec2.Instance{})
		e = w.entry("db-"+other.Hostname, nil)
		w.happen("a name tag that points to another machine's node", e.Name)
		w.bootstrap(other, e)
		w.after(time.Minute, func() { w.stop(other) })
	} else {
		name := fmt.Sprintf("validator-%d", len(w.machines))
		if !w.ownClientNamed && w.chance(50) {
			name, w.ownClientNamed = fakechef.Admin, true
		}
		e = w.entry(name, nil)
		w.happen("a name tag that points to a reserved client", name)
		w.saveClient(e, &truth.Client{Key: "key of " + name, Reserved: true})
	}
	m := w.launch(w.machine(), fakeec2.Instance{Tags: map[string]string{nameTag: e.Name}})
	w.after(w.lifetime(), func() { w.terminate(m) })
}

// unlistedNode is the node of a live machine that EC2 does not show.
func (w *world) unlistedNode() {
	m := w.machine()
	e := w.entry("web-"+m.ID, m)
	m.OldOhai = w.chance(30)
	w.bootstrap(m, e)
	if m.Foreign = w.chance(50); m.Foreign {
		w.happen("a stopped machine in another account", e.Name)
		m.State = truth.Stopped
		w.saveNode(e, &truth.Node{SavedBy: m, CheckedIn: now().Add(-3 * day)})
	} else {
		w.happen("a machine too new for EC2 to show", e.Name)
		w.launch(m, fakeec2.Instance{Hidden: true})
		w.after(4*time.Minute, func() { w.list(m) })
	}
	w.after(w.between(0, 3*time.Minute), func() { w.operate(truth.Chef, w.refOf(e)) })
}
