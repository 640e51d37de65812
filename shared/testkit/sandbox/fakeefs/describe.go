package fakeefs

import (
	"context"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/efs"
	"github.com/aws/aws-sdk-go-v2/service/efs/types"

	"github.com/sexton/sexton/shared/testkit/sandbox/internal/ordered"
	"github.com/sexton/sexton/shared/testkit/sandbox/wire"
)

// DescribeFileSystems lists every file system, or one.
func (m *Model) DescribeFileSystems(
	_ context.Context, in *efs.DescribeFileSystemsInput, _ ...func(*efs.Options),
) (*efs.DescribeFileSystemsOutput, error) {
	if err := wire.Only(in, "FileSystemId", "Marker", "MaxItems"); err != nil {
		return nil, err
	}
	defer m.lock()()
	source := &m.fileSystems
	if in.FileSystemId != nil {
		fs, err := m.findFileSystem(in.FileSystemId)
		if err != nil {
			return nil, err
		}
		source = source.Subset([]string{fs.ID})
	}
	found, next, err := page(m, source, in.Marker, in.MaxItems, maxPageSize)
	if err != nil {
		return nil, err
	}
	out := &efs.DescribeFileSystemsOutput{Marker: in.Marker, NextMarker: next}
	for _, fs := range found {
		out.FileSystems = append(out.FileSystems, m.sdkFileSystem(fs))
	}
	return out, nil
}

func (m *Model) sdkFileSystem(fs *fileSystem) types.FileSystemDescription {
	protection := types.ReplicationOverwriteProtectionEnabled
	if r, ok := m.replicationOf(fs.ID); ok && r.destination == fs.ID {
		protection = types.ReplicationOverwriteProtectionReplicating
	}
	return types.FileSystemDescription{
		FileSystemId:         new(fs.ID),
		FileSystemArn:        new(m.fileSystemARN(fs.ID)),
		OwnerId:              new(m.ids.Account),
		Name:                 nameIn(fs.Tags),
		CreationToken:        new(fs.ID),
		CreationTime:         new(fs.Created.Truncate(time.Second)),
		LifeCycleState:       fs.State,
		NumberOfMountTargets: int32(fs.mountTargets.Len()), //nolint:gosec // There are a handful.
		PerformanceMode:      types.PerformanceModeGeneralPurpose,
		SizeInBytes:          &types.FileSystemSize{Value: 6144},
		FileSystemProtection: &types.FileSystemProtectionDescription{ReplicationOverwriteProtection: protection},
		Tags:                 sdkTags(fs.Tags),
	}
}

// DescribeAccessPoints lists the account's access points, a file system's, or one.
func (m *Model) DescribeAccessPoints(
	_ context.Context, in *efs.DescribeAccessPointsInput, _ ...func(*efs.Options),
) (*efs.DescribeAccessPointsOutput, error) {
	defer m.lock()()
	source := &m.accessPoints
	switch {
	case in.AccessPointId != nil && in.FileSystemId != nil:
		return nil, badRequest("AccessPointId and FileSystemId are mutually exclusive")
	case in.AccessPointId != nil:
		ap, err := m.findAccessPoint(in.AccessPointId)
		if err != nil {
			return nil, err
		}
		source = source.Subset([]string{ap.ID})
	case in.FileSystemId != nil:
		fs, err := m.findFileSystem(in.FileSystemId)
		if err != nil {
			return nil, err
		}
		source = &fs.accessPoints
	}
	found, next, err := page(m, source, in.NextToken, in.MaxResults, maxPageSize)
	if err != nil {
		return nil, err
	}
	out := &efs.DescribeAccessPointsOutput{NextToken: next}
	for _, ap := range found {
		out.AccessPoints = append(out.AccessPoints, types.AccessPointDescription{
			AccessPointId:  new(ap.ID),
			AccessPointArn: new(m.accessPointARN(ap.ID)),
			FileSystemId:   new(ap.FileSystemID),
			OwnerId:        new(m.ids.Account),
			Name:           nameIn(ap.Tags),
			LifeCycleState: types.LifeCycleStateAvailable,
			PosixUser:      &types.PosixUser{Uid: new(ap.UID), Gid: new(ap.GID)},
			RootDirectory:  &types.RootDirectory{Path: new(ap.Path)},
			Tags:           sdkTags(ap.Tags),
		})
	}
	return out, nil
}

