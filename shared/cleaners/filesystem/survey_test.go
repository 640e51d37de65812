package filesystem_test

import (
	"testing"

	"github.com/sexton/sexton/shared/cleaners/filesystem"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cli/scan"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeefs"
	"github.com/sexton/sexton/shared/testkit/scantest"
	"github.com/sexton/sexton/shared/testkit/scene"
)

func TestOwnedResourcesThatASweepPassesOverAreShown(t *testing.T) {
	w := scantest.New(t)
	owner := w.EC2.Launch(fakeec2.Instance{})
	shared := w.FileSystem(scene.Tags{"sexton:owned-by": owner + " " + w.AbsentID(), "Name": "shared"})
	neverSeen := w.FileSystem(scene.Tags{"sexton:owned-by": w.AbsentID()})
	w.EFS.AddAccessPoint(fakeefs.AccessPoint{FileSystemID: neverSeen, Tags: w.EFS.Tags(neverSeen)})
	garbled := w.FileSystem(scene.Tags{"sexton:owned-by": "the web team"})
	tenant := w.EFS.AddAccessPoint(fakeefs.AccessPoint{
		FileSystemID: w.FileSystem(nil), Tags: scene.Tags{"sexton:owned-by": owner},
	})

	r := w.Scan()
	r.Only(shared, neverSeen, garbled, tenant)
	scantest.Equal(t, r.Want(shared, scan.Kept, filesystem.OwnerAlive).Name, "shared")
	r.Want(tenant, scan.Kept, filesystem.OwnerAlive)
	r.Want(garbled, scan.Unproven, filesystem.OwnerUnreadable)
	scantest.Equal(t, r.Want(neverSeen, scan.Unproven, cleanup.NoEvidence).Command,
		"sexton run --force "+neverSeen+" --function efs")
}

func TestAnEmptyClustersFileSystemGetsAHintAboutTheSettingAndNoCommand(t *testing.T) {
	w := scantest.New(t)
	const dead, live = "kubernetes.io/cluster/dead", "kubernetes.io/cluster/live"
	w.EC2.Launch(fakeec2.Instance{Managed: true, Tags: scene.Tags{live: "owned"}})
	hidden := w.FileSystem(scene.Tags{dead: "owned"})
	w.FileSystem(scene.Tags{dead: "shared"})
	w.FileSystem(scene.Tags{dead: "owned", live: "owned"})
	w.FileSystem(scene.Tags{dead: "owned", "sexton:keep": ""})

	r := w.Scan()
	r.Only(hidden)
	scantest.Equal(t, r.Want(hidden, scan.Unproven, filesystem.ClusterNotRead).Command, "")
	w.Mentions(r.Groups[0].Advice, "SEXTON_EFS_CLUSTERS")
	scantest.Equal(t, r.Plan(), "")
}

func TestNoCommandIsOfferedForAFileSystemThatMayBeInUse(t *testing.T) {
	w := scantest.New(t)
	foreign := w.FileSystem(scene.Tags{
		"sexton:owned-by": "arn:aws:ec2:us-east-1:999999999999:instance/" + w.AbsentID(), "sexton:delete-data": "true",
	})
	tenanted := w.FileSystem(scene.Tags{"sexton:owned-by": w.AbsentID()})
	tenant := w.AddAccessPoint(tenanted, scene.Tags{"sexton:owned-by": w.Launch(nil)})
	pinned := w.FileSystem(scene.Tags{"sexton:owned-by": w.AbsentID()})
	w.AddAccessPoint(pinned, scene.Tags{"sexton:keep": ""})

	c := w.Config()
	c.Force = true
	r := w.ScanWith(c)
	r.Only(foreign, tenanted, tenant, pinned)
	for _, g := range r.Groups {
		for _, f := range g.Findings {
			scantest.Equal(t, f.Command, "")
		}
	}
	scantest.Equal(t, r.Plan(), "")
}
