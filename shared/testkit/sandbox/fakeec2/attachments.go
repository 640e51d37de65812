package fakeec2

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/schemas"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
	"github.com/sexton/sexton/shared/testkit/sandbox/wire"
)

// Attach attaches a volume or a standalone interface to an instance, which it will outlive.
func (m *Model) Attach(id, instanceID string) {
	defer m.lock()()
	in := m.mustInstance(instanceID)
	in.attached = append(slices.Clone(in.attached), id)
	m.changeInstancesOf(id, func(ids []string) []string { return append(m.unterminated(ids...), instanceID) })
}

// Detach undoes Attach.
func (m *Model) Detach(id, instanceID string) {
	defer m.lock()()
	without := func(all []string, one string) []string {
		return slices.DeleteFunc(slices.Clone(all), func(other string) bool { return other == one })
	}
	in := m.mustInstance(instanceID)
	in.attached = without(in.attached, id)
	m.changeInstancesOf(id, func(ids []string) []string { return without(ids, instanceID) })
}

func (m *Model) changeInstancesOf(id string, change func([]string) []string) {
	if v, exists := m.existingVolume(id); exists {
		v.instances = change(v.instances)
		m.volumes.Put(id, v)
	} else if eni, exists := m.interfaces.Get(id); exists && eni.Standalone {
		eni.instances = change(eni.instances)
		m.interfaces.Put(id, eni)
	} else {
		panic("fakeec2: no volume or standalone interface " + id)
	}
}

func (m *Model) unterminated(instanceIDs ...string) []string {
	return slices.DeleteFunc(slices.Clone(instanceIDs), func(id string) bool {
		state := m.mustInstance(id).State
		return state == Terminated || state == Forgotten
	})
}

// addAttached shows what Attach gave an instance.
func addAttached(out *types.Instance, in *Instance) {
	for i, id := range in.attached {
		if strings.HasPrefix(id, "vol-") {
			out.BlockDeviceMappings = append(out.BlockDeviceMappings, types.InstanceBlockDeviceMapping{
				DeviceName: new("/dev/sd" + string(rune('f'+i))),
				Ebs:        &types.EbsInstanceBlockDevice{VolumeId: &id, DeleteOnTermination: new(false)},
			})
			continue
		}
		out.NetworkInterfaces = append(out.NetworkInterfaces, types.InstanceNetworkInterface{
			NetworkInterfaceId: &id,
			Attachment: &types.InstanceNetworkInterfaceAttachment{
				DeviceIndex: aws.Int32(1), DeleteOnTermination: new(false),
			},
		})
	}
}

// requestedInterfaces has a Spot request name the interfaces that its instance was given.
func requestedInterfaces(in *Instance) (all []types.InstanceNetworkInterfaceSpecification) {
	for _, id := range in.attached {
		if strings.HasPrefix(id, "eni-") {
			all = append(all, types.InstanceNetworkInterfaceSpecification{NetworkInterfaceId: &id})
		}
	}
	return all
}

// NetworkInterface returns one that was added, if it still exists. Adding it again replaces it.
func (m *Model) NetworkInterface(id string) (NetworkInterface, bool) {
	defer m.lock()()
	return m.interfaces.Get(id)
}

func (m *Model) sdkInterface(eni NetworkInterface) types.NetworkInterface {
	out := eni.addTo(types.NetworkInterface{
		NetworkInterfaceId: &eni.ID, Groups: m.groupIdentifiers(eni.SecurityGroups), SubnetId: new("subnet-0a1b2c3d"),
		Status: types.NetworkInterfaceStatusInUse, TagSet: sdkTags(eni.Tags), Description: &eni.Description,
		InterfaceType: eni.Type, Operator: &types.OperatorResponse{Managed: &eni.Managed},
		OwnerId: new(cmp.Or(eni.Owner, m.ids.Account)),
	})
	if holders := m.unterminated(eni.instances...); len(holders) > 0 {
		out.Attachment = &types.NetworkInterfaceAttachment{InstanceId: &holders[0], Status: types.AttachmentStatusAttached}
	} else if eni.Standalone {
		out.Status = types.NetworkInterfaceStatusAvailable
	}
	return out
}

// Associate maps an Elastic IP to an interface that was added.
func (m *Model) Associate(ip, interfaceID string) {
	defer m.lock()()
	address, allocated := m.elasticIPs.Get(ip)
	eni, exists := m.interfaces.Get(interfaceID)
	if !allocated || !exists {
		panic("fakeec2: no Elastic IP " + ip + " or no interface " + interfaceID)
	}
	address.NetworkInterfaceId, address.AssociationId, eni.Public = &interfaceID, new(m.ids.Next("eipassoc")), ip
	m.elasticIPs.Put(ip, address)
	m.interfaces.Put(interfaceID, eni)
}

