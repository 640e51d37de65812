package filesystem

import (
	"context"
	"slices"

	"github.com/sexton/sexton/shared/cleanup/fanout"
	"github.com/sexton/sexton/shared/clients/instance"
)

// presence holds an unterminated instance for each owner that has one, a live one if there is any.
type presence map[owner]instance.Instance

// presence asks EC2 about the owners.
func (b *batch) presence(ctx context.Context, owners []owner) (presence, error) {
	var ids []string
	var groups []owner
	for _, o := range owners {
		if o.id != "" {
			ids = append(ids, o.id)
		} else if !slices.Contains(groups, o) {
			groups = append(groups, o)
		}
	}
	var byID map[string]instance.Instance
	members := make([]instance.Instance, len(groups))
	reads := []func() error{func() (err error) { byID, err = instance.ByID(ctx, b.EC2, ids); return err }}
	for i, group := range groups {
		reads = append(reads, func() (err error) { members[i], err = b.member(ctx, group); return err })
	}
	if err := fanout.Together(b.Parallel, reads...); err != nil {
		return nil, err
	}
	present := presence{}
	for id, inst := range byID {
		if inst.State != instance.Terminated {
			present[owner{id: id}] = inst
		}
	}
	for i, inst := range members {
		if inst.State != instance.Absent {
			present[groups[i]] = inst
		}
	}
	return present, nil
}

// member returns the one instance of a fleet or cluster that says most about it, or an absent one.
func (b *batch) member(ctx context.Context, group owner) (found instance.Instance, _ error) {
	// Were another member to stand for the group, two events that EC2 is behind
	// on would each end as kept because of the other's instance.
	for _, d := range b.departures {
		if b.behind(d.Instance) && group.includes(d.ID, d.Tags) {
			return d.Instance, nil
		}
	}
	err := instance.Each(ctx, b.EC2, func(inst instance.Instance) bool {
		if group.includes(inst.ID, inst.Tags) {
			found = inst
		}
		return !found.State.Alive()
	}, group.filter())
	if err != nil || !b.sweeping || !group.cluster || !found.State.Alive() || group.hasInControlPlane(found.Tags) {
		return found, err
	}
	if master, err := b.findControlPlane(ctx, group); err != nil || master.State.Alive() {
		return master, err
	}
	return found, nil
}

// behind reports whether EC2 shows an instance alive just after announcing its end.
func (b *batch) behind(inst instance.Instance) bool {
	_, announced := b.justEnded[inst.ID]
	return announced && inst.State.Alive()
}
