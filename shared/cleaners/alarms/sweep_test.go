package alarms_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleaners/alarms"
	"github.com/sexton/sexton/shared/cleaners/recorder"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakecloudwatch"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
)

func TestASweepGoesOnFromItsLastPageAfterAColdStart(t *testing.T) {
	const pages = 12
	w := deploy(t, nil)
	for _, name := range []string{"first", "the-last"} {
		id := w.watched(name)
		w.EC2.Terminate(id)
		w.tell(id, recorder.Function)
	}
	live := w.watched("live")
	for i := range pages*100 - 50 {
		w.CloudWatch.PutAlarm(fakecloudwatch.CPUAlarm(fmt.Sprintf("more-%04d", i), live))
	}
	w.RunFor(time.Hour)
	w.Gate.Reset()
	w.Slowing("DescribeAlarms", 2*time.Minute)

	w.Sweep(alarms.Function)
	for range 3 {
		w.InvokeCold(alarms.Function)
	}

	if n := w.Gate.Count(gate.CloudWatch, "DescribeAlarms"); n != pages || w.listings() != 1 {
		t.Errorf("%d requests for %d pages, in %d listings", n, pages, w.listings())
	}
	w.StopBreaking()
	w.SettleCold(alarms.Function)
	w.deleted("first")
	w.deleted("the-last")
	w.survives("live", "")
	w.NoDeadLetters()
}
