package dns_test

import (
	"testing"
	"time"

	ramtypes "github.com/aws/aws-sdk-go-v2/service/ram/types"

	"github.com/sexton/sexton/shared/cleaners/dns"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
	"github.com/sexton/sexton/shared/testkit/scene"
)

// overlap makes a VPC with the range of the zone's own, in which something has the address.
func (w world) overlap(vpc fakeec2.VPC, ip string) {
	vpc.Ranges = []string{"10.0.0.0/16"}
	w.EC2.PutVPC(vpc)
	w.EC2.AddNetworkInterface(fakeec2.NetworkInterface{Addresses: fakeec2.Addresses{VPC: vpc.ID, Private: []string{ip}}})
}

func TestAPrivateAddressIsHeldInAVPCThatMayGetTheZone(t *testing.T) {
	w := deploy(t, nil)
	held := map[string]struct {
		vpc  fakeec2.VPC
		link string
	}{
		"10.0.0.11": {fakeec2.VPC{ID: "vpc-11", Peer: otherVPC}, "pcx-11"},
		"10.0.0.12": {fakeec2.VPC{ID: "vpc-12", TransitGateway: "tgw-1"}, "tgw-1"},
		"10.0.0.13": {fakeec2.VPC{ID: "vpc-13", NoHostNames: true}, "rslvr-rr-1"},
		"10.0.0.14": {fakeec2.VPC{ID: "vpc-14"}, "rp-1"},
		"10.0.0.15": {fakeec2.VPC{ID: "vpc-15", Owner: scene.AccountA}, scene.AccountA},
		"10.0.0.16": {fakeec2.VPC{ID: "vpc-16"}, "a route"},
	}
	w.EC2.AddRoute("vpc-16", "192.168.0.0/16", "vgw-1")
	w.Resolver.AssociateRule("vpc-13", "rslvr-rr-1")
	w.Resolver.AssociateProfile("vpc-14", "rp-1")
	dead := fakeec2.Instance{PrivateIP: "10.0.0.5", SecondaryIPs: []string{"10.0.0.6"}}
	for ip, c := range held {
		w.overlap(c.vpc, ip)
		w.Route53.Put(private, record(c.vpc.ID+".corp", "A", ip))
		dead.SecondaryIPs = append(dead.SecondaryIPs, ip)
	}
	w.overlap(fakeec2.VPC{ID: "vpc-unrelated"}, "10.0.0.5")
	w.Route53.Put(private, record("unrelated.corp", "A", "10.0.0.5"), record("free.corp", "A", "10.0.0.6"))

	w.end(w.Start(dead))
	w.Settle()
	for ip, c := range held {
		w.Mentions(w.Expect(c.vpc.ID+".corp/"+ip+"/"+private, cleanup.Kept, dns.AddressHeld).Detail, c.link)
		w.kept(private, c.vpc.ID+".corp", ip, dns.AddressHeld)
	}
	w.has(private, "unrelated.corp")
	w.has(private, "free.corp")
}

func TestAVPCWhoseLinksCannotBeReadKeepsTheRecord(t *testing.T) {
	w := deploy(t, nil)
	w.overlap(fakeec2.VPC{ID: otherVPC}, "10.0.0.5")
	w.Route53.Put(private, record("web.corp", "A", "10.0.0.5"), record("free.corp", "A", "10.0.0.6"))
	w.Breaking("ListProfileAssociations", gate.Deny)

	w.end(w.Start(fakeec2.Instance{PrivateIP: "10.0.0.6"}))
	w.Settle()
	w.has(private, "free.corp")

	w.end(w.Start(web))
	w.Settle()
	w.has(private, "web.corp", "10.0.0.5")
	letters := w.DeadLetters(dns.Function)
	if len(letters) != 1 {
		t.Fatalf("dead letters: %+v", letters)
	}
	w.Mentions(letters[0].Attributes["detail"], "route53profiles:ListProfileAssociations")
}

