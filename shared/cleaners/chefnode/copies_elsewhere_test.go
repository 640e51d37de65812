package chefnode_test

import (
	"testing"

	"github.com/sexton/sexton/shared/cleaners/chefnode"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakechef"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
	"github.com/sexton/sexton/shared/testkit/scene"
)

const uncoveredRegion = "ap-southeast-2"

// enableUncovered has an account enable a region that the stack does not cover, and returns that scope.
func enableUncovered(w scene.World, account string) cleanup.Scope {
	w.In(cleanup.Scope{Account: account, Region: rig.Home.Region}).EC2.SetRegionsEnabled(uncoveredRegion)
	return cleanup.Scope{Account: account, Region: uncoveredRegion}
}

func copySnapshot(w scene.World, id string) string {
	return w.EC2.AddSnapshotCopy("[Copied " + id + " from us-east-1]")
}

func launchFromSnapshot(w scene.World, id string) string {
	return w.EC2.Launch(fakeec2.Instance{ImageID: w.EC2.AddImage(fakeec2.Image{Snapshot: id, Created: monthAgo(w)})})
}

func restoreOnto(w scene.World, snapshot string) string {
	user := w.Launch(nil)
	w.EC2.AddVolume(snapshot, user)
	return user
}

func TestACopyOfASnapshotOrAVolumeFromOneKeepsTheNodeUntilItsUserHasItsOwn(t *testing.T) {
	w := scene.NewHub(t, nil)
	member := w.In(scene.MemberA)
	clones, snapshots := map[string]string{}, map[string]string{}
	for name, use := range map[string]func(snapshot string) (clone string){
		"volume":         func(id string) string { return restoreOnto(w, id) },
		"copy":           func(id string) string { return launchFromSnapshot(w, copySnapshot(w, id)) },
		"copy-of-a-copy": func(id string) string { return restoreOnto(member, copySnapshot(member, copySnapshot(w, id))) },
		"rebuilt": func(id string) string {
			return launchFromSnapshot(w, w.EC2.SnapshotVolume(w.EC2.AddVolume(id, "")))
		},
		"unused": func(id string) string { return w.EC2.AddVolume(copySnapshot(w, id), "") },
	} {
		id, image := imagedLongAgo(w, name)
		snapshots[name] = w.EC2.SnapshotOf(image)
		clones[name] = use(snapshots[name])
		w.EC2.SetImageState(image, fakeec2.ImageDeregistered)
		w.Terminate(id)
	}
	delete(clones, "unused")
	w.Settle()
	w.Deregistered("unused")

	for _, snapshot := range snapshots {
		w.EC2.RemoveSnapshot(snapshot)
	}
	for name, clone := range clones {
		w.Force(chefnode.Function, name)
		w.Registered(name)
		w.Mentions(w.Expect(name, cleanup.Kept, chefnode.KeyInImage).Detail, clone)
		w.Register(fakechef.Node{Name: "own-" + name, InstanceID: clone})
	}
	sweepAfter(w, 2*scene.Day)
	w.Deregistered("volume", "copy", "copy-of-a-copy", "rebuilt")
}

func TestASnapshotThatIsSharedOutsideTheCoverKeepsTheNodeEvenOnceDeleted(t *testing.T) {
	w := scene.NewHub(t, nil)
	var copied []string
	for name, account := range map[string]string{"outside": "999999999999", "inside": scene.AccountA} {
		id, image := imagedLongAgo(w, name)
		snapshot := copySnapshot(w, w.EC2.SnapshotOf(image))
		w.EC2.UpdateSnapshot(snapshot, func(s *fakeec2.SnapshotSettings) { s.SharedWith = []string{account} })
		w.Terminate(id)
		copied = append(copied, snapshot)
	}
	w.Settle()
	for _, snapshot := range copied {
		w.EC2.RemoveSnapshot(snapshot)
	}
	sweepAfter(w, 2*scene.Day)
	w.Deregistered("inside")
	w.Registered("outside")
	w.Mentions(w.Expect("outside", cleanup.Kept, chefnode.KeyInImage).Detail, "999999999999")
}

func TestACloneInARegionThatIsNotCoveredKeepsTheNode(t *testing.T) {
	w := scene.New(t, nil)
	abroad := w.In(enableUncovered(w, rig.Home.Account))
	copied, copiedImage := imagedLongAgo(w, "copied")
	clone := abroad.EC2.Launch(fakeec2.Instance{ImageID: copyTo(abroad, copiedImage)})
	unused, unusedImage := imagedLongAgo(w, "unused")
	copyTo(abroad, unusedImage)
	w.Terminate(copied)
	w.Terminate(unused)
	w.Settle()
	w.Force(chefnode.Function, "copied")
	w.Registered("copied")
	w.Deregistered("unused")
	w.Mentions(w.Expect("copied", cleanup.Kept, chefnode.KeyInImage).Detail, clone, uncoveredRegion)
}

func TestAHubAsksTheUncoveredRegionsOfTheAccountsThatHaveHadTheImage(t *testing.T) {
	w := scene.NewHub(t, nil)
	abroad, idle := w.In(enableUncovered(w, scene.AccountA)), enableUncovered(w, scene.AccountB)
	id, image := imagedLongAgo(w, "shared")
	w.EC2.ShareImage(image, scene.AccountA)
	clone := abroad.EC2.Launch(fakeec2.Instance{ImageID: copyTo(abroad, image)})
	w.Terminate(id)
	w.Settle()
	w.EC2.ShareImage(image)
	for range 2 {
		sweepAfter(w, 2*scene.Day)
	}
	w.Registered("shared")
	w.Mentions(w.Expect("shared", cleanup.Kept, chefnode.KeyInImage).Detail, clone)
	for _, call := range w.Gate.Calls() {
		if cleanup.Scope(call.Scope) == idle {
			t.Errorf("%s was called in %s, which never had the image", call.Action, idle.Path())
		}
	}
}

func TestAnUncoveredRegionThatIsDeniedKeepsTheNodeUntilItIsForced(t *testing.T) {
	w := scene.New(t, nil)
	abroad := enableUncovered(w, rig.Home.Account)
	w.FaultIn(abroad, gate.Deny)
	id, _ := imagedLongAgo(w, "golden")
	w.Terminate(id)
	w.Terminate(w.Server("plain"))
	w.Settle()
	w.Deregistered("plain")
	w.Registered("golden")
	d := w.Expect("golden", cleanup.Kept, cleanup.ScopeUnanswered)
	w.Mentions(d.Detail, abroad.Path(), "ec2:DescribeImages", "service control policy", "--force")
	if !w.Preview(chefnode.Function, "golden").Forcible() {
		t.Error("force is not suggested")
	}
	w.Force(chefnode.Function, "golden")
	w.Deregistered("golden")
}

func TestRegionsVolumesOrSharesThatCannotBeReadAreNotTakenForNone(t *testing.T) {
	w := scene.New(t, nil)
	id, _ := imagedLongAgo(w, "golden")
	w.Terminate(id)
	for _, action := range []string{"DescribeRegions", "DescribeVolumes", "DescribeSnapshotAttribute"} {
		w.Breaking(action, gate.Deny)
		w.Drain()
		w.Registered("golden")
		w.Mentions(w.Preview(chefnode.Function, id).Detail, "ec2:"+action)
	}
	w.StopBreaking()
	w.Settle()
	w.Deregistered("golden")
}
