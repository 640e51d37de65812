package fakeec2

import (
	"cmp"
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/sexton/sexton/shared/testkit/sandbox/internal/ordered"
	"github.com/sexton/sexton/shared/testkit/sandbox/wire"
)

// KeyPair is an SSH key pair. An empty ID or time is filled in.
type KeyPair struct {
	ID, Name  string
	Created   time.Time
	PublicKey string
	Tags      map[string]string
}

// SecurityGroup is a security group. An empty ID is filled in.
type SecurityGroup struct {
	ID, Name, Description string
	Tags                  map[string]string
	// Admits are the groups that its rules name.
	Admits []string
	// Reaches are those that its outbound rules name, and PeerVPCs the other VPCs whose rules name it.
	Reaches, PeerVPCs []string
	// Associated is set for one that is shared with another VPC, which stops its deletion.
	Associated bool
}

// NetworkInterface is an interface that no instance owns, such as a load
// balancer's. An instance that is not terminated has its own without one.
type NetworkInterface struct {
	ID             string
	SecurityGroups []string
	// Managed hides it from listings that do not ask for managed resources.
	Managed bool
	Addresses
	// Standalone is set for one that a person made. It is available unless it is attached to an instance.
	Standalone  bool
	Tags        map[string]string
	Description string
	Type        types.NetworkInterfaceType
	// Owner is set for one that another account has in a VPC which this one shares with it.
	Owner string

	instances []string
}

// AddKeyPair adds a key pair and returns its ID.
func (m *Model) AddKeyPair(key KeyPair) string {
	defer m.lock()()
	key.ID, key.Created = cmp.Or(key.ID, m.ids.Next("key")), cmp.Or(key.Created, m.now())
	key.PublicKey = cmp.Or(key.PublicKey, "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5 "+key.Name)
	m.keyPairs.Put(key.ID, key)
	return key.ID
}

// AddSecurityGroup adds a security group and returns its ID.
func (m *Model) AddSecurityGroup(group SecurityGroup) string {
	defer m.lock()()
	group.ID = cmp.Or(group.ID, m.ids.Next("sg"))
	m.groups.Put(group.ID, group)
	return group.ID
}

// AddNetworkInterface adds an interface and returns its ID.
func (m *Model) AddNetworkInterface(eni NetworkInterface) string {
	defer m.lock()()
	eni.ID = cmp.Or(eni.ID, m.ids.Next("eni"))
	m.interfaces.Put(eni.ID, eni)
	return eni.ID
}

// DescribeKeyPairs lists key pairs. The API has no pages.
func (m *Model) DescribeKeyPairs(
	_ context.Context, in *ec2.DescribeKeyPairsInput, _ ...func(*ec2.Options),
) (*ec2.DescribeKeyPairsOutput, error) {
	if err := wire.Only(in, "Filters", "IncludePublicKey"); err != nil {
		return nil, err
	}
	wanted, err := compile(in.Filters, fields[KeyPair]{
		"key-name":    func(k KeyPair) []string { return []string{k.Name} },
		"key-pair-id": func(k KeyPair) []string { return []string{k.ID} },
	}, nil)
	if err != nil {
		return nil, err
	}
	defer m.lock()()
	out := &ec2.DescribeKeyPairsOutput{}
	for key := range wanted.narrow(&m.keyPairs, "key-pair-id", nil).Values() {
		if wanted.match(key) {
			info := types.KeyPairInfo{KeyPairId: &key.ID, KeyName: &key.Name, CreateTime: &key.Created, Tags: sdkTags(key.Tags)}
			if aws.ToBool(in.IncludePublicKey) {
				info.PublicKey = &key.PublicKey
			}
			out.KeyPairs = append(out.KeyPairs, info)
		}
	}
	return out, nil
}

var groupFields = fields[SecurityGroup]{
	"group-id":   func(g SecurityGroup) []string { return []string{g.ID} },
	"group-name": func(g SecurityGroup) []string { return []string{g.Name} },
}

// DescribeSecurityGroups lists security groups.
func (m *Model) DescribeSecurityGroups(
	_ context.Context, in *ec2.DescribeSecurityGroupsInput, _ ...func(*ec2.Options),
) (*ec2.DescribeSecurityGroupsOutput, error) {
	if err := wire.Only(in, "Filters", "MaxResults", "NextToken"); err != nil {
		return nil, err
	}
	wanted, err := compile(in.Filters, groupFields, nil)
	if err != nil {
		return nil, err
	}
	defer m.lock()()
	found, next, err := page(&m.groups, in.NextToken, in.MaxResults, wanted.match)
	if err != nil {
		return nil, err
	}
	out := &ec2.DescribeSecurityGroupsOutput{NextToken: next}
	for _, group := range found {
		out.SecurityGroups = append(out.SecurityGroups, types.SecurityGroup{
			GroupId: &group.ID, GroupName: &group.Name, OwnerId: new(m.ids.Account),
			Description: &group.Description, Tags: sdkTags(group.Tags),
			IpPermissions: rulesNaming(group.Admits), IpPermissionsEgress: rulesNaming(group.Reaches),
		})
	}
	return out, nil
}

