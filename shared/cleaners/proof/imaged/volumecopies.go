package imaged

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/fanout"
	"github.com/sexton/sexton/shared/clients/instance"
)

// EC2 has no filter for the source of a volume's copy, so only a listing finds one. But a volume's source never
// changes. So a container remembers the copies that it has found, and lists only the times that it has not yet listed.

// listingLag is how late EC2 may list a new volume, and how far its clock may be from ours.
const listingLag = 15 * time.Minute

// listedCopies are all the copies that a scope made in one period. The zero value is for a scope that was never listed.
type listedCopies struct {
	period instance.Period
	// sources is keyed by copy. It is never changed, since batches share it.
	sources map[string]string
}

// extendTo gives the periods that must be listed for the copies to cover wanted too, and what they then cover.
func (l listedCopies) extendTo(wanted instance.Period) (unlisted []instance.Period, covered instance.Period) {
	if l.sources == nil {
		return []instance.Period{wanted}, wanted
	}
	unlisted = []instance.Period{{From: l.period.Until, Until: wanted.Until}}
	if wanted.From.Before(l.period.From) {
		return append(unlisted, instance.Period{From: wanted.From, Until: l.period.From}), wanted
	}
	return unlisted, instance.Period{From: l.period.From, Until: wanted.Until}
}

// copiesOfVolumes returns, as they are now, the copies that a scope has made of some volumes since a time.
func (f *Finder) copiesOfVolumes(
	ctx context.Context, scope cleanup.Scope, volumeIDs []string, since time.Time,
) ([]instance.Volume, error) {
	if len(volumeIDs) == 0 {
		return nil, nil
	}
	f.mu.Lock()
	known := f.volumeCopies[scope]
	f.mu.Unlock()
	var rememberedIDs []string
	for _, id := range slices.Sorted(maps.Keys(known.sources)) {
		if slices.Contains(volumeIDs, known.sources[id]) {
			rememberedIDs = append(rememberedIDs, id)
		}
	}
	unlisted, covered := known.extendTo(instance.Period{From: since, Until: f.Now()})
	for i, period := range unlisted {
		unlisted[i] = period.Widened(listingLag)
	}

	var remembered, listed []instance.Volume
	err := fanout.Together(f.Parallel,
		func() (err error) { remembered, err = instance.Volumes(ctx, f.EC2(scope), rememberedIDs); return err },
		func() (err error) { listed, err = instance.CopiesMadeIn(ctx, f.EC2(scope), unlisted); return err },
	)
	if err != nil {
		return nil, err
	}
	sources := map[string]string{}
	maps.Copy(sources, known.sources)
	for _, volume := range listed {
		sources[volume.ID] = volume.Source
	}
	f.mu.Lock()
	f.volumeCopies[scope] = listedCopies{period: covered, sources: sources}
	f.mu.Unlock()
	return append(remembered, slices.DeleteFunc(listed, func(volume instance.Volume) bool {
		return !slices.Contains(volumeIDs, volume.Source) || slices.Contains(rememberedIDs, volume.ID)
	})...), nil
}
