// Package launch reads what instances are launched with, which is key pairs, security
// groups and launch templates, and finds what refers to them.
package launch

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/awsapi"
	"github.com/sexton/sexton/shared/clients/instance"
)

// The kinds of resource.
const (
	KeyPair  cleanup.Kind = "key-pair"
	Group    cleanup.Kind = "security-group"
	Template cleanup.Kind = "launch-template"
)

// The most that each listing allows.
const ec2Page, templatePage, scalingPage = 1000, 200, 100

// EC2 is the part of EC2 that the client reads.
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
}

// AutoScaling is the part of Auto Scaling that the client reads.
type AutoScaling interface {
	autoscaling.DescribeAutoScalingGroupsAPIClient
	autoscaling.DescribeLaunchConfigurationsAPIClient
}

// Client reads one account in one region.
type Client struct {
	EC2         EC2
	AutoScaling AutoScaling
	Parallel    int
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

// KeyPairsNamed lists the key pairs whose names match a pattern.
func (c Client) KeyPairsNamed(ctx context.Context, pattern string) ([]Resource, error) {
	return c.keyPairs(ctx, instance.Filter("key-name", pattern), false)
}

// KeyPairs describes key pairs by ID, and leaves out those that EC2 does not know.
func (c Client) KeyPairs(ctx context.Context, ids []string) (all []Resource, _ error) {
	for chunk := range instance.FilterChunks(ids) {
		found, err := c.keyPairs(ctx, instance.Filter("key-pair-id", chunk...), true)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

func (c Client) keyPairs(ctx context.Context, filter types.Filter, whole bool) ([]Resource, error) {
	out, err := c.EC2.DescribeKeyPairs(ctx, &ec2.DescribeKeyPairsInput{
		Filters: []types.Filter{filter}, IncludePublicKey: &whole,
	})
	if err != nil {
		return nil, awsapi.Wrap(err, "describe key pairs")
	}
	found := make([]Resource, len(out.KeyPairs))
	for i, key := range out.KeyPairs {
		found[i] = resource(KeyPair, key.KeyPairId, key.KeyName, key.CreateTime, key.Tags)
		if aws.ToString(key.PublicKey) != "" {
			found[i].Recipe = recipe(key)
		}
	}
	return found, nil
}

// Groups lists every security group, since any one's rules may name another. Those with these IDs get a Recipe.
func (c Client) Groups(ctx context.Context, ids []string) (all []Resource, _ error) {
	ids = slices.Sorted(slices.Values(ids))
	pages := ec2.NewDescribeSecurityGroupsPaginator(c.EC2, &ec2.DescribeSecurityGroupsInput{
		MaxResults: aws.Int32(ec2Page),
	})
	err := eachPage(ctx, pages, "security groups", func(page *ec2.DescribeSecurityGroupsOutput) {
		for _, group := range page.SecurityGroups {
			r := resource(Group, group.GroupId, group.GroupName, nil, group.Tags)
			r.Description = aws.ToString(group.Description)
			for _, rule := range slices.Concat(group.IpPermissions, group.IpPermissionsEgress) {
				for _, pair := range rule.UserIdGroupPairs {
					if peer := aws.ToString(pair.GroupId); peer != r.ID {
						r.peers = append(r.peers, peer)
					}
				}
			}
			if _, asked := slices.BinarySearch(ids, r.ID); asked {
				r.Recipe = recipe(group)
			}
			all = append(all, r)
		}
	})
	return all, err
}

// Templates lists every launch template.
func (c Client) Templates(ctx context.Context) (all []Resource, _ error) {
	pages := ec2.NewDescribeLaunchTemplatesPaginator(c.EC2, &ec2.DescribeLaunchTemplatesInput{
		MaxResults: aws.Int32(templatePage), IncludeManagedResources: aws.Bool(true),
	})
	err := eachPage(ctx, pages, "launch templates", func(page *ec2.DescribeLaunchTemplatesOutput) {
		for _, t := range page.LaunchTemplates {
			all = append(all, resource(Template, t.LaunchTemplateId, t.LaunchTemplateName, t.CreateTime, t.Tags))
		}
	})
	return all, err
}

func resource(kind cleanup.Kind, id, name *string, created *time.Time, tags []types.Tag) Resource {
	return Resource{
		Ref:  cleanup.Ref{Kind: kind, ID: aws.ToString(id)},
		Name: aws.ToString(name), Created: aws.ToTime(created), Tags: instance.Tags(tags),
	}
}

// recipe is empty if the description cannot be written, which makes its delete irreversible.
func recipe[T types.KeyPairInfo | types.SecurityGroup](description T) string {
	text, err := json.Marshal(description)
	if err != nil {
		return ""
	}
	return string(text)
}

type paginator[Page, Option any] interface {
	HasMorePages() bool
	NextPage(context.Context, ...Option) (Page, error)
}

func eachPage[Page, Option any](ctx context.Context, pages paginator[Page, Option], what string, see func(Page)) error {
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return awsapi.Wrap(err, "describe %s", what)
		}
		see(page)
	}
	return nil
}
