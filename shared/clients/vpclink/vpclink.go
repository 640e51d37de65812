// Package vpclink asks what links a VPC to other networks, and so could give it a private
// zone that is not associated with it. Route 53 lists no such VPC among a zone's.
package vpclink

import (
	"cmp"
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/ram"
	ramtypes "github.com/aws/aws-sdk-go-v2/service/ram/types"
	"github.com/aws/aws-sdk-go-v2/service/route53profiles"
	profiletypes "github.com/aws/aws-sdk-go-v2/service/route53profiles/types"
	"github.com/aws/aws-sdk-go-v2/service/route53resolver"
	resolvertypes "github.com/aws/aws-sdk-go-v2/service/route53resolver/types"

	"github.com/sexton/sexton/shared/clients/awsapi"
	"github.com/sexton/sexton/shared/clients/instance"
	"github.com/sexton/sexton/shared/clients/routes"
)

// builtInRule begins the ID of the Resolver rules that AWS gives every VPC.
const builtInRule = "rslvr-autodefined-"

// Actions are the IAM actions of this package's reads.
var Actions = []string{
	"ec2:DescribeRouteTables", "ec2:DescribeTransitGatewayVpcAttachments", "ec2:DescribeVpcAttribute",
	"ec2:DescribeVpcPeeringConnections", "ram:GetResourceShares",
	"route53profiles:ListProfileAssociations", "route53resolver:ListResolverRuleAssociations",
}

// EC2 is the part of EC2 that this package uses.
type EC2 interface {
	routes.API
	ec2.DescribeVpcPeeringConnectionsAPIClient
	ec2.DescribeTransitGatewayVpcAttachmentsAPIClient
	DescribeVpcAttribute(
		context.Context, *ec2.DescribeVpcAttributeInput, ...func(*ec2.Options),
	) (*ec2.DescribeVpcAttributeOutput, error)
}

// Client calls in the account and region that own the VPCs.
type Client struct {
	EC2      EC2
	Resolver route53resolver.ListResolverRuleAssociationsAPIClient
	Profiles route53profiles.ListProfileAssociationsAPIClient
	Shares   ram.GetResourceSharesAPIClient
}

// New returns a client.
func New(cfg aws.Config) Client {
	return Client{
		EC2: ec2.NewFromConfig(cfg), Resolver: route53resolver.NewFromConfig(cfg),
		Profiles: route53profiles.NewFromConfig(cfg), Shares: ram.NewFromConfig(cfg),
	}
}

// Find describes one of a VPC's links, as in "the Profile rp-0123". It is empty for a VPC that has none.
// Any link counts, wherever it leads, since a DNS server at its far end can pass a question on.
func (c Client) Find(ctx context.Context, vpcID string) (string, error) {
	return firstLink(ctx, vpcID, c.FindNetworkLink, c.resolverRule, c.profile)
}

// FindNetworkLink is Find for the links that carry traffic, and so could bring a VPC the questions of others.
func (c Client) FindNetworkLink(ctx context.Context, vpcID string) (string, error) {
	return firstLink(ctx, vpcID, c.peering, c.transitGateway, c.route)
}

// FindShare describes something that the account shares with others, or is empty.
// Only a share can give another account one of its Profiles, Resolver rules or subnets.
func (c Client) FindShare(ctx context.Context) (share string, err error) {
	pages := ram.NewGetResourceSharesPaginator(c.Shares,
		&ram.GetResourceSharesInput{ResourceOwner: ramtypes.ResourceOwnerSelf})
	err = awsapi.EachPage(ctx, pages, "resource shares", func(page *ram.GetResourceSharesOutput) {
		for _, s := range page.ResourceShares {
			if s.Status != ramtypes.ResourceShareStatusDeleted {
				share = cmp.Or(share, "the resource share "+aws.ToString(s.ResourceShareArn))
			}
		}
	})
	return share, err
}

func firstLink(
	ctx context.Context, vpcID string, finders ...func(context.Context, string) (string, error),
) (string, error) {
	for _, find := range finders {
		if link, err := find(ctx, vpcID); link != "" || err != nil {
			return link, err
		}
	}
	return "", nil
}

