package instance

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/sexton/sexton/shared/clients/awsapi"
)

// API is the one EC2 call that this package makes.
type API = ec2.DescribeInstancesAPIClient

const (
	// MaxFilterValues stays under EC2's limit of 200 for all of a request's filters.
	MaxFilterValues = 190
	pageSize        = 1000
)

// Filter makes an EC2 filter.
func Filter(name string, values ...string) types.Filter {
	return types.Filter{Name: &name, Values: values}
}

// ByID describes instances by validated ID. Those that EC2 does not know are
// left out. It uses a filter, because one unknown ID in InstanceIds fails the
// whole call.
func ByID(ctx context.Context, api API, ids []string) (map[string]Instance, error) {
	found, err := matching(ctx, api, "instance-id", ids)
	byID := make(map[string]Instance, len(found))
	for _, inst := range found {
		byID[inst.ID] = inst
	}
	return byID, err
}

// Unterminated returns the instances, stopped and shutting down included, that
// match any of the values. With no values it returns none, where EC2 would
// return all.
func Unterminated(ctx context.Context, api API, filter string, values ...string) ([]Instance, error) {
	return matching(ctx, api, filter, values,
		Filter("instance-state-name", "pending", "running", "stopping", "stopped", "shutting-down"))
}

func matching(ctx context.Context, api API, filter string, values []string, also ...types.Filter) ([]Instance, error) {
	var found []Instance
	for chunk := range slices.Chunk(slices.Compact(slices.Sorted(slices.Values(values))), MaxFilterValues) {
		pages := ec2.NewDescribeInstancesPaginator(api, &ec2.DescribeInstancesInput{
			Filters:    append([]types.Filter{Filter(filter, chunk...)}, also...),
			MaxResults: aws.Int32(pageSize),
		})
		for pages.HasMorePages() {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return nil, awsapi.Wrap(err, "describe instances by %s", filter)
			}
			for _, reservation := range page.Reservations {
				for i := range reservation.Instances {
					found = append(found, fromEC2(&reservation.Instances[i]))
				}
			}
		}
	}
	return found, nil
}
