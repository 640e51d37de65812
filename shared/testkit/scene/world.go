// Package scene is a deployment in the sandbox, with the steps and assertions that tests share.
package scene

import (
	"cmp"
	"encoding/json"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/sexton/sexton/shared/cleaners/chefnode"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/engine/event"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakechef"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeefs"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
)

// Day is 24 hours.
const Day = 24 * time.Hour

// Tags are the tags of a resource.
type Tags = map[string]string

// World is a deployment, with the assertions that the tests share.
type World struct {
	*rig.Rig
	T *testing.T
}

// New deploys Sexton for a test, which it runs in parallel.
func New(t *testing.T, env rig.Env) World {
	t.Helper()
	t.Parallel()
	return World{Rig: rig.New(t, env), T: t}
}

// Must ends the test on an error.
func (w World) Must(err error) {
	w.T.Helper()
	if err != nil {
		w.T.Fatal(err)
	}
}

// Drain delivers all that is due now.
func (w World) Drain() { w.T.Helper(); w.Must(w.Rig.Drain(w.T.Context())) }

// Settle moves the clock on until the queues are empty.
func (w World) Settle() { w.T.Helper(); w.Must(w.Rig.Settle(w.T.Context())) }

// RunFor moves the clock on by d, and delivers what falls due.
func (w World) RunFor(d time.Duration) { w.T.Helper(); w.Must(w.Rig.RunFor(w.T.Context(), d)) }

// SweepFully sweeps the named functions, or all, and settles.
func (w World) SweepFully(names ...cleanup.Function) {
	w.T.Helper()
	w.Sweep(names...)
	w.Settle()
}

// Expect checks the last decision about a target.
func (w World) Expect(target string, outcome cleanup.Outcome, reason cleanup.Reason) cleanup.Decision {
	w.T.Helper()
	d := w.Journal.Last(target).Decision
	if d.Outcome != outcome || d.Reason != reason {
		w.T.Errorf("%s: %s/%s (%s), want %s/%s", target, d.Outcome, d.Reason, d.Detail, outcome, reason)
	}
	return d
}

// NoDeadLetters checks that every dead-letter queue is empty.
func (w World) NoDeadLetters() {
	w.T.Helper()
	for _, name := range w.Names() {
		for _, m := range w.DeadLetters(name) {
			w.T.Errorf("%s has a dead letter: %v", name, m.Attributes)
		}
	}
}

// ChefDeadLetter checks that there is just one, and returns its detail.
func (w World) ChefDeadLetter(reason cleanup.Reason) string {
	w.T.Helper()
	dead := w.DeadLetters(chefnode.Function)
	if len(dead) != 1 || dead[0].Attributes["reason"] != string(reason) {
		w.T.Fatalf("dead letters: %+v, want one with the reason %s", dead, reason)
	}
	return dead[0].Attributes["detail"]
}

// Mentions checks that text holds each of the wanted.
func (w World) Mentions(text string, wanted ...string) {
	w.T.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			w.T.Errorf("%q does not mention %q", text, want)
		}
	}
}

// Force runs a function on one target as `sexton run --force` does.
func (w World) Force(name cleanup.Function, target string) {
	w.T.Helper()
	ref, err := cleanup.ParseRef(target, w.Catalog.Kinds()...)
	w.Must(err)
	work := cleanup.Work{Ref: ref, Origin: cleanup.FromOperator, Force: true, Caller: "arn:aws:iam::123456789012:user/ops"}
	w.Must(w.engine(name).Run(w.T.Context(), []cleanup.Work{work})[0].Err)
}

// History returns the ledger's decisions about an ID.
func (w World) History(id string) []cleanup.Decision {
	w.T.Helper()
	decisions, err := w.Functions[chefnode.Function].Engine.Ledger.History(w.T.Context(), id, time.Time{})
	w.Must(err)
	return decisions
}

// Breaking gives every call of an action a fault, and fails the test if none met it.
func (w World) Breaking(action string, fault gate.Fault) {
	var fired atomic.Bool
	w.Gate.SetFaults(func(c gate.Call) gate.Fault {
		if c.Action != action {
			return gate.None
		}
		fired.Store(true)
		return fault
	})
	w.T.Cleanup(func() {
		if !fired.Load() {
			w.T.Errorf("no call of %s met the fault", action)
		}
	})
}

// StopBreaking ends all faults.
func (w World) StopBreaking() { w.Gate.SetFaults(nil) }

// Before runs change once, just before the first call of an action.
func (w World) Before(action string, change func()) {
	var done atomic.Bool
	w.Gate.SetBefore(func(c gate.Call) {
		if c.Action == action && !done.Swap(true) {
			change()
		}
	})
}

// Launch starts an instance.
func (w World) Launch(t Tags) string { return w.EC2.Launch(fakeec2.Instance{Tags: t}) }

// InState checks an instance's state.
func (w World) InState(id string, want fakeec2.State) {
	w.T.Helper()
	if got := w.EC2.State(id); got != want {
		w.T.Errorf("%s is %s, want %s", id, got, want)
	}
}

