package function

import (
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/fanout"
	"github.com/sexton/sexton/shared/clients/accounts"
	"github.com/sexton/sexton/shared/clients/awsapi"
	"github.com/sexton/sexton/shared/engine/settings"
	"github.com/sexton/sexton/shared/engine/telemetry"
)

// checkForwarding raises the hub's alarm for each further scope that holds events which did not reach the hub.
// One that cannot be asked counts too. It has a role of its own there, since a member may give this function none.
func (f *Function) checkForwarding(ctx context.Context) []cleanup.Health {
	asking := ctx
	if deadline, limited := ctx.Deadline(); limited {
		// An invocation that times out writes no metric.
		var cancel context.CancelFunc
		asking, cancel = context.WithTimeout(ctx, time.Until(deadline)*3/4)
		defer cancel()
	}
	faults := []cleanup.Health{}
	report := func(scope cleanup.Scope, err error) {
		fault := cleanup.Probe("forwarding", err, "", "Run `sexton doctor`.")
		fault.Scope = scope
		faults = append(faults, fault)
		f.metrics.Add(telemetry.ForwardingFailed, 1)
		f.Engine.Log.WarnContext(ctx, "forwarding failed",
			"account", scope.Account, "region", scope.Region, "error", err.Error())
	}
	cover := f.scopes.Cover()
	scopes, err := f.scopes.All(asking)
	if err != nil {
		report(cover.Home, err)
		return faults
	}
	further := scopes[1:]
	members := accounts.New(f.Env.Home, cover, cover.Role(settings.WatchRole), f.Engine.Now)
	for i, err := range fanout.Each(parallelScopes, further, func(scope cleanup.Scope) error {
		return checkEmpty(asking, sqs.NewFromConfig(members.Config(scope)), cover.ForwardDeadLetters())
	}) {
		if err != nil && !cleanup.IsRegionNotEnabled(err) {
			report(further[i], err)
		}
	}
	return faults
}

// checkEmpty fails for a queue that holds messages, or that cannot be read.
func checkEmpty(ctx context.Context, api *sqs.Client, name string) error {
	queue, err := api.GetQueueUrl(ctx, &sqs.GetQueueUrlInput{QueueName: &name})
	if err != nil {
		return awsapi.Wrap(err, "find the queue %s", name)
	}
	const depth = types.QueueAttributeNameApproximateNumberOfMessages
	out, err := api.GetQueueAttributes(ctx, &sqs.GetQueueAttributesInput{
		QueueUrl: queue.QueueUrl, AttributeNames: []types.QueueAttributeName{depth},
	})
	if err != nil {
		return awsapi.Wrap(err, "read the queue %s", name)
	}
	if count := out.Attributes[string(depth)]; count != "0" {
		return fmt.Errorf("%s holds events that did not reach the hub: %s", name, count)
	}
	return nil
}
