// Package region reads which regions an account has enabled.
package region

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/sexton/sexton/shared/clients/awsapi"
)

// API is the EC2 call that lists regions.
type API interface {
	DescribeRegions(context.Context, *ec2.DescribeRegionsInput, ...func(*ec2.Options)) (*ec2.DescribeRegionsOutput, error)
}

// List is all the regions of an account's partition. One that a service control policy denies is still enabled.
type List struct{ Enabled, NotEnabled []string }

// Read gives the list of the account that the client calls as.
func Read(ctx context.Context, api API) (list List, _ error) {
	out, err := api.DescribeRegions(ctx, &ec2.DescribeRegionsInput{AllRegions: aws.Bool(true)})
	if err != nil {
		return List{}, awsapi.Wrap(err, "list the regions, with ec2:DescribeRegions")
	}
	for _, region := range out.Regions {
		if name := aws.ToString(region.RegionName); aws.ToString(region.OptInStatus) == "not-opted-in" {
			list.NotEnabled = append(list.NotEnabled, name)
		} else {
			list.Enabled = append(list.Enabled, name)
		}
	}
	return list, nil
}
