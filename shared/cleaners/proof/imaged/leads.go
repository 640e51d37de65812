package imaged

import (
	"context"
	"slices"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/fanout"
	"github.com/sexton/sexton/shared/cleanup/lists"
	"github.com/sexton/sexton/shared/clients/image"
	"github.com/sexton/sexton/shared/clients/instance"
)

// Source is a dead instance whose key may have been copied.
type Source struct {
	// Key is where its images are remembered. Its subject is the instance's ID.
	Key cleanup.FactKey
	// RootVolumes are known only from the roster, since EC2 forgets them at the termination.
	RootVolumes []string
	// Launched is zero if it is not known.
	Launched time.Time
}

func (s Source) id() string { return s.Key.Subject }

// Leads are what a scope shows of a batch of its own instances in one round of calls.
type Leads struct {
	// made is keyed by the instance that EC2 says each image was made from.
	made      map[string][]image.Image
	snapshots []image.Snapshot
	// attached gives, for each root volume, the IDs of the instances that have it now.
	attached map[string][]string
	// volumes are the copies of the root volumes.
	volumes []instance.Volume
}

// FindLeads takes two calls, side by side, and three more if any root volume is known. It asks about a volume that
// was to be deleted on termination too, since it may have been detached, or had that changed, after it was recorded.
func (f *Finder) FindLeads(ctx context.Context, from cleanup.Scope, sources []Source) (Leads, error) {
	api, ids := f.EC2(from), lists.Map(sources, Source.id)
	volumes := slices.Concat(lists.Map(sources, func(s Source) []string { return s.RootVolumes })...)
	since := f.Now()
	for _, source := range sources {
		if len(source.RootVolumes) > 0 && source.Launched.Before(since) {
			since = source.Launched
		}
	}
	var leads Leads
	var ofInstances, ofVolumes []image.Snapshot
	err := fanout.Together(f.Parallel,
		func() (err error) { leads.made, err = image.MadeFrom(ctx, api, ids); return err },
		func() (err error) { ofInstances, err = image.SnapshotsOfInstances(ctx, api, ids); return err },
		func() (err error) { ofVolumes, err = image.SnapshotsOfVolumes(ctx, api, volumes); return err },
		func() (err error) { leads.attached, err = instance.AttachedTo(ctx, api, volumes); return err },
		func() (err error) { leads.volumes, err = f.copiesOfVolumes(ctx, from, volumes, since); return err },
	)
	leads.snapshots = slices.Concat(ofInstances, ofVolumes)
	return leads, err
}

func (l Leads) snapshotsOf(source Source) []image.Snapshot {
	return slices.DeleteFunc(slices.Clone(l.snapshots), func(s image.Snapshot) bool {
		return s.Instance != source.id() && !slices.Contains(source.RootVolumes, s.Volume)
	})
}

func (l Leads) volumeCopiesOf(source Source) []instance.Volume {
	return slices.DeleteFunc(slices.Clone(l.volumes), func(v instance.Volume) bool {
		return !slices.Contains(source.RootVolumes, v.Source)
	})
}

// disks is where the leads' snapshots and volumes are now.
type disks struct {
	Leads
	// holding is keyed by snapshot.
	holding map[string][]image.Image
	// users are the unterminated instances that have one of the volumes.
	users []instance.Instance
	err   error
}

// followDisks makes no call unless there is a snapshot, or a root volume is attached.
func (f *Finder) followDisks(ctx context.Context, from cleanup.Scope, leads Leads) disks {
	api, d := f.EC2(from), disks{Leads: leads}
	snapshotIDs := lists.Map(leads.snapshots, func(s image.Snapshot) string { return s.ID })
	var userIDs []string
	for _, ids := range leads.attached {
		userIDs = append(userIDs, ids...)
	}
	d.err = fanout.Together(f.Parallel,
		func() (err error) { d.holding, err = image.Holding(ctx, api, snapshotIDs); return err },
		func() (err error) {
			d.users, err = instance.Unterminated(ctx, api, "instance-id", userIDs...)
			return err
		},
	)
	return d
}

// listed are the images that EC2 shows now: made from the source, or registered from one of its snapshots.
func (d disks) listed(source Source) []image.Image {
	all := slices.Clone(d.made[source.id()])
	for _, snapshot := range d.snapshotsOf(source) {
		all = append(all, d.holding[snapshot.ID]...)
	}
	return image.OldestFirst(all)
}

// backup names something from which the source could be brought back, or is empty.
func (d disks) backup(source Source) string {
	if images := d.listed(source); len(images) > 0 {
		return images[0].ID
	}
	if snapshots := d.snapshotsOf(source); len(snapshots) > 0 {
		return snapshots[0].ID
	}
	if copied := d.volumeCopiesOf(source); len(copied) > 0 {
		return copied[0].ID
	}
	volume, _ := lists.First(source.RootVolumes, func(id string) bool { _, exists := d.attached[id]; return exists })
	return volume
}

// heirs are the other instances that have one of the source's root volumes.
func (d disks) heirs(source Source) (heirs []Clone) {
	for _, volume := range source.RootVolumes {
		for _, user := range d.users {
			if user.ID != source.id() && slices.Contains(d.attached[volume], user.ID) {
				heirs = append(heirs, Clone{Instance: user, volume: volume})
			}
		}
	}
	return heirs
}

// failure is the error of followDisks, for a source that needed its answers.
func (d disks) failure(source Source) error {
	attached := slices.ContainsFunc(source.RootVolumes, func(volume string) bool { return len(d.attached[volume]) > 0 })
	if attached || len(d.snapshotsOf(source)) > 0 {
		return d.err
	}
	return nil
}
