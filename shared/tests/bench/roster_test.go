package bench

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleaners/catalog"
	"github.com/sexton/sexton/shared/cleaners/recorder"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/sandbox"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
)

// BenchmarkRoster measures the hourly sweep of a fleet that the roster already has, and counts what AWS bills for.
func BenchmarkRoster(b *testing.B) {
	const n, sample = 10_000, 200
	f := newFleet(b, rig.Env{"SEXTON_ROSTER": "on"})
	f.Gate.SetLatency(0)
	launch := func(i int) string {
		return f.EC2.Launch(fakeec2.Instance{ID: f.newID(), Tags: map[string]string{"Name": fmt.Sprint("web-", i)}})
	}
	for i := range sample {
		launch(n - 1 - i)
	}
	f.Sweep(recorder.Function)
	must(b, f.Drain(b.Context()))
	items, err := f.Items(b.Context(), f.Table)
	must(b, err)
	units, stored := 0, 0
	for _, item := range items {
		size := itemSize(item)
		units, stored = units+(size+1023)/1024, stored+size
	}
	if len(items) < sample {
		b.Fatalf("the ledger has %d items", len(items))
	}
	b.ReportMetric(float64(units)/sample, "write-units/instance")
	b.ReportMetric(float64(stored)/sample, "ledger-bytes/instance")

	f.recordRows(n-sample, launch)
	f.Gate.SetLatency(latency)
	f.Gate.Reset()
	m := f.metered(recorder.Function, build(b, "../../../functions/record-instance"))
	before := f.TableUnits()
	f.Sweep(recorder.Function)
	m.deliver()
	readUnits, writeUnits := float64(f.TableUnits().Reads-before.Reads), float64(f.TableUnits().Writes-before.Writes)
	b.ReportMetric(readUnits, "read-units/sweep")
	b.ReportMetric(writeUnits, "write-units/sweep")
	b.ReportMetric(m.waited.Seconds(), "s/sweep")
	b.ReportMetric(float64(len(f.Gate.Calls())), "calls/sweep")
	if queued := f.Gate.Count(gate.SQS, ""); queued > 0 {
		b.Fatalf("%d sends for a fleet that has not changed", queued)
	}
	m.judge()

	// The prices are those of docs/performance.md. Each record is written again half-way to its expiry.
	const sweeps, perGBSecond, perRead, perWrite, perGB = 730, 0.0000133, 0.125e-6, 0.625e-6, 0.25 + 0.20
	memoryMB := float64(recorder.Spec.Lambda.MemoryMB)
	billed := m.longest.Seconds()*wholeCoreMB/memoryMB + (latency * time.Duration(len(f.Gate.Calls()))).Seconds()
	renewals := float64(sweeps*time.Hour) / float64(cleanup.Retention/2)
	b.ReportMetric(sweeps*(billed*memoryMB/1024*perGBSecond+readUnits*perRead+writeUnits*perWrite), "usd/month-sweeping")
	b.ReportMetric((float64(units)*renewals*perWrite+float64(stored)/1e9*perGB)*n/sample, "usd/month-storing")
}

// recordRows launches instances, and gives each only its row, since a sweep reads nothing else.
func (f fleet) recordRows(n int, launch func(i int) string) {
	e := f.Functions[recorder.Function].Engine
	for first := 0; first < n; first += 1000 {
		var work []cleanup.Work
		for i := first; i < min(first+1000, n); i++ {
			work = append(work, cleanup.Work{Ref: cleanup.Ref{Kind: cleanup.Instance, ID: launch(i)}, Origin: cleanup.FromSweep})
		}
		for _, observed := range e.Cleaner.Observe(f.b.Context(), e.Ledger, work) {
			plan := observed(f.Clock.Now())[0]
			must(f.b, plan.Err)
			_, err := e.Ledger.Put(f.b.Context(), plan.Writes.Done[0])
			must(f.b, err)
		}
	}
}

// BenchmarkLargeRoster sweeps 200,000 instances in one scope, of which one is new and one has vanished. Every
// invocation starts cold, and has the CPU time that Lambda's share would give it before the timeout.
func BenchmarkLargeRoster(b *testing.B) {
	const n = 200_000
	r, err := rig.Deploy(b.Context(), sandbox.New(b, sandbox.Options{}), catalog.All, rig.Env{"SEXTON_ROSTER": "on"})
	must(b, err)
	f, last := fleet{Rig: r, b: b, ids: rand.New(rand.NewPCG(1, 1))}, ""
	f.recordRows(n, func(int) string { last = f.EC2.Launch(fakeec2.Instance{ID: f.newID()}); return last })
	f.EC2.Forget(last)
	f.EC2.Launch(fakeec2.Instance{ID: f.newID()})
	binary, queue := build(b, "../../../functions/record-instance"), f.Functions[recorder.Function].Work
	f.Gate.SetLatency(latency)
	f.Gate.Reset()

	f.Sweep(recorder.Function)
	invocations, peak, cpu := 0, 0.0, time.Duration(0)
	for ; f.SQS.Len(queue) > 0; invocations++ {
		m := f.metered(recorder.Function, binary)
		m.timeout = m.timeout * time.Duration(recorder.Spec.Lambda.MemoryMB) / wholeCoreMB
		m.deliver()
		peak, cpu = max(peak, m.peakMB()), cpu+m.cpu()
	}
	if pages := f.Gate.Count(gate.EC2, "DescribeInstances"); pages < n/1000 || pages > n/1000+10 || peak > 256 {
		b.Errorf("%d page requests, and %.0f MB", pages, peak)
	}
	b.ReportMetric(float64(invocations), "invocations")
	b.ReportMetric(cpu.Seconds(), "cpu-s")
	b.ReportMetric(peak, "peak-MB")
}
