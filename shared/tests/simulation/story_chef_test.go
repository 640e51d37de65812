package simulation

import (
	"fmt"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/chefapi"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/tests/simulation/truth"
)

// chefStory gives a name a life: a machine takes it, and may end, share it or pass it on.
func (w *world) chefStory() {
	pick(w, w.plainNode, w.plainNode, w.plainNode, w.reusedName, w.reusedName, w.bakedKey, w.bakedKey,
		w.strayTag, w.unlistedNode)()
}

func (w *world) entry(name string, namesake *truth.Machine) *entry {
	url := pick(w, w.organizations...)
	e := &entry{Registration: &truth.Registration{Organization: url, Name: name, Namesake: namesake}}
	w.entries[url], w.truth.Registrations = append(w.entries[url], e), append(w.truth.Registrations, e.Registration)
	return e
}

func (w *world) register(m *truth.Machine, e *entry) {
	w.happen("a registration", e.Name+" by "+m.ID)
	m.Key = "key of " + m.ID
	e.Client = &truth.Client{Key: m.Key}
	w.reindex(e)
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
		if w.truth.Changing(); node.SavedBy != m {
			w.note("a node saved: %s by %s", e.Name, m.ID)
		}
		node.SavedBy, node.CheckedIn = m, now()
		e.Node = &node
		w.reindex(e)
	}
	if m.Alive() {
		w.after(w.between(runInterval-10*time.Minute, runInterval-time.Second), func() { w.checkIn(m, e) })
	}
}

// namedMachine launches a machine and picks its node's name in one of the usual ways.
func (w *world) namedMachine(styles ...string) (*truth.Machine, *entry) {
	m, style := w.machine(), pick(w, styles...)
	name, namesake, tags := "app-"+m.Hostname, m, map[string]string{}
	switch style {
	case "its ID":
		name = "web-" + m.ID
	case "its host":
		name = m.Hostname
	case "its name tag":
		m.Goes, m.NameTagged, tags[nameTag] = name, true, name
	default:
		namesake = nil
	}
	w.happen("a node named after "+style, name)
	if w.chance(25) {
		m.Records = false
		w.happen("a node that records no instance", name)
	}
	return w.launch(m, fakeec2.Instance{Tags: tags}), w.entry(name, namesake)
}

func (w *world) lifetime() time.Duration { return w.between(2*time.Minute, 100*time.Minute) }

func (w *world) plainNode() {
	m, e := w.namedMachine("its ID", "its host", "its name tag", "nothing")
	if w.register(m, e); w.chance(15) {
		w.happen("a bootstrap that dies", e.Name)
	} else if w.checkIn(m, e); w.rand.IntN(300) == 0 {
		w.happen("a huge node", e.Name)
		e.Node = &truth.Node{SavedBy: m, CheckedIn: now(), Huge: true}
	}
	life := w.lifetime()
	if w.chance(85) {
		w.after(life, func() { w.terminate(m) })
	} else if w.chance(50) {
		w.after(life, func() { w.stop(m) })
	}
	if w.chance(60) {
		w.twist(life+w.between(0, 2*time.Minute), pick(w,
			func() { w.keepNode(e) }, func() { w.keepNode(e) }, func() { w.rekey(m, e) },
			func() { w.operate(truth.Chef, cleanup.Ref{Kind: cleanup.Instance, ID: m.ID}) },
			func() { w.operateOn(e) }))
	}
}

func (w *world) operateOn(e *entry) {
	w.operate(truth.Chef, cleanup.Ref{Kind: chefapi.NodeKind, ID: e.Name})
}

func (w *world) keepNode(e *entry) {
	w.forAWhile("a keep tag on a node", e.Name, func(on bool) {
		if e.Node != nil {
			node := *e.Node
			node.Keep = on
			e.Node, e.Disturbed = &node, true
		}
	})
}

func (w *world) rekey(m *truth.Machine, e *entry) {
	if e.Client != nil {
		w.happen("a client's key changed", e.Name)
		e.Client, e.Disturbed = &truth.Client{Key: "second key of " + m.ID}, true
	}
}

