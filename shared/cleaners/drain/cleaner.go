// Package drain runs Systems Manager documents on an instance that AWS is about
// to terminate, and answers its lifecycle hook. It never terminates anything.
package drain

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/stretch"
	"github.com/sexton/sexton/shared/clients/awsapi"
	"github.com/sexton/sexton/shared/clients/instance"
)

// planAge must leave a claimed step time to be sent well within doubtTime.
const planAge = 10 * time.Second

// All of Auto Scaling's calls share one rate limit, whose size AWS does not publish. The burst is enough for a batch.
const scalingPerSecond, scalingBurst = 10, 60

// EC2 is the part of EC2 that the cleaner uses.
type EC2 interface {
	instance.API
	ec2.DescribeSpotInstanceRequestsAPIClient
}

// Cleaner is the cleanup.Cleaner that drains instances.
type Cleaner struct {
	EC2       EC2
	Scaling   Scaling
	Commands  Commands
	Documents []string
	Hooks     hookNames
	Timeout   time.Duration
	// PerHour caps the instances that are retained.
	PerHour  int
	Now      func() time.Time
	Parallel int

	heartbeats heartbeats
	// stretches go on from a token of Auto Scaling's, and each has the instances that a hook may hold.
	stretches stretch.Store[string, []string]
}

// New returns the cleaner of a scope.
func New(env cleanup.Env) (cleanup.Capabilities, error) {
	pace := awsapi.Pace(autoscaling.ServiceID, env.Limiters.New(scalingPerSecond, scalingBurst))
	c := &Cleaner{
		EC2: ec2.NewFromConfig(env.AWS), Commands: ssm.NewFromConfig(env.AWS),
		Scaling:   autoscaling.NewFromConfig(env.AWS, autoscaling.WithAPIOptions(pace)),
		Documents: env.Settings.List(documentsSetting), Hooks: env.Settings.List(hookSetting),
		Timeout: env.Settings.Duration(timeoutSetting), PerHour: env.Settings.Count(perHourSetting),
		Now: env.Now, Parallel: 10,
		stretches: stretch.Store[string, []string]{Function: Function, Now: env.Now},
	}
	return cleanup.Capabilities{Cleaner: c, Start: c.Start, Outputs: c.Outputs}, nil
}

// Limits implements cleanup.Cleaner.
func (c *Cleaner) Limits() cleanup.Limits {
	return cleanup.Limits{PerHour: c.PerHour, PlanAge: planAge, Parallel: c.Parallel}
}

// Apply implements cleanup.Cleaner, for the steps of an answer. Documents go through Start.
func (c *Cleaner) Apply(ctx context.Context, _ cleanup.Facts, step cleanup.Step) error {
	var a action
	var open openCommand
	switch kind := step.Resource.Kind; {
	case kind == hookKind && json.Unmarshal(step.Seen, &a) == nil:
		if step.Action == heartbeat {
			return c.keepWaiting(ctx, a)
		}
		_, err := c.tell(ctx, a, step.Action)
		return err
	case kind == commandKind && json.Unmarshal(step.Seen, &open) == nil:
		return c.cancel(ctx, open)
	}
	return fmt.Errorf("cannot %s", step)
}

// note encodes what a step needs in order to be taken.
func note[T action | openCommand | run](value T) []byte {
	return cleanup.NewFact(cleanup.FactKey{}, 0, value).Value
}
