package attachments

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/lists"
	"github.com/sexton/sexton/shared/cleanup/stretch"
	"github.com/sexton/sexton/shared/clients/attachment"
	"github.com/sexton/sexton/shared/clients/instance"
)

// sweptKinds are listed in this order.
var sweptKinds = []cleanup.Kind{attachment.VolumeKind, attachment.InterfaceKind, attachment.SnapshotKind}

// position is a page of a sweep's listing. It is stored as JSON.
type position struct {
	// Kind is an index of sweptKinds.
	Kind  int    `json:"kind"`
	Token string `json:"token,omitempty"`
}

// sweep is one stretch of a scope's listing. It holds one of EC2's pages at a time, and keeps only what is due.
type sweep struct {
	*Cleaner
	facts cleanup.Facts
	page  cleanup.Page
	// err is the first failure of a read beside the listing itself.
	err error
}

// List finds the marked attachments whose grace has passed, and the snapshots that have expired.
// What is only waiting is not queued, so it uses none of the sweep's budget.
func (c *Cleaner) List(ctx context.Context, facts cleanup.Facts, cursor string) (cleanup.Page, error) {
	s, at := &sweep{Cleaner: c, facts: facts}, c.stretches.Begin(cursor)
	if err := s.listStretch(ctx, &at.Next); err != nil {
		return cleanup.Page{}, err
	}
	if unfinished := at.Next.Kind < len(sweptKinds); unfinished || at.Resumed() {
		if err := c.stretches.Save(ctx, facts, &at, s.page.Found); err != nil {
			return cleanup.Page{}, err
		}
		if unfinished {
			s.page.Found, s.page.Next = nil, at.Cursor()
			return s.page, nil
		}
		found, err := c.stretches.Finish(ctx, facts, at)
		if err != nil && !errors.Is(err, stretch.ErrLost) {
			return cleanup.Page{}, err
		}
		s.page.Found, s.page.Warning = slices.Concat(found...), cmp.Or(s.page.Warning, err)
	}
	slices.SortFunc(s.page.Found, func(a, b cleanup.Found) int { return strings.Compare(a.Key, b.Key) })
	return s.page, nil
}

// listStretch lists at least one page, and moves the position on.
func (s *sweep) listStretch(ctx context.Context, at *position) error {
	for more := stretch.Timer(ctx, s.Now); at.Kind < len(sweptKinds); {
		next, listErr := s.listPage(ctx, *at)
		for _, err := range []error{listErr, s.err} {
			// A retry would not get past these, which must not hold up the other kinds.
			if err != nil && cleanup.Classify(err).Reason != cleanup.Forbidden && !errors.Is(err, instance.ErrTokenRefused) {
				return err
			}
			s.page.Warning = cmp.Or(s.page.Warning, err)
		}
		if at.Token, s.err = next, nil; next == "" {
			at.Kind++
		}
		if !more() {
			break
		}
	}
	return nil
}

func (s *sweep) listPage(ctx context.Context, at position) (next string, _ error) {
	kind, seen := sweptKinds[at.Kind], s.Now()
	if kind == attachment.SnapshotKind {
		page, next, err := s.Client.PageOfSnapshots(ctx, at.Token, instance.Filter("tag-key", SnapshotTag))
		if err == nil {
			s.takeSnapshots(ctx, page)
		}
		return next, err
	}
	page, next, err := s.Client.Page(ctx, kind, at.Token, instance.Filter("tag-key", Tag))
	if err == nil {
		s.takeAttachments(ctx, page, seen)
	}
	return next, err
}

func (s *sweep) takeAttachments(ctx context.Context, page []attachment.Attachment, seen time.Time) {
	targets := lists.Map(page, func(a attachment.Attachment) *target { return &target{Attachment: a} })
	s.readOwners(ctx, s.facts, targets, seen, nil)
	for _, t := range targets {
		s.page.Learned = append(s.page.Learned, t.learned...)
		j, now := s.judgement(t, cleanup.Work{}), s.Now()
		if !s.failed(t.Ref, t.err) && j.mayGo(now) && (!now.Before(j.graceEnd()) || t.claimIsCurrent()) {
			// One whose snapshot is under way has had its share already.
			s.queue(t.Ref, t.lastOwner().ID, t.claimIsCurrent())
		}
	}
}

func (s *sweep) takeSnapshots(ctx context.Context, page []attachment.Snapshot) {
	known, err := s.facts.Get(ctx, expiryKeys(lists.Map(page, func(one attachment.Snapshot) string { return one.ID })))
	now := s.Now()
	var deleted []savedVolume
	for _, snapshot := range page {
		ref := cleanup.Ref{Kind: attachment.SnapshotKind, ID: snapshot.ID}
		e := expiry{Ref: ref, snapshot: snapshot, life: s.SnapshotLife}
		if s.failed(e.Ref, cmp.Or(err, e.recall(known))) {
			continue
		}
		if e.saved.Snapshot != "" && (known[savedKey(e.ID)].ExpiresSoon(now) || e.archived() != e.saved.Archived) {
			e.saved.rank, e.saved.Archived = e.saved.rank+1, e.archived()
			s.page.Learned = append(append(s.page.Learned, e.saved.fact(e.life)), e.saved.indexFacts(e.life)...)
		}
		if e.plan(now).Outcome == cleanup.WouldClean {
			s.queue(e.Ref, e.saved.Instance, false)
		}
		if !e.saved.Deleted.IsZero() {
			deleted = append(deleted, e.saved)
		}
	}
	s.err = cmp.Or(s.err, s.recordRemovals(ctx, deleted))
}

// recordRemovals makes up for a crash just after a volume's delete, which leaves nothing for the listing to find.
func (s *sweep) recordRemovals(ctx context.Context, deleted []savedVolume) error {
	known, err := s.facts.Get(ctx, lists.Map(deleted, func(v savedVolume) cleanup.FactKey { return removedKey(v.ID) }))
	deleted = slices.DeleteFunc(deleted, func(v savedVolume) bool {
		_, recorded := known[removedKey(v.ID)]
		return recorded
	})
	if err != nil || len(deleted) == 0 {
		return err
	}
	ids := lists.Map(deleted, func(v savedVolume) string { return v.ID })
	present, err := s.Client.ByID(ctx, attachment.VolumeKind, ids)
	if err != nil {
		return err
	}
	for _, v := range deleted {
		if _, exists := present[v.ID]; !exists {
			s.page.Learned = append(s.page.Learned, removedFact(v.ID, v.Instance, s.Now())...)
		}
	}
	return nil
}

// failed queues a target whose own row is unreadable, so that its look reports that. Any other failure is the sweep's.
func (s *sweep) failed(ref cleanup.Ref, err error) bool {
	if errors.Is(err, cleanup.ErrUnreadable) {
		s.queue(ref, "", true)
	} else {
		s.err = cmp.Or(s.err, err)
	}
	return err != nil
}

func (s *sweep) queue(ref cleanup.Ref, instanceID string, uncapped bool) {
	s.page.Found = append(s.page.Found, cleanup.Found{Key: ref.ID, Target: ref, Instance: instanceID, Uncapped: uncapped})
}
