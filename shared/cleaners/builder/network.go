package builder

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/fanout"
	"github.com/sexton/sexton/shared/clients/address"
	"github.com/sexton/sexton/shared/clients/balancer"
	"github.com/sexton/sexton/shared/clients/routes"
)

// NetworkAPI is the part of EC2 that shows the ways into a VPC.
type NetworkAPI interface {
	ec2.DescribeNetworkInterfacesAPIClient
	ec2.DescribeRouteTablesAPIClient
	ec2.DescribeVpcPeeringConnectionsAPIClient
	ec2.DescribeVpcsAPIClient
}

// network is what the builders' own scope shows of the ways into their VPCs. Its maps are keyed by VPC.
type network struct {
	region string
	routes routes.VPCs
	peers  map[string][]cleanup.Scope
	// balancing are the accounts that have a load balancer in it. Only its owner sees those of others.
	balancing map[string][]string
	// sharedByAnother is set if another account owns it. Its peerings and its other users are then hidden.
	sharedByAnother map[string]bool
}

func (p *Peers) readNetwork(ctx context.Context, vpcIDs []string) (network, error) {
	n := network{region: p.Scope.Region, sharedByAnother: map[string]bool{}}
	var vpcs []address.VPC
	err := fanout.Together(p.Parallel,
		func() (err error) { n.routes, err = routes.Read(ctx, p.EC2); return err },
		func() (err error) { n.peers, err = routes.Peers(ctx, p.EC2); return err },
		func() (err error) { n.balancing, err = balancer.AccountsByVPC(ctx, p.EC2); return err },
		func() (err error) { vpcs, err = address.VPCs(ctx, p.EC2, vpcIDs); return err },
	)
	for _, vpc := range vpcs {
		n.sharedByAnother[vpc.ID] = vpc.OwnerAccount != p.Scope.Account
	}
	return n, err
}

// isReached reports whether the scope is known to have a way into the VPC.
func (n network) isReached(vpc string, scope cleanup.Scope) bool {
	return slices.Contains(n.peers[vpc], scope) ||
		scope.Region == n.region && slices.Contains(n.balancing[vpc], scope.Account)
}

// mayBeReached is also true where only the scope's own routes can tell.
func (n network) mayBeReached(vpc string, scope cleanup.Scope) bool {
	switch routed := n.routes.Get(vpc); {
	case n.isReached(vpc, scope), routed.HasTransit():
		return true
	case n.sharedByAnother[vpc]:
		return scope.Region == n.region || !routed.Isolated()
	default:
		// The VPC at the far end of a peering may be shared with any account in its region.
		inRegion := func(peer cleanup.Scope) bool { return peer.Region == scope.Region }
		return !routed.Isolated() && slices.ContainsFunc(n.peers[vpc], inRegion)
	}
}
