package launch

import (
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	scaling "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/sexton/sexton/shared/clients/awsapi"
)

// ended reports whether a request or fleet is in a state from which it launches nothing more.
// A state that EC2 adds one day counts as one that does.
func ended[State ~string](state State) bool {
	word, _, _ := strings.Cut(strings.ReplaceAll(string(state), "-", "_"), "_")
	return word == "closed" || word == "cancelled" || word == "deleted" || word == "failed"
}

// named returns every ID and name in a launch specification.
func named(key *string, groups []types.GroupIdentifier, enis []types.InstanceNetworkInterfaceSpecification) []string {
	used := []string{aws.ToString(key)}
	for _, group := range groups {
		used = append(used, aws.ToString(group.GroupId), aws.ToString(group.GroupName))
	}
	for _, eni := range enis {
		used = append(used, eni.Groups...)
	}
	return used
}

func (u *Users) readSpotRequests(ctx context.Context) error {
	pages := ec2.NewDescribeSpotInstanceRequestsPaginator(u.EC2, &ec2.DescribeSpotInstanceRequestsInput{
		MaxResults: aws.Int32(ec2Page),
	})
	return awsapi.EachPage(ctx, pages, "Spot requests", func(page *ec2.DescribeSpotInstanceRequestsOutput) {
		for _, request := range page.SpotInstanceRequests {
			if spec := request.LaunchSpecification; spec != nil && !ended(request.State) {
				u.note(User{Noun: "Spot request", ID: aws.ToString(request.SpotInstanceRequestId)},
					named(spec.KeyName, spec.SecurityGroups, spec.NetworkInterfaces)...)
			}
		}
	})
}

func (u *Users) readSpotFleets(ctx context.Context) error {
	pages := ec2.NewDescribeSpotFleetRequestsPaginator(u.EC2, &ec2.DescribeSpotFleetRequestsInput{
		MaxResults: aws.Int32(ec2Page),
	})
	return awsapi.EachPage(ctx, pages, "Spot Fleets", func(page *ec2.DescribeSpotFleetRequestsOutput) {
		for _, fleet := range page.SpotFleetRequestConfigs {
			if fleet.SpotFleetRequestConfig == nil || ended(fleet.SpotFleetRequestState) {
				continue
			}
			user := User{Noun: "Spot Fleet", ID: aws.ToString(fleet.SpotFleetRequestId)}
			for _, spec := range fleet.SpotFleetRequestConfig.LaunchSpecifications {
				u.note(user, named(spec.KeyName, spec.SecurityGroups, spec.NetworkInterfaces)...)
			}
			for _, config := range fleet.SpotFleetRequestConfig.LaunchTemplateConfigs {
				u.noteFleet(user, config.LaunchTemplateSpecification)
			}
		}
	})
}

// readFleets is not shown instant fleets, such as Packer's own. They launch only as they are made.
func (u *Users) readFleets(ctx context.Context) error {
	pages := ec2.NewDescribeFleetsPaginator(u.EC2, &ec2.DescribeFleetsInput{MaxResults: aws.Int32(ec2Page)})
	return awsapi.EachPage(ctx, pages, "EC2 Fleets", func(page *ec2.DescribeFleetsOutput) {
		for _, fleet := range page.Fleets {
			for _, config := range fleet.LaunchTemplateConfigs {
				if !ended(fleet.FleetState) {
					u.noteFleet(User{Noun: "EC2 Fleet", ID: aws.ToString(fleet.FleetId)}, config.LaunchTemplateSpecification)
				}
			}
		}
	})
}

func (u *Users) noteFleet(fleet User, template *types.FleetLaunchTemplateSpecification) {
	if template != nil {
		u.note(fleet, aws.ToString(template.LaunchTemplateId), aws.ToString(template.LaunchTemplateName))
	}
}

func (u *Users) readScalingGroups(ctx context.Context) error {
	pages := autoscaling.NewDescribeAutoScalingGroupsPaginator(u.AutoScaling, &autoscaling.DescribeAutoScalingGroupsInput{
		MaxRecords: aws.Int32(scalingPage), IncludeInstances: aws.Bool(false),
	})
	return awsapi.EachPage(ctx, pages, "Auto Scaling groups", func(page *autoscaling.DescribeAutoScalingGroupsOutput) {
		for _, group := range page.AutoScalingGroups {
			templates := []*scaling.LaunchTemplateSpecification{group.LaunchTemplate}
			if mixed := group.MixedInstancesPolicy; mixed != nil && mixed.LaunchTemplate != nil {
				templates = append(templates, mixed.LaunchTemplate.LaunchTemplateSpecification)
				for _, override := range mixed.LaunchTemplate.Overrides {
					templates = append(templates, override.LaunchTemplateSpecification)
				}
			}
			for _, template := range templates {
				if template != nil {
					u.note(User{Noun: "Auto Scaling group", ID: aws.ToString(group.AutoScalingGroupName)},
						aws.ToString(template.LaunchTemplateId), aws.ToString(template.LaunchTemplateName))
				}
			}
		}
	})
}

func (u *Users) readConfigurations(ctx context.Context) error {
	pages := autoscaling.NewDescribeLaunchConfigurationsPaginator(u.AutoScaling,
		&autoscaling.DescribeLaunchConfigurationsInput{MaxRecords: aws.Int32(scalingPage)})
	return awsapi.EachPage(ctx, pages, "launch configurations", func(out *autoscaling.DescribeLaunchConfigurationsOutput) {
		for _, config := range out.LaunchConfigurations {
			u.note(User{Noun: "launch configuration", ID: aws.ToString(config.LaunchConfigurationName)},
				append(config.SecurityGroups, aws.ToString(config.KeyName))...)
		}
	})
}
