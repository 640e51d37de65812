package builder

import (
	"context"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/awsapi"
	"github.com/sexton/sexton/shared/clients/instance"
)

// Image is one of the account's own AMIs.
type Image struct {
	ID    string
	State types.ImageState
	// Source is the instance that it was made from, or empty.
	Source string
	// Created is when the build began, not when it ended.
	Created time.Time
	// Provisioned is set when it has chef-provisioning's From-Instance tag,
	// whose source was made only to be imaged.
	Provisioned bool
	// Backup is set when AWS Backup or Data Lifecycle Manager made it.
	Backup bool

	// byTag is set when only the tag names its source. It may then be a copy.
	byTag bool
}

func (i Image) pending() bool {
	return i.State == types.ImageStatePending || i.State == types.ImageStateTransient
}

// A disabled image was available once, and can be again.
func (i Image) finished() bool {
	return i.State == types.ImageStateAvailable || i.State == types.ImageStateDisabled
}

func imageOf(in *types.Image) Image {
	tags := instance.Tags(in.Tags)
	out := Image{ID: aws.ToString(in.ImageId), State: in.State, Source: aws.ToString(in.SourceInstanceId)}
	out.Created, _ = time.Parse(time.RFC3339, aws.ToString(in.CreationDate)) // zero reads as older than any launch
	from, provisioned := tags.Fold("From-Instance")
	if out.Provisioned = provisioned; out.Source == "" {
		out.Source, out.byTag = from, true
	}
	if !cleanup.ValidInstanceID(out.Source) {
		out.Source = ""
	}
	_, byBackup := tags["aws:backup:source-resource"]
	_, byLifecycle := tags["aws:dlm:lifecycle-policy-id"]
	out.Backup = byBackup || byLifecycle
	return out
}

// Images lists the account's own images, oldest first. Other owners' public
// images also name a source instance, so they are never asked for.
func Images(ctx context.Context, api ec2.DescribeImagesAPIClient, filters ...types.Filter) ([]Image, error) {
	var images []Image
	pages := ec2.NewDescribeImagesPaginator(api, &ec2.DescribeImagesInput{
		Owners: []string{"self"}, Filters: filters, IncludeDisabled: aws.Bool(true), MaxResults: aws.Int32(1000),
	})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, awsapi.Wrap(err, "describe images")
		}
		for i := range page.Images {
			if page.Images[i].State != types.ImageStateDeregistered {
				images = append(images, imageOf(&page.Images[i]))
			}
		}
	}
	slices.SortStableFunc(images, func(a, b Image) int { return a.Created.Compare(b.Created) })
	return images, nil
}

// imagesByID uses a filter, so that one unknown image does not fail the call.
func (c *Cleaner) imagesByID(ctx context.Context, ids []string) (map[string]Image, error) {
	byID := map[string]Image{}
	for chunk := range slices.Chunk(ids, instance.MaxFilterValues) {
		images, err := Images(ctx, c.EC2, instance.Filter("image-id", chunk...))
		if err != nil {
			return nil, err
		}
		for _, image := range images {
			byID[image.ID] = image
		}
	}
	return byID, nil
}
