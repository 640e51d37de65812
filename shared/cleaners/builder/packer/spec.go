package packer

import (
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/launch"
	"github.com/sexton/sexton/shared/clients/launch/services"
)

// Tag marks a builder, and so all that Packer gives the same tags, when its value is "true".
const Tag = "sexton:builder"

// Setting lets the builders' function delete leftovers.
var Setting = cleanup.Setting{
	Variable: "SEXTON_BUILDER_LEFTOVERS", Parameter: "BuilderLeftovers", Default: string(cleanup.Off),
	Format: cleanup.OneOf(cleanup.Off, cleanup.On),
	Help: "on lets the builders' sweep delete the key pairs, security groups and launch templates that a killed " +
		"Packer build left, if they have sexton:builder=true.",
}

// Takes reports whether a kind is one that a build leaves.
func Takes(kind cleanup.Kind) bool { return cleanup.Spec{Kinds: launch.Kinds}.Takes(kind) }

// The reasons about leftovers.
const (
	Leftover      cleanup.Reason = "packer-leftover"
	Unused        cleanup.Reason = "unused"
	Off           cleanup.Reason = "leftovers-off"
	MayBeBuilding cleanup.Reason = "may-be-building"
	InUse         cleanup.Reason = "still-used"
)

// Reasons explains those that belong to no guard.
var Reasons = []cleanup.ReasonHelp{
	{Code: Leftover, Outcome: cleanup.Cleaned, Meaning: "A killed Packer build left it, and nothing uses it."},
	{Code: Off, Outcome: cleanup.Kept, Meaning: "`SEXTON_BUILDER_LEFTOVERS` is off."},
}

var reads = []string{
	"autoscaling:DescribeAutoScalingGroups",
	"autoscaling:DescribeLaunchConfigurations",
	"batch:DescribeComputeEnvironments",
	"ec2:DescribeFleets",
	"ec2:DescribeInstances",
	"ec2:DescribeKeyPairs",
	"ec2:DescribeLaunchTemplateVersions",
	"ec2:DescribeLaunchTemplates",
	"ec2:DescribeNetworkInterfaces",
	"ec2:DescribeSecurityGroupReferences",
	"ec2:DescribeSecurityGroups",
	"ec2:DescribeSpotFleetRequests",
	"ec2:DescribeSpotInstanceRequests",
	"ecs:DescribeServices",
	"ecs:ListClusters",
	"ecs:ListServices",
	"imagebuilder:GetDistributionConfiguration",
	"imagebuilder:GetInfrastructureConfiguration",
	"imagebuilder:ListDistributionConfigurations",
	"imagebuilder:ListInfrastructureConfigurations",
}

// Rights adds to a role only while the setting is on. A scan reads whatever the setting.
func Rights() cleanup.Rights {
	on := cleanup.Is(Setting, cleanup.On)
	deletes := []string{"ec2:DeleteKeyPair", "ec2:DeleteLaunchTemplate", "ec2:DeleteSecurityGroup"}
	kept := cleanup.DenyKept("KeptLeftoversStay", deletes...)
	kept.When = on
	// IAM judges a role that does not exist by its name alone, and one that does with its path.
	getRole := []string{"iam:GetRole"}
	imageBuilderRole := cleanup.ARN{Service: "iam", Resource: "role/*" + services.ImageBuilderRole}
	ecsRole := cleanup.ARN{Service: "iam", Resource: "role/*" + services.ECSRole}
	return cleanup.Rights{
		Read: []cleanup.Statement{
			{When: on, Actions: reads},
			{When: on, Actions: getRole, On: imageBuilderRole},
			{When: on, Actions: getRole, On: ecsRole},
		},
		Enforce: []cleanup.Statement{
			{Sid: "RunDeletesMarkedLeftovers", When: on, Actions: deletes, If: []cleanup.Condition{cleanup.OptedIn(Tag)}},
			kept,
		},
		Operator: []cleanup.Statement{
			cleanup.Allow(reads...),
			{Sid: "ImageBuilderWasNeverUsed", Actions: getRole, On: imageBuilderRole},
			{Sid: "EcsWasNeverUsed", Actions: getRole, On: ecsRole},
		},
	}
}
