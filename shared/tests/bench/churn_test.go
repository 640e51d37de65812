package bench

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleaners/alarms"
	"github.com/sexton/sexton/shared/cleaners/catalog"
	"github.com/sexton/sexton/shared/cleaners/dns"
	"github.com/sexton/sexton/shared/cleaners/recorder"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/engine/function"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/sandbox"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakecloudwatch"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeroute53"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
)

// BenchmarkChurn ends an instance every ten seconds for two hours, among 10,000 entries, and counts the second hour's
// calls. Two containers take the batches in turn, on the sandbox's clock, with the default graces.
func BenchmarkChurn(b *testing.B) {
	const entries, every = 10_000, 10 * time.Second
	zone := rig.Env{"SEXTON_DNS_ZONES": "Z1", "SEXTON_DNS_PER_HOUR": "1000"}
	addRecord := func(r *rig.Rig, name, _, ip string) { r.Route53.Put("Z1", fakeroute53.Record(name, "A", ip)) }
	for _, c := range []struct {
		title   string
		name    cleanup.Function
		private bool
		service string
		env     rig.Env
		add     func(r *rig.Rig, name, id, ip string)
		removal string
	}{
		{"PublicZone", dns.Function, false, gate.Route53, zone, addRecord, "ChangeResourceRecordSets"},
		{"PrivateZone", dns.Function, true, gate.Route53, zone, addRecord, "ChangeResourceRecordSets"},
		{"Alarms", alarms.Function, false, gate.CloudWatch,
			rig.Env{"AlarmsMode": "enforce", "SEXTON_ALARMS_PER_HOUR": "1000"},
			func(r *rig.Rig, name, id, _ string) { r.CloudWatch.PutAlarm(fakecloudwatch.CPUAlarm(name, id)) },
			"DeleteAlarms"},
	} {
		b.Run(c.title, func(b *testing.B) {
			r, err := rig.Deploy(b.Context(), sandbox.New(b, sandbox.Options{Frozen: true}), catalog.All, c.env)
			must(b, err)
			if r.Route53.PutZone("Z1"); c.private {
				r.EC2.PutVPC(fakeec2.VPC{ID: fakeec2.DefaultVPC, Ranges: []string{"10.0.0.0/16"}})
				r.Route53.PutZone("Z1", fakeroute53.VPC(fakeec2.DefaultVPC, rig.Home.Region))
			}
			f, endsInHour := fleet{Rig: r, b: b, ids: rand.New(rand.NewPCG(1, 1))}, int(time.Hour/every)
			var ids []string
			for i := range entries {
				id, ip := f.newID(), fmt.Sprintf("198.18.%d.%d", i>>8, i&0xff)
				inst := fakeec2.Instance{ID: id, PublicIP: ip}
				if c.private {
					ip = fmt.Sprintf("10.0.%d.%d", i>>8, i&0xff)
					inst = fakeec2.Instance{ID: id, PrivateDNSName: fmt.Sprintf("ip-10-0-%d-%d.ec2.internal", i>>8, i&0xff)}
				}
				if c.add(r, fmt.Sprintf("host-%05d.example.com", i), id, ip); i < 2*endsInHour {
					ids = append(ids, r.EC2.Launch(inst))
					r.AnnounceState(id, "running")
				}
			}
			must(b, r.Drain(b.Context()))
			first := r.Functions[c.name].Function
			must(b, r.Configure(nil))
			containers := []*function.Function{first, r.Functions[c.name].Function}

			for i, id := range ids {
				if i%endsInHour == 0 {
					r.Gate.Reset()
				}
				r.Functions[c.name].Function = containers[i%len(containers)]
				f.end(id, recorder.Function)
				f.end(id, c.name)
				must(b, r.RunFor(b.Context(), every/2))
				if i%endsInHour == 0 {
					r.Sweep(c.name)
				}
				must(b, r.RunFor(b.Context(), every/2))
			}

			listings := len(slices.DeleteFunc(r.Gate.Calls(), func(call gate.Call) bool {
				return call.Service != c.service || !call.Unbounded
			}))
			if removed := r.Gate.Count(c.service, c.removal); removed < endsInHour*9/10 {
				b.Errorf("only %d of %d entries were removed", removed, endsInHour)
			}
			byAction := map[string]int{}
			for _, call := range r.Gate.Calls() {
				if call.Service == c.service {
					byAction[call.Action]++
				}
			}
			b.Log(byAction)
			b.ReportMetric(float64(listings), "listings/hour")
			b.ReportMetric(float64(r.Gate.Count(c.service, ""))/time.Hour.Seconds(), "calls/s")
		})
	}
}
