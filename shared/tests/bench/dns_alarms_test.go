package bench

import (
	"fmt"
	"testing"

	"golang.org/x/sync/errgroup"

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

// deadEntries is how many of a listing's entries are to go. Each is read for its plan, and again for its removal.
const deadEntries = 20

// listedService is a cleaner that has to list all of a service's entries.
type listedService struct {
	spec                   cleanup.Spec
	env                    rig.Env
	service, list, removal string
	// otherLists is how many of a batch's calls of that kind are no part of a listing.
	pageSize, otherLists int
	add                  func(f fleet, name, instanceID, ip string)
}

// BenchmarkAlarms includes the waits by which the function keeps to CloudWatch's rate limits.
func BenchmarkAlarms(b *testing.B) {
	listedService{
		spec: alarms.Spec, env: rig.Env{"AlarmsMode": "enforce", "SEXTON_ALARMS_GRACE": "0s"},
		service: gate.CloudWatch, list: "DescribeAlarms", removal: "DeleteAlarms",
		pageSize: 100, otherLists: 2*deadEntries + 1, // the last is of composite alarms
		add: func(f fleet, name, id, _ string) { f.CloudWatch.PutAlarm(fakecloudwatch.CPUAlarm(name, id)) },
	}.run(b)
}

// BenchmarkDNS includes the waits by which the function keeps to Route 53's rate limit.
func BenchmarkDNS(b *testing.B) {
	listedService{
		spec: dns.Spec, env: rig.Env{"SEXTON_DNS_ZONES": "Z1", "SEXTON_DNS_GRACE": "0s"},
		service: gate.Route53, list: "ListResourceRecordSets", removal: "ChangeResourceRecordSets",
		pageSize: 300, otherLists: 2 * deadEntries,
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
		b.Run(fmt.Sprint("entries=", entries), func(b *testing.B) {
			batch, sweep := s.stage(b, binary, entries, false), s.stage(b, binary, entries, true)
			// Each has an account of its own, and spends its time waiting for that one's rate limit.
			var both errgroup.Group
			for _, m := range []*metered{batch, sweep} {
				both.Go(m.try)
			}
			must(b, both.Wait())
			s.report(batch, entries, s.otherLists, batch.fleet.Gate.Count(s.service, s.removal))
			s.report(sweep, entries, 0, sweep.fleet.SQS.Len(sweep.fleet.Functions[s.spec.Function].Work))
		})
	}
}

// stage sets up one invocation: a batch that removes the entries of the dead, or a sweep that queues them.
func (s listedService) stage(b *testing.B, binary string, entries int, sweep bool) *metered {
	b.Helper()
	f, name := newFleet(b, s.env), s.spec.Function
	var ids []string
	for i := range entries {
		id, ip := f.newID(), fmt.Sprintf("198.%d.%d.%d", 18+i>>16, i>>8&0xff, i&0xff)
		if s.add(f, fmt.Sprintf("host-%06d.example.com", i), id, ip); i < deadEntries {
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
	m := f.metered(name, binary)
	if m.label = "batch-"; sweep {
		m.label = "sweep-"
		f.Sweep(name)
	}
	f.Gate.Reset()
	return m
}

func (s listedService) report(m *metered, entries, otherLists, done int) {
	if done != deadEntries {
		m.b.Errorf("%d entries were dealt with, want %d", done, deadEntries)
	}
	// A listing that outlasts a plan's age makes the batch read its entries again, which is far less than another.
	lists, pages := m.fleet.Gate.Count(s.service, s.list)-otherLists, (entries+s.pageSize-1)/s.pageSize
	if lists/pages != 1 {
		m.b.Errorf("%d calls of %s, where one listing takes %d", lists, s.list, pages)
	}
	m.b.ReportMetric(m.waited.Seconds(), m.label+"s")
	m.b.ReportMetric(float64(m.fleet.Gate.Count(s.service, "")), m.label+"service-calls")
	m.b.ReportMetric(float64(m.fleet.Gate.Count(gate.DynamoDB, "")), m.label+"ledger-calls")
	m.judge()
}
