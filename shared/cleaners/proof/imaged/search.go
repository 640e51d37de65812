package imaged

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/fanout"
	"github.com/sexton/sexton/shared/cleanup/lists"
	"github.com/sexton/sexton/shared/clients/image"
	"github.com/sexton/sexton/shared/clients/instance"
)

// search is one batch's way through the scopes. It asks them all, whatever the images' sharing
// says now, since an account keeps its copies and instances once an image is no longer shared.
type search struct {
	*Finder
	from cleanup.Scope
	sets []copies
	// covered are the stack's scopes. answering are those and the further regions, less any that has failed.
	covered, answering []cleanup.Scope
	unanswered         []failure
	// ids are those of all the sets, in the order in which they were found. asked says how many each scope has had.
	ids   []string
	asked map[cleanup.Scope]int
	// widened holds the accounts whose further regions have been added.
	widened map[string]bool
	// shareable are the images and snapshots that each scope shows now, and whose sharing is yet to be read.
	shareable map[cleanup.Scope][]string
	// volumes are those of the sets that still exist.
	volumes map[cleanup.Scope][]instance.Volume
	// unfollowed are members of the sets that may have snapshots which the search has left out.
	unfollowed []string
	// originals are what CloudTrail has said of unnamed copies. traced are those copies, with that filled in.
	originals map[string]string
	traced    map[cleanup.Scope][]image.Snapshot
	clones    []Clone
}

// failure is a scope that did not answer.
type failure struct {
	scope cleanup.Scope
	cause error
}

func newSearch(f *Finder, from cleanup.Scope) *search {
	return &search{
		Finder: f, from: from, asked: map[cleanup.Scope]int{}, widened: map[string]bool{},
		shareable: map[cleanup.Scope][]string{}, volumes: map[cleanup.Scope][]instance.Volume{},
		originals: map[string]string{}, traced: map[cleanup.Scope][]image.Snapshot{},
	}
}

func (s *search) run(ctx context.Context) (err error) {
	if s.covered, err = s.Scopes.All(ctx); err != nil {
		return err
	}
	// The asker's own scope is asked even if the list of accounts lacks it.
	s.answering = lists.Distinct(append([]cleanup.Scope{s.from}, s.covered...))
	for more := true; more; {
		if err := s.followAll(ctx); err != nil {
			return err
		}
		if more, err = s.traceUnnamed(ctx); err != nil {
			return err
		}
		// What has been traced descends from IDs that the scopes have already had.
		clear(s.asked)
	}
	return s.findClones(ctx)
}

// followAll goes on while what is found, and who it is shared with, brings in the regions of more accounts.
func (s *search) followAll(ctx context.Context) error {
	for more := true; more; more = len(s.accountsToWiden()) > 0 {
		if err := s.addFurtherRegions(ctx, s.accountsToWiden()); err != nil {
			return err
		}
		if err := s.findDescendants(ctx); err != nil {
			return err
		}
		if err := s.readSharing(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s *search) has(id string) bool {
	return slices.ContainsFunc(s.sets, func(set copies) bool { return set.has(id) })
}

// findDescendants asks once for each generation. The originals may be deregistered or deleted.
func (s *search) findDescendants(ctx context.Context) error {
	for {
		for _, set := range s.sets {
			s.ids = append(s.ids, set.ids()...)
		}
		s.ids = lists.Distinct(s.ids)
		behind := slices.DeleteFunc(slices.Clone(s.answering), func(scope cleanup.Scope) bool {
			return s.asked[scope] == len(s.ids)
		})
		if len(behind) == 0 {
			return nil
		}
		read := func(ctx context.Context, scope cleanup.Scope) (offspring, error) {
			return s.offspringOf(ctx, scope, s.ids[s.asked[scope]:])
		}
		if err := ask(ctx, s, behind, read, s.takeOffspring); err != nil {
			return err
		}
	}
}

func (s *search) takeOffspring(scope cleanup.Scope, found offspring) {
	s.asked[scope] = len(s.ids)
	s.volumes[scope] = append(s.volumes[scope], found.volumes...)
	account := scope.Account
	if account == s.from.Account {
		account = ""
	}
	for _, set := range s.sets {
		s.unfollowed = append(s.unfollowed, set.noteOffspring(found, scope, account, s.maxSnapshotsIn(scope))...)
	}
	s.noteShareable(scope, found.images(), found.snapshots)
	s.shareable[scope] = only(s.shareable[scope], s.has)
}

func (s *search) maxSnapshotsIn(scope cleanup.Scope) int {
	if scope == s.from {
		return maxInOwnScope
	}
	return maxInOtherScope
}

// noteShareable takes available images only. A pending one cannot be shared yet, and disabling ends the sharing.
func (s *search) noteShareable(scope cleanup.Scope, images []image.Image, snapshots []image.Snapshot) {
	for _, one := range images {
		if one.State == types.ImageStateAvailable {
			s.shareable[scope] = append(s.shareable[scope], one.ID)
		}
	}
	for _, one := range snapshots {
		s.shareable[scope] = append(s.shareable[scope], one.ID)
	}
}

func (s *search) readSharing(ctx context.Context) error {
	type sharing struct {
		id   string
		with []string
	}
	read := func(ctx context.Context, scope cleanup.Scope) ([]sharing, error) {
		ids := lists.Distinct(s.shareable[scope])
		return fanout.Concat(min(s.Parallel, imagesAtOnce), ids, func(id string) ([]sharing, error) {
			sharedWith := image.SharedWith
			if isSnapshot(id) {
				sharedWith = image.SnapshotSharedWith
			}
			with, err := sharedWith(ctx, s.EC2(scope), id)
			return []sharing{{id, with}}, err
		})
	}
	return ask(ctx, s, s.answering, read, func(scope cleanup.Scope, found []sharing) {
		delete(s.shareable, scope)
		for _, one := range found {
			for _, set := range s.sets {
				set.noteSharing(one.id, one.with)
			}
		}
	})
}

// ask puts a question to the scopes, side by side, and gives take each answer. A scope that fails is asked no more.
// The asker's own failure is returned as the error, so that its work is retried and then dead-lettered.
func ask[T any](
	ctx context.Context, s *search, scopes []cleanup.Scope, question func(context.Context, cleanup.Scope) (T, error),
	take func(cleanup.Scope, T),
) (ownErr error) {
	limited, cancel := context.WithTimeout(ctx, s.Deadline)
	defer cancel()
	found, errs := fanout.Gather(s.Parallel, scopes, func(scope cleanup.Scope) (T, error) {
		if scope == s.from {
			return question(ctx, scope)
		}
		return question(limited, scope)
	})
	failed := map[cleanup.Scope]bool{}
	for i, scope := range scopes {
		err := errs[i]
		switch failed[scope] = err != nil; {
		case err == nil:
			take(scope, found[i])
		case scope == s.from:
			ownErr = err
		case !cleanup.IsRegionNotEnabled(err):
			s.unanswered = append(s.unanswered, failure{scope, err})
		}
	}
	s.answering = slices.DeleteFunc(s.answering, func(scope cleanup.Scope) bool { return failed[scope] })
	return ownErr
}
