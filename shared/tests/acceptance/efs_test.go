package acceptance

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleaners/filesystem"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeefs"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
)

const (
	ownedBy    = "sexton:owned-by"
	deleteData = "sexton:delete-data"
)

func (w world) accessPoint(fs string, t tags) string {
	return w.EFS.AddAccessPoint(fakeefs.AccessPoint{FileSystemID: fs, Tags: t})
}

func TestDependentsGoAfterTheGraceAndDataOnlyWhereAsked(t *testing.T) {
	w := newWorld(t, nil)
	id := w.launch(nil)
	plain, scratch := w.fileSystem(tags{ownedBy: id}), w.fileSystem(tags{ownedBy: id, deleteData: "True"})
	unowned := w.fileSystem(tags{deleteData: "true"})
	mount := w.EFS.MountTargets(plain)[0]
	w.Terminate(id)
	w.runFor(9 * time.Minute)
	w.untouched(plain)
	w.untouched(scratch)

	w.settle()
	w.cleared(plain)
	w.untouched(unowned)
	if w.EFS.Exists(scratch) {
		t.Error("the file system tagged for deletion is still there")
	}
	w.expect(plain, cleanup.Cleaned, cleanup.OwnersGone)
	w.expect(scratch, cleanup.Cleaned, cleanup.OwnersGone)
	w.mentions(w.history(scratch)[1].Detail, "its data go too")
	w.mentions(w.Journal.Log(), mount.SubnetID, mount.IPAddress, mount.SecurityGroups[0])
}

func TestGuardedFileSystemsSurviveEventsSweepsAndForce(t *testing.T) {
	for name, c := range map[string]struct {
		arrange func(w world, fs, owner string)
		reason  cleanup.Reason
	}{
		"second owner runs": {func(w world, fs, owner string) { w.EFS.Tag(fs, ownedBy, owner+" "+w.launch(nil)) }, cleanup.OwnerAlive},
		"second owner is stopped": {func(w world, fs, owner string) {
			stopped := w.launch(nil)
			w.EC2.Stop(stopped)
			w.EFS.Tag(fs, ownedBy, owner+","+stopped)
		}, cleanup.OwnerAlive},
		"fleet has a member with stray spaces": {func(w world, fs, owner string) {
			w.EC2.Tag(owner, "Role", "web")
			w.launch(tags{"Role": " web "})
			w.EFS.Tag(fs, ownedBy, "tag:Role=web")
		}, cleanup.OwnerAlive},
		"unreadable owner":     {func(w world, fs, owner string) { w.EFS.Tag(fs, ownedBy, owner+" i-12") }, cleanup.OwnerUnreadable},
		"keep":                 {func(w world, fs, _ string) { w.EFS.Tag(fs, "SEXTON:keep", "") }, cleanup.KeepTag},
		"keep on access point": {func(w world, fs, _ string) { w.accessPoint(fs, tags{"sexton:keep": "no"}) }, cleanup.KeepTag},
		"access point's owner": {func(w world, fs, _ string) { w.accessPoint(fs, tags{ownedBy: w.launch(nil)}) }, cleanup.OwnerAlive},
		"access point unclear": {func(w world, fs, _ string) { w.accessPoint(fs, tags{ownedBy: "the web team"}) }, cleanup.OwnerUnreadable},
		"replication source":   {func(w world, fs, _ string) { w.EFS.Replicate(fs, "fs-00000000000000fff") }, cleanup.Replicated},
		"replication target":   {func(w world, fs, _ string) { w.EFS.Replicate("fs-00000000000000fff", fs) }, cleanup.Replicated},
		"a value IAM refuses":  {func(w world, fs, _ string) { w.EFS.Tag(fs, deleteData, "true ") }, cleanup.TagSpelling},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, nil)
			owner := w.launch(nil)
			fs := w.fileSystem(tags{ownedBy: owner, deleteData: "true"})
			shared := w.accessPoint(fs, tags{ownedBy: owner})
			c.arrange(w, fs, owner)
			w.EFS.Tag(shared, ownedBy, w.EFS.Tags(fs)[ownedBy])
			w.Terminate(owner)
			w.settle()
			w.expect(fs, cleanup.Kept, c.reason)
			w.Clock.Advance(7 * day)
			w.sweep(efs)
			w.force(efs, fs)
			w.force(efs, shared)
			w.untouched(fs)
			w.noDeadLetters()
			if !w.EFS.Exists(shared) {
				t.Error("an access point went ahead of its file system's guards")
			}
		})
	}
}

