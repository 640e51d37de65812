package drain

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/smithy-go"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/awsapi"
)

const (
	hookKind cleanup.Kind = "hook"

	proceed   cleanup.Action = "continue"
	abandon   cleanup.Action = "abandon"
	heartbeat cleanup.Action = "extend"

	// maxMembers is the most IDs that DescribeAutoScalingInstances takes.
	maxMembers = 50
)

// Scaling is the part of Auto Scaling that the cleaner uses.
type Scaling interface {
	autoscaling.DescribeAutoScalingInstancesAPIClient
	autoscaling.DescribeAutoScalingGroupsAPIClient
	autoscaling.DescribeScalingActivitiesAPIClient
	DescribeLifecycleHooks(context.Context, *autoscaling.DescribeLifecycleHooksInput, ...func(*autoscaling.Options),
	) (*autoscaling.DescribeLifecycleHooksOutput, error)
	CompleteLifecycleAction(context.Context, *autoscaling.CompleteLifecycleActionInput, ...func(*autoscaling.Options),
	) (*autoscaling.CompleteLifecycleActionOutput, error)
	RecordLifecycleActionHeartbeat(
		context.Context, *autoscaling.RecordLifecycleActionHeartbeatInput, ...func(*autoscaling.Options),
	) (*autoscaling.RecordLifecycleActionHeartbeatOutput, error)
}

// member is an instance as Auto Scaling shows it. The zero member is in no group.
type member struct {
	group string
	state types.LifecycleState
}

func (m member) warm() bool { return strings.HasPrefix(string(m.state), "Warmed:") }

// held reports whether a terminate hook may be holding the instance. One also holds it on its way to a warm pool.
func (m member) held() bool {
	return m.state == types.LifecycleStateTerminatingWait || m.warm() && strings.HasSuffix(string(m.state), ":Wait")
}

// members adds the instances with those IDs to found, or with no IDs all that are in any group.
func (c *Cleaner) members(ctx context.Context, ids []string, found map[string]member) error {
	token, err := c.addMembers(ctx, ids, "", found)
	for err == nil && token != "" {
		token, err = c.addMembers(ctx, ids, token, found)
	}
	return err
}

// addMembers is one page of members. The first has no token, and the last no next.
func (c *Cleaner) addMembers(
	ctx context.Context, ids []string, token string, found map[string]member,
) (next string, _ error) {
	request := &autoscaling.DescribeAutoScalingInstancesInput{InstanceIds: ids, IncludeManagedResources: new(true)}
	if token != "" {
		request.NextToken = &token
	}
	page, err := c.Scaling.DescribeAutoScalingInstances(ctx, request)
	if err != nil {
		return "", awsapi.Wrap(err, "describe Auto Scaling's instances")
	}
	for _, in := range page.AutoScalingInstances {
		found[aws.ToString(in.InstanceId)] = member{
			group: aws.ToString(in.AutoScalingGroupName), state: types.LifecycleState(aws.ToString(in.LifecycleState)),
		}
	}
	return aws.ToString(page.NextToken), nil
}

// ownHooks returns Sexton's terminate hooks in a group.
func (c *Cleaner) ownHooks(ctx context.Context, group string) ([]types.LifecycleHook, error) {
	out, err := c.Scaling.DescribeLifecycleHooks(ctx,
		&autoscaling.DescribeLifecycleHooksInput{AutoScalingGroupName: &group})
	if err != nil {
		return nil, awsapi.Wrap(err, "describe the lifecycle hooks of %s", group)
	}
	return slices.DeleteFunc(out.LifecycleHooks, func(hook types.LifecycleHook) bool {
		return !c.Hooks.match(nameOf(hook)) || aws.ToString(hook.LifecycleTransition) != terminating
	}), nil
}

func nameOf(hook types.LifecycleHook) string { return aws.ToString(hook.LifecycleHookName) }

// retains reports whether ABANDON would keep a group's instance for a person to look at.
func (c *Cleaner) retains(ctx context.Context, group string) (bool, error) {
	out, err := c.Scaling.DescribeAutoScalingGroups(ctx, &autoscaling.DescribeAutoScalingGroupsInput{
		AutoScalingGroupNames: []string{group}, IncludeInstances: new(false),
	})
	if err != nil {
		return false, awsapi.Wrap(err, "describe the group %s", group)
	}
	return slices.ContainsFunc(out.AutoScalingGroups, func(g types.AutoScalingGroup) bool {
		policy := g.InstanceLifecyclePolicy
		return policy != nil && policy.RetentionTriggers != nil &&
			policy.RetentionTriggers.TerminateHookAbandon == types.RetentionActionRetain
	}), nil
}

func (a action) step(verb cleanup.Action) cleanup.Step {
	hooks := cleanup.Ref{Kind: hookKind, ID: a.Group + "/" + strings.Join(a.hooks(), ",")}
	return cleanup.Step{Action: verb, Resource: hooks, Seen: note(a)}
}

// tell answers an action's hooks, or gives them a heartbeat. It reports whether any was still waiting.
func (c *Cleaner) tell(ctx context.Context, a action, verb cleanup.Action) (anyWaited bool, _ error) {
	var errs []error
	for _, hook := range a.hooks() {
		a.Hook = hook
		waited, err := c.tellHook(ctx, a, verb)
		anyWaited, errs = anyWaited || waited, append(errs, err)
	}
	return anyWaited, cmp.Or(errs...)
}

func (c *Cleaner) tellHook(ctx context.Context, a action, verb cleanup.Action) (waited bool, err error) {
	token, id := &a.Token, (*string)(nil)
	if a.Token == "" {
		token, id = nil, &a.Instance
	}
	if verb == heartbeat {
		_, err = c.Scaling.RecordLifecycleActionHeartbeat(ctx, &autoscaling.RecordLifecycleActionHeartbeatInput{
			AutoScalingGroupName: &a.Group, LifecycleHookName: &a.Hook, LifecycleActionToken: token, InstanceId: id,
		})
	} else {
		_, err = c.Scaling.CompleteLifecycleAction(ctx, &autoscaling.CompleteLifecycleActionInput{
			AutoScalingGroupName: &a.Group, LifecycleHookName: &a.Hook, LifecycleActionToken: token, InstanceId: id,
			LifecycleActionResult: new(strings.ToUpper(string(verb))),
		})
	}
	// Auto Scaling gives this no code of its own.
	if api, ok := errors.AsType[smithy.APIError](err); ok && api.ErrorCode() == "ValidationError" &&
		strings.Contains(api.ErrorMessage(), "No active Lifecycle Action found") {
		return false, nil
	}
	return err == nil, awsapi.Wrap(err, "%s the hook %s of %s", verb, a.Hook, a.Group)
}