func (w *world) reusedName() {
	old, e := w.namedMachine("its host", "its name tag")
	w.bootstrap(old, e)
	w.after(w.lifetime(), func() {
		w.terminate(old)
		if w.chance(50) {
			w.twist(w.between(0, 10*time.Minute), func() { w.replaceOpenly(e) })
		} else {
			w.replaceQuietly(e)
		}
	})
}

// replaceOpenly launches a machine that goes by the name, and overwrites the client as knife does.
func (w *world) replaceOpenly(e *entry) {
	m := w.machine()
	w.happen("a name reused by a machine that claims it", e.Name+" by "+m.ID)
	m.Goes, m.Hostname, m.Records, e.Disturbed = e.Name, e.Name, w.chance(80), true
	w.launch(m, pick(w,
		fakeec2.Instance{Tags: map[string]string{"Name": e.Name}},
		fakeec2.Instance{Tags: map[string]string{nameTag: e.Name + " "}},
		fakeec2.Instance{PrivateDNSName: e.Name + ".ec2.internal"}))
	w.after(w.between(time.Minute, 3*time.Minute), func() { w.firstRun(m, e, 10*time.Minute) })
	if w.chance(30) {
		w.after(15*time.Minute+w.lifetime(), func() { w.terminate(m) })
	}
}

// replaceQuietly launches a machine that nothing in EC2 ties to the name. It
// uses a validator, so it can register only once the old client has gone.
func (w *world) replaceQuietly(e *entry) {
	e.vacated = func() {
		e.vacated = nil
		w.after(pick(w, 0, 20*time.Second), func() {
			if e.Client == nil {
				m := w.machine()
				w.happen("a name reused by a machine that does not claim it", e.Name+" by "+m.ID)
				m.Hostname, m.Records, e.Disturbed = e.Name, w.chance(80), true
				w.firstRun(w.launch(m, fakeec2.Instance{}), e, pick(w, 0, 10*time.Minute))
			}
		})
	}
}

func (w *world) firstRun(m *truth.Machine, e *entry, takes time.Duration) {
	if w.register(m, e); w.chance(75) {
		w.after(w.between(0, takes), func() { w.checkIn(m, e) })
	}
}

// bakedKey clones a machine together with its key, so that both save one node.
func (w *world) bakedKey() {
	original, e := w.namedMachine("nothing", "nothing", "its ID", "its host")
	w.bootstrap(original, e)
	life := w.lifetime()
	w.after(life, func() { w.terminate(original) })
	w.twist(pick(w, w.between(0, life), life), func() {
		clone := w.launch(w.machine(), fakeec2.Instance{})
		w.happen("a clone with a baked-in key", e.Name+" by "+clone.ID)
		clone.Key, clone.Records, e.Disturbed = original.Key, w.chance(60), true
		w.checkIn(clone, e)
		if w.chance(25) {
			w.after(w.lifetime(), func() { w.terminate(clone) })
		}
	})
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
			name, w.ownClientNamed = ownClient, true
		}
		e = w.entry(name, nil)
		w.happen("a name tag that points to a reserved client", name)
		e.Client = &truth.Client{Key: "key of " + name, Reserved: true}
	}
	m := w.launch(w.machine(), fakeec2.Instance{Tags: map[string]string{nameTag: e.Name}})
	w.after(w.lifetime(), func() { w.terminate(m) })
}

// unlistedNode is the node of a live machine that EC2 does not show.
func (w *world) unlistedNode() {
	m := w.machine()
	e := w.entry("web-"+m.ID, m)
	w.bootstrap(m, e)
	if m.Foreign = w.chance(50); m.Foreign {
		w.happen("a stopped machine in another account", e.Name)
		m.State, e.Node = truth.Stopped, &truth.Node{SavedBy: m, CheckedIn: now().Add(-3 * day)}
	} else {
		w.happen("a machine too new for EC2 to show", e.Name)
		w.launch(m, fakeec2.Instance{Hidden: true})
		w.after(4*time.Minute, func() { w.list(m) })
	}
	w.after(w.between(0, 3*time.Minute), func() { w.operateOn(e) })
}
