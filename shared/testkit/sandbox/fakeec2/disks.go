package fakeec2

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/sexton/sexton/shared/testkit/sandbox/wire"
)

const rootDevice = "/dev/xvda"

// snapshot is one of the account's own.
type snapshot struct {
	id, volume, description string
	started                 time.Time
	// image is set if CreateImage made it, and gives it its tags.
	image *Image
	// data is the volume's at the start. The snapshot is pending until ends, and then completes unless it fails.
	data     string
	ends     time.Time
	fails    bool
	settings SnapshotSettings
}

func (s snapshot) tags() map[string]string {
	if s.image == nil {
		return s.settings.Tags
	}
	return s.image.Tags
}

func (s snapshot) gib() int32 { return cmp.Or(s.settings.GiB, 8) }

// snapshotForImage does what CreateImage does, for an own image of an instance.
func (m *Model) snapshotForImage(image *Image) {
	if image.SourceInstanceID == "" || image.Owner != m.ids.Account {
		return
	}
	image.Snapshot = "snap" + image.ID[len("ami"):]
	made := snapshot{
		id: image.Snapshot, volume: "vol-ffffffff", started: image.Created, image: image,
		description: fmt.Sprintf("Created by CreateImage(%s) for %s", image.SourceInstanceID, image.ID),
	}
	if source, ok := m.instances.Get(image.SourceInstanceID); ok && source.RootVolume != "" {
		made.volume = source.RootVolume
	}
	m.snapshots.Put(made.id, made)
}

// SnapshotVolume takes a snapshot of a volume, and returns its ID.
func (m *Model) SnapshotVolume(volume string) string {
	defer m.lock()()
	id := m.ids.Next("snap")
	m.snapshots.Put(id, snapshot{id: id, volume: volume, started: m.now()})
	return id
}

// AddSnapshotCopy adds a copy of a snapshot, which may lie in any scope, and returns its ID.
// Only the description, which is the caller's to choose, can tie it to the original.
func (m *Model) AddSnapshotCopy(description string) string {
	defer m.lock()()
	id := m.ids.Next("snap")
	m.snapshots.Put(id, snapshot{id: id, volume: "vol-ffffffff", description: description, started: m.now()})
	return id
}

// SnapshotOf returns the ID of an image's snapshot.
func (m *Model) SnapshotOf(imageID string) (id string) {
	m.UpdateImage(imageID, func(image *Image) { id = image.Snapshot })
	return id
}

var snapshotFields = fields[snapshot]{
	"description": func(s snapshot) []string { return []string{s.description} },
	"snapshot-id": func(s snapshot) []string { return []string{s.id} },
	"volume-id":   func(s snapshot) []string { return []string{s.volume} },
	"volume-size": func(s snapshot) []string { return []string{fmt.Sprint(s.gib())} },
}

// DescribeSnapshots lists the account's own snapshots.
func (m *Model) DescribeSnapshots(
	_ context.Context, in *ec2.DescribeSnapshotsInput, _ ...func(*ec2.Options),
) (*ec2.DescribeSnapshotsOutput, error) {
	if err := wire.Only(in, "Filters", "OwnerIds", "MaxResults", "NextToken"); err != nil {
		return nil, err
	}
	if !slices.Equal(in.OwnerIds, []string{"self"}) {
		return nil, wire.Unsupportedf("other owners' snapshots")
	}
	wanted, err := compile(in.Filters, snapshotFields, snapshot.tags)
	if err != nil {
		return nil, err
	}
	defer m.lock()()
	found, next, err := page(&m.snapshots, in.NextToken, in.MaxResults, func(s snapshot) bool {
		return (s.image == nil || !s.image.Hidden) && wanted.match(s)
	})
	if err != nil {
		return nil, err
	}
	out := &ec2.DescribeSnapshotsOutput{NextToken: next}
	for _, s := range found {
		tier := types.StorageTierStandard
		if s.settings.Archived {
			tier = types.StorageTierArchive
		}
		out.Snapshots = append(out.Snapshots, types.Snapshot{
			SnapshotId: &s.id, VolumeId: &s.volume, Description: &s.description, StartTime: &s.started,
			OwnerId: new(m.ids.Account), Tags: sdkTags(s.tags()), State: m.snapshotState(s), StorageTier: tier,
			VolumeSize: new(s.gib()),
		})
	}
	return out, nil
}
