package simulation

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
)

func (c cloud) DescribeFleets(
	ctx context.Context, in *ec2.DescribeFleetsInput, _ ...func(*ec2.Options),
) (*ec2.DescribeFleetsOutput, error) {
	return forward(ctx, c, reading("ec2", "DescribeFleets"), c.ec2.DescribeFleets, in, nil)
}

func (c cloud) DescribeSpotFleetRequests(
	ctx context.Context, in *ec2.DescribeSpotFleetRequestsInput, _ ...func(*ec2.Options),
) (*ec2.DescribeSpotFleetRequestsOutput, error) {
	return forward(ctx, c, reading("ec2", "DescribeSpotFleetRequests"), c.ec2.DescribeSpotFleetRequests, in, nil)
}
