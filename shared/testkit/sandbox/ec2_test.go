package sandbox_test

import (
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
)

func filter(name string, values ...string) []types.Filter {
	return []types.Filter{{Name: &name, Values: values}}
}

func TestInstanceFiltersMatchAcrossPages(t *testing.T) {
	c, cfg := start(t)
	var web []string
	for range 12 {
		web = append(web, c.EC2.Launch(fakeec2.Instance{Tags: map[string]string{"Name": "web<1>"}}))
	}
	star := c.EC2.Launch(fakeec2.Instance{Tags: map[string]string{"Name": "web*"}})
	client := ec2.NewFromConfig(cfg)
	find := func(name string, values ...string) (found []string) {
		input := &ec2.DescribeInstancesInput{Filters: filter(name, values...), MaxResults: aws.Int32(5)}
		for pages := ec2.NewDescribeInstancesPaginator(client, input); pages.HasMorePages(); {
			for _, r := range must(pages.NextPage(t.Context())).Reservations {
				found = append(found, *r.Instances[0].InstanceId)
			}
		}
		return found
	}
	equal(t, find("tag:Name", "web<1>"), web)
	equal(t, find("tag:Name", "web*"), slices.Concat(web, []string{star}))
	equal(t, find("tag:Name", `web\*`), []string{star})
	equal(t, find("instance-id", star, "i-00000000"), []string{star})
	c.EC2.Tag(star, "Name", "db")
	equal(t, find("tag:Name", `web\*`), nil)
	equal(t, find("tag:Name", "db"), []string{star})
	equal(t, code(client.DescribeInstances(t.Context(), &ec2.DescribeInstancesInput{Filters: filter("instance-id",
		slices.Repeat([]string{star}, 201)...)})), "FilterLimitExceeded")
}

func TestATerminatedInstanceFadesAway(t *testing.T) {
	c, cfg := start(t)
	ctx, client := t.Context(), ec2.NewFromConfig(cfg)
	c.EC2.SetTiming(func(timing *fakeec2.Timing) { timing.ShuttingDown = time.Minute })
	id := c.EC2.Launch(fakeec2.Instance{Tags: map[string]string{"a": "b"}})
	input := &ec2.DescribeInstancesInput{InstanceIds: []string{id}}
	describe := func() types.Instance { return must(client.DescribeInstances(ctx, input)).Reservations[0].Instances[0] }

	must(client.TerminateInstances(ctx, &ec2.TerminateInstancesInput{InstanceIds: []string{id}}))
	equal(t, describe().State.Name, fakeec2.ShuttingDown)
	equal(t, *describe().StateTransitionReason, "User initiated ("+c.Clock.Now().Format(time.DateTime)+" GMT)")
	c.Clock.Advance(time.Minute)
	equal(t, *describe().PrivateDnsName, "")
	equal(t, len(describe().Tags), 1)
	c.Clock.Advance(30 * time.Minute)
	equal(t, len(describe().Tags), 0)
	c.Clock.Advance(30 * time.Minute)
	equal(t, code(client.DescribeInstances(ctx, input)), "InvalidInstanceID.NotFound")
}

func TestProtectedAndOneTimeSpotInstancesRefuse(t *testing.T) {
	c, cfg := start(t)
	ctx, client := t.Context(), ec2.NewFromConfig(cfg)
	protected := c.EC2.Launch(fakeec2.Instance{StopProtected: true})
	spot := c.EC2.Launch(fakeec2.Instance{Spot: fakeec2.OneTime})
	equal(t, code(client.TerminateInstances(ctx, &ec2.TerminateInstancesInput{InstanceIds: []string{spot, protected}})),
		"OperationNotPermitted")
	equal(t, code(client.StopInstances(ctx, &ec2.StopInstancesInput{InstanceIds: []string{spot}})), "UnsupportedOperation")
	equal(t, c.EC2.State(spot), fakeec2.Running)
	attribute := must(client.DescribeInstanceAttribute(ctx, &ec2.DescribeInstanceAttributeInput{
		InstanceId: &protected, Attribute: "disableApiStop",
	}))
	equal(t, *attribute.DisableApiStop.Value, true)
	request := must(client.DescribeInstances(ctx, nil)).Reservations[1].Instances[0].SpotInstanceRequestId
	requests := must(client.DescribeSpotInstanceRequests(ctx, &ec2.DescribeSpotInstanceRequestsInput{
		Filters: filter("spot-instance-request-id", *request),
	}))
	equal(t, requests.SpotInstanceRequests[0].Type, fakeec2.OneTime)
	stoppable := c.EC2.Launch(fakeec2.Instance{})
	equal(t, must(client.StopInstances(ctx,
		&ec2.StopInstancesInput{InstanceIds: []string{stoppable}})).StoppingInstances[0].CurrentState.Name, fakeec2.Stopping)
	equal(t, c.EC2.State(stoppable), fakeec2.Stopped)
}

func TestDisabledAndForeignImagesAreListedOnlyWhenAskedFor(t *testing.T) {
	c, cfg := start(t)
	const source = "i-0123abcd"
	c.EC2.AddImage(fakeec2.Image{SourceInstanceID: source, State: fakeec2.ImageDisabled})
	c.EC2.AddImage(fakeec2.Image{SourceInstanceID: source, Owner: "999999999999"})
	list := func(in ec2.DescribeImagesInput) []types.Image {
		in.Filters = filter("source-instance-id", source)
		return must(ec2.NewFromConfig(cfg).DescribeImages(t.Context(), &in)).Images
	}
	equal(t, len(list(ec2.DescribeImagesInput{Owners: []string{"self"}})), 0)
	equal(t, len(list(ec2.DescribeImagesInput{IncludeDisabled: new(true)})), 2)
	equal(t, *list(ec2.DescribeImagesInput{})[0].SourceInstanceId, source)
}

func TestAGroupIsInUseUntilItsInstanceIsTerminated(t *testing.T) {
	c, cfg := start(t)
	ctx, client := t.Context(), ec2.NewFromConfig(cfg)
	c.EC2.AddKeyPair(fakeec2.KeyPair{Name: "packer_1"})
	c.EC2.AddKeyPair(fakeec2.KeyPair{Name: "other"})
	group := c.EC2.AddSecurityGroup(fakeec2.SecurityGroup{Name: "packer_1"})
	id := c.EC2.Launch(fakeec2.Instance{SecurityGroups: []string{group}})
	equal(t, len(must(client.DescribeKeyPairs(ctx, &ec2.DescribeKeyPairsInput{
		Filters: filter("key-name", "packer_*"),
	})).KeyPairs), 1)
	equal(t, *must(client.DescribeSecurityGroups(ctx,
		&ec2.DescribeSecurityGroupsInput{Filters: filter("group-name", "packer_*")})).SecurityGroups[0].GroupId, group)
	users := &ec2.DescribeNetworkInterfacesInput{Filters: filter("group-id", group)}
	equal(t, *must(client.DescribeNetworkInterfaces(ctx, users)).NetworkInterfaces[0].Groups[0].GroupId, group)
	c.EC2.Terminate(id)
	equal(t, len(must(client.DescribeNetworkInterfaces(ctx, users)).NetworkInterfaces), 0)
}
