package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleaners/builder"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
)

// BenchmarkPackerLeftovers measures a sweep's listing and then one batch, among equal numbers of each kind.
// EC2's quotas keep a region near the smaller size, so only that one has to fit the function.
func BenchmarkPackerLeftovers(b *testing.B) {
	binary := build(b, "../../../functions/terminate-builder")
	for _, n := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint("leftovers=", n), func(b *testing.B) {
			f := newFleet(b, rig.Env{"SEXTON_BUILDER_LEFTOVERS": "on", "SEXTON_BUILDER_PER_HOUR": "10"})
			made, marked := f.Clock.Now().Add(-48*time.Hour), map[string]string{"sexton:builder": "true"}
			for i := range n / 3 {
				name := fmt.Sprintf("packer_%08x-7d3e-4b19-8c55-%012x", made.Unix(), i)
				f.EC2.AddKeyPair(fakeec2.KeyPair{Name: name, Created: made, Tags: marked})
				group := f.EC2.AddSecurityGroup(fakeec2.SecurityGroup{
					Name: name, Description: "Temporary group for Packer", Tags: marked,
				})
				f.EC2.PutLaunchTemplate(fakeec2.LaunchTemplate{
					Name: fmt.Sprintf("packer-fleet-launch-template-%07d", i), Created: made, Tags: marked,
					Versions: []fakeec2.TemplateVersion{{KeyName: name, InterfaceGroups: []string{group}}},
				})
			}
			m := f.metered(builder.Function, binary)
			f.Sweep(builder.Function)
			for _, stage := range []string{"sweep", "batch"} {
				f.Gate.Reset()
				m.deliver()
				b.ReportMetric(m.waited.Seconds(), "s/"+stage)
				b.ReportMetric(float64(f.Gate.Count(gate.EC2, "")+f.Gate.Count(gate.AutoScaling, "")), "calls/"+stage)
			}
			deletes := 0
			for _, kind := range []string{"KeyPair", "SecurityGroup", "LaunchTemplate"} {
				deletes += f.Gate.Count(gate.EC2, "Delete"+kind)
			}
			b.ReportMetric(float64(deletes), "deletes/batch")
			const templatePage = 200
			pages := (n/3 + templatePage - 1) / templatePage
			listings := float64(f.Gate.Count(gate.EC2, "DescribeLaunchTemplates")) / float64(pages)
			b.ReportMetric(listings, "listings/batch")
			if n > 10_000 {
				b.ReportMetric(m.peakMB(), "peak-MB")
				b.ReportMetric(m.longest.Seconds(), "cpu-s")
			} else if m.judge(); deletes != 10 || listings != 1 {
				b.Errorf("%d deletes after %g listings, want 10 after one", deletes, listings)
			}
		})
	}
}
