package attachment

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/awsapi"
	"github.com/sexton/sexton/shared/clients/instance"
)

// creationTime is how long a new volume may take to become available. It usually takes seconds.
const creationTime = 2 * time.Minute

// Volume is what it takes to make a volume again, besides its data and its tags. It is stored as JSON.
type Volume struct {
	Zone        string           `json:"zone"`
	Type        types.VolumeType `json:"type"`
	GiB         int32            `json:"gib"`
	IOPS        int32            `json:"iops,omitempty"`
	Throughput  int32            `json:"throughput,omitempty"`
	MultiAttach bool             `json:"multiAttach,omitempty"`
	// Key is the KMS key of one that is encrypted.
	Key     string `json:"key,omitempty"`
	Outpost string `json:"outpost,omitempty"`
}

func (v Volume) String() string { return fmt.Sprintf("%d GiB of %s in %s", v.GiB, v.Type, v.Zone) }

func (c Client) pageOfVolumes(
	ctx context.Context, token string, filters []types.Filter,
) (volumes []Attachment, next string, _ error) {
	page, err := c.EC2.DescribeVolumes(ctx, &ec2.DescribeVolumesInput{
		Filters: filters, MaxResults: aws.Int32(volumePage), IncludeManagedResources: aws.Bool(true),
		NextToken: nextToken(token),
	})
	if err != nil {
		return nil, "", pageError(err, token, "volumes")
	}
	for _, v := range page.Volumes {
		if v.State != types.VolumeStateDeleting && v.State != types.VolumeStateDeleted {
			volumes = append(volumes, c.fromVolume(v))
		}
	}
	return volumes, aws.ToString(page.NextToken), nil
}

func (c Client) fromVolume(in types.Volume) Attachment {
	out := Attachment{
		Ref:  cleanup.Ref{Kind: VolumeKind, ID: aws.ToString(in.VolumeId)},
		Tags: instance.Tags(in.Tags), Created: aws.ToTime(in.CreateTime),
		State: string(in.State), Attached: in.State == types.VolumeStateInUse,
		Volume: Volume{
			Zone: aws.ToString(in.AvailabilityZone), Type: in.VolumeType, GiB: aws.ToInt32(in.Size),
			IOPS: aws.ToInt32(in.Iops), Throughput: aws.ToInt32(in.Throughput),
			MultiAttach: aws.ToBool(in.MultiAttachEnabled),
			Key:         aws.ToString(in.KmsKeyId), Outpost: aws.ToString(in.OutpostArn),
		},
	}
	out.Manager = c.managerOf(in.OwnerId, in.Operator, out.Tags)
	for _, to := range in.Attachments {
		if to.State == types.VolumeAttachmentStateDetached {
			continue
		}
		out.Attached = true
		if id := aws.ToString(to.InstanceId); id != "" {
			out.Instances = append(out.Instances, id)
		}
	}
	return out
}

// MadeFrom returns the volumes that were made from a snapshot, less any whose making failed.
func (c Client) MadeFrom(ctx context.Context, snapshotID string) (found []Attachment, _ error) {
	note := func(page []Attachment) { found = append(found, page...) }
	err := c.Each(ctx, VolumeKind, note, instance.Filter("snapshot-id", snapshotID))
	return slices.DeleteFunc(found, func(a Attachment) bool { return a.State == string(types.VolumeStateError) }), err
}

// CreateVolume makes a volume from a snapshot, and waits until it can be used. It returns
// the ID even with an error, if EC2 took the request.
func (c Client) CreateVolume(ctx context.Context, v Volume, tags cleanup.Tags, snapshotID string) (string, error) {
	in := &ec2.CreateVolumeInput{
		SnapshotId: &snapshotID, AvailabilityZone: &v.Zone, VolumeType: v.Type, Size: &v.GiB,
		TagSpecifications: tagging(types.ResourceTypeVolume, tags),
	}
	// EC2 shows the IOPS of other types too, but refuses to be given them.
	if slices.Contains([]types.VolumeType{types.VolumeTypeGp3, types.VolumeTypeIo1, types.VolumeTypeIo2}, v.Type) {
		in.Iops = optional(v.IOPS)
	}
	if v.Type == types.VolumeTypeGp3 {
		in.Throughput = optional(v.Throughput)
	}
	in.MultiAttachEnabled, in.OutpostArn = optional(v.MultiAttach), optional(v.Outpost)
	in.Encrypted, in.KmsKeyId = optional(v.Key != ""), optional(v.Key)
	out, err := c.EC2.CreateVolume(ctx, in)
	if err != nil {
		return "", awsapi.Wrap(err, "make a volume from %s", snapshotID)
	}
	id := aws.ToString(out.VolumeId)
	return id, c.awaitVolume(ctx, id, v)
}

// awaitVolume is needed because EC2 takes a request with a key that cannot be used, and drops the volume later.
func (c Client) awaitVolume(ctx context.Context, id string, v Volume) error {
	waiter := ec2.NewVolumeAvailableWaiter(c.EC2, func(o *ec2.VolumeAvailableWaiterOptions) {
		o.MinDelay, o.MaxDelay = time.Second, 5*time.Second
	})
	in := &ec2.DescribeVolumesInput{Filters: []types.Filter{instance.Filter("volume-id", id)}}
	switch err := waiter.Wait(ctx, in, creationTime); {
	case err == nil:
		return nil
	case v.Key != "":
		return fmt.Errorf("%s has not become available; check that you may use the key %s: %w", id, v.Key, err)
	default:
		return fmt.Errorf("%s has not become available: %w", id, err)
	}
}

// tagging leaves out the tags that only AWS may set.
func tagging(kind types.ResourceType, tags cleanup.Tags) []types.TagSpecification {
	spec := types.TagSpecification{ResourceType: kind}
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		if !strings.HasPrefix(key, "aws:") {
			spec.Tags = append(spec.Tags, types.Tag{Key: &key, Value: new(tags[key])})
		}
	}
	if len(spec.Tags) == 0 {
		return nil
	}
	return []types.TagSpecification{spec}
}

// optional leaves a zero value out of a request.
func optional[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}
