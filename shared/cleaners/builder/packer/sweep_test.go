package packer_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleaners/builder"
	"github.com/sexton/sexton/shared/cleaners/builder/packer"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
)

func TestASweepGoesOnFromItsLastPageAfterAColdStart(t *testing.T) {
	const pages, list = 2, "DescribeLaunchTemplates"
	w := newWorld(t, on(nil))
	finished, _ := w.Build(fakeec2.Instance{Tags: marked}, fakeec2.Image{})
	first, reused := w.killedBuild(old, marked), w.killedBuild(old+time.Hour, marked)
	for i := range 200 {
		w.EC2.PutLaunchTemplate(fakeec2.LaunchTemplate{
			Name: fmt.Sprint("web-", i), Versions: []fakeec2.TemplateVersion{{}},
		})
	}
	last, running := w.killedBuild(old+2*time.Hour, marked), w.killedBuild(time.Hour, marked)
	w.Slowing(list, builder.Spec.Lambda.Timeout)

	w.Sweep(builder.Function)
	for page := 1; page <= pages; page++ {
		w.InvokeCold(builder.Function)
		if n := w.Gate.Count(gate.EC2, list); n != page {
			t.Fatalf("%d page requests in %d invocations", n, page)
		}
	}
	if n := w.Gate.Count(gate.EC2, "DescribeKeyPairs"); n != 1 {
		t.Errorf("key pairs were listed %d times", n)
	}
	w.StopBreaking()
	// No page of the sweep showed this user.
	w.EC2.PutLaunchTemplate(fakeec2.LaunchTemplate{
		Name: "late", Versions: []fakeec2.TemplateVersion{{KeyName: reused.key.Name}},
	})
	w.Settle()

	w.InState(finished, fakeec2.Terminated)
	w.gone(append(first.ids(), last.ids()...)...)
	w.Expect(reused.key.ID, cleanup.Kept, packer.InUse)
	if staying := append(running.ids(), reused.key.ID); w.left(staying...) != len(staying) {
		t.Errorf("one of %v was deleted", staying)
	}
	w.NoDeadLetters()
}
