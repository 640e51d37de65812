package bench

import (
	"bytes"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/sexton/sexton/shared/cleaners/builder"
	"github.com/sexton/sexton/shared/cleaners/filesystem"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeefs"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
)

func BenchmarkPeakMemory(b *testing.B) {
	b.Run("100 nodes of 500 KB", func(b *testing.B) {
		f := newFleet(b, nil)
		p := f.warm(build(b, chefFunction), func(*process) {})
		for range 3 {
			f.batch(p, 100, 500_000)
		}
		b.ReportMetric(p.peakMB(), "peak-MB")
	})
	dryRun := rig.Env{"SEXTON_MODE": "dry-run", "SEXTON_BUILDER_GRACE": "0s", "SEXTON_EFS_GRACE": "0s"}
	b.Run("a builder among 10000 images", func(b *testing.B) {
		f := newFleet(b, dryRun)
		for range 10_000 {
			f.EC2.AddImage(fakeec2.Image{SourceInstanceID: f.newID()})
		}
		id := f.EC2.Launch(fakeec2.Instance{Tags: map[string]string{"sexton:builder": "true"}})
		image := f.EC2.AddImage(fakeec2.Image{SourceInstanceID: id})
		f.reportPlan(builder.Function, "../../../functions/terminate-builder", f.Events.ImageState(image, "available").JSON())
	})
	b.Run("10000 access points", func(b *testing.B) {
		f := newFleet(b, dryRun)
		id := f.EC2.Launch(fakeec2.Instance{})
		tags := map[string]string{"sexton:owned-by": id}
		fs := f.EFS.AddFileSystem(fakeefs.FileSystem{Tags: tags, Created: f.Clock.Now().Add(-time.Hour)})
		for range 10_000 {
			f.EFS.AddAccessPoint(fakeefs.AccessPoint{FileSystemID: fs, Tags: tags})
		}
		f.EC2.Terminate(id)
		f.reportPlan(filesystem.Function, "../../../functions/clear-efs", f.Events.InstanceState(id, "terminated").JSON())
	})
}

// reportPlan measures a function as far as its finished plan.
func (f fleet) reportPlan(name cleanup.Function, pkg string, event []byte) {
	p := start(f.b, f.Rig, name, build(f.b, pkg))
	defer p.stop()
	reply, err := p.invoke(f.b.Context(), event)
	if err != nil || !bytes.Contains(reply, []byte(cleanup.WouldClean)) {
		f.b.Fatalf("%.300s, %v", reply, err)
	}
	f.b.ReportMetric(p.peakMB(), "peak-MB")
	f.b.ReportMetric(p.cpu().Seconds(), "cpu-s")
}

// BenchmarkBill counts what AWS bills for when managed instances end one at a time.
func BenchmarkBill(b *testing.B) {
	const n = 20
	f := newFleet(b, nil)
	f.Gate.SetLatency(0)
	for range n {
		f.Terminate(f.managed(nodeSize))
		must(b, f.Drain(b.Context()))
	}
	f.requireNoNodes()
	b.ReportMetric(float64(f.Gate.Count(gate.DynamoDB, "BatchGetItem"))/n, "ledger-reads")
	b.ReportMetric(float64(len(f.Journal.Log()))/n, "log-bytes")

	items, err := f.Items(b.Context(), f.Table)
	must(b, err)
	units, stored := 0, 0
	for _, item := range items {
		size := itemSize(item)
		units, stored = units+(size+1023)/1024, stored+size
	}
	// A node's standing is written twice, and only the second stays.
	b.ReportMetric(float64(units)/n+1, "write-units")
	b.ReportMetric(float64(stored)/n, "ledger-bytes")
}

func itemSize(item map[string]types.AttributeValue) (size int) {
	for name, value := range item {
		size += len(name)
		switch v := value.(type) {
		case *types.AttributeValueMemberS:
			size += len(v.Value)
		case *types.AttributeValueMemberB:
			size += len(v.Value)
		case *types.AttributeValueMemberN:
			size += len(v.Value)/2 + 1
		}
	}
	return size
}
