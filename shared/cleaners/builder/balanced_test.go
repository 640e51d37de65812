package builder_test

import (
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleaners/builder"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
	"github.com/sexton/sexton/shared/testkit/scene"
)

func TestBuilderThatALoadBalancerListsStaysAndIsNeverForced(t *testing.T) {
	w := scene.New(t, nil)
	built := func(spec fakeec2.Instance) string {
		spec.Tags = marked()
		id, _ := w.Build(spec, fakeec2.Image{})
		return id
	}
	byID, unimaged := built(fakeec2.Instance{}), w.Launch(marked())
	byAddress := built(fakeec2.Instance{SecondaryIPs: []string{"10.9.0.7"}})
	byIPv6 := built(fakeec2.Instance{IPv6: []string{"2001:db8::7"}})
	control := built(fakeec2.Instance{PrivateIP: "10.9.0.8"})
	w.ELB.PutTargetGroup("web", fakeec2.DefaultVPC, byID, unimaged)
	w.ELB.PutTargetGroup("api", fakeec2.DefaultVPC, "10.9.0.7")
	w.ELB.PutTargetGroup("api-v6", fakeec2.DefaultVPC, "2001:db8:0:0:0:0:0:7")
	byClassic, byPeer := built(fakeec2.Instance{}), built(fakeec2.Instance{PrivateIP: "10.9.0.9"})
	w.ELB.PutClassic("old", byClassic)
	w.EC2.PutVPC(fakeec2.VPC{ID: "vpc-0000000b", Ranges: []string{"10.20.0.0/16"}})
	w.ELB.PutTargetGroup("peered", "vpc-0000000b", "10.9.0.9")
	w.EC2.PutVPC(fakeec2.VPC{ID: "vpc-0000000c", Ranges: []string{"10.9.0.0/16"}})
	w.ELB.PutTargetGroup("same-range", "vpc-0000000c", "10.9.0.8")

	if d := w.Preview(builder.Function, byID); d.Reason != builder.LoadBalanced || d.Forcible() {
		t.Errorf("in its grace it is %s, forcible %t", d.Reason, d.Forcible())
	}
	w.Clock.Advance(3 * scene.Day)
	w.SweepFully(builder.Function)
	w.InState(control, fakeec2.Terminated)
	for id, lister := range map[string]string{
		byID: "target group web", unimaged: "target group web", byAddress: "target group api",
		byIPv6: "target group api-v6", byPeer: "target group peered", byClassic: "Classic Load Balancer old",
	} {
		w.Force(builder.Function, id)
		w.InState(id, fakeec2.Running)
		w.Mentions(w.Expect(id, cleanup.Kept, builder.LoadBalanced).Detail, lister)
	}
}

func TestTargetGroupsAreReadOnceForTheBuildersThatAreDueAndOnlyIfTheyMayListThem(t *testing.T) {
	w := scene.New(t, noGrace())
	w.ELB.PutTargetGroup("web", fakeec2.DefaultVPC)
	w.ELB.PutTargetGroup("other-vpc", "vpc-0123456789abcdef0")
	w.Launch(marked())
	w.Build(fakeec2.Instance{Tags: marked(), TerminationProtected: true}, fakeec2.Image{})
	w.SweepFully(builder.Function)
	if calls := w.Gate.Count(gate.ELB, ""); calls != 0 {
		t.Errorf("%d calls with no builder due", calls)
	}

	for range 3 {
		_, image := w.Build(fakeec2.Instance{Tags: marked()}, fakeec2.Image{})
		w.AnnounceImage(image, "available")
	}
	w.Drain()
	if calls := w.Gate.Count(gate.ELB, ""); calls != 3 {
		t.Errorf("%d calls, want two listings and the targets of one group", calls)
	}
}

func TestLoadBalancersThatCannotBeReadAreNotTakenForEmpty(t *testing.T) {
	w := scene.New(t, noGrace())
	w.EC2.PutVPC(fakeec2.VPC{ID: "vpc-0000000c", Ranges: []string{"10.9.0.0/16"}})
	w.ELB.PutTargetGroup("same-range", "vpc-0000000c", "10.9.0.8")
	id, image := w.Build(fakeec2.Instance{Tags: marked(), PrivateIP: "10.9.0.8"}, fakeec2.Image{})
	for _, action := range []string{"DescribeTargetHealth", "DescribeLoadBalancers", "DescribeVpcs"} {
		w.Breaking(action, gate.Deny)
		w.AnnounceImage(image, "available")
		w.Drain()
		w.InState(id, fakeec2.Running)
		w.Mentions(w.Preview(builder.Function, id).Detail, ":"+action)
	}
	w.StopBreaking()
	w.Settle()
	w.InState(id, fakeec2.Terminated)
}

