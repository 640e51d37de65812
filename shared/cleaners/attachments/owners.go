package attachments

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/sexton/sexton/shared/cleaners/proof/lifecycle"
	"github.com/sexton/sexton/shared/cleaners/proof/roster"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/fanout"
	"github.com/sexton/sexton/shared/cleanup/lists"
	"github.com/sexton/sexton/shared/clients/apihistory"
	"github.com/sexton/sexton/shared/clients/attachment"
)

// An attachment's owner is the last instance that had it. A Multi-Attach volume belongs to all that have had it.
//
// EC2 forgets an owner at the detachment, so the roster says who it was. The cleaner keeps a row of its own for
// what the roster has missed or is about to forget. Both rank by when the attachment was seen, and the later counts.

// owner is what the guards need to know of an instance. It is stored as JSON.
type owner struct {
	ID       string    `json:"id"`
	Launched time.Time `json:"launched,omitzero"`
	// Ended is zero unless it is known to have ended, and when. GoneBy is later if the end was only noticed later.
	Ended  time.Time `json:"ended,omitzero"`
	GoneBy time.Time `json:"goneBy,omitzero"`
	// Seen is when the roster last wrote that it had the attachment, if it ever did.
	Seen time.Time `json:"seen,omitzero"`
	// DetachedBy is set if the roster saw it without the attachment.
	DetachedBy time.Time `json:"detachedBy,omitzero"`
	// Groups are as groupsIn gives them. Manager is a service that ran it.
	Groups  []string `json:"groups,omitempty"`
	Manager string   `json:"manager,omitempty"`

	state lifecycle.State
}

func ownersKey(attachmentID string) cleanup.FactKey {
	return cleanup.FactKey{Subject: attachmentID, Name: "owners"}
}

// lastOwner is one that has not ended, or else the one that ended last. It is zero if no owner is known.
func (t *target) lastOwner() (last owner) {
	for _, o := range t.owners {
		if o.Ended.IsZero() {
			return o
		}
		if o.GoneBy.After(last.GoneBy) {
			last = o
		}
	}
	return last
}

// freeSince is when the last of its owners is known to have let go of it. That may be long before any of them ended.
func (t *target) freeSince() (since time.Time) {
	for _, o := range t.owners {
		letGo := slices.MinFunc([]time.Time{cmp.Or(o.DetachedBy, o.GoneBy), o.GoneBy}, time.Time.Compare)
		if letGo.After(since) {
			since = letGo
		}
	}
	return since
}

func (t *target) hasOwner(id string) bool {
	return slices.ContainsFunc(t.owners, func(o owner) bool { return o.ID == id })
}

func (t *target) addOwners(ids ...string) {
	for _, id := range ids {
		if id != "" && !t.hasOwner(id) {
			t.owners = append(t.owners, owner{ID: id})
		}
	}
}

// readOwners gives each target its owners, or its err. seen is when EC2 was asked about the targets.
// announced has the time of each event that told of an end.
func (c *Cleaner) readOwners(
	ctx context.Context, facts cleanup.Facts, targets []*target, seen time.Time, announced map[string]time.Time,
) {
	var keys []cleanup.FactKey
	for _, t := range targets {
		keys = append(keys, roster.AttachmentKey(t.ID), ownersKey(t.ID), claimKey(t.ID), removedKey(t.ID), handlingKey(t.ID))
		if t.Kind == attachment.InterfaceKind {
			keys = append(keys, borrowerKey(t.ID))
		}
	}
	known, err := facts.Get(ctx, keys)
	var questions []lifecycle.Question
	for _, t := range targets {
		t.err = cmp.Or(err, t.recall(known))
	}
	inspectEach(c, targets, func(t *target) bool { return t.Volume.MultiAttach }, func(t *target) error {
		ids, err := roster.AllAttachedTo(ctx, facts, t.ID)
		t.addOwners(ids...)
		return err
	})
	for _, t := range targets {
		switch {
		case t.err != nil:
		case t.Attached:
			t.noteSighting(known, seen)
		default:
			for _, o := range t.owners {
				questions = append(questions, lifecycle.Question{ID: o.ID, Announced: announced[o.ID]})
			}
		}
	}
	if len(questions) == 0 {
		return
	}
	answers, _ := c.Lives.Read(ctx, facts, lists.Distinct(questions))
	lives := map[string]lifecycle.Life{}
	for _, life := range answers {
		lives[life.ID] = life
	}
	for _, t := range targets {
		if t.err == nil && !t.Attached {
			t.learnLives(lives, known, seen)
		}
	}
}

