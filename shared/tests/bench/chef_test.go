package bench

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sexton/sexton/shared/cleaners/chefnode"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakechef"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
)

// BenchmarkLargestNodes cleans one batch of nodes that are just within the limit on a reply.
// Normal attributes cost more than automatic ones, since they go into the snapshot.
func BenchmarkLargestNodes(b *testing.B) {
	const nodes, size = 16, 15_000_000
	binary := build(b, chefFunction)
	for level, node := range map[string]fakechef.Node{
		"automatic": {Padding: size},
		"normal":    {Normal: map[string]any{"blob": strings.Repeat("x", size)}},
	} {
		b.Run(level, func(b *testing.B) {
			f := newFleet(b, nil)
			p := f.warm(binary, func(*process) {})
			for i := range nodes {
				id := f.EC2.Launch(fakeec2.Instance{ID: f.newID()})
				node.Name, node.InstanceID, node.CheckedIn = fmt.Sprint("large-", i), id, f.Clock.Now()
				node.Hostname = node.Name
				f.Org.PutNode(node)
				f.Org.PutClient(fakechef.Client{Name: node.Name})
				f.end(id, chef)
			}
			invocations := 0
			for ; len(f.Org.NodeNames()) > 0 && invocations < nodes; invocations++ {
				_, err := f.SQS.Deliver(b.Context(), f.Functions[chef].Work, nodes, p.invoke)
				must(b, err)
			}
			f.requireNoNodes()
			if limit := float64(chefnode.Spec.Lambda.MemoryMB) / 2; p.peakMB() > limit {
				b.Errorf("the peak is %.0f MB, and half of the function's memory is %.0f", p.peakMB(), limit)
			}
			b.ReportMetric(p.peakMB(), "peak-MB")
			b.ReportMetric(p.cpu().Seconds(), "cpu-s")
			b.ReportMetric(float64(invocations), "invocations")
		})
	}
}

// BenchmarkChefLoad takes ten times the usual load: nodes of 100 KB, five at once, and a sweep of 1,000.
func BenchmarkChefLoad(b *testing.B) {
	binary := build(b, chefFunction)
	b.Run("50 nodes of 1 MB", func(b *testing.B) {
		f := newFleet(b, nil)
		m := f.metered(chef, binary)
		for range 50 {
			f.end(f.managed(10*nodeSize), chef)
		}
		m.deliver()
		f.requireNoNodes()
		m.judge()
	})
	b.Run("a sweep of 10000", func(b *testing.B) {
		f := newFleet(b, nil)
		m := f.metered(chef, binary)
		for range 10_000 {
			f.managed(0)
		}
		f.Sweep(chef)
		m.deliver()
		m.judge()
	})
}
