package instance

import (
	"context"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/sexton/sexton/shared/clients/awsapi"
)

// VolumeAPI is the EC2 call that finds volumes.
type VolumeAPI = ec2.DescribeVolumesAPIClient

// volumesPerPage is the most that EC2 gives.
const volumesPerPage = 500

// Volume is the part of EC2's description that the cleaners use.
type Volume struct {
	ID string
	// Snapshot is the one that it was made from, or empty.
	Snapshot string
	// Source is the volume that it was copied from, or empty.
	Source  string
	Created time.Time
	// Users are the IDs of the instances that have it attached.
	Users []string
	// GoesWithUser is set if it is deleted on termination, as the volumes of a launch are by default.
	GoesWithUser bool
}

// AttachedTo returns, by volume, the IDs of the instances that have it attached. It uses a
// filter, so that a volume which has been deleted does not fail the call.
func AttachedTo(ctx context.Context, api VolumeAPI, volumeIDs []string) (map[string][]string, error) {
	found, err := volumes(ctx, api, "volume-id", volumeIDs)
	attached := map[string][]string{}
	for _, volume := range found {
		attached[volume.ID] = volume.Users
	}
	return attached, err
}

// VolumesFrom returns the volumes that were made from the snapshots, which may since be deleted.
func VolumesFrom(ctx context.Context, api VolumeAPI, snapshotIDs []string) ([]Volume, error) {
	return volumes(ctx, api, "snapshot-id", snapshotIDs)
}

// VolumesAndCopies returns those of the volumes that were made since that time, and the copies that were made of
// any of them. EC2 has no filter for a copy's source, so this lists all that were made on those days.
func VolumesAndCopies(
	ctx context.Context, api VolumeAPI, ids []string, since, now time.Time,
) (found []Volume, _ error) {
	if len(ids) == 0 {
		return nil, nil
	}
	ids = slices.Sorted(slices.Values(ids))
	err := eachVolume(ctx, api, Filter("create-time", daysBetween(since, now)...), func(volume Volume) {
		_, isOne := slices.BinarySearch(ids, volume.ID)
		if _, isCopy := slices.BinarySearch(ids, volume.Source); isOne || isCopy {
			found = append(found, volume)
		}
	})
	return found, err
}

// daysBetween gives the patterns of a filter by time. With more days than a filter can hold, it matches any.
func daysBetween(first, last time.Time) (patterns []string) {
	const day = 24 * time.Hour
	// The hour allows for EC2's clock, by which it may be tomorrow.
	for at := first.UTC().Truncate(day); !at.After(last.Add(time.Hour)); at = at.Add(day) {
		if len(patterns) == MaxFilterValues {
			return []string{"*"}
		}
		patterns = append(patterns, at.Format(time.DateOnly)+"*")
	}
	if len(patterns) == 0 {
		return []string{"*"}
	}
	return patterns
}

func volumes(ctx context.Context, api VolumeAPI, filter string, values []string) (found []Volume, _ error) {
	for chunk := range FilterChunks(values) {
		if err := eachVolume(ctx, api, Filter(filter, chunk...), func(v Volume) { found = append(found, v) }); err != nil {
			return nil, err
		}
	}
	return found, nil
}

func eachVolume(ctx context.Context, api VolumeAPI, filter types.Filter, see func(Volume)) error {
	pages := ec2.NewDescribeVolumesPaginator(api, &ec2.DescribeVolumesInput{
		Filters: []types.Filter{filter}, MaxResults: aws.Int32(volumesPerPage),
	})
	return awsapi.EachPage(ctx, pages, "volumes by "+*filter.Name, func(page *ec2.DescribeVolumesOutput) {
		for _, volume := range page.Volumes {
			see(volumeFromEC2(volume))
		}
	})
}

func volumeFromEC2(in types.Volume) Volume {
	out := Volume{
		ID: aws.ToString(in.VolumeId), Snapshot: aws.ToString(in.SnapshotId), Source: aws.ToString(in.SourceVolumeId),
		Created: aws.ToTime(in.CreateTime),
	}
	for _, attachment := range in.Attachments {
		if id := aws.ToString(attachment.InstanceId); id != "" {
			out.Users, out.GoesWithUser = append(out.Users, id), aws.ToBool(attachment.DeleteOnTermination)
		}
	}
	return out
}

func rootVolumeOf(in *types.Instance) string {
	for _, disk := range in.BlockDeviceMappings {
		if disk.Ebs != nil && aws.ToString(disk.DeviceName) == aws.ToString(in.RootDeviceName) {
			return aws.ToString(disk.Ebs.VolumeId)
		}
	}
	return ""
}
