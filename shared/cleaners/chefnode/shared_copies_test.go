package chefnode_test

import (
	"testing"

	"github.com/sexton/sexton/shared/cleaners/chefnode"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakechef"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakecloudtrail"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/scene"
)

const outsider = "999999999999"

func shareSnapshot(w scene.World, id, account string) {
	w.EC2.UpdateSnapshot(id, func(s *fakeec2.SnapshotSettings) { s.SharedWith = []string{account} })
}

func TestAnUnnamedCopyThatIsSharedOutsideTheCoverKeepsTheNode(t *testing.T) {
	w := scene.NewHub(t, nil)
	member := w.In(scene.MemberA)
	var servers []string
	for name, share := range map[string]func(snapshot string){
		"itself":     func(id string) { shareSnapshot(member, copyUnnamed(member, id), outsider) },
		"then-named": func(id string) { shareSnapshot(w, copySnapshot(w, copyUnnamed(w, id)), outsider) },
		"by-image": func(id string) {
			w.EC2.ShareImage(w.EC2.AddImage(fakeec2.Image{Snapshot: copyUnnamed(w, id), Created: monthAgo(w)}), outsider)
		},
		"inside":    func(id string) { shareSnapshot(w, copyUnnamed(w, id), scene.AccountA) },
		"unrelated": func(string) { shareSnapshot(w, copyUnnamed(w, "snap-0123abcd"), outsider) },
	} {
		id, image := imagedLongAgo(w, name)
		share(w.EC2.SnapshotOf(image))
		servers = append(servers, id)
	}
	for _, id := range servers {
		w.Terminate(id)
	}
	w.Settle()
	sweepAfter(w, 2*scene.Day)
	w.Deregistered("inside", "unrelated")
	for _, name := range []string{"itself", "then-named", "by-image"} {
		w.Registered(name)
		w.Mentions(w.Expect(name, cleanup.Kept, chefnode.KeyInImage).Detail, outsider)
	}
}

func TestMoreUnnamedCopiesThanCanBeAskedAboutKeepTheNodeUntilItIsForced(t *testing.T) {
	w := scene.New(t, nil)
	control, _ := imagedLongAgo(w, "control")
	id, _ := imagedLongAgo(w, "golden")
	for range 40 {
		w.EC2.AddSnapshotCopy("")
	}
	w.Terminate(control)
	w.Settle()
	w.Deregistered("control")

	w.EC2.AddSnapshotCopy("")
	w.Terminate(id)
	w.Settle()
	w.Mentions(w.Expect("golden", cleanup.Kept, chefnode.KeyInImage).Detail, "over 40 snapshots")
	w.Force(chefnode.Function, "golden")
	w.Deregistered("golden")
	if calls := w.Gate.Count(fakecloudtrail.Service, ""); calls != 0 {
		t.Errorf("%d calls to CloudTrail about copies that nobody shares", calls)
	}
}

func TestAFleetsBackupsCostNoMoreCallsThanAScopeHasTimeFor(t *testing.T) {
	w := scene.NewHub(t, nil)
	id, image := imagedLongAgo(w, "golden")
	member := w.In(scene.MemberA)
	clone := member.EC2.Launch(fakeec2.Instance{ImageID: image})
	w.Register(fakechef.Node{Name: "clone", InstanceID: clone})
	volume := member.EC2.AddVolume(w.EC2.SnapshotOf(image), clone)
	for range 100 {
		member.EC2.SnapshotVolume(volume)
	}
	w.Terminate(id)
	w.Settle()
	w.Gate.Reset()
	w.Mentions(w.Preview(chefnode.Function, id).Detail, "20 in another")
	// A container may make 25 calls to a member at once.
	if calls := w.Gate.Count("", "DescribeSnapshotAttribute"); calls > 25 {
		t.Errorf("%d reads of sharing in one look", calls)
	}
}
