package bench

import (
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleaners/drain"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeautoscaling"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakessm"
)

// newDrainFleet has one group of that many instances, each with one step.
func newDrainFleet(b *testing.B, size int) (f fleet, members []string) {
	b.Helper()
	f = newFleet(b, rig.Env{"SEXTON_DRAIN_DOCUMENTS": "stop"})
	f.SSM.PutDocument("stop", fakessm.Document{Takes: time.Minute})
	group := fakeautoscaling.Group{Name: "web", Hooks: map[string]time.Duration{"sexton": time.Hour}}
	for range size {
		id := f.EC2.Launch(fakeec2.Instance{Tags: map[string]string{drain.Tag: "stop"}})
		f.AutoScaling.Join(group, id)
		members = append(members, id)
	}
	return f, members
}

// BenchmarkDrainLoad takes ten times the usual load: a scale-in of ten, and a sweep of 1,000 members of groups.
func BenchmarkDrainLoad(b *testing.B) {
	binary := build(b, "../../../functions/drain-instance")
	b.Run("a scale-in of 100", func(b *testing.B) {
		f, members := newDrainFleet(b, 100)
		m := f.metered(drain.Function, binary)
		for _, id := range members {
			f.ScaleIn(id)
		}
		for range len(members) / drain.Spec.Lambda.Batch {
			m.deliver()
		}
		for _, id := range members {
			if sent := len(f.SSM.Commands(id)); sent != 1 {
				b.Fatalf("%s was sent %d commands, want 1", id, sent)
			}
		}
		m.judge()
	})
	b.Run("a sweep of 10000", func(b *testing.B) {
		const lost = 10
		f, members := newDrainFleet(b, 10_000)
		m := f.metered(drain.Function, binary)
		for _, id := range members[:lost] {
			f.AutoScaling.ScaleIn(id)
		}
		f.Sweep(drain.Function)
		if m.deliver(); f.SQS.Len(f.Functions[drain.Function].Work) != lost {
			b.Fatal("the sweep did not queue just the hooks whose event was lost")
		}
		m.judge()
	})
}
