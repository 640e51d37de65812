package filesystem

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/efs"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/stretch"
	"github.com/sexton/sexton/shared/clients/awsapi"
)

// afterLongListing is the State of the work of a sweep that took several stretches.
// Its targets are read by ID, since a batch would have no time to list the account.
const afterLongListing = "after-long-listing"

// sweptKinds are listed in this order, so that an access point's file system is usually known.
var sweptKinds = []cleanup.Kind{FileSystem, AccessPoint}

// position is a page of a sweep's listing. It is stored as JSON.
type position struct {
	// Kind is an index of sweptKinds.
	Kind  int    `json:"kind"`
	Token string `json:"token,omitempty"`
}

// candidates are what a stretch has found. They are stored as JSON.
type candidates struct {
	Found []cleanup.Found `json:"found,omitempty"`
	// IfPopulated are the file systems that are worth a look only if some stretch lists an access point of theirs.
	IfPopulated []string `json:"ifPopulated,omitempty"`
	// Populated are the file systems of the access points that were listed.
	Populated []string `json:"populated,omitempty"`
}

// sweep is one stretch of a scope's listing. Its catalog holds that stretch alone.
type sweep struct {
	*batch
	populated map[string]bool
	page      cleanup.Page
}

// List records a sighting of every live owner, and finds the resources that have none.
// Each stretch makes the sightings for what it lists, so that none rests on an earlier invocation's tags.
func (c *Cleaner) List(ctx context.Context, facts cleanup.Facts, cursor string) (cleanup.Page, error) {
	s, at := &sweep{batch: c.newBatch(facts), populated: map[string]bool{}}, c.Stretches.Begin(cursor)
	s.sweeping = true
	if err := s.listStretch(ctx, &at.Next); err != nil {
		return cleanup.Page{}, err
	}
	found, err := s.findOwnerless(ctx)
	if err != nil {
		return cleanup.Page{}, err
	}
	all := []candidates{found}
	if unfinished := at.Next.Kind < len(sweptKinds); unfinished || at.Resumed() {
		if err := c.Stretches.Save(ctx, facts, &at, found); err != nil {
			return cleanup.Page{}, err
		}
		if unfinished {
			s.page.Next = at.Cursor()
			return s.page, nil
		}
		if all, err = c.Stretches.Finish(ctx, facts, at); err != nil && !errors.Is(err, stretch.ErrLost) {
			return cleanup.Page{}, err
		}
		s.page.Warning = cmp.Or(s.page.Warning, err)
	}
	s.page.Found = merge(all)
	return s.page, nil
}

// listStretch lists at least one page, and moves the position on.
func (s *sweep) listStretch(ctx context.Context, at *position) error {
	for more := stretch.TimerUpTo(ctx, s.Now, timeout/2); at.Kind < len(sweptKinds); {
		page, next, err := s.listPage(ctx, *at)
		if at.Token != "" && awsapi.Is(err, "BadRequest") { // EFS refuses the token, and no retry would get past that
			s.page.Warning, err = cmp.Or(s.page.Warning, err), nil
		}
		if err != nil {
			return err
		}
		if err := s.take(ctx, page); err != nil {
			return err
		}
		if at.Token = next; next == "" {
			at.Kind++
		}
		if !more() {
			break
		}
	}
	return nil
}

func (s *sweep) listPage(ctx context.Context, at position) (page []*resource, next string, _ error) {
	var token *string
	if at.Token != "" {
		token = &at.Token
	}
	if sweptKinds[at.Kind] == FileSystem {
		out, err := s.EFS.DescribeFileSystems(ctx, &efs.DescribeFileSystemsInput{Marker: token})
		if err != nil {
			return nil, "", awsapi.Wrap(err, "describe file systems")
		}
		for i := range out.FileSystems {
			page = append(page, s.fileSystem(&out.FileSystems[i]))
		}
		return page, aws.ToString(out.NextMarker), nil
	}
	in := &efs.DescribeAccessPointsInput{MaxResults: aws.Int32(accessPointPage), NextToken: token}
	out, err := s.EFS.DescribeAccessPoints(ctx, in)
	if err != nil {
		return nil, "", awsapi.Wrap(err, "describe access points")
	}
	for i := range out.AccessPoints {
		page = append(page, s.accessPoint(&out.AccessPoints[i]))
	}
	return page, aws.ToString(out.NextToken), nil
}

// take makes targets of a page. An access point's file system is read by ID if this stretch has not listed it.
func (s *sweep) take(ctx context.Context, page []*resource) error {
	for _, r := range page {
		s.catalog.add(r)
		if r.ref.Kind == AccessPoint {
			s.populated[r.parentID] = true
		}
		if !r.claimed() {
			continue
		}
		fileSystem, err := s.lookUp(ctx, s.catalog, cleanup.Ref{Kind: FileSystem, ID: r.fileSystemID()})
		if fileSystem != nil && !s.catalog.goesWithParent(r) {
			_, err = s.target(ctx, r)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// findOwnerless asks about the owners of the stretch's targets, and adds what that shows to the page's facts.
func (s *sweep) findOwnerless(ctx context.Context) (candidates, error) {
	s.readOwners(ctx)
	found := candidates{Populated: slices.Sorted(maps.Keys(s.populated))}
	for _, t := range s.targets {
		s.page.Learned = append(s.page.Learned, t.learned...)
		if errors.Is(t.err, cleanup.ErrUnreadable) {
			// Its own look reports the row. Its sightings could not be made again later.
			found.Found = append(found.Found, cleanup.Found{Key: t.ref.ID, Target: t.ref, Uncapped: true})
			continue
		}
		if t.err != nil {
			return candidates{}, t.err
		}
		s.page.Learned = append(s.page.Learned, t.renewals(s.Now())...)
		switch {
		case t.anyAlive():
		case s.finishedIfEmpty(t):
			found.IfPopulated = append(found.IfPopulated, t.ref.ID)
		default:
			uncapped := t.ref.Kind == AccessPoint
			found.Found = append(found.Found, cleanup.Found{Key: t.ref.ID, Target: t.ref, Uncapped: uncapped})
		}
	}
	return found, nil
}

// finishedIfEmpty is true for a file system with no evidence left to spend, and nothing to delete
// unless it has access points. It would otherwise take a share of every sweep for ever.
func (s *sweep) finishedIfEmpty(t *target) bool {
	deleteData, _ := t.deleteData(s.Settings)
	return t.ref.Kind == FileSystem && !deleteData && t.mountCount == 0 && !t.counts(t.lastOwned())
}

// merge puts the targets of all of a sweep's stretches in order.
func merge(stretches []candidates) (found []cleanup.Found) {
	populated := map[string]bool{}
	for _, one := range stretches {
		for _, id := range one.Populated {
			populated[id] = true
		}
	}
	for _, one := range stretches {
		found = append(found, one.Found...)
		for _, id := range one.IfPopulated {
			if populated[id] {
				found = append(found, cleanup.Found{Key: id, Target: cleanup.Ref{Kind: FileSystem, ID: id}})
			}
		}
	}
	if len(stretches) > 1 {
		for i := range found {
			found[i].State = afterLongListing
		}
	}
	slices.SortFunc(found, func(a, b cleanup.Found) int { return strings.Compare(a.Key, b.Key) })
	return found
}
