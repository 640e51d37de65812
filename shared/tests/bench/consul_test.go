package bench

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleaners/consul"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeconsul"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakesqs"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
	"github.com/sexton/sexton/shared/testkit/scene"
)

// BenchmarkConsul measures a cold function, in a catalog where every node has an agent: one
// batch of 100 terminations, and then one sweep that finds nothing more.
func BenchmarkConsul(b *testing.B) {
	const ended = 100
	binary := build(b, "../../../functions/deregister-consul")
	for _, nodes := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint("nodes=", nodes), func(b *testing.B) {
			f := newFleet(b, scene.WithConsul(nil))
			model, _ := scene.ServeConsul(b, f.Rig)
			for i := range nodes {
				id, name := f.newID(), fmt.Sprint("web-", i)
				model.Join(fakeconsul.Agent{
					Name: name, Address: fmt.Sprintf("10.%d.%d.%d", i>>16, i>>8&255, i&255),
					Meta: map[string]string{"instance-id": id},
				})
				if i < ended {
					model.SetStatus(name, fakeconsul.Failed)
					f.end(f.EC2.Launch(fakeec2.Instance{ID: id}), consul.Function)
				}
			}
			measure := func(what string, work func(*process) error) {
				p := start(b, f.Rig, consul.Function, binary)
				defer p.stop()
				f.Gate.Reset()
				began := time.Now()
				must(b, work(p))
				b.ReportMetric(time.Since(began).Seconds(), what+"-s")
				b.ReportMetric(p.cpu().Seconds(), what+"-cpu-s")
				b.ReportMetric(p.peakMB(), what+"-peak-MB")
				b.ReportMetric(float64(f.Gate.Count(fakeconsul.Service, "")), what+"-consul-calls")
				b.ReportMetric(float64(f.Gate.Count(gate.DynamoDB, "")), what+"-ledger-calls")
				b.ReportMetric(float64(f.Gate.Count(fakeconsul.Service, "Nodes")), what+"-listings")
			}
			measure("batch", func(p *process) error {
				// On a slow machine some plans grow too old, and are made again in a later invocation.
				return f.poll(consul.Function, func() (fakesqs.Delivery, error) {
					return f.SQS.Deliver(b.Context(), f.Functions[consul.Function].Work, ended, p.invoke)
				})
			})
			if left, _ := model.Nodes(b.Context()); len(left) != 1+nodes-ended {
				b.Fatalf("%d nodes are left", len(left))
			}
			measure("sweep", func(p *process) error {
				reply, err := p.invoke(b.Context(), f.Events.Scheduled().JSON())
				if err == nil && !bytes.Contains(reply, []byte(`"swept"`)) {
					return fmt.Errorf("the sweep did not finish: %s", reply)
				}
				return err
			})
		})
	}
}
