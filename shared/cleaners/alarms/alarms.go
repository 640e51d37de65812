// Package alarms deletes the CloudWatch metric alarms that watch only a dead instance.
package alarms

import (
	"bytes"
	"cmp"
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"
	"github.com/aws/aws-sdk-go-v2/service/route53"

	"github.com/sexton/sexton/shared/cleaners/registry"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/lists"
	"github.com/sexton/sexton/shared/clients/awsapi"
	"github.com/sexton/sexton/shared/clients/hostedzone"
)

const (
	pageSize = 100
	parallel = 4
	// CloudWatch allows an account 9 of each read a second in a region, and 3 of each write.
	readsPerSecond, writesPerSecond = 6, 2
)

// API is the part of CloudWatch that the cleaner uses.
type API interface {
	cloudwatch.DescribeAlarmsAPIClient
	cloudwatch.GetMetricDataAPIClient
	ListTagsForResource(
		context.Context, *cloudwatch.ListTagsForResourceInput, ...func(*cloudwatch.Options),
	) (*cloudwatch.ListTagsForResourceOutput, error)
	DeleteAlarms(
		context.Context, *cloudwatch.DeleteAlarmsInput, ...func(*cloudwatch.Options),
	) (*cloudwatch.DeleteAlarmsOutput, error)
	PutMetricAlarm(
		context.Context, *cloudwatch.PutMetricAlarmInput, ...func(*cloudwatch.Options),
	) (*cloudwatch.PutMetricAlarmOutput, error)
}

// StackAPI is the part of CloudFormation that the cleaner uses.
type StackAPI interface {
	DescribeStackResources(
		context.Context, *cloudformation.DescribeStackResourcesInput, ...func(*cloudformation.Options),
	) (*cloudformation.DescribeStackResourcesOutput, error)
}

// Alarms is the registry.Registry of one scope's alarms.
type Alarms struct {
	API     API
	Route53 route53.ListHealthChecksAPIClient
	Stacks  StackAPI
	// Parallel is how many alarms are asked about at once.
	Parallel int
}

// New returns the cleaner of a scope.
func New(env cleanup.Env) (cleanup.Capabilities, error) {
	limiters := map[string]cleanup.Limiter{}
	for _, read := range []string{"DescribeAlarms", "ListTagsForResource", "GetMetricData", "DescribeStackResources"} {
		limiters[read] = env.Limiters.New(readsPerSecond, readsPerSecond)
	}
	writes := env.Limiters.New(writesPerSecond, writesPerSecond)
	limiterOf := func(operation string) cleanup.Limiter { return cmp.Or(limiters[operation], writes) }
	paceAlarms := awsapi.PaceByOperation(cloudwatch.ServiceID, limiterOf)
	paceStacks := awsapi.PaceByOperation(cloudformation.ServiceID, limiterOf)
	return NewWithClients(env, Alarms{
		API:     cloudwatch.NewFromConfig(env.AWS, cloudwatch.WithAPIOptions(paceAlarms)),
		Stacks:  cloudformation.NewFromConfig(env.AWS, cloudformation.WithAPIOptions(paceStacks)),
		Route53: hostedzone.NewAPI(env.AWS, env.Limiters), Parallel: parallel,
	}).Capabilities(), nil
}

// NewWithClients is New with given clients.
func NewWithClients(env cleanup.Env, alarms Alarms) *registry.Cleaner[Alarm] {
	return registry.New(env, alarms, registry.Options[Alarm]{
		Function: Function, Pager: alarms, Entries: "CloudWatch alarms", Needs: cleanup.AllowedActions(reads),
		Grace:  env.Settings.Duration(graceSetting),
		Limits: cleanup.Limits{PerHour: env.Settings.Count(perHourSetting), PlanAge: time.Minute, Parallel: parallel},
	})
}

func (a Alarms) describe(
	ctx context.Context, in cloudwatch.DescribeAlarmsInput, visit func(*cloudwatch.DescribeAlarmsOutput),
) error {
	in.MaxRecords = aws.Int32(pageSize)
	return awsapi.EachPage(ctx, cloudwatch.NewDescribeAlarmsPaginator(a.API, &in), "alarms", visit)
}

// Places implements registry.Pager.
func (Alarms) Places() []string { return []string{""} }

// ListPages implements registry.Pager. DescribeAlarmsForMetric would need each metric's name, and misses metric math.
func (a Alarms) ListPages(ctx context.Context, _, token string, visit func(registry.Page) bool) error {
	in := &cloudwatch.DescribeAlarmsInput{MaxRecords: aws.Int32(pageSize), NextToken: &token}
	if token == "" {
		in.NextToken = nil
	}
	for pages, more := cloudwatch.NewDescribeAlarmsPaginator(a.API, in), true; more && pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return awsapi.Wrap(err, "describe alarms")
		}
		more = visit(registry.Page{Leads: lists.Map(page.MetricAlarms, listedLead), Next: aws.ToString(page.NextToken)})
	}
	return nil
}

func listedLead(alarm types.MetricAlarm) registry.Lead {
	lead := leadOf(alarm.AlarmName, watched(alarm.MetricName, alarm.Dimensions, alarm.Metrics), nil)
	if len(lead.Instances) == 0 {
		lead.Mentions, lead.Unreachable = mentioned(alarm), "the alarm has its ID in another dimension than InstanceId"
	}
	return lead
}

// Read implements registry.Registry.
func (a Alarms) Read(ctx context.Context, entry cleanup.Ref) (*Alarm, error) {
	var found []types.MetricAlarm
	err := a.describe(ctx, cloudwatch.DescribeAlarmsInput{AlarmNames: []string{entry.ID}},
		func(page *cloudwatch.DescribeAlarmsOutput) { found = append(found, page.MetricAlarms...) })
	if err != nil || len(found) == 0 {
		return nil, err
	}
	alarm, err := define(found[0])
	if err != nil {
		return nil, cleanup.Permanent(cleanup.BadReply, "the alarm %q cannot be copied: %w", entry.ID, err)
	}
	tags, err := a.API.ListTagsForResource(ctx, &cloudwatch.ListTagsForResourceInput{ResourceARN: found[0].AlarmArn})
	if awsapi.Is(err, "ResourceNotFoundException") {
		return nil, nil //nolint:nilnil // it has just been deleted
	}
	if err != nil {
		return nil, awsapi.Wrap(err, "list the tags of the alarm %q", entry.ID)
	}
	alarm.Tags = cleanup.Tags{}
	for _, tag := range tags.Tags {
		alarm.Tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	return &alarm, nil
}

// Apply implements registry.Registry. The delete takes no condition, and Terraform points
// an alarm of the same name at a replacement, so the alarm is read once more.
func (a Alarms) Apply(ctx context.Context, _ cleanup.Facts, step cleanup.Step) error {
	alarm, err := a.Read(ctx, step.Resource)
	if err != nil || alarm == nil {
		return err
	}
	if !bytes.Equal(alarm.fingerprint(), step.Seen) {
		return cleanup.ErrOutdated
	}
	_, err = a.API.DeleteAlarms(ctx, &cloudwatch.DeleteAlarmsInput{AlarmNames: []string{step.Resource.ID}})
	if awsapi.Is(err, "ResourceNotFound") {
		return nil
	}
	return awsapi.Wrap(err, "delete the alarm %q", step.Resource.ID)
}
