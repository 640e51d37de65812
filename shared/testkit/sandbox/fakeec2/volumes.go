package fakeec2

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/sexton/sexton/shared/testkit/sandbox/wire"
)

// Volume is an EBS volume. PutVolume fills in the first five fields if they are empty.
type Volume struct {
	ID, Zone string
	Type     types.VolumeType
	GiB      int32
	Created  time.Time

	IOPS, Throughput int32
	MultiAttach      bool
	// Key is the KMS key that encrypts it, and Snapshot the one that it was made from.
	Key, Snapshot string
	// Source is the volume that it was copied from.
	Source string
	Tags   map[string]string
	// Managed hides it from listings that do not ask for managed resources.
	Managed bool
	// Data stands for its contents, which a snapshot copies at its start.
	Data string
	// SnapshotTime is how long its snapshots are pending. With SnapshotsFail, they then end in an error.
	SnapshotTime  time.Duration
	SnapshotsFail bool

	// instances have it attached until they are terminated.
	instances []string
	// goesWithInstance is DeleteOnTermination.
	goesWithInstance bool
}

// PutVolume adds a volume that outlives its instances, or replaces the one with that ID, and returns the ID.
func (m *Model) PutVolume(v Volume) string {
	defer m.lock()()
	return m.putVolume(v)
}

func (m *Model) putVolume(v Volume) string {
	if v.ID == "" {
		v.ID = m.ids.Next("vol")
	}
	v.Zone, v.Type, v.GiB = cmp.Or(v.Zone, m.ids.Region+"a"), cmp.Or(v.Type, types.VolumeTypeGp3), cmp.Or(v.GiB, 8)
	v.Created, v.Tags = cmp.Or(v.Created, m.now()), cloneTags(v.Tags)
	if v.Type == types.VolumeTypeGp2 {
		v.IOPS = max(3*v.GiB, 100)
	}
	m.volumes.Put(v.ID, v)
	return v.ID
}

// AddVolume makes a volume from a snapshot, attaches it to an instance unless that is empty, and returns its ID.
// It goes with that instance.
func (m *Model) AddVolume(snapshotID, instanceID string) string {
	if instanceID == "" {
		return m.PutVolume(Volume{Snapshot: snapshotID})
	}
	return m.PutVolume(Volume{Snapshot: snapshotID, instances: []string{instanceID}, goesWithInstance: true})
}

// MoveRootVolume detaches an instance's root volume, and makes it another's.
func (m *Model) MoveRootVolume(from, to string) {
	defer m.lock()()
	giver, taker := m.mustInstance(from), m.mustInstance(to)
	m.volumes.Delete(taker.RootVolume)
	taker.RootVolume, giver.RootVolume = giver.RootVolume, ""
	m.register(taker)
}

// Volume returns a volume, if it exists.
func (m *Model) Volume(id string) (Volume, bool) {
	defer m.lock()()
	return m.existingVolume(id)
}

// Volumes returns all that exist, oldest first.
func (m *Model) Volumes() []Volume {
	defer m.lock()()
	return slices.DeleteFunc(slices.Collect(m.volumes.Values()), m.wentWithInstance)
}

// UpdateVolume lets change edit a volume. Change must not call the model.
func (m *Model) UpdateVolume(id string, change func(*Volume)) {
	defer m.lock()()
	v, exists := m.existingVolume(id)
	if !exists {
		panic("fakeec2: no volume " + id)
	}
	v.Tags = cloneTags(v.Tags)
	change(&v)
	m.volumes.Put(id, v)
}

func (m *Model) existingVolume(id string) (Volume, bool) {
	v, found := m.volumes.Get(id)
	return v, found && !m.wentWithInstance(v)
}

func (m *Model) wentWithInstance(v Volume) bool {
	return v.goesWithInstance && len(m.unterminated(v.instances...)) == 0
}

var volumeFields = fields[Volume]{
	"volume-id":   func(v Volume) []string { return []string{v.ID} },
	"snapshot-id": func(v Volume) []string { return []string{v.Snapshot} },
	"create-time": func(v Volume) []string { return []string{v.Created.UTC().Format("2006-01-02T15:04:05.000Z")} },
}

// DescribeVolumes lists volumes.
func (m *Model) DescribeVolumes(
	_ context.Context, in *ec2.DescribeVolumesInput, _ ...func(*ec2.Options),
) (*ec2.DescribeVolumesOutput, error) {
	if err := wire.Only(in, "Filters", "MaxResults", "NextToken", "IncludeManagedResources"); err != nil {
		return nil, err
	}
	wanted, err := compile(in.Filters, volumeFields, func(v Volume) map[string]string { return v.Tags })
	if err != nil {
		return nil, err
	}
	defer m.lock()()
	source := &m.volumes
	if len(wanted) == 1 && wanted[0].name == "volume-id" {
		source = wanted.narrow(source, "volume-id", nil)
	}
	found, next, err := page(source, in.NextToken, in.MaxResults, func(v Volume) bool {
		return !m.wentWithInstance(v) && (!v.Managed || aws.ToBool(in.IncludeManagedResources)) && wanted.match(v)
	})
	out := &ec2.DescribeVolumesOutput{NextToken: next}
	for _, v := range found {
		out.Volumes = append(out.Volumes, m.sdkVolume(v))
	}
	return out, err
}

