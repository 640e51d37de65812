package filesystem

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/efs"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/fanout"
	"github.com/sexton/sexton/shared/clients/awsapi"
)

const (
	// accessPointPage keeps a reply under 5 MB with the longest tags. EFS may return fewer.
	accessPointPage = 250
	// settingsPerListing bounds the bytes of settings that a listing of access
	// points holds. With their tags, 10,000 can take 200 MB.
	settingsPerListing = 2 << 20
)

// fileSystems lists the one with that ID, or with none, all of them.
func (c *Cleaner) fileSystems(ctx context.Context, id *string) ([]*resource, error) {
	var found []*resource
	pages := efs.NewDescribeFileSystemsPaginator(c.EFS, &efs.DescribeFileSystemsInput{FileSystemId: id})
	for pages.HasMorePages() {
		out, err := pages.NextPage(ctx)
		if id != nil && awsapi.Is(err, noFileSystem) {
			return nil, nil
		}
		if err != nil {
			return nil, awsapi.Wrap(err, "describe file systems")
		}
		for i := range out.FileSystems {
			if r := c.fileSystem(&out.FileSystems[i]); id == nil || r.ref.ID == *id {
				found = append(found, r)
			}
		}
	}
	return found, nil
}

// accessPoints lists those that match the input, or with an empty one, all of
// them. It checks each itself, since a filter that got lost would match all.
// Past settingsPerListing, only the named ones get their settings.
func (c *Cleaner) accessPoints(
	ctx context.Context, in efs.DescribeAccessPointsInput, named ...string,
) ([]*resource, error) {
	var found []*resource
	if in.AccessPointId == nil {
		in.MaxResults = aws.Int32(accessPointPage)
	}
	room := settingsPerListing
	pages := efs.NewDescribeAccessPointsPaginator(c.EFS, &in)
	for pages.HasMorePages() {
		out, err := pages.NextPage(ctx)
		if in.AccessPointId != nil && awsapi.Is(err, noAccessPoint, noFileSystem) {
			return nil, nil
		}
		if err != nil {
			return nil, awsapi.Wrap(err, "describe access points")
		}
		for i := range out.AccessPoints {
			r := c.accessPoint(&out.AccessPoints[i])
			if in.FileSystemId != nil && r.parentID != *in.FileSystemId ||
				in.AccessPointId != nil && r.ref.ID != *in.AccessPointId {
				continue
			}
			mayGo := !leaving(r.state) && (in.FileSystemId != nil || r.claimed())
			if mayGo && (room > 0 || slices.Contains(named, r.ref.ID)) {
				r.settings = describe(&out.AccessPoints[i])
				room -= len(r.settings)
			}
			found = append(found, r)
		}
	}
	return found, nil
}

// catalog holds the resources that have been read for one batch.
type catalog struct {
	byID map[string]*resource
	// claimed are those that name owners, in the order listed.
	claimed []*resource
}

func newCatalog() *catalog { return &catalog{byID: map[string]*resource{}} }

// add keeps a listed resource if it names owners, or may be the file system of one that does.
func (c *catalog) add(r *resource) {
	if r.claimed() {
		c.claimed = append(c.claimed, r)
	}
	if r.claimed() || r.ref.Kind == FileSystem {
		c.byID[r.ref.ID] = r
	}
}

// goesWithParent marks what is no target itself, so that every guard of its file system covers it.
func (c *catalog) goesWithParent(r *resource) bool { return r.sharesOwners(c.byID[r.parentID]) }

// listAll reads the whole account, once for a batch: EFS has no tag filter.
func (c *Cleaner) listAll(ctx context.Context, named ...string) (*catalog, error) {
	all := newCatalog()
	var fileSystems, accessPoints []*resource
	err := fanout.Together(c.Parallel,
		func() (err error) { fileSystems, err = c.fileSystems(ctx, nil); return err },
		func() (err error) {
			accessPoints, err = c.accessPoints(ctx, efs.DescribeAccessPointsInput{}, named...)
			return err
		},
	)
	if err != nil {
		return all, err
	}
	for _, r := range append(fileSystems, accessPoints...) {
		all.add(r)
	}
	return all, nil
}

// lookUp returns a resource, or nil if EFS, asked for it by ID, has none.
func (c *Cleaner) lookUp(ctx context.Context, known *catalog, ref cleanup.Ref) (*resource, error) {
	if r := known.byID[ref.ID]; r != nil {
		return r, nil
	}
	var found []*resource
	var err error
	if ref.Kind == FileSystem {
		found, err = c.fileSystems(ctx, &ref.ID)
	} else {
		found, err = c.accessPoints(ctx, efs.DescribeAccessPointsInput{AccessPointId: &ref.ID})
	}
	if len(found) == 0 {
		return nil, err
	}
	known.byID[ref.ID] = found[0]
	return found[0], nil
}