// Server launches an instance and registers it with Chef.
func (w World) Server(name string) string {
	id := w.Launch(nil)
	w.Org.BootstrapIn(w.Scope, name, id)
	return id
}

// Registered checks that each node and its client survive.
func (w World) Registered(names ...string) {
	w.T.Helper()
	for _, name := range names {
		if !w.Org.HasNode(name) || !w.Org.HasClient(name) {
			w.T.Errorf("%s: node %t, client %t, want both to survive", name, w.Org.HasNode(name), w.Org.HasClient(name))
		}
	}
}

// Deregistered checks that each node and its client are gone.
func (w World) Deregistered(names ...string) {
	w.T.Helper()
	for _, name := range names {
		if w.Org.HasNode(name) || w.Org.HasClient(name) {
			w.T.Errorf("%s: node %t, client %t, want both gone (%s)",
				name, w.Org.HasNode(name), w.Org.HasClient(name), w.Journal.Last(name).Detail)
		}
	}
}

// AddFileSystem makes one with two mount targets and an untagged access point.
func (w World) AddFileSystem(t Tags) string {
	id := w.EFS.AddFileSystem(fakeefs.FileSystem{Tags: t})
	w.EFS.AddMountTarget(fakeefs.MountTarget{FileSystemID: id})
	w.EFS.AddMountTarget(fakeefs.MountTarget{FileSystemID: id})
	w.EFS.AddAccessPoint(fakeefs.AccessPoint{FileSystemID: id})
	return id
}

// Untouched checks that a file system still has all that AddFileSystem gave it.
func (w World) Untouched(fs string) {
	w.T.Helper()
	mounts := w.EFS.MountTargets(fs)
	if len(mounts) != 2 || mounts[0].State != "available" || mounts[1].State != "available" ||
		len(w.EFS.AccessPoints(fs)) == 0 {
		w.T.Errorf("%s was touched: mount targets %+v, access points %+v", fs, mounts, w.EFS.AccessPoints(fs))
	}
}

// Cleared checks that the dependents are gone and the data is not.
func (w World) Cleared(fs string) {
	w.T.Helper()
	if left := len(w.EFS.MountTargets(fs)) + len(w.EFS.AccessPoints(fs)); left > 0 || !w.EFS.Exists(fs) {
		w.T.Errorf("%s: exists %t with %d dependents, want it bare (%s)",
			fs, w.EFS.Exists(fs), left, w.Journal.Last(fs).Detail)
	}
}

// Build launches a builder and, a minute later, makes its image.
func (w World) Build(spec fakeec2.Instance, image fakeec2.Image) (instanceID, imageID string) {
	instanceID = w.EC2.Launch(spec)
	w.Clock.Advance(time.Minute)
	image.SourceInstanceID = instanceID
	return instanceID, w.EC2.AddImage(image)
}

// Register makes a node and its client.
func (w World) Register(node fakechef.Node) {
	node.Account, node.Region = cmp.Or(node.Account, w.Scope.Account), cmp.Or(node.Region, w.Scope.Region)
	w.Org.PutNode(node)
	w.Org.PutClient(fakechef.Client{Name: node.Name})
}

// RegisterStale registers a node whose instance EC2 forgot long ago.
func (w World) RegisterStale(node fakechef.Node) {
	node.InstanceID = w.Launch(nil)
	w.EC2.Forget(node.InstanceID)
	if node.CheckedIn.IsZero() {
		node.CheckedIn = w.Clock.Now().Add(-2 * Day)
	}
	w.Register(node)
}

// AddAccessPoint makes an access point.
func (w World) AddAccessPoint(fs string, t Tags) string {
	return w.EFS.AddAccessPoint(fakeefs.AccessPoint{FileSystemID: fs, Tags: t})
}

// ReplayChef moves the dead letters back, and lets the work finish.
func (w World) ReplayChef() {
	w.T.Helper()
	queue := w.Functions[chefnode.Function].DeadLetter
	out, err := w.SQS.ReceiveMessage(w.T.Context(), &sqs.ReceiveMessageInput{QueueUrl: &queue, MaxNumberOfMessages: 10})
	w.Must(err)
	for _, m := range out.Messages {
		w.Send(chefnode.Function, event.Renew(*m.Body))
		_, err := w.SQS.DeleteMessage(w.T.Context(), &sqs.DeleteMessageInput{
			QueueUrl: &queue, ReceiptHandle: m.ReceiptHandle,
		})
		w.Must(err)
	}
	w.Settle()
}

// SetPaused pauses or resumes a function.
func (w World) SetPaused(name cleanup.Function, paused bool) {
	w.T.Helper()
	w.Must(w.Functions[name].Engine.Ledger.SetPause(w.T.Context(), name, paused, "ops"))
}

// EditSecret saves the secret as one entry with no brackets.
func (w World) EditSecret(edit func(*fakechef.Credentials)) {
	w.T.Helper()
	entry := w.Chef.Credentials()[0]
	edit(&entry)
	text, err := json.Marshal(entry)
	w.Must(err)
	w.Must(w.SaveSecret(w.T.Context(), string(text)))
}
