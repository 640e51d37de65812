package bench

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleaners/catalog"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/sandbox"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeefs"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
)

// newHub deploys a hub of an organization, on a frozen clock. With one account and one region it is a plain stack.
func newHub(b *testing.B, accounts int, regions ...string) (*rig.Rig, []cleanup.Scope) {
	b.Helper()
	env := rig.Env{"SEXTON_REGIONS": strings.Join(regions, ","), "SEXTON_ENFORCE_IN": "all"}
	if accounts > 1 {
		env["SEXTON_ACCOUNTS"] = "organization"
	}
	r, err := rig.Deploy(b.Context(), sandbox.New(b, sandbox.Options{Frozen: true}), catalog.All, env)
	must(b, err)
	for i := 1; i < accounts; i++ {
		r.Join(fmt.Sprint(200000000000 + i))
	}
	scopes, err := r.Functions[chef].Router.Scopes.All(b.Context())
	must(b, err)
	must(b, r.Configure(nil)) // so that nothing is cached
	r.Gate.SetLatency(latency)
	return r, scopes
}

func addServer(r *rig.Rig) string {
	id := r.EC2.Launch(fakeec2.Instance{})
	r.Org.BootstrapIn(r.Scope, "web-"+id[3:], id)
	return id
}

// sweepAlone runs one function's sweep to its end, and says how long its invocations took together.
func sweepAlone(b *testing.B, r *rig.Rig, name cleanup.Function) (took time.Duration, invocations int) {
	b.Helper()
	r.Gate.Reset()
	r.Journal.Reset()
	r.Sweep(name)
	for queue := r.Functions[name].Work; r.SQS.Len(queue) > 0; invocations++ {
		due, _ := r.SQS.NextVisible(queue)
		r.Clock.AdvanceTo(due)
		began := time.Now()
		_, err := r.Deliver(b.Context(), name)
		took += time.Since(began)
		must(b, err)
	}
	for _, report := range r.Journal.Reports() {
		if report.Outcome == cleanup.Failed {
			b.Fatalf("%s: %s", report.Path(), report.Detail)
		}
	}
	return took, invocations
}

// BenchmarkHubSweep sweeps an organization in which each scope has two servers and a file system, all live.
func BenchmarkHubSweep(b *testing.B) {
	for _, accounts := range []int{50, 100, 200} {
		b.Run(fmt.Sprint("accounts=", accounts), func(b *testing.B) {
			hub, scopes := newHub(b, accounts, "eu-west-1", "eu-central-1", "us-west-2")
			single, _ := newHub(b, 1)
			for _, scope := range scopes {
				in := hub.In(scope)
				in.EFS.AddFileSystem(fakeefs.FileSystem{Tags: map[string]string{"sexton:owned-by": addServer(in)}})
				addServer(in)
				addServer(single)
				addServer(single)
			}
			for _, name := range hub.Names() {
				b.Run(string(name), func(b *testing.B) {
					took, invocations := sweepAlone(b, hub, name)
					b.ReportMetric(took.Seconds(), "s")
					b.ReportMetric(float64(invocations), "invocations")
					b.ReportMetric(float64(len(hub.Gate.Calls()))/float64(len(scopes)), "calls/scope")
					b.ReportMetric(float64(len(hub.Journal.Log()))/1000, "log-KB")
					for _, service := range []string{gate.Chef, gate.DynamoDB, gate.SQS, gate.SecretsManager, gate.STS} {
						b.ReportMetric(float64(hub.Gate.Count(service, "")), service+"-requests")
					}
					if name == chef {
						sweepAlone(b, single, chef)
						if got, want := hub.Gate.Count(gate.Chef, ""), single.Gate.Count(gate.Chef, ""); got != want {
							b.Fatalf("%d Chef requests, and one account with the same nodes makes %d", got, want)
						}
					}
				})
			}
		})
	}
}

// BenchmarkHubEvent times a lone termination at home and in a member, once the first has filled the caches.
func BenchmarkHubEvent(b *testing.B) {
	const events = 9
	hub, scopes := newHub(b, 2, "eu-west-1")
	for where, scope := range map[string]cleanup.Scope{"home": scopes[0], "member": scopes[len(scopes)-1]} {
		in := hub.In(scope)
		var times []time.Duration
		for range 1 + events {
			id := addServer(in)
			in.EC2.Terminate(id)
			hub.Gate.Reset()
			began := time.Now()
			_, err := hub.Invoke(b.Context(), chef, in.Events.InstanceState(id, "terminated").JSON())
			times = append(times, time.Since(began))
			must(b, err)
		}
		if left := hub.Org.NodeNames(); len(left) > 0 {
			b.Fatalf("%s are left", left)
		}
		b.ReportMetric(ms(slices.Sorted(slices.Values(times[1:]))[events/2]), where+"-ms")
		b.ReportMetric(float64(len(hub.Gate.Calls())), where+"-calls")
	}
}
