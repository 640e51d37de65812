package image

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/sexton/sexton/shared/cleanup/lists"
	"github.com/sexton/sexton/shared/clients/awsapi"
	"github.com/sexton/sexton/shared/clients/instance"
)

// SnapshotAPI is the EC2 call that finds snapshots.
type SnapshotAPI = ec2.DescribeSnapshotsAPIClient

// largestPage is for listings that are long, or whose items are small.
const largestPage = 1000

// noVolume is what EC2 gives as the volume of a snapshot that was copied or imported.
const noVolume = "vol-ffffffff"

// byCreateImage is the description that CreateImage writes. Older ones go on to name
// the volume, and the console repeats it after the original's ID in that of a copy.
var byCreateImage = regexp.MustCompile(`Created by CreateImage\((i-[0-9a-f]+)\) for (ami-[0-9a-f]+)`)

var snapshotID = regexp.MustCompile(`snap-[0-9a-f]+`)

// Snapshot is one of the account's own EBS snapshots.
type Snapshot struct {
	ID, Volume string
	// Originals are the snapshots that its description names. EC2 has no other record of what a copy was made from.
	Originals []string
	// Instance and Image are set if CreateImage made it, or its original. It can outlast that image.
	Instance, Image string
	Started         time.Time
	GiB             int32
	// Backup is set when AWS Backup or Data Lifecycle Manager made it.
	Backup bool
}

// Unnamed reports whether its description says nothing of what it was made from.
func (s Snapshot) Unnamed() bool { return len(s.Originals) == 0 && s.Instance == "" }

// SnapshotsOfInstances returns the snapshots that CreateImage made of the instances, and
// the copies that repeat their description. It takes one call.
func SnapshotsOfInstances(ctx context.Context, api SnapshotAPI, instanceIDs []string) ([]Snapshot, error) {
	descriptions := lists.Map(instanceIDs, func(id string) string { return "*Created by CreateImage(" + id + ")*" })
	return snapshots(ctx, api, "description", descriptions)
}

// SnapshotsOfVolumes returns the snapshots of the volumes, which may since be deleted.
func SnapshotsOfVolumes(ctx context.Context, api SnapshotAPI, volumeIDs []string) ([]Snapshot, error) {
	return snapshots(ctx, api, "volume-id", volumeIDs)
}

// CopiesOf returns the snapshots whose description names one of these, as the console, CopyImage and
// Data Lifecycle Manager write it. The originals may be deleted, or lie in another account or region.
func CopiesOf(ctx context.Context, api SnapshotAPI, snapshotIDs []string) ([]Snapshot, error) {
	return snapshots(ctx, api, "description", lists.Map(snapshotIDs, func(id string) string { return "*" + id + "*" }))
}

// SnapshotCopies returns the snapshots that were copied or imported, and that have one of the sizes if any is given.
func SnapshotCopies(ctx context.Context, api SnapshotAPI, gib []int32) ([]Snapshot, error) {
	if len(gib) == 0 {
		return snapshots(ctx, api, "volume-id", []string{noVolume})
	}
	sizes := lists.Map(gib, func(size int32) string { return strconv.Itoa(int(size)) })
	return snapshots(ctx, api, "volume-size", sizes, instance.Filter("volume-id", noVolume))
}

func snapshots(
	ctx context.Context, api SnapshotAPI, filter string, values []string, also ...types.Filter,
) ([]Snapshot, error) {
	var found []Snapshot
	for chunk := range instance.FilterChunks(values) {
		pages := ec2.NewDescribeSnapshotsPaginator(api, &ec2.DescribeSnapshotsInput{
			OwnerIds: []string{"self"}, Filters: append([]types.Filter{instance.Filter(filter, chunk...)}, also...),
			MaxResults: aws.Int32(largestPage),
		})
		err := awsapi.EachPage(ctx, pages, "snapshots by "+filter, func(page *ec2.DescribeSnapshotsOutput) {
			found = append(found, lists.Map(page.Snapshots, snapshotFromEC2)...)
		})
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}

func snapshotFromEC2(in types.Snapshot) Snapshot {
	out := Snapshot{
		ID: aws.ToString(in.SnapshotId), Volume: aws.ToString(in.VolumeId), Started: aws.ToTime(in.StartTime),
		Backup: isBackup(instance.Tags(in.Tags)), Originals: snapshotID.FindAllString(aws.ToString(in.Description), -1),
		GiB: aws.ToInt32(in.VolumeSize),
	}
	if named := byCreateImage.FindStringSubmatch(aws.ToString(in.Description)); named != nil {
		out.Instance, out.Image = named[1], named[2]
	}
	return out
}

// Holding returns, by snapshot, the account's own images that have it as one of their disks.
// It reads all of the account's images, unless there is no snapshot to ask about.
func Holding(ctx context.Context, api API, snapshotIDs []string) (map[string][]Image, error) {
	holding := map[string][]Image{}
	if len(snapshotIDs) == 0 {
		return holding, nil
	}
	pages := ec2.NewDescribeImagesPaginator(api, &ec2.DescribeImagesInput{
		Owners: []string{"self"}, IncludeDisabled: aws.Bool(true), MaxResults: aws.Int32(largestPage),
	})
	err := awsapi.EachPage(ctx, pages, "the account's images", func(page *ec2.DescribeImagesOutput) {
		for i := range page.Images {
			one := &page.Images[i]
			for _, disk := range one.BlockDeviceMappings {
				if disk.Ebs == nil || one.State == types.ImageStateDeregistered {
					continue
				}
				if id := aws.ToString(disk.Ebs.SnapshotId); slices.Contains(snapshotIDs, id) {
					holding[id] = append(holding[id], fromEC2(one))
				}
			}
		}
	})
	return holding, err
}
