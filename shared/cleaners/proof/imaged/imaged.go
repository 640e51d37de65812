// Package imaged follows the images, snapshots and root volumes of a dead instance. They may
// hold its key, and a machine that is launched from one uses that key from its first boot.
package imaged

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/image"
	"github.com/sexton/sexton/shared/clients/instance"
)

const (
	// The search takes only so many of a kind of snapshot in one scope, since each costs a call for its sharing.
	// At a container's pace, more would outlast a plan in the asker's own scope, or the deadline in another.
	maxInOwnScope, maxInOtherScope = 40, 20
	// maxRemembered keeps a set small enough for the ledger.
	maxRemembered = 1000
)

// copies are the images, snapshots and volumes that hold the disk of one instance, in every scope, by ID. They are
// remembered, because EC2 goes on naming one as the origin of others after it is deregistered or deleted.
type copies map[string]seen

type seen struct {
	Created time.Time `json:"created"`
	// Backup is set for a snapshot, a volume, and any image that counts only while it is in use or shared.
	Backup bool `json:"backup,omitempty"`
	// SharedWith is who could use it when it was last seen available. EC2 forgets
	// that once the image is disabled or deregistered.
	SharedWith []string `json:"sharedWith,omitempty"`
	// Account is its owner, if that is not the instance's.
	Account string `json:"account,omitempty"`
	// GiB is set for a snapshot that has been listed.
	GiB int32 `json:"gib,omitempty"`
	// In is set for a volume.
	In cleanup.Scope `json:"in,omitzero"`
	// OfLaunch is set for a volume that came with a clone's launch, and for its snapshots. A fleet has many.
	OfLaunch bool `json:"ofLaunch,omitempty"`
}

func isImage(id string) bool    { return strings.HasPrefix(id, "ami-") }
func isSnapshot(id string) bool { return strings.HasPrefix(id, "snap-") }
func isVolume(id string) bool   { return strings.HasPrefix(id, "vol-") }

// recall joins what was remembered under a key with the snapshots and images that EC2
// shows now, and the images that those snapshots name.
func recall(
	known map[cleanup.FactKey]cleanup.Fact, key cleanup.FactKey, snapshots []image.Snapshot, made []image.Image,
) (copies, error) {
	saved, err := cleanup.FactIn[copies](known, key)
	if err != nil {
		return nil, err
	}
	all := copies{}
	for _, snapshot := range snapshots {
		if snapshot.Image != "" {
			all[snapshot.Image] = seen{Created: snapshot.Started, Backup: snapshot.Backup}
		}
	}
	maps.Copy(all, saved)
	for _, snapshot := range snapshots {
		all.noteSnapshot(snapshot, "")
	}
	for _, one := range made {
		all.note(one, "", one.Backup)
	}
	return all, nil
}

// remember returns the fact to save, unless the known one says the same and has long to live.
func (all copies) remember(known map[cleanup.FactKey]cleanup.Fact, key cleanup.FactKey, now time.Time) []cleanup.Fact {
	saved := known[key]
	if len(all) > maxRemembered {
		// These are found again for as long as their clones live.
		all = maps.Clone(all)
		maps.DeleteFunc(all, func(_ string, one seen) bool { return one.OfLaunch && len(one.SharedWith) == 0 })
	}
	fact := cleanup.NewFact(key, saved.Rank+1, all)
	if len(all) == 0 || slices.Equal(fact.Value, saved.Value) && !saved.ExpiresSoon(now) {
		return nil
	}
	return []cleanup.Fact{fact}
}

func (all copies) has(id string) bool {
	_, ours := all[id]
	return ours
}

// noteSnapshot keeps what is known of one that is given by its ID alone.
func (all copies) noteSnapshot(snapshot image.Snapshot, account string) {
	if snapshot.ID == "" {
		return
	}
	one := all[snapshot.ID]
	one.Backup, one.Account, one.OfLaunch = true, account, one.OfLaunch || all[snapshot.Volume].OfLaunch
	one.Created, one.GiB = cmp.Or(snapshot.Started, one.Created), cmp.Or(snapshot.GiB, one.GiB)
	all[snapshot.ID] = one
}

func (all copies) noteVolume(volume instance.Volume, in cleanup.Scope, account string) {
	all[volume.ID] = seen{Created: volume.Created, Backup: true, Account: account, In: in, OfLaunch: volume.GoesWithUser}
}

func (all copies) note(made image.Image, account string, backup bool) {
	if !made.Pending() && !made.Finished() {
		delete(all, made.ID) // nothing can be launched from a build that failed
		return
	}
	all[made.ID] = seen{Created: made.Created, Backup: backup, SharedWith: all[made.ID].SharedWith, Account: account}
	all.noteSnapshot(image.Snapshot{ID: made.RootSnapshot}, account)
}

// noteOffspring adds what one scope has made from these. The account is empty if it is the instance's own.
// It takes maxBackups snapshots of the clones' launch volumes, and returns the volumes that have more.
func (all copies) noteOffspring(
	found offspring, in cleanup.Scope, account string, maxBackups int,
) (unfollowed []string) {
	for _, child := range found.children {
		if parent, ours := all[child.Parent]; ours {
			// Images that are built on this one may come weekly, and their seven days would never end.
			all.note(child, account, parent.Backup || !child.Copy())
		}
	}
	for _, volume := range found.volumes {
		if all.has(volume.Snapshot) || all.has(volume.Source) {
			all.noteVolume(volume, in, account)
		}
	}
	backups := 0
	for _, snapshot := range found.snapshots {
		ofLaunch := all[snapshot.Volume].OfLaunch
		if ofLaunch {
			backups++
		}
		switch {
		case ofLaunch && backups > maxBackups:
			unfollowed = append(unfollowed, snapshot.Volume)
		case all.has(snapshot.Volume), slices.ContainsFunc(snapshot.Originals, all.has):
			all.noteSnapshot(snapshot, account)
			for _, registered := range found.holding[snapshot.ID] {
				all.note(registered, account, ofLaunch || registered.Backup || all[registered.ID].Backup)
			}
		}
	}
	return unfollowed
}

func (all copies) noteSharing(id string, with []string) {
	if one, ours := all[id]; ours {
		one.SharedWith = with
		all[id] = one
	}
}

func (all copies) ids() []string { return slices.Sorted(maps.Keys(all)) }