func TestAHubAsksTheTargetGroupsOfThePeeredScopesOnly(t *testing.T) {
	w := scene.NewHub(t, noGrace())
	peer, stranger := w.In(scene.MemberA), w.In(scene.MemberB)
	built := func(vpc, ip string) string {
		id, _ := w.Build(fakeec2.Instance{Tags: marked(), VPC: vpc, PrivateIP: ip}, fakeec2.Image{})
		return id
	}
	listed, unlisted := built("vpc-0000000a", "10.9.0.7"), built("vpc-0000000a", "10.9.0.8")
	unpeered := built("vpc-0000000d", "10.9.0.7")
	w.EC2.AddPeering("vpc-0000000a", peer.Scope, "vpc-0000000b")
	peer.ELB.PutTargetGroup("ingress", "vpc-0000000b", "10.9.0.7")
	stranger.ELB.PutTargetGroup("unconnected", "vpc-0000000c", "10.9.0.8")

	w.FaultIn(scene.MemberA, gate.Deny)
	w.Force(builder.Function, unpeered)
	w.InState(unpeered, fakeec2.Terminated)
	d := w.Preview(builder.Function, unlisted)
	if w.Mentions(d.Detail, scene.MemberA.Path(), ":DescribeTargetGroups"); d.Reason != cleanup.Forbidden {
		t.Errorf("with the peer denied it is %s", d.Reason)
	}

	w.StopBreaking()
	w.Force(builder.Function, unlisted)
	w.InState(unlisted, fakeec2.Terminated)
	w.Force(builder.Function, listed)
	w.InState(listed, fakeec2.Running)
	w.Mentions(w.Expect(listed, cleanup.Kept, builder.LoadBalanced).Detail, "ingress", scene.MemberA.Path())
}

func TestAHubAsksTheScopesThatReachABuilderByAGatewayOrASharedVPC(t *testing.T) {
	w := scene.NewHub(t, noGrace())
	abroad, nearby, apart := w.In(scene.MemberA), w.In(scene.MemberB), w.In(scene.HomeAbroad)
	built := func(vpc, ip string) string {
		id, _ := w.Build(fakeec2.Instance{Tags: marked(), VPC: vpc, PrivateIP: ip}, fakeec2.Image{})
		return id
	}
	const routed, lent, borrowed, peered = "vpc-0000000a", "vpc-0000000b", "vpc-0000000c", "vpc-0000000d"
	w.EC2.AddRoute(routed, "10.0.0.0/8", "tgw-1")
	abroad.EC2.AddRoute("vpc-0000001a", "10.0.0.0/8", "tgw-2")
	abroad.ELB.PutTargetGroup("by-gateway", "vpc-0000001a", "10.1.0.7")
	apart.ELB.PutTargetGroup("unconnected", "vpc-0000001b", "10.1.0.8")

	w.EC2.AddNetworkInterface(fakeec2.NetworkInterface{
		Owner: scene.AccountB, Description: "ELB app/web/1", Addresses: fakeec2.Addresses{VPC: lent},
	})
	nearby.ELB.PutTargetGroup("in-our-vpc", lent, "10.2.0.7")

	w.EC2.PutVPC(fakeec2.VPC{ID: borrowed, Owner: scene.AccountA, Ranges: []string{"10.3.0.0/16"}})
	nearby.EC2.AddRoute(borrowed, "0.0.0.0/0", "igw-1")
	nearby.ELB.PutTargetGroup("in-their-vpc", borrowed, "10.3.0.7")

	w.EC2.AddPeering(peered, gate.Scope{Account: scene.AccountA, Region: scene.MemberB.Region}, "vpc-0000001d")
	w.EC2.AddRoute(peered, "10.5.0.0/16", "pcx-1")
	nearby.EC2.AddRoute("vpc-0000001d", "10.4.0.0/16", "pcx-1")
	nearby.ELB.PutTargetGroup("in-the-peer", "vpc-0000001d", "10.4.0.7")

	for group, id := range map[string]string{
		"by-gateway": built(routed, "10.1.0.7"), "in-our-vpc": built(lent, "10.2.0.7"),
		"in-their-vpc": built(borrowed, "10.3.0.7"), "in-the-peer": built(peered, "10.4.0.7"),
	} {
		w.Force(builder.Function, id)
		w.InState(id, fakeec2.Running)
		w.Mentions(w.Expect(id, cleanup.Kept, builder.LoadBalanced).Detail, group)
	}

	control := built(routed, "10.1.0.8")
	w.FaultIn(scene.HomeAbroad, gate.Deny)
	w.Mentions(w.Preview(builder.Function, control).Detail, scene.HomeAbroad.Path(), "ec2:DescribeRouteTables")
	w.StopBreaking()
	w.Force(builder.Function, control)
	w.InState(control, fakeec2.Terminated)
}

func TestAMemberThatRefusesKeepsABuilderBehindAGatewayWithoutADeadLetter(t *testing.T) {
	w := scene.NewHub(t, noGrace())
	w.EC2.AddRoute("vpc-0000000a", "10.0.0.0/8", "tgw-1")
	w.FaultIn(scene.MemberA, gate.Deny)
	routed, routedImage := w.Build(fakeec2.Instance{Tags: marked(), VPC: "vpc-0000000a"}, fakeec2.Image{})
	isolated, isolatedImage := w.Build(fakeec2.Instance{Tags: marked(), VPC: "vpc-0000000b"}, fakeec2.Image{})
	w.AnnounceImage(routedImage, "available")
	w.AnnounceImage(isolatedImage, "available")
	w.Settle()
	w.InState(isolated, fakeec2.Terminated)
	w.Force(builder.Function, routed)
	w.InState(routed, fakeec2.Running)
	w.Mentions(w.Expect(routed, cleanup.Kept, cleanup.ScopeUnanswered).Detail, scene.MemberA.Path())
	w.NoDeadLetters()

	w.StopBreaking()
	w.Clock.Advance(time.Hour)
	w.SweepFully()
	w.InState(routed, fakeec2.Terminated)
}
