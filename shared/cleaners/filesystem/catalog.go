package filesystem

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/efs"
	"github.com/aws/aws-sdk-go-v2/service/efs/types"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/awsapi"
)

// accessPointPage is asked for; EFS may return fewer.
const accessPointPage = 1000

// resource is a file system or an access point.
type resource struct {
	ref   cleanup.Ref
	tags  cleanup.Tags
	state types.LifeCycleState
	// settings are logged before it is deleted.
	settings string

	owners     []owner
	unreadable error

	// For an access point, its file system.
	parentID string
	// For a file system.
	created    time.Time
	mountCount int
	replica    bool
}

func (r *resource) claimed() bool { return len(r.owners) > 0 || r.unreadable != nil }

// sharesOwners is true for an access point with its file system's own owners.
func (r *resource) sharesOwners(parent *resource) bool {
	return parent != nil && len(r.owners) > 0 && slices.Equal(r.owners, parent.owners)
}

func leaving(state types.LifeCycleState) bool {
	return state == types.LifeCycleStateDeleting || state == types.LifeCycleStateDeleted
}

func (c *Cleaner) newResource(kind cleanup.Kind, id *string, tags []types.Tag, state types.LifeCycleState) *resource {
	r := &resource{ref: cleanup.Ref{Kind: kind, ID: aws.ToString(id)}, tags: make(cleanup.Tags, len(tags)), state: state}
	for _, tag := range tags {
		r.tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	r.owners, r.unreadable = ownersOf(r.tags, c.Settings.Clusters)
	return r
}

// describe writes any of the SDK's descriptions as JSON.
func describe[T any](description T) string {
	text, _ := json.Marshal(description)
	return string(text)
}

// fileSystems lists the one with that ID, or with none, all of them.
func (c *Cleaner) fileSystems(ctx context.Context, id *string) ([]*resource, error) {
	var found []*resource
	for in := (efs.DescribeFileSystemsInput{FileSystemId: id}); ; {
		out, err := paced(ctx, c, c.EFS.DescribeFileSystems, &in)
		if id != nil && notFound(err) {
			return nil, nil
		}
		if err != nil {
			return nil, awsapi.Wrap(err, "describe file systems")
		}
		for i := range out.FileSystems {
			fs := &out.FileSystems[i]
			r := c.newResource(FileSystem, fs.FileSystemId, fs.Tags, fs.LifeCycleState)
			r.created, r.mountCount, r.settings = aws.ToTime(fs.CreationTime), int(fs.NumberOfMountTargets), describe(fs)
			r.replica = fs.FileSystemProtection != nil &&
				fs.FileSystemProtection.ReplicationOverwriteProtection == types.ReplicationOverwriteProtectionReplicating
			if id == nil || r.ref.ID == *id {
				found = append(found, r)
			}
		}
		if in.Marker = out.NextMarker; aws.ToString(in.Marker) == "" {
			return found, nil
		}
	}
}

// accessPoints lists those that match the input, or with an empty one, all of
// them. It checks each itself, since a filter that got lost would match all.
func (c *Cleaner) accessPoints(ctx context.Context, in efs.DescribeAccessPointsInput) ([]*resource, error) {
	var found []*resource
	if in.AccessPointId == nil {
		in.MaxResults = aws.Int32(accessPointPage)
	}
	for {
		out, err := paced(ctx, c, c.EFS.DescribeAccessPoints, &in)
		if (in.AccessPointId != nil || in.FileSystemId != nil) && notFound(err) {
			return nil, nil
		}
		if err != nil {
			return nil, awsapi.Wrap(err, "describe access points")
		}
		for i := range out.AccessPoints {
			ap := &out.AccessPoints[i]
			r := c.newResource(AccessPoint, ap.AccessPointId, ap.Tags, ap.LifeCycleState)
			r.parentID, r.settings = aws.ToString(ap.FileSystemId), describe(ap)
			if (in.FileSystemId == nil || r.parentID == *in.FileSystemId) &&
				(in.AccessPointId == nil || r.ref.ID == *in.AccessPointId) {
				found = append(found, r)
			}
		}
		if in.NextToken = out.NextToken; aws.ToString(in.NextToken) == "" {
			return found, nil
		}
	}
}

// catalog holds the resources that have been read for one batch.
type catalog struct {
	byID map[string]*resource
	// claimed are those that name owners, in the order listed.
	claimed []*resource
	// populated marks the file systems that have access points.
	populated map[string]bool
}

func newCatalog() *catalog {
	return &catalog{byID: map[string]*resource{}, populated: map[string]bool{}}
}

// goesWithParent marks what is no target itself, so that every guard of its file system covers it.
func (c *catalog) goesWithParent(r *resource) bool { return r.sharesOwners(c.byID[r.parentID]) }

// listAll reads the whole account, once for a batch: EFS has no tag filter.
func (c *Cleaner) listAll(ctx context.Context) (*catalog, error) {
	all := newCatalog()
	fileSystems, err := c.fileSystems(ctx, nil)
	if err != nil || len(fileSystems) == 0 {
		return all, err
	}
	accessPoints, err := c.accessPoints(ctx, efs.DescribeAccessPointsInput{})
	if err != nil {
		return newCatalog(), err
	}
	for _, r := range append(fileSystems, accessPoints...) {
		all.populated[r.parentID] = true
		if r.claimed() {
			all.claimed = append(all.claimed, r)
		}
		if r.claimed() || r.ref.Kind == FileSystem {
			all.byID[r.ref.ID] = r
		}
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
