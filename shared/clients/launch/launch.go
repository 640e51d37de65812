// Package launch reads and deletes what instances are launched with, which is key pairs, security
// groups and launch templates, and finds what refers to them.
package launch

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/batch"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/fanout"
	"github.com/sexton/sexton/shared/clients/awsapi"
	"github.com/sexton/sexton/shared/clients/instance"
)

// The kinds of resource.
const (
	KeyPair  cleanup.Kind = "key-pair"
	Group    cleanup.Kind = "security-group"
	Template cleanup.Kind = "launch-template"
)

// Kinds describes them.
var Kinds = []cleanup.ResourceType{
	cleanup.AWSType(KeyPair, "key pair", "key", cleanup.EC2Digits),
	cleanup.AWSType(Group, "security group", "sg", cleanup.EC2Digits),
	cleanup.AWSType(Template, "launch template", "lt", cleanup.EC2Digits),
}

// The most that each listing allows.
const ec2Page, templatePage, scalingPage = 1000, 200, 100

// EC2 is the part of EC2 that the client uses.
type EC2 interface {
	ec2.DescribeFleetsAPIClient
	ec2.DescribeInstancesAPIClient
	ec2.DescribeLaunchTemplateVersionsAPIClient
	ec2.DescribeLaunchTemplatesAPIClient
	ec2.DescribeNetworkInterfacesAPIClient
	ec2.DescribeSecurityGroupsAPIClient
	ec2.DescribeSpotFleetRequestsAPIClient
	ec2.DescribeSpotInstanceRequestsAPIClient
	DescribeKeyPairs(context.Context, *ec2.DescribeKeyPairsInput,
		...func(*ec2.Options)) (*ec2.DescribeKeyPairsOutput, error)
	DescribeSecurityGroupReferences(context.Context, *ec2.DescribeSecurityGroupReferencesInput,
		...func(*ec2.Options)) (*ec2.DescribeSecurityGroupReferencesOutput, error)
	DeleteKeyPair(context.Context, *ec2.DeleteKeyPairInput, ...func(*ec2.Options)) (*ec2.DeleteKeyPairOutput, error)
	DeleteSecurityGroup(context.Context, *ec2.DeleteSecurityGroupInput,
		...func(*ec2.Options)) (*ec2.DeleteSecurityGroupOutput, error)
	DeleteLaunchTemplate(context.Context, *ec2.DeleteLaunchTemplateInput,
		...func(*ec2.Options)) (*ec2.DeleteLaunchTemplateOutput, error)
}

// AutoScaling is the part of Auto Scaling that the client reads.
type AutoScaling interface {
	autoscaling.DescribeAutoScalingGroupsAPIClient
	autoscaling.DescribeLaunchConfigurationsAPIClient
}

// Client works in one account in one region.
type Client struct {
	EC2         EC2
	AutoScaling AutoScaling
	// Batch is needed only by Launchers.
	Batch    batch.DescribeComputeEnvironmentsAPIClient
	Parallel int
}

// Resource is a key pair, a security group or a launch template.
type Resource struct {
	cleanup.Ref
	Name, Description string
	// Created is zero for a group, which EC2 does not date.
	Created time.Time
	Tags    cleanup.Tags
	// Recipe is enough JSON to make a key pair or group again. Only one that was asked for by ID has it.
	Recipe string
	// peers are the other groups that a group's rules name.
	peers []string
}

// Listing is some resources, and any whole list of groups or templates that was read to find them.
type Listing struct {
	Resources         []Resource
	groups, templates []Resource
	hasTemplates      bool
}

// All lists one kind, but of key pairs only those whose names match the pattern.
func (c Client) All(ctx context.Context, kind cleanup.Kind, keyPairNames string) (l Listing, err error) {
	switch kind {
	case KeyPair:
		l.Resources, err = c.keyPairs(ctx, "key-name", []string{keyPairNames}, false)
	case Group:
		l.groups, err = c.groups(ctx, nil)
		l.Resources = l.groups
	default:
		l.templates, err = c.templates(ctx)
		l.Resources, l.hasTemplates = l.templates, true
	}
	return l, err
}

