package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleaners/builder"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
)

const builderFunction = "../../../functions/terminate-builder"

func newBuilderFleet(b *testing.B, otherImages int) fleet {
	b.Helper()
	f := newFleet(b, rig.Env{"SEXTON_BUILDER_GRACE": "0s", "SEXTON_BUILDER_PER_HOUR": "1000"})
	for range otherImages {
		source := f.newID()
		f.EC2.AddImage(fakeec2.Image{SourceInstanceID: source, Tags: map[string]string{"From-Instance": source}})
	}
	return f
}

// finishedBuild launches a builder with that many images, and returns the last.
func (f fleet) finishedBuild(images int) (image string) {
	id := f.EC2.Launch(fakeec2.Instance{
		Tags: map[string]string{builder.Tag: "true"}, Launched: f.Clock.Now().Add(-time.Hour),
	})
	for range images {
		image = f.EC2.AddImage(fakeec2.Image{SourceInstanceID: id})
	}
	return image
}

func (f fleet) requireTerminations(n int) {
	f.b.Helper()
	if got := f.Gate.Count(gate.EC2, "TerminateInstances"); got != n {
		f.b.Fatalf("%d builders were terminated, want %d", got, n)
	}
}

// BenchmarkBuilderLook shows that one builder costs the same in a small account and a large one.
func BenchmarkBuilderLook(b *testing.B) {
	binary := build(b, builderFunction)
	for _, images := range []int{500, 50_000} {
		b.Run(fmt.Sprint(images, " images"), func(b *testing.B) {
			f := newBuilderFleet(b, images)
			m := f.metered(builder.Function, binary)
			image := f.finishedBuild(1)
			f.AnnounceImage(image, "available")
			m.deliver()
			f.requireTerminations(1)
			b.ReportMetric(float64(f.Gate.Count(gate.EC2, "")), "ec2-calls")
			m.judge()
		})
	}
}

// BenchmarkBuilderLoad takes ten times the usual load: a batch of ten builders
// with an image or two each, and a sweep that meets a hundred.
func BenchmarkBuilderLoad(b *testing.B) {
	binary := build(b, builderFunction)
	b.Run("100 builders of 20 images", func(b *testing.B) {
		f := newBuilderFleet(b, 4000)
		m := f.metered(builder.Function, binary)
		for range 100 {
			image := f.finishedBuild(20)
			f.AnnounceImage(image, "available")
		}
		for range 100 / builder.Spec.Lambda.Batch {
			m.deliver()
		}
		f.requireTerminations(100)
		m.judge()
	})
	b.Run("a sweep of 1000 builders", func(b *testing.B) {
		f := newBuilderFleet(b, 0)
		m := f.metered(builder.Function, binary)
		for range 1000 {
			f.finishedBuild(0)
		}
		f.Sweep(builder.Function)
		if m.deliver(); f.SQS.Len(f.Functions[builder.Function].Work) != 1000 {
			b.Fatal("the sweep did not queue every builder")
		}
		m.judge()
	})
}
