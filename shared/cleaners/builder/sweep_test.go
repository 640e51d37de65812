package builder_test

import (
	"testing"

	"github.com/sexton/sexton/shared/cleaners/builder"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
	"github.com/sexton/sexton/shared/testkit/scene"
)

func TestASweepGoesOnFromItsLastPageAfterAColdStart(t *testing.T) {
	// The search by tag has two pages, and the search by name has one.
	const pages, list = 3, "DescribeInstances"
	w := scene.New(t, rig.Env{"SEXTON_BUILDER_NAMES": "Packer Builder"})
	first, _ := w.Build(fakeec2.Instance{Tags: marked()}, fakeec2.Image{})
	unmarked, _ := w.Build(fakeec2.Instance{Tags: marked()}, fakeec2.Image{})
	for range 1000 {
		w.Launch(scene.Tags{"sexton:builder": "false"})
	}
	last, _ := w.Build(fakeec2.Instance{Tags: marked()}, fakeec2.Image{})
	named, _ := w.Build(fakeec2.Instance{Tags: scene.Tags{"Name": "Packer Builder"}}, fakeec2.Image{})
	building := w.Launch(marked())
	w.Slowing(list, builder.Spec.Lambda.Timeout)

	w.Sweep(builder.Function)
	for page := 1; page <= pages; page++ {
		w.InvokeCold(builder.Function)
		if n := w.Gate.Count(gate.EC2, list); n != page {
			t.Fatalf("%d page requests in %d invocations", n, page)
		}
	}
	w.StopBreaking()
	w.EC2.Tag(unmarked, "sexton:builder", "false")
	w.Settle()

	for _, id := range []string{first, last, named} {
		w.InState(id, fakeec2.Terminated)
	}
	w.InState(unmarked, fakeec2.Running)
	w.InState(building, fakeec2.Running)
	w.NoDeadLetters()
}
