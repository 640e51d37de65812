package fakeec2

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/sexton/sexton/shared/testkit/sandbox/internal/ordered"
	"github.com/sexton/sexton/shared/testkit/sandbox/wire"
)

// TemplateVersion is what one version of a launch template refers to.
type TemplateVersion struct {
	KeyName, UserData string
	// Groups are security groups by ID, and InterfaceGroups those of its network interface.
	Groups, GroupNames, InterfaceGroups []string
}

// LaunchTemplate is a launch template. An empty ID, name or time is filled in, and so is a first version.
type LaunchTemplate struct {
	ID, Name string
	Created  time.Time
	Tags     map[string]string
	// Versions has the oldest first.
	Versions []TemplateVersion
}

// AddLaunchTemplate adds an ordinary launch template, oldest version first.
func (m *Model) AddLaunchTemplate(versions ...TemplateVersion) {
	m.PutLaunchTemplate(LaunchTemplate{Versions: versions})
}

// PutLaunchTemplate adds a launch template, or replaces the one with that ID, and returns the ID.
func (m *Model) PutLaunchTemplate(t LaunchTemplate) string {
	defer m.lock()()
	t.ID, t.Created = cmp.Or(t.ID, m.ids.Next("lt")), cmp.Or(t.Created, m.now())
	if t.Name = cmp.Or(t.Name, "template-"+t.ID); len(t.Versions) == 0 {
		t.Versions = []TemplateVersion{{}}
	}
	m.templates.Put(t.ID, t)
	return t.ID
}

// DescribeLaunchTemplates lists launch templates.
func (m *Model) DescribeLaunchTemplates(
	_ context.Context, in *ec2.DescribeLaunchTemplatesInput, _ ...func(*ec2.Options),
) (*ec2.DescribeLaunchTemplatesOutput, error) {
	if err := wire.Only(in, "MaxResults", "NextToken", "IncludeManagedResources"); err != nil {
		return nil, err
	}
	defer m.lock()()
	found, next, err := page(&m.templates, in.NextToken, in.MaxResults, nil)
	out := &ec2.DescribeLaunchTemplatesOutput{NextToken: next}
	for _, t := range found {
		out.LaunchTemplates = append(out.LaunchTemplates, types.LaunchTemplate{
			LaunchTemplateId: &t.ID, LaunchTemplateName: &t.Name, CreateTime: &t.Created, Tags: sdkTags(t.Tags),
		})
	}
	return out, err
}

// DescribeLaunchTemplateVersions lists the versions of one launch template, or the latest of each.
func (m *Model) DescribeLaunchTemplateVersions(
	_ context.Context, in *ec2.DescribeLaunchTemplateVersionsInput, _ ...func(*ec2.Options),
) (*ec2.DescribeLaunchTemplateVersionsOutput, error) {
	latest, selector := slices.Equal(in.Versions, []string{"$Latest"}), "LaunchTemplateId"
	if latest {
		selector = "Versions"
	}
	if err := wire.Only(in, selector, "MaxResults", "NextToken", "IncludeManagedResources"); err != nil {
		return nil, err
	}
	defer m.lock()()
	if latest {
		found, next, err := page(&m.templates, in.NextToken, in.MaxResults, nil)
		out := &ec2.DescribeLaunchTemplateVersionsOutput{NextToken: next}
		for _, t := range found {
			out.LaunchTemplateVersions = append(out.LaunchTemplateVersions, t.version(len(t.Versions)))
		}
		return out, err
	}
	t, exists := m.templates.Get(aws.ToString(in.LaunchTemplateId))
	if !exists {
		return nil, noTemplate()
	}
	var versions ordered.Map[types.LaunchTemplateVersion]
	for i := range t.Versions {
		versions.Put(strconv.Itoa(i), t.version(i+1))
	}
	found, next, err := page(&versions, in.NextToken, in.MaxResults, nil)
	return &ec2.DescribeLaunchTemplateVersionsOutput{LaunchTemplateVersions: found, NextToken: next}, err
}

func (t LaunchTemplate) version(number int) types.LaunchTemplateVersion {
	v := t.Versions[number-1]
	return types.LaunchTemplateVersion{
		LaunchTemplateId: &t.ID, LaunchTemplateName: &t.Name, VersionNumber: new(int64(number)),
		LaunchTemplateData: &types.ResponseLaunchTemplateData{
			KeyName: optional(v.KeyName), UserData: optional(v.UserData),
			SecurityGroupIds: v.Groups, SecurityGroups: v.GroupNames,
			NetworkInterfaces: []types.LaunchTemplateInstanceNetworkInterfaceSpecification{{Groups: v.InterfaceGroups}},
		},
	}
}
