// Package services reads which key pairs, security groups and launch templates Batch, ECS and Image Builder are
// set to use. EC2 shows nothing of that while they run no instance or task.
package services

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/batch"
	"github.com/aws/aws-sdk-go-v2/service/batch/types"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/imagebuilder"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/fanout"
	"github.com/sexton/sexton/shared/clients/awsapi"
	"github.com/sexton/sexton/shared/clients/launch"
)

// Client works in one account in one region.
type Client struct {
	Batch        batch.DescribeComputeEnvironmentsAPIClient
	ECS          ECS
	ImageBuilder ImageBuilder
	Roles        iam.GetRoleAPIClient
	Parallel     int
}

// New returns the client for a configuration.
func New(cfg aws.Config, limiters cleanup.Limiters, parallel int) Client {
	pace := awsapi.Pace(ecs.ServiceID, limiters.New(ecsPerSecond, ecsBurst))
	return Client{
		Batch: batch.NewFromConfig(cfg), ImageBuilder: imagebuilder.NewFromConfig(cfg), Roles: iam.NewFromConfig(cfg),
		ECS: ecs.NewFromConfig(cfg, ecs.WithAPIOptions(pace)), Parallel: parallel,
	}
}

// Use is one setting of a service, with the IDs and names that it holds.
type Use struct {
	launch.User
	Used []string
}

// Uses reads all that can name a resource of those kinds.
func (c Client) Uses(ctx context.Context, kinds ...cleanup.Kind) ([]Use, error) {
	readers := []reader{c.computeEnvironments, c.unlessNeverUsed(ImageBuilderRole, c.configurations)}
	if slices.Contains(kinds, launch.Group) {
		readers = append(readers, c.unlessNeverUsed(ECSRole, c.ecsServices))
	}
	return c.readAll(ctx, readers...)
}

type reader func(context.Context) ([]Use, error)

// unlessNeverUsed allows for the many organizations that deny the services which they do not use. Where
// a service does not answer, IAM is asked: an account that lacks the service's own role has nothing there.
func (c Client) unlessNeverUsed(role string, read reader) reader {
	return func(ctx context.Context) ([]Use, error) {
		uses, err := read(ctx)
		if err == nil {
			return uses, nil
		}
		if _, roleErr := c.Roles.GetRole(ctx, &iam.GetRoleInput{RoleName: &role}); awsapi.Is(roleErr, "NoSuchEntity") {
			return nil, nil
		}
		return nil, err
	}
}

func (c Client) readAll(ctx context.Context, readers ...reader) ([]Use, error) {
	return fanout.Concat(c.Parallel, readers, func(read reader) ([]Use, error) { return read(ctx) })
}

func (c Client) computeEnvironments(ctx context.Context) (uses []Use, _ error) {
	err := launch.EachComputeEnvironment(ctx, c.Batch, func(user launch.User, resources *types.ComputeResource) {
		uses = append(uses, Use{user, usedBy(resources)})
	})
	return uses, err
}

func usedBy(resources *types.ComputeResource) []string {
	used := append([]string{aws.ToString(resources.Ec2KeyPair)}, resources.SecurityGroupIds...)
	if template := resources.LaunchTemplate; template != nil {
		used = append(used, aws.ToString(template.LaunchTemplateId), aws.ToString(template.LaunchTemplateName))
		for _, override := range template.Overrides {
			used = append(used, aws.ToString(override.LaunchTemplateId), aws.ToString(override.LaunchTemplateName))
		}
	}
	if managed := resources.ManagedInstancesProvider; managed != nil && managed.InstanceLaunchTemplate != nil {
		if network := managed.InstanceLaunchTemplate.NetworkConfiguration; network != nil {
			used = append(used, network.SecurityGroups...)
		}
	}
	return used
}
