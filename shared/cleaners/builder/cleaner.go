// Package builder terminates the instances that AMI builds leave running.
package builder

import (
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/sexton/sexton/shared/cleaners/builder/packer"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/stretch"
	"github.com/sexton/sexton/shared/clients/awsapi"
	"github.com/sexton/sexton/shared/clients/balancer"
	"github.com/sexton/sexton/shared/clients/launch"
	"github.com/sexton/sexton/shared/clients/launch/services"
)

// API is the part of EC2 that the cleaner uses.
type API interface {
	ec2.DescribeInstancesAPIClient
	ec2.DescribeImagesAPIClient
	ec2.DescribeSpotInstanceRequestsAPIClient
	ec2.DescribeFleetsAPIClient
	ec2.DescribeSpotFleetRequestsAPIClient
	DescribeInstanceAttribute(context.Context, *ec2.DescribeInstanceAttributeInput,
		...func(*ec2.Options)) (*ec2.DescribeInstanceAttributeOutput, error)
	StopInstances(context.Context, *ec2.StopInstancesInput, ...func(*ec2.Options)) (*ec2.StopInstancesOutput, error)
	TerminateInstances(context.Context, *ec2.TerminateInstancesInput,
		...func(*ec2.Options)) (*ec2.TerminateInstancesOutput, error)
}

// Cleaner is the cleanup.Cleaner of builders.
type Cleaner struct {
	EC2       API
	Balancers balancer.Client
	// Peers is nil for a stack that covers one scope.
	Peers    *Peers
	Now      func() time.Time
	Settings Settings
	Parallel int
	// Leftovers takes the work that names what a Packer build left.
	Leftovers packer.Cleaner
	Stretches *Stretches
}

// Stretches keep what a sweep has listed so far.
type Stretches = stretch.Store[position, candidates]

// New returns the cleaner for an account.
func New(env cleanup.Env) (cleanup.Capabilities, error) {
	const parallel = 5
	client, settings := ec2.NewFromConfig(env.AWS), ReadSettings(env.Settings)
	c := &Cleaner{
		EC2: client, Balancers: balancer.New(env.AWS, client, parallel),
		Now: env.Now, Settings: settings, Parallel: parallel, Stretches: &Stretches{Function: Function, Now: env.Now},
		Leftovers: packer.Cleaner{
			Client:   launch.Client{EC2: client, AutoScaling: autoscaling.NewFromConfig(env.AWS), Parallel: parallel},
			Services: services.New(env.AWS, env.Limiters, parallel),
			On:       env.Settings.Text(packer.Setting) == string(cleanup.On), MaxAge: settings.MaxAge, Now: env.Now,
		},
	}
	if env.Scopes != nil && env.Scopes.Cover().IsHub() {
		c.Peers = &Peers{Scope: env.Scope, EC2: client, Scopes: env.Scopes, Parallel: parallel}
	}
	return cleanup.Capabilities{Cleaner: c, Scan: c.Survey}, nil
}

// Limits implements cleanup.Cleaner.
func (c *Cleaner) Limits() cleanup.Limits {
	return cleanup.Limits{PerHour: c.Settings.PerHour, PlanAge: 15 * time.Second, Parallel: c.Parallel}
}

// Apply stops or terminates a builder. It names one ID in each call, because
// EC2 answers a mixed batch by terminating some and reporting failure.
func (c *Cleaner) Apply(ctx context.Context, _ cleanup.Facts, step cleanup.Step) error {
	if packer.Takes(step.Resource.Kind) {
		return c.Leftovers.Apply(ctx, step)
	}
	var err error
	ids := []string{step.Resource.ID}
	switch step.Action {
	case cleanup.Stop:
		_, err = c.EC2.StopInstances(ctx, &ec2.StopInstancesInput{InstanceIds: ids})
	case cleanup.Terminate:
		_, err = c.EC2.TerminateInstances(ctx, &ec2.TerminateInstancesInput{InstanceIds: ids})
	case cleanup.Delete, cleanup.Restore:
		return fmt.Errorf("cannot %s", step)
	}
	switch {
	case awsapi.Is(err, "InvalidInstanceID.NotFound"):
		return nil
	case awsapi.Is(err, "OperationNotPermitted"):
		return &cleanup.Refusal{Reason: Protected, Detail: "EC2 refused: " + liftProtection}
	}
	return awsapi.Wrap(err, "%s", step)
}
