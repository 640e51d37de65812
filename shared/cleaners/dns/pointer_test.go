package dns_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/sexton/sexton/shared/cleaners/dns"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeroute53"
)

const reverse = "ZREVERSE"

func withReverseZone(t *testing.T, keep string) world {
	t.Helper()
	w := deploy(t, rig.Env{"SEXTON_DNS_ZONES": private + "," + reverse, "SEXTON_DNS_KEEP": keep})
	w.Route53.NameZone(private, "corp")
	w.Route53.PutZone(reverse, ownVPC)
	w.Route53.NameZone(reverse, "arpa")
	return w
}

func TestOnlyThePTRRecordOfADeadPrivateAddressGoes(t *testing.T) {
	w := withReverseZone(t, "")
	v6 := "5" + strings.Repeat(".0", 23) + ".8.b.d.0.1.0.0.2.ip6.arpa"
	staying := []fakeroute53.Set{
		record("6.0.0.10.in-addr.arpa", "PTR", "live.corp"), record("7.0.0.10.in-addr.arpa", "PTR", "unknown.corp"),
		record("*.0.0.10.in-addr.arpa", "PTR", "any.corp"), record("5.0-25.0.0.10.in-addr.arpa", "PTR", "classless.corp"),
		record("b._dns-sd._udp.5.0.0.10.in-addr.arpa", "PTR", "corp"), record("10.0.0.5.in-addr.arpa", "PTR", "far.corp"),
		record("5.113.0.203.in-addr.arpa", "PTR", "mail.example.com"),
	}
	w.Route53.Put(reverse, staying...)
	w.Route53.Put(reverse, record("5.0.0.10.in-addr.arpa", "PTR", "Web.corp."), record(v6, "PTR", "web.corp"))
	w.Route53.Put(private, record("web.corp", "A", "10.0.0.5"))
	w.Route53.PutZone("ZUNLISTED", ownVPC)
	w.Route53.Put("ZUNLISTED", record("5.0.0.10.in-addr.arpa", "PTR", "web.corp"))
	w.Start(fakeec2.Instance{PrivateIP: "10.0.0.6"})
	id := w.Start(web)

	w.end(id)
	w.Settle()
	w.SweepFully(dns.Function)
	w.has(reverse, "5.0.0.10.in-addr.arpa")
	w.has(reverse, v6)
	w.has(private, "web.corp")
	w.has("ZUNLISTED", "5.0.0.10.in-addr.arpa", "web.corp")
	for _, set := range staying {
		w.has(reverse, *set.Name, *set.ResourceRecords[0].Value)
	}
	w.kept(reverse, "5.113.0.203.in-addr.arpa", "mail.example.com", dns.OtherNetwork)
	w.NoDeadLetters()

	e := w.Functions[dns.Function].Engine
	copies, err := e.Restorer.Copies(t.Context(), e.Ledger, cleanup.CopySearch{IDOrName: id})
	w.Must(err)
	for _, saved := range copies {
		_, err := e.Restorer.RestoreCopy(t.Context(), e.Ledger, saved)
		w.Must(err)
	}
	w.has(reverse, "5.0.0.10.in-addr.arpa", "Web.corp.")
	w.has(reverse, v6, "web.corp")
}

func TestAPTRRecordStaysWhileItsAddressOrItsForwardRecordIsInUse(t *testing.T) {
	w := withReverseZone(t, "pinned.corp")
	answering, failing := weighted("answering.corp", "a", "10.0.0.13"), weighted("failing.corp", "a", "10.0.0.15")
	answering.HealthCheckId, failing.HealthCheckId = new("up"), new("down")
	w.Route53.PutHealthCheck("up", fakeroute53.EndpointCheck(16, 0))
	w.Route53.PutHealthCheck("down", fakeroute53.EndpointCheck(0, 16))
	w.Route53.Put(private, answering, failing,
		record("owned.corp", "A", "10.0.0.14"), record("a-owned.corp", "TXT", `"heritage=external-dns"`))
	hosts := map[string]string{"11": "taken", "12": "pinned", "13": "answering", "14": "owned", "15": "failing"}
	dead := fakeec2.Instance{PrivateIP: "10.0.0.5"}
	for octet, host := range hosts {
		w.Route53.Put(reverse, record(octet+".0.0.10.in-addr.arpa", "PTR", host+".corp"))
		dead.SecondaryIPs = append(dead.SecondaryIPs, "10.0.0."+octet)
	}

	w.end(w.Start(dead))
	w.EC2.AddNetworkInterface(fakeec2.NetworkInterface{Addresses: fakeec2.Addresses{Private: []string{"10.0.0.11"}}})
	w.Settle()
	w.kept(reverse, "11.0.0.10.in-addr.arpa", "taken.corp", dns.AddressHeld)
	w.kept(reverse, "12.0.0.10.in-addr.arpa", "pinned.corp", cleanup.KeepTag)
	w.kept(reverse, "14.0.0.10.in-addr.arpa", "owned.corp", dns.ForwardInUse)
	w.Expect("13.0.0.10.in-addr.arpa/answering.corp/"+reverse, cleanup.Kept, dns.ForwardInUse)
	w.has(reverse, "13.0.0.10.in-addr.arpa", "answering.corp")
	w.has(reverse, "15.0.0.10.in-addr.arpa")
}

