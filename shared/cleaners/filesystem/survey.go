package filesystem

import (
	"context"

	"github.com/sexton/sexton/shared/cleanup"
)

// surveyBatch is large because the cleaner lists the whole account for each batch.
const surveyBatch = 2000

// Survey implements cleanup.Surveyor.
func (c *Cleaner) Survey(context.Context, cleanup.Env) cleanup.Survey {
	return cleanup.Survey{
		Parts: []cleanup.Part{{Name: "owned EFS resources", Batch: surveyBatch, List: c.listOwned, Needs: []string{
			"elasticfilesystem:DescribeFileSystems", "elasticfilesystem:DescribeAccessPoints",
			"elasticfilesystem:DescribeMountTargets", "elasticfilesystem:DescribeMountTargetSecurityGroups",
			"elasticfilesystem:DescribeReplicationConfigurations",
			"ec2:DescribeInstances", "ec2:DescribeNetworkInterfaceAttribute", "cloudwatch:GetMetricStatistics",
		}}},
		Readings: map[cleanup.Reason]cleanup.Reading{
			OwnerUnreadable: {Status: cleanup.Unproven},
			NoControlPlane: {Status: cleanup.Unproven, Advice: "A hosted cluster, such as EKS or HyperShift, lives on " +
				"with no instances. Check that the cluster itself is gone."},
			cleanup.NoEvidence: {Advice: "An owner that Sexton never saw alive could be a typo, or a tag on a restored " +
				"backup. A deployed stack records the owners that are alive from then on."},
		},
	}
}

// listOwned lists every target, including those that a sweep passes over because an owner lives.
func (c *Cleaner) listOwned(ctx context.Context, _ cleanup.Facts, _ cleanup.Progress) (items []cleanup.Item, _ error) {
	all, err := c.listAll(ctx)
	if err != nil {
		return nil, err
	}
	for _, r := range all.claimed {
		if !all.goesWithParent(r) {
			items = append(items, cleanup.Item{Ref: r.ref, Name: r.tags["Name"]})
		}
	}
	return items, nil
}
