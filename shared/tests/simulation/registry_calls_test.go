package simulation

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/hashicorp/consul/api"

	"github.com/sexton/sexton/shared/clients/puppetapi"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeconsul"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakepuppet"
	"github.com/sexton/sexton/shared/tests/simulation/truth"
)

func (c cloud) DescribeAlarms(
	ctx context.Context, in *cloudwatch.DescribeAlarmsInput, _ ...func(*cloudwatch.Options),
) (*cloudwatch.DescribeAlarmsOutput, error) {
	short := *in
	short.MaxRecords = c.pageSize(in.MaxRecords)
	return forward(ctx, c, reading("cloudwatch", "DescribeAlarms"), c.metrics.DescribeAlarms, &short, nil)
}

func (c cloud) ListTagsForResource(
	ctx context.Context, in *cloudwatch.ListTagsForResourceInput, _ ...func(*cloudwatch.Options),
) (*cloudwatch.ListTagsForResourceOutput, error) {
	return forward(ctx, c, reading("cloudwatch", "ListTagsForResource"), c.metrics.ListTagsForResource, in, nil)
}

func (c cloud) DeleteAlarms(
	ctx context.Context, in *cloudwatch.DeleteAlarmsInput, _ ...func(*cloudwatch.Options),
) (*cloudwatch.DeleteAlarmsOutput, error) {
	return forward(ctx, c, deleting("cloudwatch", "DeleteAlarms"), c.metrics.DeleteAlarms, in,
		func(call truth.Call, _ *cloudwatch.DeleteAlarmsOutput) { c.audit(call) })
}

func (c cloud) PutMetricAlarm(
	ctx context.Context, in *cloudwatch.PutMetricAlarmInput, _ ...func(*cloudwatch.Options),
) (*cloudwatch.PutMetricAlarmOutput, error) {
	return forward(ctx, c, operation{service: "cloudwatch", name: "PutMetricAlarm"}, c.metrics.PutMetricAlarm, in, nil)
}

func (c cloud) GetHostedZone(
	ctx context.Context, in *route53.GetHostedZoneInput, _ ...func(*route53.Options),
) (*route53.GetHostedZoneOutput, error) {
	return forward(ctx, c, reading("route53", "GetHostedZone"), c.registries.route53.GetHostedZone, in, nil)
}

func (c cloud) ListResourceRecordSets(
	ctx context.Context, in *route53.ListResourceRecordSetsInput, _ ...func(*route53.Options),
) (*route53.ListResourceRecordSetsOutput, error) {
	short := *in
	short.MaxItems = c.pageSize(in.MaxItems)
	return forward(ctx, c, reading("route53", "ListResourceRecordSets"),
		c.registries.route53.ListResourceRecordSets, &short, nil)
}

func (c cloud) ChangeResourceRecordSets(
	ctx context.Context, in *route53.ChangeResourceRecordSetsInput, _ ...func(*route53.Options),
) (*route53.ChangeResourceRecordSetsOutput, error) {
	return forward(ctx, c, deleting("route53", "ChangeResourceRecordSets"), c.registries.route53.ChangeResourceRecordSets,
		in, func(call truth.Call, _ *route53.ChangeResourceRecordSetsOutput) { c.audit(call) })
}

func (c cloud) DescribeVpcs(
	ctx context.Context, in *ec2.DescribeVpcsInput, _ ...func(*ec2.Options),
) (*ec2.DescribeVpcsOutput, error) {
	return forward(ctx, c, reading("ec2", "DescribeVpcs"), c.ec2.DescribeVpcs, in, nil)
}

func (c cloud) DescribeAddresses(
	ctx context.Context, in *ec2.DescribeAddressesInput, _ ...func(*ec2.Options),
) (*ec2.DescribeAddressesOutput, error) {
	return forward(ctx, c, reading("ec2", "DescribeAddresses"), c.ec2.DescribeAddresses, in, nil)
}

// ask passes a call to the model of a server.
func ask[T any](ctx context.Context, inv *invocation, op operation, model func() (T, error)) (reply T, err error) {
	err = inv.classified(ctx, op, func(call truth.Call) (err error) {
		if reply, err = model(); op.deletes {
			inv.audit(call)
		}
		return err
	})
	return unless(err, reply)
}

func order(ctx context.Context, inv *invocation, op operation, model func() error) error {
	_, err := ask(ctx, inv, op, func() (struct{}, error) { return struct{}{}, model() })
	return err
}

// consulLink is Consul as one invocation reaches it.
type consulLink struct {
	*fakeconsul.Model
	inv *invocation
}

func (c consulLink) Nodes(ctx context.Context) ([]*api.Node, error) {
	return ask(ctx, c.inv, reading("consul", "Nodes"), func() ([]*api.Node, error) { return c.Model.Nodes(ctx) })
}

func (c consulLink) Members(ctx context.Context) ([]*api.AgentMember, error) {
	return ask(ctx, c.inv, reading("consul", "Members"),
		func() ([]*api.AgentMember, error) { return c.Model.Members(ctx) })
}

func (c consulLink) Node(ctx context.Context, name string) (*api.CatalogNode, error) {
	return ask(ctx, c.inv, reading("consul", "Node"), func() (*api.CatalogNode, error) { return c.Model.Node(ctx, name) })
}

func (c consulLink) Checks(ctx context.Context, name string) (api.HealthChecks, error) {
	return ask(ctx, c.inv, reading("consul", "Checks"),
		func() (api.HealthChecks, error) { return c.Model.Checks(ctx, name) })
}

func (c consulLink) Prune(ctx context.Context, member string) error {
	return order(ctx, c.inv, deleting("consul", "Prune"), func() error { return c.Model.Prune(ctx, member) })
}

func (c consulLink) Swap(ctx context.Context, verb api.NodeOp, node api.Node) (bool, error) {
	return ask(ctx, c.inv, deleting("consul", "Swap"), func() (bool, error) { return c.Model.Swap(ctx, verb, node) })
}

// puppetLink is Puppet and PuppetDB as one invocation reaches them.
type puppetLink struct {
	*fakepuppet.Model
	inv *invocation
}

func (puppetLink) Addresses(context.Context) ([]string, error) { return []string{puppetServer}, nil }

func (p puppetLink) Use(_ context.Context, _ string, call func(puppetapi.API) error) error {
	return call(p)
}

func (p puppetLink) Certnames(ctx context.Context, enough func(string) bool) (map[string]string, error) {
	return ask(ctx, p.inv, reading("puppet", "Certnames"),
		func() (map[string]string, error) { return p.Model.Certnames(ctx, enough) })
}

func (p puppetLink) Certificate(ctx context.Context, name string) (*fakepuppet.Certificate, error) {
	return ask(ctx, p.inv, reading("puppet", "Certificate"),
		func() (*fakepuppet.Certificate, error) { return p.Model.Certificate(ctx, name) })
}

func (p puppetLink) Node(ctx context.Context, name string) (*fakepuppet.Node, error) {
	return ask(ctx, p.inv, reading("puppet", "Node"), func() (*fakepuppet.Node, error) { return p.Model.Node(ctx, name) })
}

func (p puppetLink) Clean(ctx context.Context, name string) error {
	return order(ctx, p.inv, deleting("puppet", "Clean"), func() error { return p.Model.Clean(ctx, name) })
}

func (p puppetLink) Deactivate(ctx context.Context, name string, asOf time.Time) error {
	return order(ctx, p.inv, deleting("puppet", "Deactivate"), func() error { return p.Model.Deactivate(ctx, name, asOf) })
}