func (m *Model) sdkVolume(v Volume) types.Volume {
	out := types.Volume{
		VolumeId: &v.ID, SnapshotId: &v.Snapshot, State: types.VolumeStateAvailable, Tags: sdkTags(v.Tags),
		AvailabilityZone: &v.Zone, VolumeType: v.Type, Size: &v.GiB, CreateTime: &v.Created,
		Iops: &v.IOPS, Throughput: &v.Throughput, MultiAttachEnabled: &v.MultiAttach,
		Encrypted: new(v.Key != ""), KmsKeyId: optional(v.Key), Operator: &types.OperatorResponse{Managed: &v.Managed},
		SourceVolumeId: optional(v.Source),
	}
	for _, id := range m.unterminated(v.instances...) {
		out.State, out.Attachments = types.VolumeStateInUse, append(out.Attachments, types.VolumeAttachment{
			VolumeId: &v.ID, InstanceId: &id, State: types.VolumeAttachmentStateAttached,
			DeleteOnTermination: &v.goesWithInstance,
		})
	}
	return out
}

// CreateVolume makes a volume from a snapshot. It is available at once.
func (m *Model) CreateVolume(
	_ context.Context, in *ec2.CreateVolumeInput, _ ...func(*ec2.Options),
) (*ec2.CreateVolumeOutput, error) {
	if err := wire.Only(in, "SnapshotId", "AvailabilityZone", "VolumeType", "Size", "Iops", "Throughput",
		"MultiAttachEnabled", "Encrypted", "KmsKeyId", "TagSpecifications", "ClientToken"); err != nil {
		return nil, err
	}
	tags, err := tagsAtCreation(in.TagSpecifications)
	if err != nil {
		return nil, err
	}
	defer m.lock()()
	from, found := m.snapshots.Get(aws.ToString(in.SnapshotId))
	provisioned := in.VolumeType == types.VolumeTypeIo1 || in.VolumeType == types.VolumeTypeIo2
	switch gp3 := in.VolumeType == types.VolumeTypeGp3; {
	case !found:
		return nil, noSnapshot(aws.ToString(in.SnapshotId))
	case m.snapshotState(from) != types.SnapshotStateCompleted:
		return nil, wire.Errorf("IncorrectState", "Snapshot is in invalid state")
	case in.Iops != nil && !provisioned && !gp3, in.Iops == nil && provisioned, in.Throughput != nil && !gp3,
		in.MultiAttachEnabled != nil && !provisioned, in.KmsKeyId != nil && !aws.ToBool(in.Encrypted):
		return nil, wire.Errorf("InvalidParameterCombination", "The parameters do not suit a %s volume", in.VolumeType)
	}
	id := m.putVolume(Volume{
		Zone: aws.ToString(in.AvailabilityZone), Type: in.VolumeType, GiB: aws.ToInt32(in.Size),
		IOPS: aws.ToInt32(in.Iops), Throughput: aws.ToInt32(in.Throughput), MultiAttach: aws.ToBool(in.MultiAttachEnabled),
		Key: aws.ToString(in.KmsKeyId), Snapshot: from.id, Data: from.data, Tags: tags,
	})
	return &ec2.CreateVolumeOutput{VolumeId: &id, State: types.VolumeStateCreating}, nil
}

// DeleteVolume deletes a volume that is attached to nothing.
func (m *Model) DeleteVolume(
	_ context.Context, in *ec2.DeleteVolumeInput, _ ...func(*ec2.Options),
) (*ec2.DeleteVolumeOutput, error) {
	if err := wire.Only(in, "VolumeId"); err != nil {
		return nil, err
	}
	defer m.lock()()
	switch v, exists := m.existingVolume(aws.ToString(in.VolumeId)); {
	case !exists:
		return nil, noVolume(aws.ToString(in.VolumeId))
	case len(m.unterminated(v.instances...)) > 0:
		return nil, wire.Errorf("VolumeInUse", "Volume %s is currently attached", v.ID)
	}
	m.volumes.Delete(*in.VolumeId)
	return &ec2.DeleteVolumeOutput{}, nil
}

func noVolume(id string) error {
	return wire.Errorf("InvalidVolume.NotFound", "The volume '%s' does not exist.", id)
}
