package fakeec2

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
	"github.com/sexton/sexton/shared/testkit/sandbox/wire"
)

// Has reports whether a key pair, security group or launch template with that ID exists.
func (m *Model) Has(id string) bool {
	defer m.lock()()
	_, key := m.keyPairs.Get(id)
	_, group := m.groups.Get(id)
	_, template := m.templates.Get(id)
	return key || group || template
}

// DeleteKeyPair deletes a key pair by ID, whatever uses it.
func (m *Model) DeleteKeyPair(
	_ context.Context, in *ec2.DeleteKeyPairInput, _ ...func(*ec2.Options),
) (*ec2.DeleteKeyPairOutput, error) {
	if err := wire.Only(in, "KeyPairId"); err != nil {
		return nil, err
	}
	defer m.lock()()
	id := aws.ToString(in.KeyPairId)
	if _, exists := m.keyPairs.Get(id); !exists {
		return nil, wire.Errorf("InvalidKeyPair.NotFound", "The key pair '%s' does not exist", id)
	}
	m.keyPairs.Delete(id)
	return &ec2.DeleteKeyPairOutput{Return: new(true), KeyPairId: &id}, nil
}

// DeleteSecurityGroup deletes a group by ID, unless an interface, another group or a VPC association uses it.
func (m *Model) DeleteSecurityGroup(
	_ context.Context, in *ec2.DeleteSecurityGroupInput, _ ...func(*ec2.Options),
) (*ec2.DeleteSecurityGroupOutput, error) {
	if err := wire.Only(in, "GroupId"); err != nil {
		return nil, err
	}
	defer m.lock()()
	id := aws.ToString(in.GroupId)
	group, exists := m.groups.Get(id)
	if !exists {
		return nil, noGroup(id)
	}
	used := group.Associated
	for eni := range m.allInterfaces().Values() {
		used = used || slices.Contains(eni.SecurityGroups, id)
	}
	for other := range m.groups.Values() {
		used = used || other.ID != id && (slices.Contains(other.Admits, id) || slices.Contains(other.Reaches, id))
	}
	if used {
		return nil, wire.Errorf("DependencyViolation", "resource %s has a dependent object", id)
	}
	m.groups.Delete(id)
	return &ec2.DeleteSecurityGroupOutput{Return: new(true), GroupId: &id}, nil
}

// DeleteLaunchTemplate deletes a launch template by ID, whatever uses it.
func (m *Model) DeleteLaunchTemplate(
	_ context.Context, in *ec2.DeleteLaunchTemplateInput, _ ...func(*ec2.Options),
) (*ec2.DeleteLaunchTemplateOutput, error) {
	if err := wire.Only(in, "LaunchTemplateId"); err != nil {
		return nil, err
	}
	defer m.lock()()
	id := aws.ToString(in.LaunchTemplateId)
	if _, exists := m.templates.Get(id); !exists {
		return nil, noTemplate()
	}
	m.templates.Delete(id)
	return &ec2.DeleteLaunchTemplateOutput{}, nil
}

func noGroup(id string) error {
	return wire.Errorf("InvalidGroup.NotFound", "The security group '%s' does not exist", id)
}

func noTemplate() error {
	return wire.Errorf("InvalidLaunchTemplateId.NotFound", "The specified launch template does not exist.")
}

func (m *Model) callOnKeyPair(in *ec2.DeleteKeyPairInput) gate.Call {
	defer m.lock()()
	key, _ := m.keyPairs.Get(aws.ToString(in.KeyPairId))
	return gate.Call{Resource: m.ids.ARN("ec2", "key-pair/"+key.Name), Tags: key.Tags}
}

func (m *Model) callOnGroup(in *ec2.DeleteSecurityGroupInput) gate.Call {
	defer m.lock()()
	group, _ := m.groups.Get(aws.ToString(in.GroupId))
	return gate.Call{Resource: m.ids.ARN("ec2", "security-group/"+group.ID), Tags: group.Tags}
}

func (m *Model) callOnTemplate(in *ec2.DeleteLaunchTemplateInput) gate.Call {
	defer m.lock()()
	template, _ := m.templates.Get(aws.ToString(in.LaunchTemplateId))
	return gate.Call{Resource: m.ids.ARN("ec2", "launch-template/"+template.ID), Tags: template.Tags}
}
