package imaged

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/lists"
	"github.com/sexton/sexton/shared/clients/apihistory"
	"github.com/sexton/sexton/shared/clients/image"
	"github.com/sexton/sexton/shared/clients/instance"
	"github.com/sexton/sexton/shared/clients/region"
)

const (
	// scopesAtOnce is high because each scope has endpoints and limits of its own.
	scopesAtOnce = 64
	// imagesAtOnce is low because EC2 limits each account's rate of calls.
	imagesAtOnce = 8
	// deadlinesPerPlan leaves a plan young enough to act on after a scope has used up its time.
	deadlinesPerPlan = 4
)

// EC2 is what this package needs of EC2 in each scope.
type EC2 interface {
	instance.API
	image.API
	image.SharingAPI
	image.SnapshotAPI
	instance.VolumeAPI
	region.API
}

// Reads is what a cleaner's role needs for that.
var Reads = cleanup.Allow(
	apihistory.Action,
	"ec2:DescribeImageAttribute", "ec2:DescribeImages", "ec2:DescribeInstances", "ec2:DescribeRegions",
	"ec2:DescribeSnapshotAttribute", "ec2:DescribeSnapshots", "ec2:DescribeVolumes",
)

// Finder follows images through a stack's scopes. All of a hub's scopes can share one.
type Finder struct {
	Scopes  cleanup.Scopes
	EC2     func(cleanup.Scope) EC2
	History func(cleanup.Scope) *apihistory.Client
	Now     func() time.Time
	// Deadline is how long another scope has to answer each question.
	Deadline time.Duration
	Parallel int

	mu           sync.Mutex
	volumeCopies map[cleanup.Scope]listedCopies
}

// New returns the finder of env's stack, for a cleaner whose plans may grow as old as planAge.
func New[Client EC2](env cleanup.Env, ec2In func(cleanup.Scope) Client, planAge time.Duration) *Finder {
	return &Finder{
		Scopes: env.Scopes, EC2: func(scope cleanup.Scope) EC2 { return ec2In(scope) },
		History: apihistory.Clients(env), Now: env.Now, Deadline: planAge / deadlinesPerPlan, Parallel: scopesAtOnce,
		volumeCopies: map[cleanup.Scope]listedCopies{},
	}
}

// Follow gives the trail of each source, which are instances of the scope from. It calls enrolled, for
// the IDs of the instances that have an entry, only if something runs from an image or has a volume.
func (f *Finder) Follow(
	ctx context.Context, from cleanup.Scope, facts cleanup.Facts, sources []Source,
	enrolled func(context.Context) (map[string]bool, error),
) ([]Trail, error) {
	leads, err := f.FindLeads(ctx, from, sources)
	if err != nil {
		return make([]Trail, len(sources)), err
	}
	known, err := facts.Get(ctx, lists.Map(sources, func(s Source) cleanup.FactKey { return s.Key }))
	if err != nil {
		return make([]Trail, len(sources)), err
	}
	trails := f.Trace(ctx, from, sources, leads, known)
	if !slices.ContainsFunc(trails, func(t Trail) bool { return len(t.Clones) > 0 }) {
		return trails, nil
	}
	own, err := enrolled(ctx)
	for i := range trails {
		trails[i].Clones = slices.DeleteFunc(trails[i].Clones, func(clone Clone) bool { return own[clone.ID] })
	}
	return trails, err
}

// Trace is Follow for a caller that has made the first reads beside its own: leads is from FindLeads, and known
// has the sources' facts. The caller must take out the clones that have an entry of their own.
// For instances of which nothing was copied or moved, it makes no call.
func (f *Finder) Trace(
	ctx context.Context, from cleanup.Scope, sources []Source, leads Leads, known map[cleanup.FactKey]cleanup.Fact,
) []Trail {
	s := newSearch(f, from)
	trails, disks := make([]Trail, len(sources)), f.followDisks(ctx, from, leads)
	for i, source := range sources {
		t, snapshots, listed := &trails[i], leads.snapshotsOf(source), disks.listed(source)
		if t.copies, t.Err = recall(known, source.Key, snapshots, listed); t.Err == nil {
			for _, volume := range leads.volumeCopiesOf(source) {
				t.copies.noteVolume(volume, from, "")
			}
		}
		if len(t.copies) > 0 {
			s.sets = append(s.sets, t.copies)
			s.noteShareable(from, listed, snapshots)
		}
		t.Backup = disks.backup(source)
		t.Clones, t.Err = disks.heirs(source), cmp.Or(t.Err, disks.failure(source))
	}
	if len(s.sets) == 0 {
		return trails
	}
	err := s.run(ctx)
	for i, source := range sources {
		t := &trails[i]
		if len(t.copies) == 0 {
			continue
		}
		t.Err, t.Learned = cmp.Or(t.Err, err), t.copies.remember(known, source.Key, f.Now())
		t.shared = t.copies.sharedOutside(f.Scopes.Cover(), s.covered)
		t.unfollowed = slices.ContainsFunc(s.unfollowed, t.copies.has)
		t.unanswered, t.unansweredFurther = s.unansweredFor(t.copies)
		t.Clones = append(t.Clones, s.clonesOf(source, t.copies)...)
	}
	return trails
}
