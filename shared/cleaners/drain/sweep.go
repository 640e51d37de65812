package drain

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/awsapi"
)

const spotRequestsPage = 1000

// List implements cleanup.Cleaner. In case an event was lost, it finds
// the instances that Sexton's hooks may hold, and those that Spot is about to end.
func (c *Cleaner) List(ctx context.Context, _ cleanup.Facts, _ string) (cleanup.Page, error) {
	members := map[string]member{}
	if err := c.members(ctx, nil, members); err != nil {
		return cleanup.Page{}, err
	}
	var page cleanup.Page
	// states has the State of each instance's work, which is empty for a hook's.
	states := map[string]string{}
	hooked := map[string]bool{}
	page.Warning = c.eachMarkedBySpot(ctx, func(id string) { states[id] = spotWarning })
	for _, id := range slices.Sorted(maps.Keys(members)) {
		m := members[id]
		if _, asked := hooked[m.group]; m.held() && !asked {
			// A group that cannot be read must not hide the others.
			hooks, err := c.ownHooks(ctx, m.group)
			hooked[m.group], page.Warning = len(hooks) > 0, errors.Join(page.Warning, err)
		}
		if m.held() && hooked[m.group] {
			states[id] = ""
		}
	}
	for _, id := range slices.Sorted(maps.Keys(states)) {
		target := cleanup.Ref{Kind: cleanup.Instance, ID: id}
		page.Found = append(page.Found, cleanup.Found{Key: id, Target: target, State: states[id], Uncapped: true})
	}
	return page, nil
}

// eachMarkedBySpot leaves out the statuses that say "terminated", which show for hours after the end.
func (c *Cleaner) eachMarkedBySpot(ctx context.Context, visit func(instanceID string)) error {
	pages := ec2.NewDescribeSpotInstanceRequestsPaginator(c.EC2,
		&ec2.DescribeSpotInstanceRequestsInput{MaxResults: aws.Int32(spotRequestsPage)})
	return awsapi.EachPage(ctx, pages, "Spot requests", func(page *ec2.DescribeSpotInstanceRequestsOutput) {
		for _, request := range page.SpotInstanceRequests {
			if request.InstanceId != nil && request.Status != nil && aws.ToString(request.Status.Code) == markedBySpot {
				visit(*request.InstanceId)
			}
		}
	})
}