func TestAMembersLinkedVPCHoldsAnAddressAndIdleMembersAreAskedOnceAnHour(t *testing.T) {
	hub := withZones(scene.NewHub(t, settings(rig.Env{"SEXTON_DNS_ZONES": private})))
	member := world{hub.In(scene.MemberB)}
	member.overlap(fakeec2.VPC{ID: otherVPC}, "10.0.0.5")
	member.Resolver.AssociateProfile(otherVPC, "rp-1")
	hub.Route53.Put(private, record("web.corp", "A", "10.0.0.5"),
		record("free.corp", "A", "10.0.0.6"), record("later.corp", "A", "10.0.0.7"))
	callsToIdle := func() (n int) {
		for _, call := range hub.Gate.Calls() {
			if call.Scope.Account == scene.AccountA && call.Service == gate.EC2 {
				n++
			}
		}
		return n
	}

	hub.end(hub.Start(web))
	hub.Settle()
	hub.kept(private, "web.corp", "10.0.0.5", dns.AddressHeld)

	before := callsToIdle()
	hub.coldStart()
	hub.end(hub.Start(fakeec2.Instance{PrivateIP: "10.0.0.6"}))
	hub.Settle()
	hub.has(private, "free.corp")
	if calls := callsToIdle() - before; calls > 0 {
		t.Errorf("%d further calls to an account with no such VPC", calls)
	}

	// What a member has shown counts for as long as it then refuses.
	hub.Refuse(scene.AccountB)
	hub.RunFor(2 * time.Hour)
	hub.coldStart()
	hub.end(hub.Start(fakeec2.Instance{PrivateIP: "10.0.0.7"}))
	hub.Settle()
	hub.kept(private, "later.corp", "10.0.0.7", cleanup.ScopeUnanswered)
}

func TestAMemberThatHasNeverAnsweredKeepsAPrivateAddressIfTheZoneCouldGetToIt(t *testing.T) {
	t.Parallel()
	ownVPCWith := func(vpc fakeec2.VPC) func(world) {
		vpc.ID, vpc.Ranges = fakeec2.DefaultVPC, []string{"10.0.0.0/16"}
		return func(hub world) { hub.EC2.PutVPC(vpc) }
	}
	for way, open := range map[string]func(hub world){
		"peering connection": ownVPCWith(fakeec2.VPC{Peer: otherVPC}),
		"tgw-1":              ownVPCWith(fakeec2.VPC{TransitGateway: "tgw-1"}),
		"a route":            func(hub world) { hub.EC2.AddRoute(fakeec2.DefaultVPC, "10.0.0.0/8", "vgw-1") },
		"profiles":           func(hub world) { hub.Resolver.AddShare("profiles", ramtypes.ResourceShareStatusActive) },
	} {
		t.Run(way, func(t *testing.T) {
			hub := withZones(scene.NewHub(t, settings(rig.Env{"SEXTON_DNS_ZONES": private})))
			hub.Refuse(scene.AccountB)
			hub.Resolver.AddShare("former", ramtypes.ResourceShareStatusDeleted)
			hub.Route53.Put(private, record("alone.corp", "A", "10.0.0.6"), record("web.corp", "A", "10.0.0.5"))

			hub.end(hub.Start(fakeec2.Instance{PrivateIP: "10.0.0.6"}))
			hub.Settle()
			hub.has(private, "alone.corp")

			open(hub)
			hub.end(hub.Start(web))
			hub.Settle()
			hub.Mentions(hub.Expect("web.corp/10.0.0.5/"+private, cleanup.Kept, cleanup.ScopeUnanswered).Detail, way)
			hub.kept(private, "web.corp", "10.0.0.5", cleanup.ScopeUnanswered)
		})
	}
}

func TestAFailedReadOfTheZonesWaysOutIsTriedAgain(t *testing.T) {
	hub := withZones(scene.NewHub(t, settings(rig.Env{"SEXTON_DNS_ZONES": private})))
	hub.Refuse(scene.AccountB)
	hub.Route53.Put(private, record("web.corp", "A", "10.0.0.5"))
	hub.Breaking("GetResourceShares", gate.FailBefore)

	hub.end(hub.Start(web))
	hub.RunFor(30 * time.Minute)
	hub.has(private, "web.corp", "10.0.0.5")

	hub.StopBreaking()
	hub.Settle()
	hub.has(private, "web.corp")
	hub.NoDeadLetters()
}

func TestADeniedReadOfTheZonesWaysOutKeepsTheRecordAndNamesTheRight(t *testing.T) {
	hub := withZones(scene.NewHub(t, settings(rig.Env{"SEXTON_DNS_ZONES": private})))
	hub.Refuse(scene.AccountB)
	hub.Route53.Put(private, record("web.corp", "A", "10.0.0.5"))
	hub.Breaking("GetResourceShares", gate.Deny)

	hub.end(hub.Start(web))
	hub.Settle()
	hub.has(private, "web.corp", "10.0.0.5")
	failure := hub.Expect("web.corp/10.0.0.5/"+private, cleanup.Failed, cleanup.Forbidden)
	hub.Mentions(failure.Detail, scene.AccountB, "ram:GetResourceShares")
}
