package scan

import (
	"context"

	"github.com/sexton/sexton/shared/cleaners/filesystem"
)

// efsBatchSize is large because the cleaner lists the whole account for each batch.
const efsBatchSize = 2000

func (s *scanner) scanFileSystems(ctx context.Context) {
	s.survey(ctx, Part{Name: "owned EFS resources", Needs: s.withLedger(filesystem.Function,
		"elasticfilesystem:DescribeFileSystems", "elasticfilesystem:DescribeAccessPoints",
		"elasticfilesystem:DescribeMountTargets",
		"elasticfilesystem:DescribeMountTargetSecurityGroups", "elasticfilesystem:DescribeReplicationConfigurations",
		"ec2:DescribeInstances", "ec2:DescribeNetworkInterfaceAttribute", "cloudwatch:GetMetricStatistics",
	)}, ownedResources)
}

func ownedResources(ctx context.Context, v *survey) error {
	e := v.engine(filesystem.Spec)
	owned, err := e.Cleaner.(*filesystem.Cleaner).Owned(ctx)
	if err != nil {
		return err
	}
	candidates := make([]candidate, len(owned))
	for i, o := range owned {
		if candidates[i] = (candidate{ref: o.Ref, name: o.Name}); o.DeleteData {
			candidates[i].warning = "its data is deleted too"
		}
	}
	return v.judge(ctx, e, candidates, efsBatchSize)
}
