package attachment

import (
	"context"
	"errors"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/awsapi"
	"github.com/sexton/sexton/shared/clients/instance"
)

// ErrLocked is the refusal to delete a snapshot that someone has locked.
var ErrLocked = errors.New("someone has locked it")

// Snapshot is one of the account's own. The zero Snapshot is none.
type Snapshot struct {
	ID, Volume string
	Tags       cleanup.Tags
	Started    time.Time
	State      types.SnapshotState
	// Problem is EC2's account of a failure.
	Problem  string
	Archived bool
	// BackFromArchive is set while it is out of the archive for a limited time.
	BackFromArchive bool
}

// Completed reports whether it holds all of its volume's data.
func (s Snapshot) Completed() bool { return s.State == types.SnapshotStateCompleted }

// Pending reports whether it may still complete.
func (s Snapshot) Pending() bool { return s.State == types.SnapshotStatePending }

// EachSnapshot visits the snapshots that match any of a filter's values, a page at a time.
func (c Client) EachSnapshot(ctx context.Context, filter string, values []string, see func([]Snapshot)) error {
	for chunk := range instance.FilterChunks(values) {
		err := eachPage(func(token string) ([]Snapshot, string, error) {
			return c.PageOfSnapshots(ctx, token, instance.Filter(filter, chunk...))
		}, see)
		if err != nil {
			return err
		}
	}
	return nil
}

// PageOfSnapshots is Page for the account's own snapshots.
func (c Client) PageOfSnapshots(
	ctx context.Context, token string, filter types.Filter,
) (snapshots []Snapshot, next string, _ error) {
	page, err := c.EC2.DescribeSnapshots(ctx, &ec2.DescribeSnapshotsInput{
		OwnerIds: []string{"self"}, Filters: []types.Filter{filter},
		MaxResults: aws.Int32(snapshotPage), NextToken: nextToken(token),
	})
	if err != nil {
		return nil, "", pageError(err, token, "snapshots")
	}
	for _, s := range page.Snapshots {
		snapshots = append(snapshots, Snapshot{
			ID: aws.ToString(s.SnapshotId), Volume: aws.ToString(s.VolumeId), Tags: instance.Tags(s.Tags),
			Started: aws.ToTime(s.StartTime), State: s.State, Problem: aws.ToString(s.StateMessage),
			Archived: s.StorageTier == types.StorageTierArchive, BackFromArchive: s.RestoreExpiryTime != nil,
		})
	}
	return snapshots, aws.ToString(page.NextToken), nil
}

// SnapshotsByID leaves out those that are gone.
func (c Client) SnapshotsByID(ctx context.Context, ids ...string) (map[string]Snapshot, error) {
	found := map[string]Snapshot{}
	err := c.EachSnapshot(ctx, "snapshot-id", ids, func(page []Snapshot) {
		for _, s := range page {
			found[s.ID] = s
		}
	})
	return found, err
}

// CreateSnapshot makes one try only. The call takes no client token, so a retry after a lost reply would make another.
func (c Client) CreateSnapshot(ctx context.Context, volumeID, description string, tags cleanup.Tags) error {
	_, err := c.EC2.CreateSnapshot(ctx, &ec2.CreateSnapshotInput{
		VolumeId: &volumeID, Description: &description, TagSpecifications: tagging(types.ResourceTypeSnapshot, tags),
	}, func(o *ec2.Options) { o.Retryer = aws.NopRetryer{} })
	return awsapi.Wrap(err, "take a snapshot of %s", volumeID)
}
