package acceptance

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeefs"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
)

const (
	builders = cleanup.TerminateBuilder
	chef     = cleanup.DeregisterChef
	efs      = cleanup.ClearEfs

	day = 24 * time.Hour
)

type tags = map[string]string

// world is a deployment, with the assertions that the tests share.
type world struct {
	*rig.Rig
	t *testing.T
}

func newWorld(t *testing.T, env rig.Env) world {
	t.Helper()
	t.Parallel()
	return world{Rig: rig.New(t, env), t: t}
}

func (w world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w world) drain()                 { w.t.Helper(); w.must(w.Drain(w.t.Context())) }
func (w world) settle()                { w.t.Helper(); w.must(w.Settle(w.t.Context())) }
func (w world) runFor(d time.Duration) { w.t.Helper(); w.must(w.RunFor(w.t.Context(), d)) }

func (w world) sweep(names ...cleanup.Function) {
	w.t.Helper()
	w.Sweep(names...)
	w.settle()
}

// expect checks the last decision about a target.
func (w world) expect(target string, outcome cleanup.Outcome, reason cleanup.Reason) cleanup.Decision {
	w.t.Helper()
	d := w.Journal.Last(target).Decision
	if d.Outcome != outcome || d.Reason != reason {
		w.t.Errorf("%s: %s/%s (%s), want %s/%s", target, d.Outcome, d.Reason, d.Detail, outcome, reason)
	}
	return d
}

func (w world) noDeadLetters() {
	w.t.Helper()
	for _, name := range cleanup.Functions() {
		for _, m := range w.DeadLetters(name) {
			w.t.Errorf("%s has a dead letter: %v", name, m.Attributes)
		}
	}
}

// chefDeadLetter checks that there is just one, and returns its detail.
func (w world) chefDeadLetter(reason cleanup.Reason) string {
	w.t.Helper()
	dead := w.DeadLetters(chef)
	if len(dead) != 1 || dead[0].Attributes["reason"] != string(reason) {
		w.t.Fatalf("dead letters: %+v, want one with the reason %s", dead, reason)
	}
	return dead[0].Attributes["detail"]
}

func (w world) mentions(text string, wanted ...string) {
	w.t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			w.t.Errorf("%q does not mention %q", text, want)
		}
	}
}

// force runs a function on one target as `sexton run --force` does.
func (w world) force(name cleanup.Function, target string) {
	w.t.Helper()
	ref, err := cleanup.ParseRef(target)
	w.must(err)
	work := cleanup.Work{Ref: ref, Origin: cleanup.FromOperator, Force: true, Caller: "arn:aws:iam::123456789012:user/ops"}
	w.must(w.Functions[name].Engine.Run(w.t.Context(), []cleanup.Work{work})[0].Err)
}

func (w world) history(id string) []cleanup.Decision {
	w.t.Helper()
	decisions, err := w.Functions[chef].Engine.Ledger.History(w.t.Context(), id, time.Time{})
	w.must(err)
	return decisions
}

// breaking gives every call of an action a fault, and fails the test if none met it.
func (w world) breaking(action string, fault gate.Fault) {
	var fired atomic.Bool
	w.Gate.SetFaults(func(c gate.Call) gate.Fault {
		if c.Action != action {
			return gate.None
		}
		fired.Store(true)
		return fault
	})
	w.t.Cleanup(func() {
		if !fired.Load() {
			w.t.Errorf("no call of %s met the fault", action)
		}
	})
}

func (w world) mend() { w.Gate.SetFaults(nil) }

// before runs change once, just before the first call of an action.
func (w world) before(action string, change func()) {
	var done atomic.Bool
	w.Gate.SetBefore(func(c gate.Call) {
		if c.Action == action && !done.Swap(true) {
			change()
		}
	})
}

func (w world) launch(t tags) string { return w.EC2.Launch(fakeec2.Instance{Tags: t}) }

func (w world) state(id string, want fakeec2.State) {
	w.t.Helper()
	if got := w.EC2.State(id); got != want {
		w.t.Errorf("%s is %s, want %s", id, got, want)
	}
}

// server launches an instance and registers it with Chef.
func (w world) server(name string) string {
	id := w.launch(nil)
	w.Org.Bootstrap(name, id)
	return id
}

func (w world) registered(names ...string) {
	w.t.Helper()
	for _, name := range names {
		if !w.Org.HasNode(name) || !w.Org.HasClient(name) {
			w.t.Errorf("%s: node %t, client %t, want both to survive", name, w.Org.HasNode(name), w.Org.HasClient(name))
		}
	}
}

func (w world) deregistered(names ...string) {
	w.t.Helper()
	for _, name := range names {
		if w.Org.HasNode(name) || w.Org.HasClient(name) {
			w.t.Errorf("%s: node %t, client %t, want both gone (%s)", name, w.Org.HasNode(name), w.Org.HasClient(name), w.Journal.Last(name).Detail)
		}
	}
}

// fileSystem makes one with two mount targets and an untagged access point.
func (w world) fileSystem(t tags) string {
	id := w.EFS.AddFileSystem(fakeefs.FileSystem{Tags: t})
	w.EFS.AddMountTarget(fakeefs.MountTarget{FileSystemID: id})
	w.EFS.AddMountTarget(fakeefs.MountTarget{FileSystemID: id})
	w.EFS.AddAccessPoint(fakeefs.AccessPoint{FileSystemID: id})
	return id
}

func (w world) untouched(fs string) {
	w.t.Helper()
	mounts := w.EFS.MountTargets(fs)
	if len(mounts) != 2 || mounts[0].State != "available" || mounts[1].State != "available" || len(w.EFS.AccessPoints(fs)) == 0 {
		w.t.Errorf("%s was touched: mount targets %+v, access points %+v", fs, mounts, w.EFS.AccessPoints(fs))
	}
}

// cleared checks that the dependents are gone and the data is not.
func (w world) cleared(fs string) {
	w.t.Helper()
	if left := len(w.EFS.MountTargets(fs)) + len(w.EFS.AccessPoints(fs)); left > 0 || !w.EFS.Exists(fs) {
		w.t.Errorf("%s: exists %t with %d dependents, want it bare (%s)", fs, w.EFS.Exists(fs), left, w.Journal.Last(fs).Detail)
	}
}
