package dns

import (
	"context"
	"fmt"
	"slices"

	"github.com/sexton/sexton/shared/cleaners/proof/holders"
	"github.com/sexton/sexton/shared/cleaners/registry"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/lists"
	"github.com/sexton/sexton/shared/clients/hostedzone"
)

// findLinkedHolders asks what has each private address in the VPCs that may get the zone without being its own.
func (z *Zones) findLinkedHolders(
	ctx context.Context, from registry.Sources, zones map[string]hostedzone.Zone, cases []*recordCase,
) {
	var asking []*recordCase
	var addresses []holders.Address
	for _, c := range cases {
		if held, _ := c.Entry.heldBy(c.Owner); held.VPC != "" && c.Entry.holder != nil {
			asking, addresses = append(asking, c), append(addresses, holders.Address{Address: held, VPCs: c.Entry.vpcs})
		}
	}
	answers, err := from.Holders.InLinkedVPCs(ctx, from.Facts, from.Scope, addresses, z.findLink)
	var doubted []*recordCase
	for i, c := range asking {
		if c.Err = err; err != nil {
			continue
		}
		if c.Entry.linkedHolder = &answers[i]; answers[i].NeverJoined {
			doubted = append(doubted, c)
		}
	}
	for _, inZone := range byZone(doubted) {
		z.weighSilentScopes(ctx, from, zones[inZone[0].Entry.Zone], inZone)
	}
}

func (z *Zones) findLink(ctx context.Context, scope cleanup.Scope, vpcID string) (string, error) {
	return z.clients.Links(scope).Find(ctx, vpcID)
}

// weighSilentScopes lifts the doubt about the scopes that have never answered, if the zone cannot get to them.
// Otherwise one account that never joined the hub would keep every private address of every other.
func (z *Zones) weighSilentScopes(
	ctx context.Context, from registry.Sources, zone hostedzone.Zone, inZone []*recordCase,
) {
	var silent []cleanup.Scope
	for _, c := range inZone {
		silent = append(silent, c.Entry.linkedHolder.Unanswered...)
	}
	ctx, cancel := context.WithTimeout(ctx, from.Holders.Deadline)
	defer cancel()
	way, err := z.findWayOut(ctx, from, zone, silent)
	for _, c := range inZone {
		switch answer := c.Entry.linkedHolder; {
		case err != nil:
			c.Err = fmt.Errorf("ask whether %s could get the zone: %w", answer.Unanswered[0].Path(), err)
		case way != "":
			answer.Cause = fmt.Errorf("%w; it may get the zone by %s", answer.Cause, way)
		default:
			*answer = holders.Answer{State: holders.Free}
		}
	}
}

// findWayOut describes how the zone could get to another VPC in one of those scopes, or is empty.
func (z *Zones) findWayOut(
	ctx context.Context, from registry.Sources, zone hostedzone.Zone, to []cleanup.Scope,
) (string, error) {
	networks, err := from.Holders.Networks(ctx, from.Facts, from.Scope, zone.VPCs)
	if err != nil {
		return "", err
	}
	if slices.ContainsFunc(to, func(scope cleanup.Scope) bool { return scope.Account == zone.Account }) {
		return "a Profile of its own, since the zone is that account's", nil
	}
	// A Profile is in the region of the VPCs that get it.
	sharers := lists.Map(to, func(scope cleanup.Scope) cleanup.Scope {
		return cleanup.Scope{Account: zone.Account, Region: scope.Region}
	})
	for _, vpc := range slices.DeleteFunc(networks, func(n holders.Network) bool { return n.Deleted }) {
		if !vpc.Owner.Plausible() {
			return vpc.ID + ", whose owner cannot be asked", nil
		}
		link, err := z.clients.Links(vpc.Owner).FindNetworkLink(ctx, vpc.ID)
		if link != "" || err != nil {
			return link + " of " + vpc.ID, err
		}
		sharers = append(sharers, vpc.Owner)
	}
	for _, scope := range lists.Distinct(sharers) {
		if share, err := z.clients.Links(scope).FindShare(ctx); share != "" || err != nil {
			return share, err
		}
	}
	return "", nil
}