func TestFileSystemGoesWithTheLastOfItsOwnersHoweverLate(t *testing.T) {
	w := newWorld(t, nil)
	first, last := w.launch(nil), w.launch(nil)
	fs := w.fileSystem(tags{ownedBy: " " + first + ", arn:aws:ec2:us-east-1:123456789012:instance/" + last})
	w.Terminate(first)
	for range 8 {
		w.sweep(efs)
		w.Clock.Advance(30 * day)
	}
	w.untouched(fs)
	w.Terminate(last)
	w.settle()
	w.cleared(fs)
}

func TestOwnerNeverSeenAliveDeletesNothing(t *testing.T) {
	w := newWorld(t, nil)
	owner := w.launch(nil)
	w.EC2.Terminate(owner)
	event := w.Events.InstanceState(owner, "terminated").String()
	w.Clock.Advance(time.Minute)
	restored, typo := w.fileSystem(tags{ownedBy: owner}), w.fileSystem(tags{ownedBy: "i-00000000000000bad"})
	w.Send(efs, event)
	for range 2 {
		w.sweep(efs)
		w.Clock.Advance(7 * day)
	}
	for _, fs := range []string{restored, typo} {
		w.untouched(fs)
		w.expect(fs, cleanup.Kept, cleanup.NoEvidence)
	}
	w.force(efs, typo)
	w.Clock.Advance(time.Minute)
	w.cleared(typo)
}

func TestSightingStandsInForADroppedEvent(t *testing.T) {
	w := newWorld(t, nil)
	owner := w.launch(nil)
	fs := w.fileSystem(tags{ownedBy: owner})
	w.sweep(efs)
	w.EC2.Terminate(owner)
	w.Clock.Advance(2 * time.Hour)
	w.sweep(efs)
	w.cleared(fs)
}

func TestFleetThatReturnsRestartsItsGrace(t *testing.T) {
	w := newWorld(t, nil)
	fs := w.fileSystem(tags{ownedBy: "tag:Role=web"})
	for range 2 {
		w.Terminate(w.launch(tags{"Role": "web"}))
		w.settle()
		w.Clock.Advance(70 * time.Hour)
		w.sweep(efs)
		w.untouched(fs)
	}
	w.Clock.Advance(2 * time.Hour)
	w.sweep(efs)
	w.cleared(fs)
	w.noDeadLetters()
}

func TestAccessPointsFleetGraceHoldsItsFileSystem(t *testing.T) {
	w := newWorld(t, nil)
	owner, member := w.launch(nil), w.launch(tags{"Batch": "7"})
	fs := w.fileSystem(tags{ownedBy: owner})
	w.accessPoint(fs, tags{ownedBy: "tag:Batch"})
	w.Terminate(owner)
	w.Terminate(member)
	w.settle()
	w.untouched(fs)
	w.Clock.Advance(72 * time.Hour)
	w.sweep(efs)
	w.cleared(fs)
}

func TestConnectedClientsHoldEverythingEvenWithNoGraceOrForce(t *testing.T) {
	w := newWorld(t, rig.Env{"SEXTON_EFS_GRACE": "0s"})
	owner := w.launch(nil)
	fs := w.fileSystem(tags{ownedBy: owner})
	w.CloudWatch.SetConnections(fs, 1)
	w.Clock.Advance(time.Hour)
	w.Terminate(owner)
	w.runFor(time.Hour)
	w.force(efs, fs)
	w.CloudWatch.SetConnections(fs, 0)
	w.runFor(9 * time.Minute)
	w.untouched(fs)
	w.expect(fs, cleanup.Waiting, cleanup.ClientsConnected)
	w.settle()
	w.cleared(fs)
}

