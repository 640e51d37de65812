package dns_test

import (
	"fmt"
	"path"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleaners/dns"
	"github.com/sexton/sexton/shared/cleaners/recorder"
	"github.com/sexton/sexton/shared/cleaners/registry"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
)

const (
	listRecords = "ListResourceRecordSets"
	// slowPages is the size of the slow zone, which takes two invocations and more.
	slowPages = 12
)

// withSlowZone has an instance whose end only the roster has heard of, and its records on the first and the last page.
func withSlowZone(t *testing.T) world {
	t.Helper()
	w := deploy(t, nil)
	id := w.Start(web)
	w.Route53.Put(public,
		record("first.example.com", "A", web.PublicIP), record("the-last.example.com", "A", web.PublicIP))
	for i := range slowPages*300 - 100 {
		w.Route53.Put(public, record(fmt.Sprintf("m%05d.example.com", i), "TXT", `"text"`))
	}
	w.EC2.Terminate(id)
	w.tell(id, recorder.Function)
	w.RunFor(time.Minute)
	w.Gate.Reset()
	return w
}

// slowly makes each of the slow zone's pages take most of a minute, and then the first of any new listing.
func (w world) slowly() {
	calls := 0
	w.Gate.SetFaults(func(c gate.Call) gate.Fault {
		if c.Action == listRecords {
			if calls++; calls <= slowPages || c.Unbounded {
				w.Clock.Advance(50 * time.Second)
			}
		}
		return gate.None
	})
}

func TestASweepGoesOnAfterAColdStartAndAMarkOnAnyPageProtects(t *testing.T) {
	w := withSlowZone(t)
	w.Route53.Put(public,
		record("app.example.com", "A", web.PublicIP), record("zz-a-app.example.com", "TXT", `"heritage=external-dns"`),
		record("web.example.com", "A", web.PublicIP), record("a-web.example.com", "TXT", `"heritage=external-dns"`))
	w.slowly()

	w.Sweep(dns.Function)
	if n := w.SettleCold(dns.Function); n < 3 {
		t.Errorf("it took %d invocations, so the listing was never cut short", n)
	}

	// One page of the other zone, four values read for their plans, and two again for their changes.
	if n := w.Gate.Count(gate.Route53, listRecords); n != slowPages+1+4+2 {
		t.Errorf("%d requests for a zone of %d pages", n, slowPages)
	}
	w.has(public, "first.example.com")
	w.has(public, "the-last.example.com")
	for _, name := range []string{"app.example.com", "web.example.com"} {
		w.has(public, name, web.PublicIP)
		w.Expect(name+"/"+web.PublicIP+"/"+public, cleanup.Kept, dns.OtherController)
	}
	w.NoDeadLetters()
}

func TestAListingOverSeveralInvocationsShowsWhatWasMadeLater(t *testing.T) {
	w := withSlowZone(t)
	w.slowly()
	w.Sweep(dns.Function)
	w.SettleCold(dns.Function)
	w.StopBreaking()

	w.Route53.Put(public, record("later.example.com", "A", web.PublicIP))
	w.Clock.Advance(time.Hour)
	w.SweepFully(dns.Function)

	w.has(public, "later.example.com", web.PublicIP)
	w.Expect("later.example.com/"+web.PublicIP+"/"+public, cleanup.Kept, registry.MadeLater)
}

func TestPartOfAListingIsNeverTakenForTheWhole(t *testing.T) {
	for name, interrupt := range map[string]func(world){
		"a later page fails": func(w world) {
			w.Breaking(listRecords, gate.Deny)
			w.InvokeCold(dns.Function)
		},
		"the sweep is given up": func(w world) { w.Clock.Advance(time.Hour) },
	} {
		t.Run(name, func(t *testing.T) {
			w := withSlowZone(t)
			w.slowly()
			w.Sweep(dns.Function)
			w.InvokeCold(dns.Function)
			w.has(public, "first.example.com", web.PublicIP)

			interrupt(w)
			w.StopBreaking()
			w.Settle()
			w.Clock.Advance(time.Hour)
			w.SweepFully(dns.Function)

			w.has(public, "first.example.com")
			w.has(public, "the-last.example.com") // which the first pages lacked
		})
	}
}

func TestAPublicZoneIsDescribedOnlyForItsListing(t *testing.T) {
	w := deploy(t, nil)
	w.Route53.Put(public, record("web.example.com", "A", web.PublicIP))
	w.Route53.Put(private, record("web.corp", "A", "10.0.0.5"))

	w.end(w.Start(web))
	w.Settle()

	w.has(public, "web.example.com")
	w.has(private, "web.corp")
	described := map[string]int{}
	for _, call := range w.Gate.Calls() {
		if call.Action == "GetHostedZone" {
			described[path.Base(call.Resource)]++
		}
	}
	if described[public] != 1 || described[private] != 2 {
		t.Errorf("the zones were described %v times, and a private one's VPCs must be read for the plan", described)
	}
}
