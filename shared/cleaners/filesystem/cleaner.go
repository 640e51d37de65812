// Package filesystem clears EFS access points, mount targets and, where asked,
// file systems, once all of their owners are gone.
package filesystem

import (
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	awsbatch "github.com/aws/aws-sdk-go-v2/service/batch"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/efs"
	"github.com/aws/aws-sdk-go-v2/service/eks"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/stretch"
	"github.com/sexton/sexton/shared/clients/awsapi"
	"github.com/sexton/sexton/shared/clients/instance"
	"github.com/sexton/sexton/shared/clients/launch"
	"github.com/sexton/sexton/shared/clients/routes"
)

const (
	// callsPerSecond is what users have measured. EFS does not publish its limit.
	callsPerSecond = 10
	// attempts is high because one lost page fails a listing of a hundred.
	attempts = 8
	// planAge is long because paced listings of a large account take a good part of it.
	planAge = time.Minute
	// timeout is the function's.
	timeout = 5 * time.Minute
	// parallel is how many calls are in flight in one scope.
	parallel = 8
)

// API is the part of EFS that the cleaner uses.
type API interface {
	efs.DescribeFileSystemsAPIClient
	efs.DescribeAccessPointsAPIClient
	efs.DescribeMountTargetsAPIClient
	efs.DescribeReplicationConfigurationsAPIClient
	DescribeMountTargetSecurityGroups(context.Context, *efs.DescribeMountTargetSecurityGroupsInput, ...func(*efs.Options),
	) (*efs.DescribeMountTargetSecurityGroupsOutput, error)
	DeleteAccessPoint(context.Context, *efs.DeleteAccessPointInput,
		...func(*efs.Options)) (*efs.DeleteAccessPointOutput, error)
	DeleteMountTarget(context.Context, *efs.DeleteMountTargetInput,
		...func(*efs.Options)) (*efs.DeleteMountTargetOutput, error)
	DeleteFileSystem(context.Context, *efs.DeleteFileSystemInput,
		...func(*efs.Options)) (*efs.DeleteFileSystemOutput, error)
}

// Metrics is the part of CloudWatch that the cleaner uses.
type Metrics interface {
	GetMetricStatistics(context.Context, *cloudwatch.GetMetricStatisticsInput, ...func(*cloudwatch.Options),
	) (*cloudwatch.GetMetricStatisticsOutput, error)
}

// Cleaner is the cleanup.Cleaner of EFS.
type Cleaner struct {
	Scope      cleanup.Scope
	EFS        API
	EC2        instance.API
	Launch     launch.Client
	CloudWatch Metrics
	EKS        eks.DescribeClusterAPIClient
	// Hub is nil for a stack that covers one scope.
	Hub *Hub
	// Roster is set where the stack keeps one.
	Roster    bool
	Settings  Settings
	Now       func() time.Time
	Parallel  int
	Stretches *Stretches
}

// Stretches keep what a sweep has listed so far.
type Stretches = stretch.Store[position, candidates]

// New returns the cleaner for an account.
func New(env cleanup.Env) (cleanup.Capabilities, error) {
	pace := awsapi.Pace(efs.ServiceID, env.Limiters.New(callsPerSecond, callsPerSecond))
	retryMore := func(o *efs.Options) { o.RetryMaxAttempts = attempts }
	ec2Here := ec2.NewFromConfig(env.AWS)
	c := &Cleaner{
		Scope:      env.Scope,
		EFS:        efs.NewFromConfig(env.AWS, efs.WithAPIOptions(pace), retryMore),
		EC2:        ec2Here,
		Launch:     launchClient(env.AWS, ec2Here),
		CloudWatch: cloudwatch.NewFromConfig(env.AWS),
		EKS:        eks.NewFromConfig(env.AWS),
		Roster:     env.Settings.RosterKept(),
		Settings:   ReadSettings(env.Settings), Now: env.Now, Parallel: parallel,
		Stretches: &Stretches{Function: Function, Now: env.Now},
	}
	if env.Scopes != nil && env.Scopes.Cover().IsHub() {
		c.Hub = newHub(env.Scopes)
	}
	return cleanup.Capabilities{Cleaner: c, Scan: c.Survey}, nil
}

func launchClient(cfg aws.Config, client *ec2.Client) launch.Client {
	return launch.Client{
		EC2: client, AutoScaling: autoscaling.NewFromConfig(cfg), Batch: awsbatch.NewFromConfig(cfg), Parallel: parallel,
	}
}

// newHub keeps no clients, since each scope has a cleaner of its own, and few ever ask another.
func newHub(scopes cleanup.Scopes) *Hub {
	ec2In := func(scope cleanup.Scope) *ec2.Client { return ec2.NewFromConfig(scopes.Config(scope)) }
	return &Hub{
		Scopes: scopes, Parallel: scopesAtOnce,
		EC2:    func(scope cleanup.Scope) instance.API { return ec2In(scope) },
		Routes: func(scope cleanup.Scope) routes.API { return ec2In(scope) },
		Launch: func(scope cleanup.Scope) launch.Client { return launchClient(scopes.Config(scope), ec2In(scope)) },
	}
}

// Limits implements cleanup.Cleaner.
func (c *Cleaner) Limits() cleanup.Limits {
	return cleanup.Limits{PerHour: c.Settings.PerHour, PlanAge: planAge, Parallel: c.Parallel}
}

// EFS's own words for "gone". A 404 with none of them proves nothing.
const (
	noFileSystem  = "FileSystemNotFound"
	noAccessPoint = "AccessPointNotFound"
	noMountTarget = "MountTargetNotFound"
)

// Apply deletes an access point, a mount target or a file system.
func (c *Cleaner) Apply(ctx context.Context, _ cleanup.Facts, step cleanup.Step) error {
	var err error
	switch id := &step.Resource.ID; step.Resource.Kind {
	case AccessPoint:
		_, err = c.EFS.DeleteAccessPoint(ctx, &efs.DeleteAccessPointInput{AccessPointId: id})
	case MountTarget:
		_, err = c.EFS.DeleteMountTarget(ctx, &efs.DeleteMountTargetInput{MountTargetId: id})
	case FileSystem:
		_, err = c.EFS.DeleteFileSystem(ctx, &efs.DeleteFileSystemInput{FileSystemId: id})
	default:
		return fmt.Errorf("cannot %s", step)
	}
	if awsapi.Is(err, noFileSystem, noAccessPoint, noMountTarget) {
		return nil
	}
	return awsapi.Wrap(err, "%s", step)
}
