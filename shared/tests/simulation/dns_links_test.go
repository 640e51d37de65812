package simulation

import (
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ram"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/aws/aws-sdk-go-v2/service/route53profiles"
	"github.com/aws/aws-sdk-go-v2/service/route53resolver"

	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
)

// addressTakenInAnotherVPC gives the address to something in a VPC that is not the zone's, and may get it all the same.
func (l *posting) addressTakenInAnotherVPC() {
	w := l.w
	l.zone, l.value, l.recordType = privateZone, l.ip, types.RRTypeA
	vpc := fakeec2.VPC{ID: "vpc-" + strings.TrimPrefix(l.Owner.ID, "i-"), Ranges: []string{"10.0.0.0/16"}}
	link := pick(w, "peering", "a transit gateway", "a Resolver rule", "a Profile", "")
	switch link {
	case "peering":
		vpc.Peer = "vpc-0000000000000000b"
	case "a transit gateway":
		vpc.TransitGateway = "tgw-1"
	case "a Resolver rule":
		w.registries.resolver.AssociateRule(vpc.ID, "rslvr-rr-1")
	case "a Profile":
		w.registries.resolver.AssociateProfile(vpc.ID, "rp-1")
	}
	w.ec2.PutVPC(vpc)
	l.onceFreed(func() {
		w.happen("an address taken in another VPC", l.Name)
		if link != "" {
			l.Protected = "its address is in use in a VPC that gets the zone through " + link
		}
		w.ec2.AddNetworkInterface(fakeec2.NetworkInterface{
			Addresses: fakeec2.Addresses{VPC: vpc.ID, Private: []string{l.ip}},
		})
	})
}

func (c cloud) DescribeVpcPeeringConnections(
	ctx context.Context, in *ec2.DescribeVpcPeeringConnectionsInput, _ ...func(*ec2.Options),
) (*ec2.DescribeVpcPeeringConnectionsOutput, error) {
	return forward(ctx, c, reading("ec2", "DescribeVpcPeeringConnections"), c.ec2.DescribeVpcPeeringConnections, in, nil)
}

func (c cloud) DescribeTransitGatewayVpcAttachments(
	ctx context.Context, in *ec2.DescribeTransitGatewayVpcAttachmentsInput, _ ...func(*ec2.Options),
) (*ec2.DescribeTransitGatewayVpcAttachmentsOutput, error) {
	return forward(ctx, c, reading("ec2", "DescribeTransitGatewayVpcAttachments"),
		c.ec2.DescribeTransitGatewayVpcAttachments, in, nil)
}

func (c cloud) DescribeVpcAttribute(
	ctx context.Context, in *ec2.DescribeVpcAttributeInput, _ ...func(*ec2.Options),
) (*ec2.DescribeVpcAttributeOutput, error) {
	return forward(ctx, c, reading("ec2", "DescribeVpcAttribute"), c.ec2.DescribeVpcAttribute, in, nil)
}

func (c cloud) ListResolverRuleAssociations(
	ctx context.Context, in *route53resolver.ListResolverRuleAssociationsInput, _ ...func(*route53resolver.Options),
) (*route53resolver.ListResolverRuleAssociationsOutput, error) {
	return forward(ctx, c, reading("route53", "ListResolverRuleAssociations"),
		c.registries.resolver.ListResolverRuleAssociations, in, nil)
}

func (c cloud) ListProfileAssociations(
	ctx context.Context, in *route53profiles.ListProfileAssociationsInput, _ ...func(*route53profiles.Options),
) (*route53profiles.ListProfileAssociationsOutput, error) {
	return forward(ctx, c, reading("route53", "ListProfileAssociations"),
		c.registries.resolver.ListProfileAssociations, in, nil)
}

func (c cloud) GetResourceShares(
	ctx context.Context, in *ram.GetResourceSharesInput, _ ...func(*ram.Options),
) (*ram.GetResourceSharesOutput, error) {
	return forward(ctx, c, reading("route53", "GetResourceShares"), c.registries.resolver.GetResourceShares, in, nil)
}