func TestMountTargetsPutBackSurviveAReplay(t *testing.T) {
	w := newWorld(t, nil)
	owner := w.launch(nil)
	fs := w.fileSystem(tags{ownedBy: owner})
	w.EC2.Terminate(owner)
	event := w.Events.InstanceState(owner, "terminated").String()
	w.Send(efs, event)
	w.settle()
	w.cleared(fs)

	mount := w.EFS.AddMountTarget(fakeefs.MountTarget{FileSystemID: fs})
	for range 5 {
		w.Send(efs, event)
		w.sweep(efs)
		w.Clock.Advance(40 * day)
	}
	if !w.EFS.Exists(mount) {
		t.Error("the mount target that was put back is gone")
	}
}

func TestOwnedAccessPointGoesAloneUnlessItsFileSystemIsKept(t *testing.T) {
	w := newWorld(t, rig.Env{"SEXTON_EFS_PER_HOUR": "1"})
	owner := w.launch(nil)
	shared, kept := w.fileSystem(nil), w.fileSystem(tags{"sexton:keep": "true"})
	w.CloudWatch.SetConnections(shared, 40)
	own := tags{ownedBy: owner}
	going := []string{w.accessPoint(shared, own), w.accessPoint(shared, own), w.accessPoint(shared, own)}
	staying := w.accessPoint(kept, own)
	w.Terminate(owner)
	w.runFor(11 * time.Minute)
	for _, ap := range going {
		if w.expect(ap, cleanup.Cleaned, cleanup.OwnersGone); w.EFS.Exists(ap) {
			t.Errorf("%s is still there", ap)
		}
	}
	if w.untouched(shared); !w.EFS.Exists(staying) {
		t.Error("the access point on a kept file system is gone")
	}
}

func TestClusterThatLivedBetweenTwoSweepsIsClearedWithinFifteenMinutes(t *testing.T) {
	for mode, want := range map[string]struct{ dependents, data bool }{"off": {true, true}, "dependents": {false, true}, "all": {false, false}} {
		t.Run(mode, func(t *testing.T) {
			w := newWorld(t, rig.Env{"SEXTON_EFS_CLUSTERS": mode})
			cluster := tags{"kubernetes.io/cluster/ci-42": "owned"}
			nodes := []string{w.launch(cluster), w.launch(cluster)}
			fs, shared := w.fileSystem(cluster), w.fileSystem(tags{"kubernetes.io/cluster/ci-42": "shared"})
			ap := w.accessPoint(fs, nil)
			w.CloudWatch.SetConnections(fs, 2)
			w.Clock.Advance(20 * time.Minute)
			w.CloudWatch.SetConnections(fs, 0)
			w.before("DeleteAccessPoint", func() { w.EFS.Remove(ap) })
			for _, id := range nodes {
				w.Terminate(id)
			}
			w.runFor(15 * time.Minute)
			if dependents := len(w.EFS.MountTargets(fs))+len(w.EFS.AccessPoints(fs)) > 0; dependents != want.dependents || w.EFS.Exists(fs) != want.data {
				t.Errorf("dependents left: %t, data left: %t, want %+v", dependents, w.EFS.Exists(fs), want)
			}
			w.untouched(shared)
			w.noDeadLetters()
		})
	}
}

func TestSlowMountTargetsAreAwaitedWithNoDeadLetter(t *testing.T) {
	w := newWorld(t, rig.Env{"SEXTON_EFS_GRACE": "0s"})
	w.EFS.SetTiming(fakeefs.Timing{MountTarget: 9 * time.Minute})
	owner := w.launch(nil)
	fs := w.fileSystem(tags{ownedBy: owner, deleteData: "true"})
	w.Terminate(owner)
	w.runFor(8 * time.Minute)
	w.expect(fs, cleanup.Waiting, cleanup.Deleting)
	w.settle()
	if w.noDeadLetters(); w.EFS.Exists(fs) || w.Gate.Count(gate.EFS, "DeleteMountTarget") != 2 {
		t.Errorf("exists %t after %d mount target deletes", w.EFS.Exists(fs), w.Gate.Count(gate.EFS, "DeleteMountTarget"))
	}
}

