package dns

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sexton/sexton/shared/cleaners/roster"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/address"
	"github.com/sexton/sexton/shared/clients/instance"
)

var errRepointed = errors.New("the name has been given other values since, and they are left as they are")

// repointed reports whether the set is another than the one that the value left.
func (p place) repointed(saved Record) bool {
	return len(p.set.ResourceRecords) > 0 && !slices.ContainsFunc(valuesOf(saved.Set), p.has)
}

// CannotRestore implements registry.Limited. AWS gives a released public address to any of
// its customers, so a record may point at one again only while the address is ours.
func (z *Zones) CannotRestore(ctx context.Context, env cleanup.Env, saved Record, owner roster.Record) (string, error) {
	p, err := z.find(ctx, saved.Lead().Ref)
	if err != nil {
		return "", err
	}
	if p.repointed(saved) {
		return errRepointed.Error(), nil
	}
	ip, _ := saved.pointsTo()
	if held, _ := owner.Had(ip); !ip.IsValid() || ip.IsPrivate() || held.Value.VPC != "" {
		return "", nil
	}
	for _, scope := range z.publicScopes(env.Scope, saved.Zone) {
		public := instance.Address{IP: ip}
		if holders, err := address.Holders(ctx, z.ec2(scope), []instance.Address{public}); err != nil ||
			holders[public] != "" {
			return "", err
		}
	}
	return fmt.Sprintf("%s has been released, and whoever gets it next could take over the name", ip), nil
}

// Restore implements registry.Registry. It adds the one value, and brings back no other that has left the set.
func (z *Zones) Restore(ctx context.Context, entry cleanup.Ref, saved Record, _ roster.Record) error {
	p, err := z.find(ctx, entry)
	if err != nil || p.has(p.value) {
		return err
	}
	if p.repointed(saved) {
		return errRepointed
	}
	next := only(saved.Set, func(value string) bool { return value == p.value })
	if len(p.set.ResourceRecords) > 0 {
		values := slices.Concat(p.set.ResourceRecords, next.ResourceRecords)
		next = p.set
		next.ResourceRecords = values
	}
	return p.Replace(ctx, p.set, next)
}
