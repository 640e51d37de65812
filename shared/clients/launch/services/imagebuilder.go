package services

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	ib "github.com/aws/aws-sdk-go-v2/service/imagebuilder"
	"github.com/aws/aws-sdk-go-v2/service/imagebuilder/types"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/fanout"
	"github.com/sexton/sexton/shared/clients/awsapi"
	"github.com/sexton/sexton/shared/clients/launch"
)

// ImageBuilder is the part of Image Builder that the client reads. Its listings
// leave out what a configuration names, so each configuration costs a call.
type ImageBuilder interface {
	ib.ListInfrastructureConfigurationsAPIClient
	ib.ListDistributionConfigurationsAPIClient
	GetInfrastructureConfiguration(context.Context, *ib.GetInfrastructureConfigurationInput,
		...func(*ib.Options)) (*ib.GetInfrastructureConfigurationOutput, error)
	GetDistributionConfiguration(context.Context, *ib.GetDistributionConfigurationInput,
		...func(*ib.Options)) (*ib.GetDistributionConfigurationOutput, error)
}

// ImageBuilderRole is the role that AWS makes with an account's first Image Builder resource.
const ImageBuilderRole = "AWSServiceRoleForImageBuilder"

func (c Client) configurations(ctx context.Context) ([]Use, error) {
	return c.readAll(ctx, c.infrastructures, c.distributions)
}

func (c Client) infrastructures(ctx context.Context) ([]Use, error) {
	const noun = "Image Builder infrastructure configuration"
	var listed []types.InfrastructureConfigurationSummary
	pages := ib.NewListInfrastructureConfigurationsPaginator(c.ImageBuilder, nil)
	err := awsapi.EachPage(ctx, pages, noun+"s", func(page *ib.ListInfrastructureConfigurationsOutput) {
		listed = append(listed, page.InfrastructureConfigurationSummaryList...)
	})
	if err != nil {
		return nil, err
	}
	return fanout.Concat(c.Parallel, listed, func(one types.InfrastructureConfigurationSummary) ([]Use, error) {
		user := launch.User{Noun: noun, ID: aws.ToString(one.Name)}
		out, err := c.ImageBuilder.GetInfrastructureConfiguration(ctx,
			&ib.GetInfrastructureConfigurationInput{InfrastructureConfigurationArn: one.Arn})
		if err != nil || out.InfrastructureConfiguration == nil {
			return nil, unread(user, err)
		}
		config := out.InfrastructureConfiguration
		return []Use{{user, append(config.SecurityGroupIds, aws.ToString(config.KeyPair))}}, nil
	})
}

// distributions name the templates that get a version for each new image, and those that prepare a fast launch.
func (c Client) distributions(ctx context.Context) ([]Use, error) {
	const noun = "Image Builder distribution configuration"
	var listed []types.DistributionConfigurationSummary
	pages := ib.NewListDistributionConfigurationsPaginator(c.ImageBuilder, nil)
	err := awsapi.EachPage(ctx, pages, noun+"s", func(page *ib.ListDistributionConfigurationsOutput) {
		listed = append(listed, page.DistributionConfigurationSummaryList...)
	})
	if err != nil {
		return nil, err
	}
	return fanout.Concat(c.Parallel, listed, func(one types.DistributionConfigurationSummary) ([]Use, error) {
		user := launch.User{Noun: noun, ID: aws.ToString(one.Name)}
		out, err := c.ImageBuilder.GetDistributionConfiguration(ctx,
			&ib.GetDistributionConfigurationInput{DistributionConfigurationArn: one.Arn})
		if err != nil || out.DistributionConfiguration == nil {
			return nil, unread(user, err)
		}
		return []Use{{user, templatesIn(out.DistributionConfiguration.Distributions)}}, nil
	})
}

func templatesIn(distributions []types.Distribution) (used []string) {
	for _, distribution := range distributions {
		for _, config := range distribution.LaunchTemplateConfigurations {
			used = append(used, aws.ToString(config.LaunchTemplateId))
		}
		for _, config := range distribution.FastLaunchConfigurations {
			if template := config.LaunchTemplate; template != nil {
				used = append(used, aws.ToString(template.LaunchTemplateId), aws.ToString(template.LaunchTemplateName))
			}
		}
	}
	return used
}

// unread is the failure to get a configuration. It is nil for one that was deleted after the listing.
func unread(user launch.User, err error) error {
	switch {
	case awsapi.Is(err, "ResourceNotFoundException"):
		return nil
	case err == nil:
		return &cleanup.Failure{Reason: cleanup.BadReply, Err: fmt.Errorf("the reply leaves out %s", user)}
	}
	return awsapi.Wrap(err, "describe %s", user)
}
