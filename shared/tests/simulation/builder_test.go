package simulation

import (
	"context"

	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"

	"github.com/sexton/sexton/shared/cleaners/builder"
	"github.com/sexton/sexton/shared/clients/balancer"
	"github.com/sexton/sexton/shared/tests/simulation/truth"
)

func (inv *invocation) builderCleaner() *builder.Cleaner {
	rules, api := inv.truth.Rules, cloud{inv}
	return &builder.Cleaner{
		EC2: api, Now: now, Parallel: 1, Leftovers: inv.packer(),
		Balancers: balancer.Client{Groups: api, Classic: api, EC2: api, Parallel: 1},
		Stretches: &builder.Stretches{Function: builder.Function, Now: now},
		Settings: builder.Settings{
			Names: inv.builderNames, Grace: rules.BuilderGrace, MaxAge: rules.MaxAge, PerHour: rules.PerHour,
		},
	}
}

// balance has a load balancer list a machine, in one of the ways that there are.
func (w *world) balance(m *truth.Machine) {
	in, _ := w.ec2.Instance(m.ID)
	byGroup := func(vpc, target string) func(bool) {
		return func(on bool) {
			m.InTargetGroup = on
			if w.elb.PutTargetGroup(m.ID, vpc); on {
				w.elb.PutTargetGroup(m.ID, vpc, target)
			}
		}
	}
	byClassic := func(on bool) {
		m.BehindClassic = on
		if w.elb.PutClassic(m.ID); on {
			w.elb.PutClassic(m.ID, m.ID)
		}
	}
	list := pick(w, byGroup(in.VPC, m.ID), byGroup(in.VPC, in.PrivateIP), byGroup("vpc-peered", in.PrivateIP), byClassic)
	w.forAWhile("a builder in a target group", m.ID, list)
}

func (c cloud) DescribeLoadBalancers(
	ctx context.Context, in *classic.DescribeLoadBalancersInput, _ ...func(*classic.Options),
) (*classic.DescribeLoadBalancersOutput, error) {
	short := *in
	short.PageSize = c.pageSize(in.PageSize)
	return forward(ctx, c, reading("elb", "DescribeLoadBalancers"), c.elb.DescribeLoadBalancers, &short, nil)
}

func (c cloud) DescribeTargetGroups(
	ctx context.Context, in *elb.DescribeTargetGroupsInput, _ ...func(*elb.Options),
) (*elb.DescribeTargetGroupsOutput, error) {
	short := *in
	short.PageSize = c.pageSize(in.PageSize)
	return forward(ctx, c, reading("elb", "DescribeTargetGroups"), c.elb.DescribeTargetGroups, &short, nil)
}

func (c cloud) DescribeTargetHealth(
	ctx context.Context, in *elb.DescribeTargetHealthInput, _ ...func(*elb.Options),
) (*elb.DescribeTargetHealthOutput, error) {
	return forward(ctx, c, reading("elb", "DescribeTargetHealth"), c.elb.DescribeTargetHealth, in, nil)
}