func TestOwnerAddedBetweenInvocationsSavesTheData(t *testing.T) {
	w := newWorld(t, rig.Env{"SEXTON_EFS_GRACE": "0s"})
	owner := w.launch(nil)
	fs := w.fileSystem(tags{ownedBy: owner, deleteData: "true"})
	w.Terminate(owner)
	w.drain()
	w.EFS.Tag(fs, ownedBy, w.launch(nil))
	w.settle()
	if !w.EFS.Exists(fs) {
		t.Error("the file system of a live owner is gone")
	}
}

func TestFailedReadIsNeverTakenForAnEmptyAnswer(t *testing.T) {
	for _, action := range []string{
		"DescribeInstances", "DescribeFileSystems", "DescribeAccessPoints", "DescribeMountTargets",
		"DescribeReplicationConfigurations", "GetMetricStatistics", "Query",
	} {
		t.Run(action, func(t *testing.T) {
			w := newWorld(t, rig.Env{"SEXTON_EFS_GRACE": "0s"})
			owner := w.launch(nil)
			fs := w.fileSystem(tags{ownedBy: owner})
			w.breaking(action, gate.Throttle)
			w.EC2.Terminate(owner)
			w.Send(efs, w.Events.InstanceState(owner, "terminated").String())
			w.drain()
			w.untouched(fs)
			w.mend()
			w.settle()
			w.cleared(fs)
		})
	}
}

func TestThousandsOfAccessPointsGoOverSeveralInvocationsUnderThrottling(t *testing.T) {
	w := newWorld(t, rig.Env{"SEXTON_EFS_GRACE": "0s"})
	w.Functions[efs].Timeout = 2 * time.Minute
	w.Functions[efs].Engine.Cleaner.(*filesystem.Cleaner).Pace = func(context.Context) error {
		w.Clock.Advance(100 * time.Millisecond)
		return nil
	}
	owner := w.launch(nil)
	fs := w.fileSystem(tags{ownedBy: owner})
	for range 2000 {
		w.accessPoint(fs, nil)
	}
	var listings, deletes atomic.Int64
	w.Gate.SetFaults(func(c gate.Call) gate.Fault {
		if c.Action == "DescribeAccessPoints" && listings.Add(1)%3 == 0 || c.Action == "DeleteAccessPoint" && deletes.Add(1)%50 == 0 {
			return gate.Throttle
		}
		return gate.None
	})
	w.Terminate(owner)
	w.settle()
	w.cleared(fs)
	w.noDeadLetters()
	w.mentions(w.Journal.Log(), "ran out of time part-way")
	if w.Gate.Fired()[gate.Throttle] == 0 {
		t.Error("nothing was throttled")
	}
}

func TestDeleteDataFalseOutranksTheClusterSetting(t *testing.T) {
	w := newWorld(t, rig.Env{"SEXTON_EFS_CLUSTERS": "all"})
	fs := w.fileSystem(tags{"kubernetes.io/cluster/ci": "owned", deleteData: "false"})
	w.Terminate(w.launch(tags{"kubernetes.io/cluster/ci": "owned"}))
	w.settle()
	w.cleared(fs)
}

func TestChurnInALiveFleetIsRecordedOnce(t *testing.T) {
	w := newWorld(t, nil)
	fs := w.fileSystem(tags{ownedBy: "tag:Role=web"})
	w.launch(tags{"Role": "web"})
	for range 3 {
		w.Terminate(w.launch(tags{"Role": "web"}))
		w.settle()
	}
	if history, events := w.history(fs), w.Events.Published(); len(history) != 1 || len(events) != 1 {
		t.Errorf("%d decisions and %d events, want one of each", len(history), len(events))
	}
}