func rulesNaming(groupIDs []string) (rules []types.IpPermission) {
	for _, id := range groupIDs {
		rules = append(rules, types.IpPermission{UserIdGroupPairs: []types.UserIdGroupPair{{GroupId: &id}}})
	}
	return rules
}

// DescribeSecurityGroupReferences lists the other VPCs that name some groups. One unknown ID fails them all.
func (m *Model) DescribeSecurityGroupReferences(
	_ context.Context, in *ec2.DescribeSecurityGroupReferencesInput, _ ...func(*ec2.Options),
) (*ec2.DescribeSecurityGroupReferencesOutput, error) {
	if err := wire.Only(in, "GroupId"); err != nil {
		return nil, err
	}
	defer m.lock()()
	out := &ec2.DescribeSecurityGroupReferencesOutput{}
	for _, id := range in.GroupId {
		group, exists := m.groups.Get(id)
		if !exists {
			return nil, noGroup(id)
		}
		for _, vpc := range group.PeerVPCs {
			out.SecurityGroupReferenceSet = append(out.SecurityGroupReferenceSet,
				types.SecurityGroupReference{GroupId: &id, ReferencingVpcId: &vpc})
		}
	}
	return out, nil
}

// DescribeNetworkInterfaces lists the instances' interfaces and the added ones.
func (m *Model) DescribeNetworkInterfaces(
	_ context.Context, in *ec2.DescribeNetworkInterfacesInput, _ ...func(*ec2.Options),
) (*ec2.DescribeNetworkInterfacesOutput, error) {
	if err := wire.Only(in, "Filters", "MaxResults", "NextToken", "IncludeManagedResources"); err != nil {
		return nil, err
	}
	wanted, err := compile(in.Filters, fields[NetworkInterface]{
		"network-interface-id": func(eni NetworkInterface) []string { return []string{eni.ID} },
		"description":          func(eni NetworkInterface) []string { return []string{eni.Description} },

		"group-id":   func(eni NetworkInterface) []string { return eni.SecurityGroups },
		"group-name": func(eni NetworkInterface) []string { return m.groupNames(eni.SecurityGroups) },

		"addresses.private-ip-address": func(eni NetworkInterface) []string { return eni.Private },
		"vpc-id":                       func(eni NetworkInterface) []string { return []string{cmp.Or(eni.VPC, DefaultVPC)} },
		"association.public-ip":        func(eni NetworkInterface) []string { return []string{eni.Public} },
		"ipv6-addresses.ipv6-address":  func(eni NetworkInterface) []string { return eni.IPv6 },
	}, func(eni NetworkInterface) map[string]string { return eni.Tags })
	if err != nil {
		return nil, err
	}
	defer m.lock()()
	found, next, err := page(m.allInterfaces(), in.NextToken, in.MaxResults, func(eni NetworkInterface) bool {
		return wanted.match(eni) && (!eni.Managed || aws.ToBool(in.IncludeManagedResources))
	})
	if err != nil {
		return nil, err
	}
	out := &ec2.DescribeNetworkInterfacesOutput{NextToken: next}
	for _, eni := range found {
		out.NetworkInterfaces = append(out.NetworkInterfaces, m.sdkInterface(eni))
	}
	return out, nil
}

func (m *Model) allInterfaces() *ordered.Map[NetworkInterface] {
	var all ordered.Map[NetworkInterface]
	for eni := range m.interfaces.Values() {
		all.Put(eni.ID, eni)
	}
	for in := range m.instances.Values() {
		if in.State != Terminated && in.State != Forgotten {
			all.Put(in.ID, NetworkInterface{
				ID: "eni" + in.ID[1:], SecurityGroups: in.SecurityGroups, Managed: in.Managed, Addresses: addressesOf(in),
			})
		}
	}
	return &all
}

func (m *Model) groupNames(groupIDs []string) []string {
	names := make([]string, len(groupIDs))
	for i, id := range groupIDs {
		group, _ := m.groups.Get(id)
		names[i] = group.Name
	}
	return names
}

func (m *Model) groupIdentifiers(groupIDs []string) []types.GroupIdentifier {
	var list []types.GroupIdentifier
	for i, name := range m.groupNames(groupIDs) {
		list = append(list, types.GroupIdentifier{GroupId: new(groupIDs[i]), GroupName: &name})
	}
	return list
}
