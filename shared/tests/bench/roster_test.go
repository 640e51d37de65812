package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/sexton/sexton/shared/cleaners/recorder"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
)

// BenchmarkRoster measures the hourly sweep of a fleet that the roster already has, and counts what AWS bills for.
func BenchmarkRoster(b *testing.B) {
	const n = 10_000
	f := newFleet(b, rig.Env{"SEXTON_ROSTER": "on"})
	f.Gate.SetLatency(0)
	for i := range n {
		f.EC2.Launch(fakeec2.Instance{ID: f.newID(), Tags: map[string]string{"Name": fmt.Sprint("web-", i)}})
	}
	f.Sweep(recorder.Function)
	must(b, f.Drain(b.Context()))
	items, err := f.Items(b.Context(), f.Table)
	must(b, err)
	units, stored, listed := 0, 0, 0
	for _, item := range items {
		size := itemSize(item)
		units, stored = units+(size+1023)/1024, stored+size
		if pk, ok := item["pk"].(*types.AttributeValueMemberS); ok && strings.HasSuffix(pk.Value, "/fact/roster") {
			listed += size
		}
	}
	if len(items) < n {
		b.Fatalf("the ledger has %d items", len(items))
	}
	b.ReportMetric(float64(units)/n, "write-units/instance")
	b.ReportMetric(float64(stored)/n, "ledger-bytes/instance")
	b.ReportMetric(float64(listed)/4096, "read-units/sweep")

	f.Gate.SetLatency(latency)
	f.Gate.Reset()
	m := f.metered(recorder.Function, build(b, "../../../functions/record-instance"))
	f.Sweep(recorder.Function)
	began := time.Now()
	m.deliver()
	b.ReportMetric(time.Since(began).Seconds(), "s/sweep")
	b.ReportMetric(float64(len(f.Gate.Calls())), "calls/sweep")
	if queued := f.Gate.Count(gate.SQS, ""); queued > 0 {
		b.Fatalf("%d sends for a fleet that has not changed", queued)
	}
	m.judge()
}
