package instance

import (
	"context"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/sexton/sexton/shared/cleanup/lists"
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
	found, err := Volumes(ctx, api, volumeIDs)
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

// Volumes returns those of the volumes that exist.
func Volumes(ctx context.Context, api VolumeAPI, ids []string) ([]Volume, error) {
	return volumes(ctx, api, "volume-id", ids)
}

// CopiesMadeIn returns the copies of volumes that were made in one or two periods, and perhaps some others.
// EC2 has no filter for a copy, so this lists every volume that was made then.
func CopiesMadeIn(ctx context.Context, api VolumeAPI, periods []Period) (copies []Volume, _ error) {
	patterns := lists.Distinct(slices.Concat(lists.Map(periods, Period.patterns)...))
	err := eachVolume(ctx, api, Filter("create-time", patterns...), func(volume Volume) {
		if volume.Source != "" {
			copies = append(copies, volume)
		}
	})
	return copies, err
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
