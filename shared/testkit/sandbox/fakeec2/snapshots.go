package fakeec2

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/sexton/sexton/shared/testkit/sandbox/wire"
)

// SnapshotSettings are what a snapshot's owner can change.
type SnapshotSettings struct {
	Tags map[string]string
	// SharedWith holds account IDs, or "all".
	SharedWith       []string
	Locked, Archived bool
	// GiB is 8 unless it is set.
	GiB int32
}

// Snapshot is the truth about one.
type Snapshot struct {
	ID, Volume, Data string
	Started          time.Time
	State            types.SnapshotState
	SnapshotSettings
}

// SnapshotsOf returns the snapshots of a volume, oldest first.
func (m *Model) SnapshotsOf(volumeID string) (all []Snapshot) {
	defer m.lock()()
	for s := range m.snapshots.Values() {
		if s.volume == volumeID {
			all = append(all, Snapshot{s.id, s.volume, s.data, s.started, m.snapshotState(s), s.settings})
		}
	}
	return all
}

// UpdateSnapshot lets change edit a snapshot's settings. Change must not call the model.
func (m *Model) UpdateSnapshot(id string, change func(*SnapshotSettings)) {
	defer m.lock()()
	s, found := m.snapshots.Get(id)
	if !found {
		panic("fakeec2: no snapshot " + id)
	}
	s.settings.Tags = cloneTags(s.settings.Tags)
	change(&s.settings)
	m.snapshots.Put(id, s)
}

// RecoverSnapshot brings a completed one back as it was, as the Recycle Bin does.
func (m *Model) RecoverSnapshot(s Snapshot) {
	defer m.lock()()
	m.snapshots.Put(s.ID, snapshot{
		id: s.ID, volume: s.Volume, data: s.Data, started: s.Started, settings: s.SnapshotSettings,
	})
}

func (m *Model) snapshotState(s snapshot) types.SnapshotState {
	switch {
	case m.now().Before(s.ends):
		return types.SnapshotStatePending
	case s.fails:
		return types.SnapshotStateError
	}
	return types.SnapshotStateCompleted
}

// CreateSnapshot begins a snapshot. Each call makes another.
func (m *Model) CreateSnapshot(
	_ context.Context, in *ec2.CreateSnapshotInput, _ ...func(*ec2.Options),
) (*ec2.CreateSnapshotOutput, error) {
	if err := wire.Only(in, "VolumeId", "Description", "TagSpecifications"); err != nil {
		return nil, err
	}
	tags, err := tagsAtCreation(in.TagSpecifications)
	if err != nil {
		return nil, err
	}
	defer m.lock()()
	v, exists := m.existingVolume(aws.ToString(in.VolumeId))
	if !exists {
		return nil, noVolume(aws.ToString(in.VolumeId))
	}
	s := snapshot{
		id: m.ids.Next("snap"), volume: v.ID, description: aws.ToString(in.Description), data: v.Data,
		started: m.now(), ends: m.now().Add(v.SnapshotTime), fails: v.SnapshotsFail, settings: SnapshotSettings{Tags: tags},
	}
	m.snapshots.Put(s.id, s)
	return &ec2.CreateSnapshotOutput{SnapshotId: &s.id, State: types.SnapshotStatePending}, nil
}

// DescribeSnapshotAttribute says who else may make a volume from a snapshot.
func (m *Model) DescribeSnapshotAttribute(
	_ context.Context, in *ec2.DescribeSnapshotAttributeInput, _ ...func(*ec2.Options),
) (*ec2.DescribeSnapshotAttributeOutput, error) {
	if in.Attribute != types.SnapshotAttributeNameCreateVolumePermission {
		return nil, wire.Unsupportedf("the snapshot attribute %s", in.Attribute)
	}
	defer m.lock()()
	s, found := m.snapshots.Get(aws.ToString(in.SnapshotId))
	if !found {
		return nil, noSnapshot(aws.ToString(in.SnapshotId))
	}
	out := &ec2.DescribeSnapshotAttributeOutput{SnapshotId: &s.id}
	for _, grantee := range s.settings.SharedWith {
		permission := launchPermission(grantee)
		out.CreateVolumePermissions = append(out.CreateVolumePermissions,
			types.CreateVolumePermission{Group: permission.Group, UserId: permission.UserId})
	}
	return out, nil
}

// DeleteSnapshot refuses a locked snapshot, and an image's root. As EC2 does, it deletes an image's other disks.
func (m *Model) DeleteSnapshot(
	_ context.Context, in *ec2.DeleteSnapshotInput, _ ...func(*ec2.Options),
) (*ec2.DeleteSnapshotOutput, error) {
	if err := wire.Only(in, "SnapshotId"); err != nil {
		return nil, err
	}
	defer m.lock()()
	id := aws.ToString(in.SnapshotId)
	switch s, found := m.snapshots.Get(id); {
	case !found:
		return nil, noSnapshot(id)
	case s.settings.Locked:
		return nil, wire.Errorf("SnapshotLocked", "The snapshot %s is locked", id)
	}
	for image := range m.images.Values() {
		if image.Snapshot == id && image.State != ImageDeregistered {
			return nil, wire.Errorf("InvalidSnapshot.InUse", "The snapshot %s is currently in use by %s", id, image.ID)
		}
	}
	m.snapshots.Delete(id)
	return &ec2.DeleteSnapshotOutput{}, nil
}

// RemoveSnapshot deletes a snapshot, and reports whether EC2 let it.
func (m *Model) RemoveSnapshot(id string) (deleted bool) {
	_, err := m.DeleteSnapshot(context.Background(), &ec2.DeleteSnapshotInput{SnapshotId: &id})
	return err == nil
}

func noSnapshot(id string) error {
	return wire.Errorf("InvalidSnapshot.NotFound", "The snapshot '%s' does not exist.", id)
}
