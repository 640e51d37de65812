package drain

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/stretch"
	"github.com/sexton/sexton/shared/clients/awsapi"
)

const spotRequestsPage = 1000

// List implements cleanup.Cleaner. In case an event was lost, it finds
// the instances that Sexton's hooks may hold, and those that Spot is about to end.
func (c *Cleaner) List(ctx context.Context, facts cleanup.Facts, cursor string) (page cleanup.Page, err error) {
	at, members := c.stretches.Begin(cursor), map[string]member{}
	at.Next, err = c.listStretch(ctx, at.Next, members)
	if err != nil && !awsapi.Is(err, "InvalidNextToken") { // no retry would get past that
		return cleanup.Page{}, err
	}
	held, unread := c.heldByOwnHooks(ctx, members)
	page.Warning = errors.Join(err, unread)
	if at.Next != "" || at.Resumed() {
		if err := c.stretches.Save(ctx, facts, &at, held); err != nil {
			return cleanup.Page{}, err
		}
		if at.Next != "" {
			page.Next = at.Cursor()
			return page, nil
		}
		all, err := c.stretches.Finish(ctx, facts, at)
		if err != nil && !errors.Is(err, stretch.ErrLost) {
			return cleanup.Page{}, err
		}
		held, page.Warning = slices.Concat(all...), errors.Join(page.Warning, err)
	}

	// states has the State of each instance's work, which is empty for a hook's.
	states := map[string]string{}
	page.Warning = errors.Join(c.eachMarkedBySpot(ctx, func(id string) { states[id] = spotWarning }), page.Warning)
	for _, id := range held {
		states[id] = ""
	}
	for _, id := range slices.Sorted(maps.Keys(states)) {
		target := cleanup.Ref{Kind: cleanup.Instance, ID: id}
		page.Found = append(page.Found, cleanup.Found{Key: id, Target: target, State: states[id], Uncapped: true})
	}
	return page, nil
}

// listStretch adds at least one page of members, and returns the token of the next, if any.
func (c *Cleaner) listStretch(ctx context.Context, token string, members map[string]member) (next string, err error) {
	more := stretch.Timer(ctx, c.Now)
	next, err = c.addMembers(ctx, nil, token, members)
	for next != "" && more() {
		next, err = c.addMembers(ctx, nil, next, members)
	}
	return next, err
}

// heldByOwnHooks goes on past a group that cannot be read, which must not hide the others.
func (c *Cleaner) heldByOwnHooks(ctx context.Context, members map[string]member) (held []string, unread error) {
	hooked := map[string]bool{}
	for _, id := range slices.Sorted(maps.Keys(members)) {
		m := members[id]
		if _, asked := hooked[m.group]; m.held() && !asked {
			hooks, err := c.ownHooks(ctx, m.group)
			hooked[m.group], unread = len(hooks) > 0, errors.Join(unread, err)
		}
		if m.held() && hooked[m.group] {
			held = append(held, id)
		}
	}
	return held, unread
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
