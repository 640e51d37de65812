package drain_test

import (
	"slices"
	"testing"

	"github.com/sexton/sexton/shared/cleaners/drain"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeautoscaling"
)

func TestASweepGoesOnFromItsLastPageAfterAColdStart(t *testing.T) {
	const pages, list = 3, "DescribeAutoScalingInstances"
	w := newWorld(t, nil)
	var ids []string
	for range pages * 50 {
		ids = append(ids, w.member(patient, "push"))
	}
	slices.Sort(ids)
	held := []string{ids[0], ids[len(ids)-1]}
	for _, id := range held {
		w.AutoScaling.ScaleIn(id)
	}
	w.Slowing(list, drain.Spec.Lambda.Timeout)

	w.Sweep(drain.Function)
	for page := 1; page <= pages; page++ {
		w.InvokeCold(drain.Function)
		if n := w.Gate.Count("", list); n != page {
			t.Fatalf("%d page requests in %d invocations", n, page)
		}
	}
	w.StopBreaking()
	w.Settle()

	for _, id := range held {
		w.ran(id, "push")
		w.answered(id, fakeautoscaling.Continue, (pages+1)*drain.Spec.Lambda.Timeout)
	}
	w.ran(ids[1])
	w.NoDeadLetters()
}
