package simulation

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/eks"

	"github.com/sexton/sexton/shared/cleaners/filesystem"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/instance"
	"github.com/sexton/sexton/shared/clients/launch"
	"github.com/sexton/sexton/shared/clients/routes"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeautoscaling"
)

func (inv *invocation) efsCleaner() *filesystem.Cleaner {
	rules, api := inv.truth.Rules, cloud{inv}
	c := &filesystem.Cleaner{
		Scope: here, EFS: api, EC2: api, CloudWatch: api, EKS: api, Roster: inv.keepsRoster(), Now: now, Parallel: 1,
		Launch:    launch.Client{EC2: api, AutoScaling: launcherLink{api}, Batch: api.otherServices().Batch, Parallel: 1},
		Stretches: &filesystem.Stretches{Function: filesystem.Function, Now: now},
		Settings: filesystem.Settings{
			Grace: rules.EFSGrace, FleetGrace: rules.FleetGrace, Clusters: filesystem.ClustersDependents,
			PerHour: rules.PerHour,
		},
	}
	if inv.hub {
		c.Hub = &filesystem.Hub{
			Scopes: scopes{inv}, EC2: func(scope cleanup.Scope) instance.API { return inv.ec2In(scope) }, Parallel: 1,
			Routes: func(cleanup.Scope) routes.API { return api },
			Launch: func(scope cleanup.Scope) launch.Client {
				if scope == here {
					return c.Launch
				}
				there := inv.elsewhere(scope)
				return launch.Client{EC2: there, AutoScaling: there, Batch: c.Launch.Batch, Parallel: 1}
			},
		}
	}
	return c
}

// ownersGroups holds the Auto Scaling groups that launch the owners of file systems.
func (w *world) ownersGroups() *fakeautoscaling.Model {
	if w.groupsOfOwners == nil {
		w.groupsOfOwners = fakeautoscaling.New(now, func(string) {})
	}
	return w.groupsOfOwners
}

// launcherLink is those groups as one invocation reaches them.
type launcherLink struct{ cloud }

func (l launcherLink) DescribeAutoScalingGroups(ctx context.Context, in *autoscaling.DescribeAutoScalingGroupsInput,
	_ ...func(*autoscaling.Options),
) (*autoscaling.DescribeAutoScalingGroupsOutput, error) {
	return forward(ctx, l.cloud, reading("autoscaling", "DescribeAutoScalingGroups"),
		l.ownersGroups().DescribeAutoScalingGroups, in, nil)
}

func (c cloud) DescribeCluster(
	ctx context.Context, in *eks.DescribeClusterInput, _ ...func(*eks.Options),
) (*eks.DescribeClusterOutput, error) {
	return forward(ctx, c, reading("eks", "DescribeCluster"), c.eks.DescribeCluster, in, nil)
}

func (c cloud) DescribeRouteTables(
	ctx context.Context, in *ec2.DescribeRouteTablesInput, _ ...func(*ec2.Options),
) (*ec2.DescribeRouteTablesOutput, error) {
	return forward(ctx, c, reading("ec2", "DescribeRouteTables"), c.ec2.DescribeRouteTables, in, nil)
}

func (e elsewhere) DescribeAutoScalingGroups(
	ctx context.Context, _ *autoscaling.DescribeAutoScalingGroupsInput, _ ...func(*autoscaling.Options),
) (*autoscaling.DescribeAutoScalingGroupsOutput, error) {
	return emptyReply[autoscaling.DescribeAutoScalingGroupsOutput](ctx, e, "autoscaling")
}
