package filesystem_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/efs/types"

	"github.com/sexton/sexton/shared/cleaners/filesystem"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeefs"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
	"github.com/sexton/sexton/shared/testkit/scene"
)

func noGrace() rig.Env { return rig.Env{"SEXTON_EFS_GRACE": "0s", "SEXTON_EFS_FLEET_GRACE": "0s"} }

// announce sends a termination event to this cleaner alone, and returns it for a replay.
func announce(w scene.World, id string) string {
	event := w.Events.InstanceState(id, "terminated").String()
	w.Send(filesystem.Function, event)
	return event
}

func end(w scene.World, id string) string {
	w.EC2.Terminate(id)
	return announce(w, id)
}

func TestRunningOwnersFileSystemSurvivesAReplyWithNoBody(t *testing.T) {
	w := scene.New(t, noGrace())
	fs := w.AddFileSystem(scene.Tags{ownedBy: w.Launch(nil), deleteData: "true"})
	w.SweepFully(filesystem.Function)
	w.Breaking("DescribeInstances", gate.Blank)
	w.Sweep(filesystem.Function)
	w.Drain()
	w.Untouched(fs)
	w.Expect(string(filesystem.Function), cleanup.Failed, cleanup.BadReply)
}

func TestProxysAnswerIsNeverTakenForAnEmptyOne(t *testing.T) {
	for _, action := range []string{
		"DescribeFileSystems", "DescribeAccessPoints", "DescribeMountTargets", "DescribeReplicationConfigurations",
		"GetMetricStatistics", "Query", "BatchGetItem", "PutItem",
	} {
		t.Run(action, func(t *testing.T) {
			w := scene.New(t, noGrace())
			owner := w.Launch(nil)
			fs := w.AddFileSystem(scene.Tags{ownedBy: owner})
			w.Breaking(action, gate.Blank)
			end(w, owner)
			w.Drain()
			w.Untouched(fs)
			w.StopBreaking()
			w.Settle()
			w.Cleared(fs)
		})
	}
}

func TestWhatIsListedOnASecondPageStillProtects(t *testing.T) {
	w := scene.New(t, noGrace())
	w.EFS.SetEmptyFirstPages()
	owner := w.Launch(nil)
	own := scene.Tags{ownedBy: owner}
	replicated, kept, plain := w.AddFileSystem(own), w.AddFileSystem(own), w.AddFileSystem(own)
	w.EFS.Replicate(replicated, "fs-00000000000000fff")
	w.AddAccessPoint(kept, scene.Tags{"sexton:keep": ""})
	end(w, owner)
	w.Settle()
	w.Expect(replicated, cleanup.Kept, filesystem.Replicated)
	w.Untouched(replicated)
	w.Untouched(kept)
	w.Cleared(plain)
}

func TestManagedInstanceKeepsWhatItOwns(t *testing.T) {
	w := scene.New(t, noGrace())
	web := scene.Tags{"Role": "web"}
	managed, other := w.EC2.Launch(fakeec2.Instance{Tags: web, Managed: true}), w.Launch(web)
	byTag := w.AddFileSystem(scene.Tags{ownedBy: "tag:Role=web", deleteData: "true"})
	byID := w.AddFileSystem(scene.Tags{ownedBy: managed + " " + other})
	end(w, other)
	w.Settle()
	for _, fs := range []string{byTag, byID} {
		w.Expect(fs, cleanup.Kept, filesystem.OwnerAlive)
		w.Untouched(fs)
	}
}

func TestOwnerStillShownRunningJustAfterItsEventIsAwaited(t *testing.T) {
	w := scene.New(t, noGrace())
	first, second := w.Launch(scene.Tags{"Role": "web"}), w.Launch(scene.Tags{"Role": "web"})
	listed, fleet := w.AddFileSystem(scene.Tags{ownedBy: first + " " + second}), w.AddFileSystem(scene.Tags{
		ownedBy: "tag:Role=web",
	})
	for _, id := range []string{first, second} {
		announce(w, id)
		w.RunFor(time.Minute)
	}
	for _, fs := range []string{listed, fleet} {
		w.Expect(fs, cleanup.Waiting, cleanup.SecondLook)
		w.Untouched(fs)
	}
	w.EC2.Terminate(first)
	w.EC2.Terminate(second)
	w.Settle()
	w.Cleared(listed)
	w.Cleared(fleet)
}

