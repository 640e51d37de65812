package imaged

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/fanout"
	"github.com/sexton/sexton/shared/cleanup/lists"
	"github.com/sexton/sexton/shared/clients/image"
	"github.com/sexton/sexton/shared/clients/instance"
)

// offspring is what one scope has made from some images, snapshots and volumes.
type offspring struct {
	// children were copied from an image, or made from an instance of one.
	children []image.Image
	// volumes were made from a snapshot, or copied from a volume, or are among those that were asked about.
	volumes []instance.Volume
	// snapshots were copied from a snapshot, or taken of a volume.
	snapshots []image.Snapshot
	// holding gives the images that were registered from each of those.
	holding map[string][]image.Image
}

func (o offspring) images() []image.Image {
	registered := slices.Concat(slices.Collect(maps.Values(o.holding))...)
	return image.OldestFirst(append(registered, o.children...))
}

// offspringOf takes one round of calls in a scope that has made nothing.
func (s *search) offspringOf(ctx context.Context, scope cleanup.Scope, ids []string) (o offspring, _ error) {
	api, snapshotIDs := s.EC2(scope), only(ids, isSnapshot)
	volumeIDs, since := s.volumesIn(scope, ids)
	var taken []image.Snapshot
	var asked, copied []instance.Volume
	err := fanout.Together(s.Parallel,
		func() (err error) { o.children, err = image.Children(ctx, api, only(ids, isImage)); return err },
		func() (err error) { o.snapshots, err = image.CopiesOf(ctx, api, snapshotIDs); return err },
		func() (err error) { o.volumes, err = instance.VolumesFrom(ctx, api, snapshotIDs); return err },
		func() (err error) { taken, err = image.SnapshotsOfVolumes(ctx, api, volumeIDs); return err },
		func() (err error) { asked, err = instance.Volumes(ctx, api, volumeIDs); return err },
		func() (err error) { copied, err = s.copiesOfVolumes(ctx, scope, volumeIDs, since); return err },
	)
	if err != nil {
		return o, err
	}
	for _, one := range s.traced[scope] {
		if slices.Contains(snapshotIDs, one.Originals[0]) {
			o.snapshots = append(o.snapshots, one)
		}
	}
	o.snapshots, o.volumes = append(o.snapshots, taken...), slices.Concat(o.volumes, asked, copied)
	o.holding, err = image.Holding(ctx, api, lists.Map(o.snapshots, func(s image.Snapshot) string { return s.ID }))
	return o, err
}

// volumesIn picks the IDs of the volumes that lie in a scope, and says when the first of those was made.
func (s *search) volumesIn(scope cleanup.Scope, ids []string) (volumeIDs []string, since time.Time) {
	since = s.Now()
	for _, set := range s.sets {
		for _, id := range ids {
			if one := set[id]; one.In == scope {
				volumeIDs, since = append(volumeIDs, id), slices.MinFunc([]time.Time{since, one.Created}, time.Time.Compare)
			}
		}
	}
	return volumeIDs, since
}

func only(ids []string, isWanted func(string) bool) []string {
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return !isWanted(id) })
}
