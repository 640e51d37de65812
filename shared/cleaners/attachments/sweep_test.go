package attachments_test

import (
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleaners/attachments"
	"github.com/sexton/sexton/shared/cleaners/recorder"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
)

func TestASweepGoesOnFromItsLastPageAfterAColdStart(t *testing.T) {
	const pages = 3
	w := withNoGrace(t)
	first, unowned := w.markedVolume(), ""
	for range pages*500 - 400 {
		unowned = w.markedVolume()
	}
	last, nic := w.markedVolume(), w.addInterface(marked(nil))
	id := w.startWith(first, last, nic)
	w.EC2.Terminate(id)
	w.Send(recorder.Function, w.Events.InstanceState(id, "terminated").String())
	w.RunFor(time.Minute)
	w.Gate.Reset()
	w.Slowing("DescribeVolumes", attachments.Spec.Lambda.Timeout)

	w.Sweep(attachments.Function)
	for page := 1; page <= pages; page++ {
		w.InvokeCold(attachments.Function)
		if n := w.Gate.Count(gate.EC2, "DescribeVolumes"); n != page {
			t.Fatalf("%d page requests in %d invocations", n, page)
		}
	}
	w.StopBreaking()
	w.InvokeCold(attachments.Function)

	if n := w.Gate.Count(gate.EC2, "DescribeVolumes"); n != pages {
		t.Errorf("%d requests for %d pages", n, pages)
	}
	w.Settle()
	w.gone(first, last, nic)
	w.stay(unowned)
	w.NoDeadLetters()
}