// ByID describes resources, and leaves out those that EC2 does not know.
func (c Client) ByID(ctx context.Context, ids map[cleanup.Kind][]string) (Listing, error) {
	l := Listing{hasTemplates: true}
	reads := []func() error{
		func() (err error) { l.Resources, err = c.keyPairs(ctx, "key-pair-id", ids[KeyPair], true); return err },
		func() (err error) { l.templates, err = c.templates(ctx); return err },
	}
	if len(ids[Group]) > 0 {
		reads = append(reads, func() (err error) { l.groups, err = c.groups(ctx, ids[Group]); return err })
	}
	err := fanout.Together(c.Parallel, reads...)
	asked := slices.Sorted(slices.Values(slices.Concat(ids[Group], ids[Template])))
	for _, r := range slices.Concat(l.groups, l.templates) {
		if _, found := slices.BinarySearch(asked, r.ID); found {
			l.Resources = append(l.Resources, r)
		}
	}
	return l, err
}

// Probe makes each of the client's reads, about resources that do not exist.
func (c Client) Probe(ctx context.Context) error {
	absent, ids := Listing{hasTemplates: true}, map[cleanup.Kind][]string{}
	for _, kind := range Kinds {
		id := kind.Prefix + "-00000000000000000"
		ids[kind.Kind] = []string{id}
		absent.Resources = append(absent.Resources, Resource{Ref: cleanup.Ref{Kind: kind.Kind, ID: id}, Name: id})
	}
	if _, err := c.ByID(ctx, ids); err != nil {
		return err
	}
	if _, err := c.Users(ctx, absent, func(Resource) bool { return true }); !awsapi.Is(err, "InvalidGroup.NotFound") {
		return err
	}
	return nil
}

// Delete goes by ID, so that nothing made since under the same name can go. One that is gone is success.
func (c Client) Delete(ctx context.Context, r cleanup.Ref) (err error) {
	switch r.Kind {
	case KeyPair:
		_, err = c.EC2.DeleteKeyPair(ctx, &ec2.DeleteKeyPairInput{KeyPairId: &r.ID})
	case Group:
		_, err = c.EC2.DeleteSecurityGroup(ctx, &ec2.DeleteSecurityGroupInput{GroupId: &r.ID})
	case Template:
		_, err = c.EC2.DeleteLaunchTemplate(ctx, &ec2.DeleteLaunchTemplateInput{LaunchTemplateId: &r.ID})
	default:
		return fmt.Errorf("cannot delete a %s", r.Kind)
	}
	if awsapi.Is(err, "InvalidKeyPair.NotFound", "InvalidGroup.NotFound", "InvalidLaunchTemplateId.NotFound") {
		return nil
	}
	return err
}

// DeleteCommand is the same delete in the words of `aws ec2`.
func DeleteCommand(r cleanup.Ref) (action, flag, id string) {
	flags := map[cleanup.Kind]string{KeyPair: "--key-pair-id", Group: "--group-id", Template: "--launch-template-id"}
	return "delete-" + string(r.Kind), flags[r.Kind], r.ID
}

func (c Client) keyPairs(ctx context.Context, filter string, values []string, whole bool) (all []Resource, _ error) {
	for chunk := range instance.FilterChunks(values) {
		out, err := c.EC2.DescribeKeyPairs(ctx, &ec2.DescribeKeyPairsInput{
			Filters: []types.Filter{instance.Filter(filter, chunk...)}, IncludePublicKey: &whole,
		})
		if err != nil {
			return nil, awsapi.Wrap(err, "describe key pairs")
		}
		for _, key := range out.KeyPairs {
			r := resource(KeyPair, key.KeyPairId, key.KeyName, key.CreateTime, key.Tags)
			if aws.ToString(key.PublicKey) != "" {
				r.Recipe = recipe(key)
			}
			all = append(all, r)
		}
	}
	return all, nil
}

func resource(kind cleanup.Kind, id, name *string, created *time.Time, tags []types.Tag) Resource {
	return Resource{
		Ref:  cleanup.Ref{Kind: kind, ID: aws.ToString(id)},
		Name: aws.ToString(name), Created: aws.ToTime(created), Tags: instance.Tags(tags),
	}
}

// recipe is empty if the description cannot be written, which makes its delete irreversible.
func recipe[T types.KeyPairInfo | types.SecurityGroup](description T) string {
	text, _ := json.Marshal(description)
	return string(text)
}