func TestOwnerThatOutlivesItsEventKeepsItsFileSystem(t *testing.T) {
	w := scene.New(t, noGrace())
	owner := w.Launch(nil)
	fs := w.AddFileSystem(scene.Tags{ownedBy: owner})
	announce(w, owner)
	w.RunFor(10 * time.Minute)
	w.Expect(fs, cleanup.Kept, filesystem.OwnerAlive)
	w.Untouched(fs)
}

func TestOwnerElsewhereKeepsItsFileSystemEvenFromForce(t *testing.T) {
	w := scene.New(t, noGrace())
	owner := w.Launch(nil)
	var all []string
	for _, place := range []string{
		"aws:ec2:us-east-1:999999999999", "aws:ec2:eu-west-1:123456789012", "aws-cn:ec2:us-east-1:123456789012", "aws:ec2::",
	} {
		foreign := "arn:" + place + ":instance/" + owner
		host := w.AddFileSystem(scene.Tags{ownedBy: owner})
		w.AddAccessPoint(host, scene.Tags{ownedBy: foreign})
		all = append(all, host, w.AddFileSystem(scene.Tags{ownedBy: owner + " " + foreign, deleteData: "true"}))
	}
	end(w, owner)
	w.Settle()
	for _, fs := range all {
		if w.Expect(fs, cleanup.Kept, filesystem.OwnerElsewhere).Forcible() {
			t.Errorf("force is suggested for %s", fs)
		}
		w.Force(filesystem.Function, fs)
		if w.Untouched(fs); len(w.EFS.AccessPoints(all[0])) != 2 {
			t.Error("the access point of an owner elsewhere is gone")
		}
	}
}

func TestFileSystemThatEFSLosesMidLookIsNotTakenForEmpty(t *testing.T) {
	w := scene.New(t, noGrace())
	owner := w.Launch(nil)
	fs := w.AddFileSystem(scene.Tags{ownedBy: owner, deleteData: "true"})
	w.Before("DescribeMountTargets", func() { w.EFS.Remove(fs) })
	end(w, owner)
	w.Settle()
	if w.NoDeadLetters(); w.Gate.Count(gate.EFS, "DeleteAccessPoint")+w.Gate.Count(gate.EFS, "DeleteFileSystem") > 0 {
		t.Error("a delete followed a look that was not whole")
	}
}

func TestPreviewListsEveryStepAndMarksTheLossOfData(t *testing.T) {
	w := scene.New(t, nil)
	first, second := w.Launch(nil), w.Launch(nil)
	fs := w.AddFileSystem(scene.Tags{ownedBy: first + " " + second, deleteData: "true", "Name": "scratch"})
	w.EFS.AddMountTarget(fakeefs.MountTarget{FileSystemID: fs, State: types.LifeCycleStateDeleting})
	w.SweepFully(filesystem.Function)
	w.EC2.Terminate(first)
	end(w, second)
	w.Drain()
	for _, outcome := range []cleanup.Outcome{cleanup.Waiting, cleanup.WouldClean} {
		d := w.Preview(filesystem.Function, fs)
		var outlook string
		for _, change := range d.Outlook {
			outlook += fmt.Sprintln(change.Kind, change.Irreversible)
		}
		if outlook != "access-point false\nmount-target false\nmount-target false\nfile-system true\n" ||
			d.Outcome != outcome || d.Name != "scratch" || !slices.Contains(d.Owners, first) {
			t.Errorf("want %s with every step: %+v", outcome, d)
		}
		w.Clock.Advance(time.Hour)
	}
}

func TestForceIsSuggestedOnlyWithNoSignOfLife(t *testing.T) {
	w := scene.New(t, nil)
	typo := scene.Tags{ownedBy: "i-00000000000000bad"}
	quiet, mounted := w.AddFileSystem(typo), w.AddFileSystem(typo)
	w.CloudWatch.SetConnections(mounted, 1)
	w.Clock.Advance(time.Hour)
	for fs, want := range map[string]bool{quiet: true, mounted: false} {
		if d := w.Preview(filesystem.Function, fs); d.Reason != cleanup.NoEvidence || d.Forcible() != want {
			t.Errorf("want forcible %t: %+v", want, d)
		}
	}
}
