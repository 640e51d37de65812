package bench

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleaners/catalog"
	"github.com/sexton/sexton/shared/cleaners/chefnode"
	"github.com/sexton/sexton/shared/cleaners/filesystem"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/sandbox"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakechef"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeefs"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
)

const (
	latency  = 20 * time.Millisecond
	nodeSize = 100_000
	chef     = chefnode.Function
)

// fleet is a deployment on the real clock, in which every call takes 20 ms.
type fleet struct {
	*rig.Rig
	b   *testing.B
	ids *rand.Rand
}

func newFleet(b *testing.B, env rig.Env) fleet {
	b.Helper()
	r, err := rig.Deploy(b.Context(), sandbox.New(b, sandbox.Options{}), catalog.All, env)
	must(b, err)
	r.Gate.SetLatency(latency)
	r.EC2.SetFullSize()
	return fleet{Rig: r, b: b, ids: rand.New(rand.NewPCG(1, 1))}
}

// newID is spread as EC2's are: a zero, then random digits.
func (f fleet) newID() string { return fmt.Sprintf("i-0%016x", f.ids.Uint64()) }

// managed launches an instance with a Chef node of the given size.
func (f fleet) managed(size int) string {
	id := f.newID()
	name := "web-" + id[3:]
	f.EC2.Launch(fakeec2.Instance{ID: id, Tags: map[string]string{"Name": name}})
	f.Org.PutNode(fakechef.Node{Name: name, Hostname: name, InstanceID: id, CheckedIn: f.Clock.Now(), Padding: size})
	f.Org.PutClient(fakechef.Client{Name: name})
	return id
}

func (f fleet) end(id string, name cleanup.Function) {
	f.EC2.Terminate(id)
	f.Send(name, f.Events.InstanceState(id, "terminated").String())
}

func (f fleet) requireNoNodes() {
	f.b.Helper()
	if left, dead := len(f.Org.NodeNames()), len(f.DeadLetters(chef)); left+dead > 0 {
		f.b.Fatalf("%d nodes are left, and %d events are dead-lettered", left, dead)
	}
}

// batch ends n managed instances, and times the one invocation that deregisters them.
func (f fleet) batch(p *process, n, size int) time.Duration {
	for range n {
		f.end(f.managed(size), chef)
	}
	began := time.Now()
	_, err := f.SQS.Deliver(f.b.Context(), f.Functions[chef].Work, n, p.invoke)
	took := time.Since(began)
	must(f.b, err)
	f.requireNoNodes()
	return took
}

// single times the baseline on one instance.
func (f fleet) single(p *process) time.Duration {
	id := f.managed(nodeSize)
	f.EC2.Terminate(id)
	began := time.Now()
	_, err := p.invoke(f.b.Context(), f.Events.InstanceState(id, "terminated").JSON())
	took := time.Since(began)
	must(f.b, err)
	f.requireNoNodes()
	return took
}

func ms(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

func median(runs int, measure func() time.Duration) time.Duration {
	times := make([]time.Duration, runs)
	for i := range times {
		times[i] = measure()
	}
	slices.Sort(times)
	return times[runs/2]
}

// warm starts a function and has it do its work once, so that it has its connections.
func (f fleet) warm(binary string, work func(*process)) *process {
	p := start(f.b, f.Rig, chef, binary)
	f.b.Cleanup(p.stop)
	work(p)
	f.Gate.Reset()
	return p
}

func BenchmarkDeregister(b *testing.B) {
	const runs = 9
	sexton, baseline := build(b, chefFunction), build(b, baselineFunction)
	var yardstick time.Duration
	b.Run("baseline", func(b *testing.B) {
		f := newFleet(b, nil)
		p := f.warm(baseline, func(p *process) { f.single(p) })
		cpu := p.cpu()
		yardstick = median(5*runs, func() time.Duration { return f.single(p) })
		b.ReportMetric(ms(yardstick), "ms/node")
		b.ReportMetric(ms(p.cpu()-cpu)/(5*runs), "cpu-ms/node")
		b.ReportMetric(float64(f.Gate.Count(gate.Chef, ""))/(5*runs), "chef-requests/node")
	})
	for _, n := range []int{1, 10, 50, 100} {
		b.Run(fmt.Sprint("batch=", n), func(b *testing.B) {
			f := newFleet(b, nil)
			p := f.warm(sexton, func(p *process) { f.batch(p, n, nodeSize) })
			cpu, nodes := p.cpu(), float64(runs*n)
			perNode := ms(median(runs, func() time.Duration { return f.batch(p, n, nodeSize) })) / float64(n)
			b.ReportMetric(perNode, "ms/node")
			b.ReportMetric(perNode/ms(yardstick), "of-baseline")
			b.ReportMetric(ms(p.cpu()-cpu)/nodes, "cpu-ms/node")
			b.ReportMetric(float64(f.Gate.Count(gate.Chef, ""))/nodes, "chef-requests/node")
		})
	}
}

func BenchmarkUnmanaged(b *testing.B) {
	const n = 50
	for _, name := range []cleanup.Function{chef, filesystem.Function} {
		b.Run(string(name), func(b *testing.B) {
			f := newFleet(b, nil)
			for range 50 {
				f.EFS.AddAccessPoint(fakeefs.AccessPoint{FileSystemID: f.EFS.AddFileSystem(fakeefs.FileSystem{})})
			}
			for range n {
				f.end(f.EC2.Launch(fakeec2.Instance{}), name)
			}
			f.Gate.Reset()
			// The first pass of a cold function is the dearest: it reads the secret and sends the second looks.
			_, err := f.Deliver(b.Context(), name)
			must(b, err)
			b.ReportMetric(float64(len(f.Gate.Calls()))/n, "calls/termination")
		})
	}
}

func BenchmarkStart(b *testing.B) {
	const runs = 101
	f := newFleet(b, nil)
	ignored := f.Events.InstanceState(f.newID(), "running").JSON()
	binaries := []string{build(b, chefFunction), build(b, bareFunction)}
	times := make([][]time.Duration, len(binaries))
	for range runs {
		for i, binary := range binaries {
			began := time.Now()
			p := start(b, f.Rig, chef, binary)
			_, err := p.invoke(b.Context(), ignored)
			times[i] = append(times[i], time.Since(began))
			p.stop()
			must(b, err)
		}
	}
	sexton, bare := slices.Sorted(slices.Values(times[0]))[runs/2], slices.Sorted(slices.Values(times[1]))[runs/2]
	b.ReportMetric(ms(sexton), "ms")
	b.ReportMetric(ms(bare), "bare-ms")
	b.ReportMetric(ms(sexton)/ms(bare), "x-bare")
}
