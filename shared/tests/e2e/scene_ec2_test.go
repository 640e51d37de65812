//go:build e2e

package e2e

import (
	"crypto/rand"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

type tags = map[string]string

func (w *world) createSubnets() {
	w.t.Helper()
	vpc := must(w.ec2.CreateVpc(w.t.Context(), &ec2.CreateVpcInput{CidrBlock: aws.String("10.0.0.0/16")}))(w.t).Vpc
	for i, zone := range []string{"a", "b"} {
		subnet := must(w.ec2.CreateSubnet(w.t.Context(), &ec2.CreateSubnetInput{
			VpcId: vpc.VpcId, AvailabilityZone: aws.String(w.region + zone),
			CidrBlock: aws.String(fmt.Sprintf("10.0.%d.0/24", i)),
		}))(w.t).Subnet
		w.subnets = append(w.subnets, *subnet.SubnetId)
	}
}

type instance struct {
	w  *world
	id string
}

func (w *world) launch(tagged tags) instance {
	w.t.Helper()
	input := &ec2.RunInstancesInput{
		ImageId: aws.String("ami-12345678"), MinCount: aws.Int32(1), MaxCount: aws.Int32(1), SubnetId: &w.subnets[0],
	}
	if len(tagged) > 0 {
		spec := types.TagSpecification{ResourceType: types.ResourceTypeInstance}
		for key, value := range tagged {
			spec.Tags = append(spec.Tags, types.Tag{Key: &key, Value: &value})
		}
		input.TagSpecifications = []types.TagSpecification{spec}
	}
	return instance{w, *must(w.ec2.RunInstances(w.t.Context(), input))(w.t).Instances[0].InstanceId}
}

func (i instance) String() string { return "instance " + i.id }

func (i instance) exists() bool { return i.state() != types.InstanceStateNameTerminated }

func (i instance) state() types.InstanceStateName {
	i.w.t.Helper()
	described := must(i.w.ec2.DescribeInstances(i.w.t.Context(), &ec2.DescribeInstancesInput{
		InstanceIds: []string{i.id},
	}))(i.w.t)
	return described.Reservations[0].Instances[0].State.Name
}

func (i instance) wantState(want types.InstanceStateName) {
	i.w.t.Helper()
	if got := i.state(); got != want {
		i.w.t.Errorf("%s is %s, want %s", i, got, want)
	}
}

func (i instance) protect() {
	i.w.t.Helper()
	must(i.w.ec2.ModifyInstanceAttribute(i.w.t.Context(), &ec2.ModifyInstanceAttributeInput{
		InstanceId: &i.id, DisableApiTermination: &types.AttributeBooleanValue{Value: aws.Bool(true)},
	}))(i.w.t)
}

// image makes an image of the instance, and returns the event that EC2 would raise.
func (i instance) image() []byte {
	i.w.t.Helper()
	image := must(i.w.ec2.CreateImage(i.w.t.Context(), &ec2.CreateImageInput{
		InstanceId: &i.id, Name: aws.String(rand.Text()),
	}))(i.w.t)
	return i.w.event("aws.ec2", "EC2 AMI State Change", map[string]string{
		"RequestId": rand.Text(), "ImageId": *image.ImageId, "State": "available", "ErrorMessage": "",
	})
}

// terminate ends the instance, and returns the event that EC2 would raise.
func (i instance) terminate() []byte {
	i.w.t.Helper()
	// An event's time is in whole seconds, and must be later than whatever the scene has made so far.
	time.Sleep(time.Second)
	must(i.w.ec2.TerminateInstances(i.w.t.Context(), &ec2.TerminateInstancesInput{InstanceIds: []string{i.id}}))(i.w.t)
	return i.termination()
}

// termination is an event that says that the instance has ended, whether or not it has.
func (i instance) termination() []byte {
	return i.w.event("aws.ec2", "EC2 Instance State-change Notification", map[string]string{
		"instance-id": i.id, "state": "terminated",
	})
}
