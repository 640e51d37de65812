package fakeec2

import (
	"context"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/sexton/sexton/shared/testkit/sandbox/internal/ordered"
	"github.com/sexton/sexton/shared/testkit/sandbox/wire"
)

// TemplateVersion is what one version of a launch template refers to.
type TemplateVersion struct {
	KeyName string
	// Groups are security groups by ID, and InterfaceGroups those of its network interface.
	Groups, InterfaceGroups []string
}

type launchTemplate struct {
	id       string
	versions ordered.Map[TemplateVersion]
}

// AddLaunchTemplate adds a launch template, oldest version first.
func (m *Model) AddLaunchTemplate(versions ...TemplateVersion) {
	defer m.lock()()
	template := &launchTemplate{id: m.ids.Next("lt")}
	for i, version := range versions {
		template.versions.Put(strconv.Itoa(i+1), version)
	}
	m.templates.Put(template.id, template)
}

// DescribeLaunchTemplates lists launch templates.
func (m *Model) DescribeLaunchTemplates(
	_ context.Context, in *ec2.DescribeLaunchTemplatesInput, _ ...func(*ec2.Options),
) (*ec2.DescribeLaunchTemplatesOutput, error) {
	if err := wire.Only(in, "MaxResults", "NextToken", "IncludeManagedResources"); err != nil {
		return nil, err
	}
	defer m.lock()()
	found, next, err := page(&m.templates, in.NextToken, in.MaxResults, func(*launchTemplate) bool { return true })
	out := &ec2.DescribeLaunchTemplatesOutput{NextToken: next}
	for _, template := range found {
		out.LaunchTemplates = append(out.LaunchTemplates, types.LaunchTemplate{LaunchTemplateId: &template.id})
	}
	return out, err
}

// DescribeLaunchTemplateVersions lists the versions of one launch template.
func (m *Model) DescribeLaunchTemplateVersions(
	_ context.Context, in *ec2.DescribeLaunchTemplateVersionsInput, _ ...func(*ec2.Options),
) (*ec2.DescribeLaunchTemplateVersionsOutput, error) {
	if err := wire.Only(in, "LaunchTemplateId", "MaxResults", "NextToken", "IncludeManagedResources"); err != nil {
		return nil, err
	}
	defer m.lock()()
	template, exists := m.templates.Get(aws.ToString(in.LaunchTemplateId))
	if !exists {
		return nil, wire.Errorf("InvalidLaunchTemplateId.NotFound", "The specified launch template does not exist.")
	}
	found, next, err := page(&template.versions, in.NextToken, in.MaxResults, func(TemplateVersion) bool { return true })
	out := &ec2.DescribeLaunchTemplateVersionsOutput{NextToken: next}
	for _, version := range found {
		out.LaunchTemplateVersions = append(out.LaunchTemplateVersions, types.LaunchTemplateVersion{
			LaunchTemplateData: &types.ResponseLaunchTemplateData{
				KeyName: optional(version.KeyName), SecurityGroupIds: version.Groups,
				NetworkInterfaces: []types.LaunchTemplateInstanceNetworkInterfaceSpecification{
					{Groups: version.InterfaceGroups},
				},
			},
		})
	}
	return out, err
}