func (t *target) recall(known map[cleanup.FactKey]cleanup.Fact) error {
	rosterKey, ownKey := roster.AttachmentKey(t.ID), ownersKey(t.ID)
	last, rosterErr := cleanup.FactIn[roster.Holder](known, rosterKey)
	saved, ownErr := cleanup.FactIn[[]owner](known, ownKey)
	rosterIsLater := known[rosterKey].Rank > known[ownKey].Rank
	for _, o := range saved {
		if !rosterIsLater || t.Volume.MultiAttach || o.ID == last.ID {
			t.owners = append(t.owners, o)
		}
	}
	if rosterIsLater || t.Volume.MultiAttach {
		t.addOwners(last.ID)
	}
	var claimErr, removedErr, borrowerErr, handlingErr error
	t.claim, claimErr = cleanup.FactIn[claim](known, claimKey(t.ID))
	t.removedWith, removedErr = cleanup.FactIn[string](known, removedKey(t.ID))
	t.borrower, borrowerErr = cleanup.FactIn[apihistory.Attachment](known, borrowerKey(t.ID))
	t.handling, handlingErr = cleanup.FactIn[handling](known, handlingKey(t.ID))
	return cmp.Or(rosterErr, ownErr, claimErr, removedErr, borrowerErr, handlingErr)
}

// noteSighting saves an attachment that the roster does not have, as when its sweep has failed.
func (t *target) noteSighting(known map[cleanup.FactKey]cleanup.Fact, seen time.Time) {
	isNew := func(id string) bool { return !t.hasOwner(id) }
	if len(t.Instances) > 0 && !slices.ContainsFunc(t.Instances, isNew) {
		return
	}
	if !t.Volume.MultiAttach {
		t.owners = nil
	}
	t.addOwners(t.Instances...)
	t.saveOwners(known, seen.UnixMilli())
}

// learnLives brings the owners up to date, and saves them before the roster forgets.
func (t *target) learnLives(lives map[string]lifecycle.Life, known map[cleanup.FactKey]cleanup.Fact, now time.Time) {
	rosterRow := known[roster.AttachmentKey(t.ID)]
	fading := rosterRow.ExpiresSoon(now)
	for i, saved := range t.owners {
		life := lives[saved.ID]
		t.err = cmp.Or(t.err, life.Err)
		t.owners[i] = ownerFrom(life, saved, t.ID)
		fading = fading || life.Record.Over() && cleanup.Fact{Expires: life.Record.Expires}.ExpiresSoon(now)
	}
	ownRow := known[ownersKey(t.ID)]
	current := cleanup.NewFact(ownRow.FactKey, 0, t.owners)
	changed := string(current.Value) != string(ownRow.Value)
	if t.err == nil && len(t.owners) > 0 && fading && (changed || ownRow.ExpiresSoon(now)) {
		t.saveOwners(known, rosterRow.Rank)
	}
}

func (t *target) saveOwners(known map[cleanup.FactKey]cleanup.Fact, rank int64) {
	if marked, _ := t.Tags.OptIn(Tag); marked {
		key := ownersKey(t.ID)
		rank = max(rank, known[key].Rank+1, known[roster.AttachmentKey(t.ID)].Rank)
		t.learned = append(t.learned, cleanup.NewFact(key, rank, t.owners))
	}
}

// ownerFrom falls back on what was saved only where EC2 and the roster have both forgotten the instance.
func ownerFrom(life lifecycle.Life, saved owner, attachmentID string) owner {
	if life.Record.ID == "" && life.Source != lifecycle.FromEC2 && !saved.Ended.IsZero() {
		saved.state = lifecycle.Ended
		return saved
	}
	tags := life.Record.Tags
	if len(tags) == 0 {
		tags = life.Instance.Tags
	}
	had, _ := lists.First(life.Record.Attachments, func(a roster.Attachment) bool { return a.ID == attachmentID })
	o := owner{
		ID: saved.ID, state: life.State, Launched: cmp.Or(life.Record.Launched, life.Instance.Created).UTC(),
		Groups:  groupsIn(tags),
		Manager: attachment.InstanceManager(tags), Seen: had.Seen, DetachedBy: life.Record.DetachedBy(attachmentID),
	}
	if !life.Ended.IsZero() {
		o.Ended = life.Ended.UTC()
		o.GoneBy = slices.MaxFunc([]time.Time{o.Ended, life.Record.Missed, life.Record.Seen}, time.Time.Compare).UTC()
	}
	return o
}

// inspectEach makes a read for each sound target that needs it, side by side. A failure is that target's own.
func inspectEach(c *Cleaner, targets []*target, needs func(*target) bool, read func(*target) error) {
	chosen := choose(targets, needs)
	for i, err := range fanout.Each(c.Lives.Parallel, chosen, read) {
		chosen[i].err = err
	}
}

func choose(targets []*target, needs func(*target) bool) []*target {
	return slices.DeleteFunc(slices.Clone(targets), func(t *target) bool { return t.err != nil || !needs(t) })
}
