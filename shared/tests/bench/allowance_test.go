package bench

import (
	"context"
	"errors"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
)

// wholeCoreMB is the memory at which Lambda gives a whole core. Less gets less in proportion.
const wholeCoreMB = 1769

// metered is a function whose invocations are judged by what its template gives it.
type metered struct {
	*process
	fleet fleet
	name  cleanup.Function
	// longest is the CPU time of the costliest invocation, and waited the wall time of the last.
	longest, waited time.Duration
	// label begins the name of each figure, where a benchmark has several functions.
	label string
}

func (f fleet) metered(name cleanup.Function, binary string) *metered {
	m := &metered{process: start(f.b, f.Rig, name, binary), fleet: f, name: name}
	f.b.Cleanup(m.stop)
	return m
}

// deliver runs one invocation on a full batch from the function's queue.
func (m *metered) deliver() { must(m.b, m.try()) }

// try is deliver for another goroutine than the benchmark's.
func (m *metered) try() error {
	deployed := m.fleet.Functions[m.name]
	delivery, err := m.fleet.SQS.Deliver(m.b.Context(), deployed.Work, deployed.Spec.Lambda.Batch,
		func(ctx context.Context, event []byte) ([]byte, error) {
			before, began := m.cpu(), time.Now()
			defer func() { m.longest, m.waited = max(m.longest, m.cpu()-before), time.Since(began) }()
			return m.invoke(ctx, event)
		})
	if err == nil && delivery.Received == 0 {
		return errors.New("nothing was due")
	}
	return err
}

// judge reports the costliest invocation. It fails one that needs over half of
// the memory, or whose CPU time at Lambda's share leaves under half of the timeout for waiting.
func (m *metered) judge() {
	size := m.fleet.Functions[m.name].Spec.Lambda
	atShare := m.longest * wholeCoreMB / time.Duration(size.MemoryMB)
	m.b.ReportMetric(m.peakMB(), m.label+"peak-MB")
	m.b.ReportMetric(m.longest.Seconds(), m.label+"cpu-s")
	m.b.ReportMetric(atShare.Seconds(), m.label+"s-at-lambda-share")
	if m.peakMB() > float64(size.MemoryMB)/2 || atShare > size.Timeout/2 {
		m.b.Errorf("%.0f MB and %s do not fit in half of %d MB and %s", m.peakMB(), atShare, size.MemoryMB, size.Timeout)
	}
	if dead := len(m.fleet.DeadLetters(m.name)); dead > 0 {
		m.b.Errorf("%d dead letters", dead)
	}
}
