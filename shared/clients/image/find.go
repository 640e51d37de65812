package image

import (
	"cmp"
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/sexton/sexton/shared/cleanup/fanout"
	"github.com/sexton/sexton/shared/clients/awsapi"
	"github.com/sexton/sexton/shared/clients/instance"
)

// API is the one EC2 call that this package makes.
type API = ec2.DescribeImagesAPIClient

// pageSize keeps a reply near half a megabyte.
const pageSize = 200

// ByID describes images by validated ID. Those that the account does not have
// are left out. It uses a filter, so that one unknown ID does not fail the call.
func ByID(ctx context.Context, api API, ids []string) (map[string]Image, error) {
	found, err := Matching(ctx, api, "image-id", ids...)
	byID := make(map[string]Image, len(found))
	for _, image := range found {
		byID[image.ID] = image
	}
	return byID, err
}

// MadeFrom returns the images that EC2 itself says were made from the
// instances, by instance and oldest first. It takes one call.
func MadeFrom(ctx context.Context, api API, instanceIDs []string) (map[string][]Image, error) {
	found, err := Matching(ctx, api, "source-instance-id", instanceIDs...)
	return bySource(found, instanceIDs), err
}

// Naming is MadeFrom with the images that name an instance only in a
// From-Instance tag. It takes two calls, side by side unless parallel is one.
func Naming(ctx context.Context, api API, parallel int, instanceIDs []string) (map[string][]Image, error) {
	// No filter matches a tag's key in every letter case, so its value is sought, with any padding.
	var values []string
	for _, id := range instanceIDs {
		values = append(values, "*"+id+"*")
	}
	var made, tagged []Image
	err := fanout.Together(parallel,
		func() (err error) { made, err = Matching(ctx, api, "source-instance-id", instanceIDs...); return err },
		func() (err error) { tagged, err = Matching(ctx, api, "tag-value", values...); return err },
	)
	return bySource(oldestFirst(append(made, tagged...)), instanceIDs), err
}

// CopiesOf returns the copies of the images in this region, and the copies of
// those. It takes one call for each generation. The originals may be deregistered.
func CopiesOf(ctx context.Context, api API, ids []string) ([]Image, error) {
	var copies []Image
	seen := map[string]bool{}
	for len(ids) > 0 {
		children, err := Matching(ctx, api, "source-image-id", ids...)
		if err != nil {
			return nil, err
		}
		ids = nil
		for _, child := range children {
			if child.Copy() && !seen[child.ID] {
				seen[child.ID] = true
				copies, ids = append(copies, child), append(ids, child.ID)
			}
		}
	}
	return copies, nil
}

// Matching returns the account's own images that match any of the values,
// oldest first. With no values it returns none, where EC2 would return all.
// Other owners' public images also name a source instance, so they are never asked for.
func Matching(ctx context.Context, api API, filter string, values ...string) ([]Image, error) {
	var found []Image
	for chunk := range instance.FilterChunks(values) {
		pages := ec2.NewDescribeImagesPaginator(api, &ec2.DescribeImagesInput{
			Owners: []string{"self"}, Filters: []types.Filter{instance.Filter(filter, chunk...)},
			IncludeDisabled: aws.Bool(true), MaxResults: aws.Int32(pageSize),
		})
		for pages.HasMorePages() {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return nil, awsapi.Wrap(err, "describe images by %s", filter)
			}
			for i := range page.Images {
				if page.Images[i].State != types.ImageStateDeregistered {
					found = append(found, fromEC2(&page.Images[i]))
				}
			}
		}
	}
	return oldestFirst(found), nil
}

// oldestFirst keeps an image that two reads returned twice if they disagree,
// so that one that either shows pending counts as pending.
func oldestFirst(images []Image) []Image {
	slices.SortFunc(images, func(a, b Image) int { return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.ID, b.ID)) })
	return slices.Compact(images)
}

func bySource(images []Image, instanceIDs []string) map[string][]Image {
	grouped := map[string][]Image{}
	for _, image := range images {
		if slices.Contains(instanceIDs, image.Source) {
			grouped[image.Source] = append(grouped[image.Source], image)
		}
	}
	return grouped
}
