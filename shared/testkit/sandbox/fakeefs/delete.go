package fakeefs

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/efs"
	"github.com/aws/aws-sdk-go-v2/service/efs/types"
)

// DeleteAccessPoint removes an access point at once.
func (m *Model) DeleteAccessPoint(
	_ context.Context, in *efs.DeleteAccessPointInput, _ ...func(*efs.Options),
) (*efs.DeleteAccessPointOutput, error) {
	defer m.lock()()
	ap, err := m.findAccessPoint(in.AccessPointId)
	if err != nil {
		return nil, err
	}
	m.remove(ap.ID)
	return &efs.DeleteAccessPointOutput{}, nil
}

// DeleteMountTarget starts to delete a mount target.
func (m *Model) DeleteMountTarget(
	_ context.Context, in *efs.DeleteMountTargetInput, _ ...func(*efs.Options),
) (*efs.DeleteMountTargetOutput, error) {
	defer m.lock()()
	mt, err := m.findMountTarget(in.MountTargetId)
	if err != nil {
		return nil, err
	}
	m.startDeleting(mt.ID, &mt.State, m.timing.MountTarget)
	return &efs.DeleteMountTargetOutput{}, nil
}

// DeleteFileSystem starts to delete a file system that has no mount target and
// no replication. Its access points go with it.
func (m *Model) DeleteFileSystem(
	_ context.Context, in *efs.DeleteFileSystemInput, _ ...func(*efs.Options),
) (*efs.DeleteFileSystemOutput, error) {
	defer m.lock()()
	fs, err := m.findFileSystem(in.FileSystemId)
	if err != nil {
		return nil, err
	}
	if fs.mountTargets.Len() > 0 {
		return nil, &types.FileSystemInUse{Message: new("File system '" + fs.ID + "' has mount targets created in it.")}
	}
	if _, ok := m.replicationOf(fs.ID); ok {
		return nil, &types.FileSystemInUse{Message: new("File system '" + fs.ID + "' is in a replication configuration.")}
	}
	m.startDeleting(fs.ID, &fs.State, m.timing.FileSystem)
	return &efs.DeleteFileSystemOutput{}, nil
}

// startDeleting accepts a second delete and changes nothing. AWS does not
// document its own answer to one.
func (m *Model) startDeleting(id string, state *types.LifeCycleState, takes time.Duration) {
	if *state != types.LifeCycleStateDeleting {
		*state = types.LifeCycleStateDeleting
		m.removals = append(m.removals, removal{at: m.now().Add(takes), id: id})
	}
}
