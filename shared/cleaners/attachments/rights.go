package attachments

import "github.com/sexton/sexton/shared/cleanup"

var (
	anySnapshot = cleanup.ARN{Service: "ec2", Resource: "snapshot/*"}
	anyVolume   = cleanup.ARN{Service: "ec2", Resource: "volume/*"}
	throughEC2  = []cleanup.Condition{{Operator: "StringLike", Key: "kms:ViaService", Value: "ec2.*"}}

	reads = []string{
		"autoscaling:DescribeAutoScalingGroups",
		"autoscaling:DescribeLaunchConfigurations",
		"cloudtrail:LookupEvents",
		"cloudwatch:GetMetricData",
		"ec2:DescribeFleets",
		"ec2:DescribeImages",
		"ec2:DescribeInstances",
		"ec2:DescribeLaunchTemplateVersions",
		"ec2:DescribeLaunchTemplates",
		"ec2:DescribeNetworkInterfaces",
		"ec2:DescribeRouteTables",
		"ec2:DescribeSnapshotAttribute",
		"ec2:DescribeSnapshots",
		"ec2:DescribeSpotFleetRequests",
		"ec2:DescribeSpotInstanceRequests",
		"ec2:DescribeVolumes",
	}
)

// atCreation lets a role tag only what it is making, so that it can mark nothing that exists.
func atCreation(action string) []cleanup.Condition {
	return []cleanup.Condition{{Operator: "StringEquals", Key: "ec2:CreateAction", Value: action}}
}

var rights = cleanup.Rights{
	Read: []cleanup.Statement{cleanup.Allow(reads...)},
	Enforce: []cleanup.Statement{
		{
			Sid:     "RunClearsMarkedAttachments",
			Actions: []string{"ec2:CreateSnapshot", "ec2:DeleteNetworkInterface", "ec2:DeleteVolume"},
			If:      []cleanup.Condition{cleanup.OptedIn(Tag)},
		},
		{
			Note:    "EC2 asks for it on the new snapshot, as well as on the volume.",
			Actions: []string{"ec2:CreateSnapshot"}, On: anySnapshot,
		},
		{Actions: []string{"ec2:CreateTags"}, On: anySnapshot, If: atCreation("CreateSnapshot")},
		{Actions: []string{"ec2:DeleteSnapshot"}, On: anySnapshot, If: []cleanup.Condition{cleanup.HasTag(SnapshotTag)}},
		cleanup.DenyKept("KeptAttachmentsStay", "ec2:DeleteNetworkInterface", "ec2:DeleteSnapshot", "ec2:DeleteVolume"),
	},
	Operator: []cleanup.Statement{
		cleanup.Allow("ec2:DescribeAddresses"),
		{Sid: "RestoreVolumes", Actions: []string{"ec2:CreateVolume"}},
		{Actions: []string{"ec2:CreateTags"}, On: anyVolume, If: atCreation("CreateVolume")},
		{
			Actions: []string{"kms:CreateGrant", "kms:Decrypt", "kms:GenerateDataKeyWithoutPlaintext", "kms:ReEncrypt*"},
			If:      throughEC2,
		},
		{Actions: []string{"kms:DescribeKey"}, If: throughEC2},
	},
}
