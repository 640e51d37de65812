// Package balancer reads which instances load balancers list.
package balancer

import (
	"context"
	"maps"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"

	"github.com/sexton/sexton/shared/cleanup/fanout"
	"github.com/sexton/sexton/shared/clients/address"
	"github.com/sexton/sexton/shared/clients/awsapi"
	"github.com/sexton/sexton/shared/clients/instance"
)

// pageSize is the most that Elastic Load Balancing allows.
const pageSize = 400

// GroupsAPI is the calls that read target groups.
type GroupsAPI interface {
	elb.DescribeTargetGroupsAPIClient
	elb.DescribeTargetHealthAPIClient
}

// Client works in one account in one region.
type Client struct {
	Groups   GroupsAPI
	Classic  classic.DescribeLoadBalancersAPIClient
	EC2      ec2.DescribeVpcsAPIClient
	Parallel int
}

// New returns the client for a configuration.
func New(cfg aws.Config, vpcs ec2.DescribeVpcsAPIClient, parallel int) Client {
	return Client{Groups: elb.NewFromConfig(cfg), Classic: classic.NewFromConfig(cfg), EC2: vpcs, Parallel: parallel}
}

// Listing says that a target group or a Classic Load Balancer lists an instance, in any state of health.
type Listing struct {
	// By is a noun and a name.
	By string
	// Target is the instance's ID, or one of its addresses.
	Target string
}

// Listings returns, by instance ID, a listing for each of the instances that has one. It may have others too.
func (c Client) Listings(ctx context.Context, instances []instance.Instance) (map[string]Listing, error) {
	var byGroups, byClassic map[string]Listing
	err := fanout.Together(c.Parallel,
		func() (err error) { byGroups, err = c.GroupListings(ctx, instances); return err },
		func() (err error) { byClassic, err = c.classicListings(ctx); return err },
	)
	if err != nil {
		return nil, err
	}
	maps.Copy(byGroups, byClassic)
	return byGroups, nil
}

// AccountsByVPC gives the accounts that have a load balancer in each VPC, going by the interfaces that they have there.
func AccountsByVPC(ctx context.Context, api ec2.DescribeNetworkInterfacesAPIClient) (map[string][]string, error) {
	accounts := map[string][]string{}
	err := address.EachInterface(ctx, api, "description", []string{"ELB *"}, func(eni types.NetworkInterface) {
		vpc := aws.ToString(eni.VpcId)
		accounts[vpc] = append(accounts[vpc], aws.ToString(eni.OwnerId))
	})
	return accounts, err
}

// Probe makes one harmless read of each API.
func (c Client) Probe(ctx context.Context) error {
	if _, err := c.Groups.DescribeTargetGroups(ctx, &elb.DescribeTargetGroupsInput{PageSize: aws.Int32(1)}); err != nil {
		return awsapi.Wrap(err, "describe target groups")
	}
	if _, err := c.classicListings(ctx); err != nil {
		return err
	}
	_, err := address.VPCs(ctx, c.EC2, []string{"vpc-00000000000000000"})
	return err
}
