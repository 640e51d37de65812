package bench

import (
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleaners/filesystem"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeefs"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
)

const (
	efsFunction  = "../../../functions/clear-efs"
	mountTargets = 3
)

// ownedTags are the 50 that a resource may have at most.
func ownedTags(owner string) map[string]string {
	tags := fakeec2.UsualTags(49)
	tags["sexton:owned-by"] = owner
	return tags
}

func (f fleet) fileSystem(owner string) string {
	fs := f.EFS.AddFileSystem(fakeefs.FileSystem{Tags: ownedTags(owner), Created: f.Clock.Now().Add(-time.Hour)})
	for range mountTargets {
		f.EFS.AddMountTarget(fakeefs.MountTarget{FileSystemID: fs})
	}
	return fs
}

// BenchmarkEFSLoad takes ten times the usual load: 100 file systems, 1,000 access
// points, 50 terminations at once, and the hourly cap of 20. EFS's pace is kept.
func BenchmarkEFSLoad(b *testing.B) {
	binary := build(b, efsFunction)
	deploy := func(b *testing.B, mode cleanup.Mode) (fleet, *metered) {
		b.Helper()
		f := newFleet(b, rig.Env{"SEXTON_MODE": string(mode), "SEXTON_EFS_GRACE": "0s", "SEXTON_EFS_PER_HOUR": "200"})
		return f, f.metered(filesystem.Function, binary)
	}
	b.Run("10000 access points of 50 tags", func(b *testing.B) {
		f, m := deploy(b, cleanup.DryRun)
		owner := f.EC2.Launch(fakeec2.Instance{})
		fs := f.fileSystem(owner)
		for range 10_000 {
			f.EFS.AddAccessPoint(fakeefs.AccessPoint{FileSystemID: fs, Tags: ownedTags(owner)})
		}
		f.end(owner, filesystem.Function)
		m.deliver()
		history, err := f.Functions[filesystem.Function].Engine.Ledger.History(b.Context(), fs, time.Time{})
		if must(b, err); len(history) != 1 || history[0].Outcome != cleanup.WouldClean {
			b.Fatalf("%.500v", history)
		}
		m.judge()
	})
	b.Run("500 ends that free 200 of 1000 file systems", func(b *testing.B) {
		f, m := deploy(b, cleanup.Enforce)
		for i := range 1000 {
			owner := f.EC2.Launch(fakeec2.Instance{})
			if i < 200 || i >= 500 {
				f.fileSystem(owner)
			} else {
				f.fileSystem("tag:Role=web")
			}
			if i < 500 {
				f.end(owner, filesystem.Function)
			}
		}
		m.deliver()
		deleted := f.Gate.Count(gate.EFS, "DeleteMountTarget")
		if b.ReportMetric(float64(deleted)/mountTargets, "file-systems-cleared"); deleted == 0 {
			b.Fatal("the invocation made no progress")
		}
		m.judge()
	})
	b.Run("a sweep of 1000 file systems and a fleet of 1000", func(b *testing.B) {
		f, m := deploy(b, cleanup.Enforce)
		for range 1000 {
			f.fileSystem(f.EC2.Launch(fakeec2.Instance{Tags: map[string]string{"Role": "web"}}))
		}
		f.fileSystem("tag:Role=web")
		f.Sweep(filesystem.Function)
		if m.deliver(); f.Gate.Count(gate.DynamoDB, "PutItem") < 1001 {
			b.Fatal("the sweep did not record every owner")
		}
		m.judge()
	})
}
