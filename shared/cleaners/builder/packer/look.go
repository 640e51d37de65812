package packer

import (
	"context"
	"slices"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/fanout"
	"github.com/sexton/sexton/shared/clients/launch"
)

// look is what was read about some targets.
type look struct {
	maxAge            time.Duration
	targets           []launch.Resource
	groups, templates []launch.Resource
	// byRef and users are set by readUsers.
	byRef map[cleanup.Ref]*launch.Resource
	users *launch.Users
}

// readAll takes as its targets all of one kind that could be Packer's.
func (l *look) readAll(ctx context.Context, c launch.Client, kind cleanup.Kind) (err error) {
	switch kind {
	case launch.KeyPair:
		l.targets, err = c.KeyPairsNamed(ctx, "packer*")
	case launch.Group:
		l.groups, err = c.Groups(ctx, nil)
		l.targets = l.groups
	default:
		l.templates, err = c.Templates(ctx)
		l.targets = l.templates
	}
	return err
}

func (l *look) readByID(ctx context.Context, c launch.Client, ids map[cleanup.Kind][]string) error {
	reads := []func() error{
		func() (err error) { l.targets, err = c.KeyPairs(ctx, ids[launch.KeyPair]); return err },
		func() (err error) { l.templates, err = c.Templates(ctx); return err },
	}
	if len(ids[launch.Group]) > 0 {
		reads = append(reads, func() (err error) { l.groups, err = c.Groups(ctx, ids[launch.Group]); return err })
	}
	if err := fanout.Together(c.Parallel, reads...); err != nil {
		return err
	}
	for kind, listed := range map[cleanup.Kind][]launch.Resource{launch.Group: l.groups, launch.Template: l.templates} {
		asked := slices.Sorted(slices.Values(ids[kind]))
		for _, r := range listed {
			if _, found := slices.BinarySearch(asked, r.ID); found {
				l.targets = append(l.targets, r)
			}
		}
	}
	return l.readUsers(ctx, c)
}

// readUsers asks only about targets with Packer's signature, as no other can go.
func (l *look) readUsers(ctx context.Context, c launch.Client) (err error) {
	l.byRef, l.users = make(map[cleanup.Ref]*launch.Resource, len(l.targets)), &launch.Users{}
	var packers []launch.Resource
	for i, r := range l.targets {
		if l.byRef[r.Ref] = &l.targets[i]; signed(r) {
			packers = append(packers, r)
		}
	}
	if len(packers) > 0 {
		l.users, err = c.Users(ctx, packers, l.groups, l.templates)
	}
	return err
}
