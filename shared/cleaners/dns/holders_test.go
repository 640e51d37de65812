package dns_test

import (
	"testing"

	"github.com/sexton/sexton/shared/cleaners/dns"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/scene"
)

// A Kubernetes node gives its pods addresses from a prefix, and EC2 lists none of them.
func TestAnAddressInADelegatedPrefixIsHeld(t *testing.T) {
	w := deploy(t, nil)
	w.Route53.Put(private, record("pod.corp", "A", "10.0.0.21"), record("old.corp", "A", "10.0.0.5"))
	w.end(w.Start(fakeec2.Instance{PrivateIP: "10.0.0.5", SecondaryIPs: []string{"10.0.0.21"}}))
	w.EC2.AddNetworkInterface(fakeec2.NetworkInterface{Addresses: fakeec2.Addresses{
		Private: []string{"10.0.0.99"}, Prefixes: []string{"10.0.0.16/28"},
	}})
	w.EC2.AddNetworkInterface(fakeec2.NetworkInterface{Addresses: fakeec2.Addresses{
		VPC: otherVPC, Private: []string{"10.0.0.99"}, Prefixes: []string{"10.0.0.0/28"},
	}})
	w.Settle()
	w.kept(private, "pod.corp", "10.0.0.21", dns.AddressHeld)
	w.has(private, "old.corp")
}

func TestAPublicAddressThatAnotherMemberHasNowIsHeld(t *testing.T) {
	hub := world{scene.NewHub(t, settings(rig.Env{"SEXTON_DNS_ZONES": public}))}
	hub.Route53.PutZone(public)
	hub.Route53.Put(public, record("moved.example.com", "A", "203.0.113.5"), record("old.example.com", "A", "203.0.113.6"))
	moved := hub.Start(fakeec2.Instance{PublicIP: "203.0.113.5"})
	old := hub.Start(fakeec2.Instance{PublicIP: "203.0.113.6"})
	hub.end(moved)
	hub.end(old)
	hub.In(scene.MemberB).EC2.Allocate("203.0.113.5")
	hub.Settle()
	hub.kept(public, "moved.example.com", "203.0.113.5", dns.AddressHeld)
	hub.has(public, "old.example.com")
	hub.NoDeadLetters()
}

func TestAMemberThatRefusesItsRoleHoldsUpNoOthersRecord(t *testing.T) {
	hub := world{scene.NewHub(t, settings(rig.Env{"SEXTON_DNS_ZONES": public}))}
	hub.Route53.PutZone(public)
	hub.Route53.Put(public, record("old.example.com", "A", "203.0.113.6"))
	hub.Refuse(scene.AccountB)
	hub.end(hub.Start(fakeec2.Instance{PublicIP: "203.0.113.6"}))
	hub.Settle()
	hub.has(public, "old.example.com")
	hub.NoDeadLetters()
}
