package builder

import (
	"slices"

	"github.com/sexton/sexton/shared/cleaners/builder/packer"
	"github.com/sexton/sexton/shared/cleanup"
)

var (
	endActions  = []string{"ec2:StopInstances", "ec2:TerminateInstances"}
	anyInstance = cleanup.ARN{Service: "ec2", Resource: "instance/*"}
)

var rights = cleanup.Rights{
	Read: []cleanup.Statement{cleanup.Allow(
		"ec2:DescribeFleets",
		"ec2:DescribeImages",
		"ec2:DescribeInstanceAttribute",
		"ec2:DescribeInstances",
		"ec2:DescribeNetworkInterfaces",
		"ec2:DescribeRouteTables",
		"ec2:DescribeSpotFleetRequests",
		"ec2:DescribeSpotInstanceRequests",
		"ec2:DescribeVpcPeeringConnections",
		"ec2:DescribeVpcs",
		"elasticloadbalancing:DescribeLoadBalancers",
		"elasticloadbalancing:DescribeTargetGroups",
		"elasticloadbalancing:DescribeTargetHealth",
	)},
	Enforce: []cleanup.Statement{
		{
			Sid: "RunEndsMarkedBuilders", Actions: endActions, On: anyInstance,
			If: []cleanup.Condition{cleanup.OptedIn(Tag)},
		},
		{
			When: cleanup.IsSet(namesSetting), Actions: endActions, On: anyInstance,
			If: []cleanup.Condition{cleanup.TagLike("Name", namesSetting)},
		},
		cleanup.DenyKept("KeptInstancesStay", endActions...),
	},
}

func withLeftovers(own cleanup.Rights) cleanup.Rights {
	more := packer.Rights()
	return cleanup.Rights{
		Read: slices.Concat(own.Read, more.Read), Enforce: slices.Concat(own.Enforce, more.Enforce), Operator: more.Operator,
	}
}
