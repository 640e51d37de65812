package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleaners/alarms"
	"github.com/sexton/sexton/shared/cleaners/dns"
	"github.com/sexton/sexton/shared/cleaners/recorder"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakecloudwatch"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeroute53"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
)

// listedService is a cleaner that has to list all of a service's entries.
type listedService struct {
	spec             cleanup.Spec
	env              rig.Env
	service, removal string
	add              func(f fleet, name, instanceID, ip string)
}

// BenchmarkAlarms includes the waits by which the function keeps to CloudWatch's rate limits.
func BenchmarkAlarms(b *testing.B) {
	listedService{
		spec: alarms.Spec, env: rig.Env{"AlarmsMode": "enforce", "SEXTON_ALARMS_GRACE": "0s"},
		service: gate.CloudWatch, removal: "DeleteAlarms",
		add: func(f fleet, name, id, _ string) { f.CloudWatch.PutAlarm(fakecloudwatch.CPUAlarm(name, id)) },
	}.run(b)
}

// BenchmarkDNS includes the waits by which the function keeps to Route 53's rate limit.
func BenchmarkDNS(b *testing.B) {
	listedService{
		spec: dns.Spec, env: rig.Env{"SEXTON_DNS_ZONES": "Z1", "SEXTON_DNS_GRACE": "0s"},
		service: gate.Route53, removal: "ChangeResourceRecordSets",
		add: func(f fleet, name, _, ip string) {
			f.Route53.PutZone("Z1")
			f.Route53.Put("Z1", fakeroute53.Record(name, "A", ip))
		},
	}.run(b)
}

func (s listedService) run(b *testing.B) {
	b.Helper()
	binary := build(b, "../../../functions/"+s.spec.Folder)
	for _, entries := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint("batch-", entries), func(b *testing.B) { s.measure(b, binary, entries, false) })
		b.Run(fmt.Sprint("sweep-", entries), func(b *testing.B) { s.measure(b, binary, entries, true) })
	}
}

// measure takes one invocation: a batch that removes the entries of twenty instances, or a sweep that queues them.
func (s listedService) measure(b *testing.B, binary string, entries int, sweep bool) {
	b.Helper()
	const dead = 20
	f, name := newFleet(b, s.env), s.spec.Function
	var ids []string
	for i := range entries {
		id, ip := f.newID(), fmt.Sprintf("198.%d.%d.%d", 18+i>>16, i>>8&0xff, i&0xff)
		if s.add(f, fmt.Sprintf("host-%06d.example.com", i), id, ip); i < dead {
			ids = append(ids, f.EC2.Launch(fakeec2.Instance{ID: id, PublicIP: ip}))
			f.AnnounceState(id, "running")
		}
	}
	_, err := f.Deliver(b.Context(), recorder.Function)
	must(b, err)
	for _, id := range ids {
		if f.end(id, recorder.Function); !sweep {
			f.end(id, name)
		}
	}
	_, err = f.Deliver(b.Context(), recorder.Function)
	must(b, err)
	if sweep {
		f.Sweep(name)
	}

	f.Gate.Reset()
	m, began := f.metered(name, binary), time.Now()
	m.deliver()
	done := f.Gate.Count(s.service, s.removal)
	if sweep {
		done = f.SQS.Len(f.Functions[name].Work)
	}
	if done != dead {
		b.Fatalf("%d entries were dealt with, want %d", done, dead)
	}
	b.ReportMetric(time.Since(began).Seconds(), "s")
	b.ReportMetric(float64(f.Gate.Count(s.service, "")), "service-calls")
	b.ReportMetric(float64(f.Gate.Count(gate.DynamoDB, "")), "ledger-calls")
	m.judge()
}