func TestAPTRRecordsHostIsFollowedThroughCNAMEsAndAliases(t *testing.T) {
	w := withReverseZone(t, "pinned.corp")
	answering := weighted("answering.corp", "a", "10.0.0.11")
	answering.HealthCheckId = new("up")
	w.Route53.PutHealthCheck("up", fakeroute53.EndpointCheck(16, 0))
	alias := fakeroute53.Set{Name: new("alias.corp"), Type: "A", AliasTarget: &types.AliasTarget{
		DNSName: new("Answering.corp."), HostedZoneId: new(private),
	}}
	w.Route53.Put(private, answering, alias, record("h11.corp", "CNAME", "alias.corp"),
		record("h12.corp", "CNAME", "Pinned.corp."), record("pinned.corp", "A", "10.0.0.12"),
		record("h13.corp", "CNAME", "ip-10-0-0-13.ec2.internal"), record("cname-h13.corp", "TXT", `"heritage=external-dns"`),
		record("h14.corp", "CNAME", "plain.corp"), record("plain.corp", "A", "10.0.0.14"),
		record("h15.corp", "CNAME", "answering.corp"), // which has another address
		record("h16.corp", "CNAME", "loop.corp"), record("loop.corp", "CNAME", "h16.corp"))
	dead := fakeec2.Instance{PrivateIP: "10.0.0.5"}
	for _, octet := range []string{"11", "12", "13", "14", "15", "16"} {
		w.Route53.Put(reverse, record(octet+".0.0.10.in-addr.arpa", "PTR", "h"+octet+".corp"))
		dead.SecondaryIPs = append(dead.SecondaryIPs, "10.0.0."+octet)
	}

	w.end(w.Start(dead))
	w.Settle()
	for _, octet := range []string{"11", "12", "13"} {
		name, host := octet+".0.0.10.in-addr.arpa", "h"+octet+".corp"
		w.Expect(name+"/"+host+"/"+reverse, cleanup.Kept, dns.ForwardInUse)
		w.has(reverse, name, host)
	}
	for _, octet := range []string{"14", "15", "16"} {
		w.has(reverse, octet+".0.0.10.in-addr.arpa")
	}
}

func TestAPTRRecordStaysInARangeThatWasFilledInAdvance(t *testing.T) {
	w := withReverseZone(t, "")
	const gap = 50
	for octet := 4; octet < 64; octet++ {
		if octet != 31 && octet != gap {
			w.Route53.Put(reverse, record(fmt.Sprint(octet, ".0.0.10.in-addr.arpa"), "PTR", fmt.Sprint("h", octet, ".corp")))
		}
	}
	w.end(w.Start(fakeec2.Instance{PrivateIP: "10.0.0.5", SecondaryIPs: []string{"10.0.0.40"}}))
	w.Settle()
	w.kept(reverse, "5.0.0.10.in-addr.arpa", "h5.corp", dns.OtherController)
	w.has(reverse, "40.0.0.10.in-addr.arpa")
}

func TestAZonesIDMayBeWrittenAsRoute53GivesIt(t *testing.T) {
	w := deploy(t, rig.Env{
		"SEXTON_DNS_ZONES": "/hostedzone/" + public + "," + rig.Home.Account + ":/hostedzone/" + private,
	})
	w.Route53.Put(public, record("web.example.com", "A", "203.0.113.5"))
	w.Route53.Put(private, record("web.corp", "A", "10.0.0.5"))
	w.end(w.Start(web))
	w.Settle()
	w.has(public, "web.example.com")
	w.has(private, "web.corp")
}
