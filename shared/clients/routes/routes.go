// Package routes reads which VPCs can reach each other's private addresses.
package routes

import (
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/sexton/sexton/shared/clients/awsapi"
)

// API is the EC2 call that Read makes.
type API = ec2.DescribeRouteTablesAPIClient

// pageSize is the most that EC2 allows for route tables.
const pageSize = 100

// VPC is a VPC and its ways to others.
type VPC struct {
	ID       string
	peerings []string
	// transit is set for a route to a gateway, beyond which EC2 does not show what lies.
	transit bool
}

// Isolated reports whether only what is in the VPC can reach it.
func (v VPC) Isolated() bool { return len(v.peerings) == 0 && !v.transit }

// HasTransit reports whether it routes to a gateway, from which a VPC of any account and region may reach it.
func (v VPC) HasTransit() bool { return v.transit }

// Reaches is true of the same VPC, of two that route to one peering, and of two that each route to some gateway.
func (v VPC) Reaches(other VPC) bool {
	return v.ID == other.ID || v.transit && other.transit ||
		slices.ContainsFunc(v.peerings, func(id string) bool { return slices.Contains(other.peerings, id) })
}

// VPCs are those that one account can use in one region, by ID.
type VPCs map[string]VPC

// Get takes a VPC that has no route table for isolated.
func (all VPCs) Get(id string) VPC {
	vpc := all[id]
	vpc.ID = id
	return vpc
}

// AnyReaches reports whether one of them reaches the other.
func (all VPCs) AnyReaches(other VPC) bool {
	for _, vpc := range all {
		if vpc.Reaches(other) {
			return true
		}
	}
	return false
}

// Read goes by route tables, which show in a VPC that is shared with the account too. Attachments do not.
func Read(ctx context.Context, api API) (VPCs, error) {
	all := VPCs{}
	pages := ec2.NewDescribeRouteTablesPaginator(api, &ec2.DescribeRouteTablesInput{MaxResults: aws.Int32(pageSize)})
	err := awsapi.EachPage(ctx, pages, "route tables", func(page *ec2.DescribeRouteTablesOutput) {
		for _, table := range page.RouteTables {
			vpc := all.Get(aws.ToString(table.VpcId))
			for _, route := range table.Routes {
				if peering := aws.ToString(route.VpcPeeringConnectionId); peering != "" {
					vpc.peerings = append(vpc.peerings, peering)
				}
				vpc.transit = vpc.transit || isTransit(route)
			}
			all[vpc.ID] = vpc
		}
	})
	return all, err
}

// isTransit is true of a route to a transit gateway, Cloud WAN or a VPN gateway. A route to an
// interface leads to a VPN appliance, unless it is the default route, which leads to a NAT instance.
func isTransit(route types.Route) bool {
	destination := aws.ToString(route.DestinationCidrBlock) + aws.ToString(route.DestinationIpv6CidrBlock)
	return aws.ToString(route.TransitGatewayId) != "" || aws.ToString(route.CoreNetworkArn) != "" ||
		strings.HasPrefix(aws.ToString(route.GatewayId), "vgw-") ||
		aws.ToString(route.NetworkInterfaceId) != "" && !strings.HasSuffix(destination, "/0")
}
