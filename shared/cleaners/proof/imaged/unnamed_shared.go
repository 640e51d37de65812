package imaged

import (
	"context"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/fanout"
	"github.com/sexton/sexton/shared/clients/apihistory"
	"github.com/sexton/sexton/shared/clients/image"
)

// sharedAmong gives the unnamed copies, not yet looked up, that someone outside
// the cover may use. That may be through an image, or through further copies.
func (s *search) sharedAmong(ctx context.Context, candidates map[string]foundCopy) (shared []foundCopy, _ error) {
	byScope := s.sharingToRead(candidates)
	scopes := slices.DeleteFunc(slices.Clone(s.answering), func(scope cleanup.Scope) bool {
		return len(byScope[scope]) == 0
	})
	read := func(ctx context.Context, scope cleanup.Scope) ([]string, error) {
		holding, err := image.Holding(ctx, s.EC2(scope), byScope[scope])
		if err != nil {
			return nil, err
		}
		return fanout.Concat(min(s.Parallel, imagesAtOnce), byScope[scope], func(id string) ([]string, error) {
			if outside, err := s.isSharedOutside(ctx, scope, id, holding[id]); err != nil || !outside {
				return nil, err
			}
			return []string{id}, nil
		})
	}
	err := ask(ctx, s, scopes, read, func(_ cleanup.Scope, ids []string) {
		for _, id := range ids {
			shared = append(shared, s.untracedBehind(id, candidates)...)
		}
	})
	return shared, err
}

// sharingToRead picks each scope's candidates, since no listing shows sharing and each costs a call. It leaves out
// those that CloudTrail has forgotten, and a backup service's copies, of which an ordinary account has thousands.
func (s *search) sharingToRead(candidates map[string]foundCopy) map[cleanup.Scope][]string {
	oldest := s.Now().Add(-apihistory.Retention)
	traceable := func(one foundCopy) bool { return one.Started.After(oldest) }
	byScope := map[cleanup.Scope][]string{}
	for _, id := range slices.Sorted(maps.Keys(candidates)) {
		switch one := candidates[id]; {
		case one.Backup || !slices.ContainsFunc(s.untracedBehind(id, candidates), traceable):
		case len(byScope[one.scope]) < s.maxSnapshotsIn(one.scope):
			byScope[one.scope] = append(byScope[one.scope], id)
		default:
			s.leaveUnfollowed(one.Snapshot)
		}
	}
	return byScope
}

// leaveUnfollowed notes it against each set that the copy could be of.
func (s *search) leaveUnfollowed(one image.Snapshot) {
	for _, set := range s.sets {
		if b := set.bounds(); b.hasSnapshot && b.allow(one) && !slices.ContainsFunc(s.unfollowed, set.has) {
			s.unfollowed = append(s.unfollowed, set.ids()...)
		}
	}
}

// isSharedOutside takes a snapshot, and the images that were registered from it.
func (s *search) isSharedOutside(
	ctx context.Context, scope cleanup.Scope, snapshotID string, images []image.Image,
) (bool, error) {
	grantees, err := image.SnapshotSharedWith(ctx, s.EC2(scope), snapshotID)
	if err != nil {
		return false, err
	}
	for _, one := range images {
		if one.State != types.ImageStateAvailable {
			continue
		}
		with, err := image.SharedWith(ctx, s.EC2(scope), one.ID)
		if err != nil {
			return false, err
		}
		grantees = append(grantees, with...)
	}
	return slices.ContainsFunc(grantees, func(grantee string) bool {
		return !within(grantee, s.Scopes.Cover(), s.covered)
	}), nil
}