// DescribeMountTargets lists a file system's mount targets, or one.
func (m *Model) DescribeMountTargets(
	_ context.Context, in *efs.DescribeMountTargetsInput, _ ...func(*efs.Options),
) (*efs.DescribeMountTargetsOutput, error) {
	if err := wire.Only(in, "FileSystemId", "MountTargetId", "Marker", "MaxItems"); err != nil {
		return nil, err
	}
	defer m.lock()()
	source, err := m.mountTargetsFor(in)
	if err != nil {
		return nil, err
	}
	const usualPageSize = 10
	found, next, err := page(m, source, in.Marker, in.MaxItems, usualPageSize)
	if err != nil {
		return nil, err
	}
	out := &efs.DescribeMountTargetsOutput{Marker: in.Marker, NextMarker: next}
	for _, mt := range found {
		out.MountTargets = append(out.MountTargets, types.MountTargetDescription{
			MountTargetId:        new(mt.ID),
			FileSystemId:         new(mt.FileSystemID),
			OwnerId:              new(m.ids.Account),
			LifeCycleState:       mt.State,
			SubnetId:             new(mt.SubnetID),
			IpAddress:            new(mt.IPAddress),
			NetworkInterfaceId:   new("eni" + mt.ID[len("fsmt"):]),
			VpcId:                new("vpc-0a1b2c3d4e5f60718"),
			AvailabilityZoneName: new(m.ids.Region + "a"),
		})
	}
	return out, nil
}

func (m *Model) mountTargetsFor(in *efs.DescribeMountTargetsInput) (*ordered.Map[*MountTarget], error) {
	if (in.FileSystemId == nil) == (in.MountTargetId == nil) {
		return nil, badRequest("Exactly one of FileSystemId, MountTargetId and AccessPointId must be given")
	}
	if in.MountTargetId != nil {
		mt, err := m.findMountTarget(in.MountTargetId)
		if err != nil {
			return nil, err
		}
		return m.mountTargets.Subset([]string{mt.ID}), nil
	}
	fs, err := m.findFileSystem(in.FileSystemId)
	if err != nil {
		return nil, err
	}
	return &fs.mountTargets, nil
}

// DescribeMountTargetSecurityGroups lists the groups of a mount target that is not being deleted.
func (m *Model) DescribeMountTargetSecurityGroups(
	_ context.Context, in *efs.DescribeMountTargetSecurityGroupsInput, _ ...func(*efs.Options),
) (*efs.DescribeMountTargetSecurityGroupsOutput, error) {
	defer m.lock()()
	mt, err := m.findMountTarget(in.MountTargetId)
	if err != nil {
		return nil, err
	}
	if mt.State == types.LifeCycleStateDeleting {
		return nil, &types.IncorrectMountTargetState{Message: new("Mount target '" + mt.ID + "' is being deleted.")}
	}
	return &efs.DescribeMountTargetSecurityGroupsOutput{SecurityGroups: slices.Clone(mt.SecurityGroups)}, nil
}

// DescribeReplicationConfigurations lists every replication, or the one that a
// file system is at either end of. For one with none, the answer is an error.
func (m *Model) DescribeReplicationConfigurations(
	_ context.Context, in *efs.DescribeReplicationConfigurationsInput, _ ...func(*efs.Options),
) (*efs.DescribeReplicationConfigurationsOutput, error) {
	defer m.lock()()
	source := &m.replications
	if in.FileSystemId != nil {
		fs, err := m.findFileSystem(in.FileSystemId)
		if err != nil {
			return nil, err
		}
		r, ok := m.replicationOf(fs.ID)
		if !ok {
			return nil, &types.ReplicationNotFound{Message: new("No replications found.")}
		}
		source = source.Subset([]string{r.source})
	}
	found, next, err := page(m, source, in.NextToken, in.MaxResults, maxPageSize)
	if err != nil {
		return nil, err
	}
	out := &efs.DescribeReplicationConfigurationsOutput{NextToken: next}
	for _, r := range found {
		out.Replications = append(out.Replications, types.ReplicationConfigurationDescription{
			SourceFileSystemId:     new(r.source),
			SourceFileSystemArn:    new(m.fileSystemARN(r.source)),
			SourceFileSystemRegion: new(m.ids.Region),
			Destinations: []types.Destination{
				{FileSystemId: new(r.destination), Region: new(m.ids.Region), Status: types.ReplicationStatusEnabled},
			},
		})
	}
	return out, nil
}
