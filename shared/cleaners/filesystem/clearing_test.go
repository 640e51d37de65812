package filesystem_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/efs"

	"github.com/sexton/sexton/shared/cleaners/filesystem"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeefs"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
	"github.com/sexton/sexton/shared/testkit/scene"
)

// survives replays an event and sweeps, until well past the ledger's retention.
func survives(w scene.World, event, id string) {
	w.T.Helper()
	for range 4 {
		w.Send(filesystem.Function, event)
		w.Settle()
		w.SweepFully(filesystem.Function)
		w.Clock.Advance(40 * scene.Day)
	}
	if !w.EFS.Exists(id) {
		w.T.Errorf("%s was put back, and is gone again", id)
	}
}

// halfCleared has a file system whose data is to go, just after its first deletes, and the event that began them.
func halfCleared(t *testing.T) (w scene.World, fs, event string) {
	t.Helper()
	w = scene.New(t, noGrace())
	owner := w.Launch(nil)
	fs = w.AddFileSystem(scene.Tags{ownedBy: owner, deleteData: "true"})
	event = end(w, owner)
	w.Drain()
	w.Expect(fs, cleanup.Waiting, cleanup.Deleting)
	return w, fs, event
}

func TestWhatIsPutBackBeforeTheConfirmingLookSurvives(t *testing.T) {
	for name, putBack := range map[string]func(w scene.World, fs string) string{
		"mount target": func(w scene.World, fs string) string {
			return w.EFS.AddMountTarget(fakeefs.MountTarget{FileSystemID: fs})
		},
		"access point": func(w scene.World, fs string) string { return w.AddAccessPoint(fs, w.EFS.Tags(fs)) },
	} {
		t.Run(name, func(t *testing.T) {
			w, fs, event := halfCleared(t)
			survives(w, event, putBack(w, fs))
			if w.Expect(fs, cleanup.Kept, filesystem.MadeAgain).Forcible() {
				t.Error("force is suggested")
			}

			next := w.Launch(nil)
			w.EFS.Tag(fs, ownedBy, next)
			end(w, next)
			if w.Settle(); w.EFS.Exists(fs) {
				t.Errorf("it outlives its next owner too: %s", w.Journal.Last(fs).Detail)
			}
		})
	}
}

func TestDataOfAFileSystemThatWasUsedAgainOutlivesWhatWasPutBack(t *testing.T) {
	for name, comeAndGo := range map[string]func(w scene.World, fs string){
		"with its own owner, before any look at the file system": func(w scene.World, fs string) {
			tenant := w.Launch(nil)
			w.AddAccessPoint(fs, scene.Tags{ownedBy: tenant})
			w.Clock.Advance(time.Second)
			end(w, tenant)
			w.Drain()
		},
		"by hand, after a look": func(w scene.World, fs string) {
			id := w.AddAccessPoint(fs, nil)
			w.Settle()
			_, err := w.EFS.DeleteAccessPoint(w.T.Context(), &efs.DeleteAccessPointInput{AccessPointId: &id})
			w.Must(err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w, fs, event := halfCleared(t)
			comeAndGo(w, fs)
			survives(w, event, fs)
			if w.Expect(fs, cleanup.Kept, filesystem.MadeAgain); len(w.EFS.AccessPoints(fs)) > 0 {
				t.Error("the access point has not gone")
			}
			w.Force(filesystem.Function, fs)
			if w.Clock.Advance(time.Hour); w.EFS.Exists(fs) {
				t.Errorf("it outlives force too: %s", w.Journal.Last(fs).Detail)
			}
		})
	}
}

func TestForceTakesWhatWasPutBack(t *testing.T) {
	w := scene.New(t, noGrace())
	w.EFS.SetTiming(fakeefs.Timing{})
	fs := w.AddFileSystem(scene.Tags{ownedBy: "i-00000000000000bad"})
	for range 2 {
		w.Force(filesystem.Function, fs)
		w.Cleared(fs)
		w.AddAccessPoint(fs, nil)
	}
}

func TestAccessPointMadeAgainWithItsOldTagSurvives(t *testing.T) {
	for name, remove := range map[string]func(w scene.World, fs, owner string) (event string){
		"by its event": func(w scene.World, _, owner string) string { return end(w, owner) },
		"by a sweep, before its event came": func(w scene.World, _, owner string) string {
			w.SweepFully(filesystem.Function)
			w.Clock.Advance(time.Hour)
			w.EC2.Terminate(owner)
			w.Sweep(filesystem.Function)
			return w.Events.InstanceState(owner, "terminated").String()
		},
		"with its file system, which was then disowned": func(w scene.World, fs, owner string) string {
			w.EFS.Tag(fs, ownedBy, owner)
			event := end(w, owner)
			w.Drain()
			w.EFS.Untag(fs, ownedBy)
			return event
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := scene.New(t, noGrace())
			owner, fs := w.Launch(nil), w.AddFileSystem(nil)
			first := w.AddAccessPoint(fs, scene.Tags{ownedBy: owner})
			event := remove(w, fs, owner)
			if w.Settle(); w.EFS.Exists(first) {
				t.Fatal("the first access point stays")
			}
			again := w.AddAccessPoint(fs, scene.Tags{ownedBy: owner})
			if d := w.Preview(filesystem.Function, again); d.Forcible() {
				t.Errorf("force is suggested: %+v", d)
			}
			survives(w, event, again)
		})
	}
}

func TestAccessPointPutBackHoldsAFileSystemThatIsInItsGrace(t *testing.T) {
	w := scene.New(t, nil)
	member, tenant := w.Launch(scene.Tags{"Role": "web"}), w.Launch(nil)
	fs := w.AddFileSystem(scene.Tags{ownedBy: "tag:Role=web"})
	w.AddAccessPoint(fs, scene.Tags{ownedBy: tenant})
	end(w, member)
	event := end(w, tenant)
	w.Settle()
	survives(w, event, w.AddAccessPoint(fs, scene.Tags{ownedBy: tenant}))
	w.Untouched(fs)
}

func TestSiblingWhoseEvidenceWasNotSavedIsNotMistakenForOnePutBack(t *testing.T) {
	w := scene.New(t, noGrace())
	owner, fs := w.Launch(nil), w.AddFileSystem(nil)
	for range 3 {
		w.AddAccessPoint(fs, scene.Tags{ownedBy: owner})
	}
	var puts atomic.Int64
	w.Gate.SetFaults(func(c gate.Call) gate.Fault {
		if c.Action == "PutItem" && puts.Add(1) == 1 {
			return gate.Deny
		}
		return gate.None
	})
	end(w, owner)
	if w.Settle(); len(w.EFS.AccessPoints(fs)) != 1 || w.Gate.Fired()[gate.Deny] != 1 {
		t.Errorf("left %+v after %v", w.EFS.AccessPoints(fs), w.Gate.Fired())
	}
}