// peering lists every connection, since one filter finds only those that the VPC asked for, or only those it accepted.
func (c Client) peering(ctx context.Context, vpcID string) (link string, err error) {
	isEnd := func(end *types.VpcPeeringConnectionVpcInfo) bool {
		return end != nil && aws.ToString(end.VpcId) == vpcID
	}
	pages := ec2.NewDescribeVpcPeeringConnectionsPaginator(c.EC2, &ec2.DescribeVpcPeeringConnectionsInput{})
	err = awsapi.EachPage(ctx, pages, "peering connections", func(page *ec2.DescribeVpcPeeringConnectionsOutput) {
		for _, p := range page.VpcPeeringConnections {
			active := p.Status == nil || p.Status.Code == types.VpcPeeringConnectionStateReasonCodeActive
			if active && (isEnd(p.RequesterVpcInfo) || isEnd(p.AccepterVpcInfo)) {
				link = cmp.Or(link, "the peering connection "+aws.ToString(p.VpcPeeringConnectionId))
			}
		}
	})
	return link, err
}

func (c Client) transitGateway(ctx context.Context, vpcID string) (link string, err error) {
	pages := ec2.NewDescribeTransitGatewayVpcAttachmentsPaginator(c.EC2,
		&ec2.DescribeTransitGatewayVpcAttachmentsInput{Filters: []types.Filter{instance.Filter("vpc-id", vpcID)}})
	err = awsapi.EachPage(ctx, pages, "the transit gateways of "+vpcID,
		func(page *ec2.DescribeTransitGatewayVpcAttachmentsOutput) {
			for _, attachment := range page.TransitGatewayVpcAttachments {
				if attachment.State != types.TransitGatewayAttachmentStateDeleted {
					link = cmp.Or(link, "the transit gateway "+aws.ToString(attachment.TransitGatewayId))
				}
			}
		})
	return link, err
}

// route finds the links that have no attachment to list, such as a VPN.
func (c Client) route(ctx context.Context, vpcID string) (string, error) {
	vpcs, err := routes.Read(ctx, c.EC2)
	if err != nil || vpcs.Get(vpcID).Isolated() {
		return "", err
	}
	return "a route to another network", nil
}

func (c Client) resolverRule(ctx context.Context, vpcID string) (link string, err error) {
	pages := route53resolver.NewListResolverRuleAssociationsPaginator(c.Resolver,
		&route53resolver.ListResolverRuleAssociationsInput{
			Filters: []resolvertypes.Filter{{Name: new("VPCId"), Values: []string{vpcID}}},
		})
	err = awsapi.EachPage(ctx, pages, "the Resolver rules of "+vpcID,
		func(page *route53resolver.ListResolverRuleAssociationsOutput) {
			for _, association := range page.ResolverRuleAssociations {
				if rule := aws.ToString(association.ResolverRuleId); !strings.HasPrefix(rule, builtInRule) {
					link = cmp.Or(link, "the Resolver rule "+rule)
				}
			}
		})
	return link, err
}

// profile asks only about a VPC that has DNS host names turned on. No other can use a private zone.
func (c Client) profile(ctx context.Context, vpcID string) (link string, err error) {
	vpc, err := c.EC2.DescribeVpcAttribute(ctx,
		&ec2.DescribeVpcAttributeInput{VpcId: &vpcID, Attribute: types.VpcAttributeNameEnableDnsHostnames})
	if err != nil {
		return "", awsapi.Wrap(err, "describe the DNS settings of %s", vpcID)
	}
	if names := vpc.EnableDnsHostnames; names != nil && names.Value != nil && !*names.Value {
		return "", nil
	}
	pages := route53profiles.NewListProfileAssociationsPaginator(c.Profiles,
		&route53profiles.ListProfileAssociationsInput{ResourceId: &vpcID})
	err = awsapi.EachPage(ctx, pages, "the Route 53 Profile of "+vpcID,
		func(page *route53profiles.ListProfileAssociationsOutput) {
			for _, association := range page.ProfileAssociations {
				if association.Status != profiletypes.ProfileStatusDeleted {
					link = cmp.Or(link, "the Route 53 Profile "+aws.ToString(association.ProfileId))
				}
			}
		})
	return link, err
}
