package services

import (
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/fanout"
	"github.com/sexton/sexton/shared/clients/awsapi"
	"github.com/sexton/sexton/shared/clients/launch"
)

// ECS is the part of ECS that the client reads.
type ECS interface {
	ecs.ListClustersAPIClient
	ecs.ListServicesAPIClient
	ecs.DescribeServicesAPIClient
}

// ECSRole is the role that ECS needs before it accepts a service with security groups.
const ECSRole = "AWSServiceRoleForECS"

const (
	// These are the most that ECS allows in one call.
	listedAtOnce, describedAtOnce = 100, 10
	// ECS allows an account 20 reads of services a second, after a burst of 100.
	ecsPerSecond, ecsBurst = 10, 50
)

// ecsServices matter because a service that is scaled to zero has no network interface.
func (c Client) ecsServices(ctx context.Context) ([]Use, error) {
	var clusters []string
	pages := ecs.NewListClustersPaginator(c.ECS, nil)
	err := awsapi.EachPage(ctx, pages, "ECS clusters", func(page *ecs.ListClustersOutput) {
		clusters = append(clusters, page.ClusterArns...)
	})
	if err != nil {
		return nil, err
	}
	return fanout.Concat(c.Parallel, clusters, func(cluster string) ([]Use, error) {
		uses, err := c.servicesIn(ctx, cluster)
		if awsapi.Is(err, "ClusterNotFoundException") {
			return nil, nil // It was deleted after the listing, which takes having no service.
		}
		return uses, err
	})
}

func (c Client) servicesIn(ctx context.Context, cluster string) ([]Use, error) {
	var listed []string
	pages := ecs.NewListServicesPaginator(c.ECS,
		&ecs.ListServicesInput{Cluster: &cluster, MaxResults: aws.Int32(listedAtOnce)})
	err := awsapi.EachPage(ctx, pages, "the services of "+cluster, func(page *ecs.ListServicesOutput) {
		listed = append(listed, page.ServiceArns...)
	})
	if err != nil {
		return nil, err
	}
	return fanout.Concat(c.Parallel, slices.Collect(slices.Chunk(listed, describedAtOnce)),
		func(arns []string) ([]Use, error) { return c.describeServices(ctx, cluster, arns) })
}

func (c Client) describeServices(ctx context.Context, cluster string, arns []string) (uses []Use, _ error) {
	out, err := c.ECS.DescribeServices(ctx, &ecs.DescribeServicesInput{Cluster: &cluster, Services: arns})
	if err != nil {
		return nil, awsapi.Wrap(err, "describe the services of %s", cluster)
	}
	answered := len(out.Services)
	for _, failure := range out.Failures {
		if aws.ToString(failure.Reason) == "MISSING" {
			answered++
		}
	}
	if answered < len(arns) {
		return nil, &cleanup.Failure{
			Reason: cleanup.BadReply,
			Err:    fmt.Errorf("ECS describes only %d of %d services in %s", answered, len(arns), cluster),
		}
	}
	for _, service := range out.Services {
		if deleted := aws.ToString(service.Status) == "INACTIVE"; !deleted {
			uses = append(uses, Use{launch.User{Noun: "ECS service", ID: aws.ToString(service.ServiceArn)}, groupsOf(service)})
		}
	}
	return uses, nil
}

// groupsOf includes those of an earlier deployment, to which ECS may roll back.
func groupsOf(service types.Service) (groups []string) {
	networks := []*types.NetworkConfiguration{service.NetworkConfiguration}
	for _, deployment := range service.Deployments {
		networks = append(networks, deployment.NetworkConfiguration)
	}
	for _, set := range service.TaskSets {
		networks = append(networks, set.NetworkConfiguration)
	}
	for _, network := range networks {
		if network != nil && network.AwsvpcConfiguration != nil {
			groups = append(groups, network.AwsvpcConfiguration.SecurityGroups...)
		}
	}
	return groups
}