// DeleteNetworkInterface deletes a detached interface, whatever names it.
func (m *Model) DeleteNetworkInterface(
	_ context.Context, in *ec2.DeleteNetworkInterfaceInput, _ ...func(*ec2.Options),
) (*ec2.DeleteNetworkInterfaceOutput, error) {
	if err := wire.Only(in, "NetworkInterfaceId"); err != nil {
		return nil, err
	}
	defer m.lock()()
	id := aws.ToString(in.NetworkInterfaceId)
	switch eni, exists := m.interfaces.Get(id); {
	case !exists:
		return nil, wire.Errorf("InvalidNetworkInterfaceID.NotFound", "The networkInterface ID '%s' does not exist", id)
	case m.sdkInterface(eni).Status != types.NetworkInterfaceStatusAvailable:
		return nil, wire.Errorf("InvalidNetworkInterface.InUse", "Interface: [%s] in use.", id)
	}
	m.interfaces.Delete(id)
	return &ec2.DeleteNetworkInterfaceOutput{}, nil
}

func tagsAtCreation(specifications []types.TagSpecification) (map[string]string, error) {
	tags := map[string]string{}
	for _, specification := range specifications {
		for _, tag := range specification.Tags {
			if strings.HasPrefix(aws.ToString(tag.Key), "aws:") {
				return nil, wire.Errorf("InvalidParameterValue", "Tag keys starting with 'aws:' are reserved for internal use")
			}
			tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
		}
	}
	return tags, nil
}

func (m *Model) attachmentOperations() map[string]wire.Operation {
	// A snapshot's ARN names no account.
	snapshotARN := func(id string) string { return gate.Scope{Region: m.ids.Region}.ARN("ec2", "snapshot/"+id) }
	onVolume := func(id *string) gate.Call {
		v, _ := m.Volume(aws.ToString(id))
		return gate.Call{Resource: m.ids.ARN("ec2", "volume/"+aws.ToString(id)), Tags: v.Tags}
	}
	tagging := func(action, resource string, given []types.TagSpecification) []gate.Call {
		if len(given) == 0 {
			return nil
		}
		return []gate.Call{{Action: "CreateTags", Resource: resource, Context: map[string]string{"ec2:CreateAction": action}}}
	}
	createSnapshot := func(in *ec2.CreateSnapshotInput) gate.Call {
		call := onVolume(in.VolumeId)
		call.Also = append(tagging("CreateSnapshot", snapshotARN("*"), in.TagSpecifications),
			gate.Call{Resource: snapshotARN("*")})
		return call
	}
	createVolume := func(in *ec2.CreateVolumeInput) gate.Call {
		call := onVolume(new("*"))
		call.Also = append(tagging("CreateVolume", call.Resource, in.TagSpecifications),
			gate.Call{Resource: snapshotARN(aws.ToString(in.SnapshotId))})
		return call
	}
	deleteVolume := func(in *ec2.DeleteVolumeInput) gate.Call { return onVolume(in.VolumeId) }
	deleteSnapshot := func(in *ec2.DeleteSnapshotInput) gate.Call {
		defer m.lock()()
		s, _ := m.snapshots.Get(aws.ToString(in.SnapshotId))
		return gate.Call{Resource: snapshotARN(s.id), Tags: s.tags()}
	}
	deleteInterface := func(in *ec2.DeleteNetworkInterfaceInput) gate.Call {
		eni, _ := m.NetworkInterface(aws.ToString(in.NetworkInterfaceId))
		return gate.Call{Resource: m.ids.ARN("ec2", "network-interface/"+eni.ID), Tags: eni.Tags}
	}
	// The deletes have no result, so no member of the shape that is given for it is ever written.
	return map[string]wire.Operation{
		"CreateSnapshot": wire.Op(m.CreateSnapshot, createSnapshot).Shapes(schemas.CreateSnapshotRequest, schemas.Snapshot),
		"CreateVolume":   wire.Op(m.CreateVolume, createVolume).Shapes(schemas.CreateVolumeRequest, schemas.Volume),
		"DeleteSnapshot": wire.Op(m.DeleteSnapshot, deleteSnapshot).Shapes(schemas.DeleteSnapshotRequest, schemas.Snapshot),
		"DeleteVolume":   wire.Op(m.DeleteVolume, deleteVolume).Shapes(schemas.DeleteVolumeRequest, schemas.Volume),
		"DeleteNetworkInterface": wire.Op(m.DeleteNetworkInterface, deleteInterface).
			Shapes(schemas.DeleteNetworkInterfaceRequest, schemas.NetworkInterface),
		"DescribeSnapshotAttribute": wire.Op(m.DescribeSnapshotAttribute, nil).
			Shapes(schemas.DescribeSnapshotAttributeRequest, schemas.DescribeSnapshotAttributeResult),
	}
}
