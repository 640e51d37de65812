package dns

import (
	"cmp"
	"context"
	"slices"

	"github.com/sexton/sexton/shared/cleaners/proof/holders"
	"github.com/sexton/sexton/shared/cleaners/registry"
	"github.com/sexton/sexton/shared/cleanup/lists"
	"github.com/sexton/sexton/shared/clients/hostedzone"
)

type recordCase = registry.Case[Record]

// Inspect implements registry.Registry. Each read is made only for the records that those before it have not kept.
func (z *Zones) Inspect(ctx context.Context, from registry.Sources, cases []*recordCase) {
	zones := z.describeZones(ctx, cases)
	z.placeForced(ctx, from, cases)
	findHolders(ctx, from, cases)
	z.findForcedHolders(ctx, from, cases)
	z.findLinkedHolders(ctx, from, zones, mayGo(cases))
	findFilledRanges(ctx, zones, mayGo(cases))
	findSignsOfUse(ctx, from, zones, slices.Concat(cases, z.findForwardRecords(ctx, zones, mayGo(cases))))
	for _, c := range cases {
		for _, forward := range c.Entry.forward {
			c.Err = cmp.Or(c.Err, forward.Err)
		}
	}
}

func findSignsOfUse(ctx context.Context, from registry.Sources, zones map[string]hostedzone.Zone, cases []*recordCase) {
	for _, inZone := range byZone(mayGo(cases)) {
		findOwnerMarks(ctx, from, inZone)
	}
	for _, inZone := range byZone(mayGo(cases)) {
		askHealthChecks(ctx, zones[inZone[0].Entry.Zone], inZone)
	}
}

func byZone(cases []*recordCase) [][]*recordCase {
	return lists.Groups(cases, func(c *recordCase) string { return c.Entry.Zone })
}

// mayGo leaves out the cases that have failed, or that are sure to be kept.
func mayGo(cases []*recordCase) []*recordCase {
	return slices.DeleteFunc(slices.Clone(cases), func(c *recordCase) bool { return c.Err != nil || !c.Entry.mayGo() })
}

func (z *Zones) describeZones(ctx context.Context, cases []*recordCase) map[string]hostedzone.Zone {
	zones := map[string]hostedzone.Zone{}
	for _, inZone := range byZone(cases) {
		zone, err := z.all.DescribeOnce(ctx, inZone[0].Entry.Zone)
		if err == nil {
			zones[zone.ID] = zone
		}
		for _, c := range inZone {
			c.Entry.vpcs, c.Entry.controller, c.Err = zone.VPCs, controllerOf(zone), err
		}
	}
	return zones
}

func controllerOf(zone hostedzone.Zone) string {
	if zone.LinkedService == "" {
		return ""
	}
	return zone.LinkedService + " manages its zone"
}

// findHolders asks what has each address now.
func findHolders(ctx context.Context, from registry.Sources, cases []*recordCase) {
	var asking []*recordCase
	var addresses []holders.Address
	for _, c := range cases {
		r := c.Entry
		held, had := r.heldBy(c.Owner)
		if had && c.Err == nil && r.usersCanMean(held) && (c.Owner.ID != "" || held.VPC != "") {
			recorded, _ := c.Owner.Had(held.IP)
			recorded.Value = held // a forced one is not in the roster
			address := holders.HeldBy(c.Owner, recorded)
			address.VPCs = r.vpcs
			asking, addresses = append(asking, c), append(addresses, address)
		}
	}
	answers, err := from.Holders.Addresses(ctx, from.Facts, from.Scope, addresses)
	for i, c := range asking {
		if c.Err = err; err == nil {
			c.Entry.holder = &answers[i]
		}
	}
}

func findOwnerMarks(ctx context.Context, from registry.Sources, inZone []*recordCase) {
	marks, err := ownerMarks(ctx, from, inZone)
	for _, c := range inZone {
		c.Err, c.Entry.marksRead = err, err == nil
		key := hostedzone.KeyOf(c.Entry.Set)
		if mark, found := lists.First(marks, func(m ownerMark) bool { return m.mayOwn(key) }); found {
			c.Entry.controller = "external-dns may own it, by the TXT record " + mark.name
		}
	}
}

// askHealthChecks comes last, since AWS means a check's status to be read only now and then.
func askHealthChecks(ctx context.Context, zone hostedzone.Zone, inZone []*recordCase) {
	checked := slices.DeleteFunc(inZone, func(c *recordCase) bool {
		return c.Entry.Set.HealthCheckId == nil || c.Work.Force
	})
	for _, same := range lists.Groups(checked, func(c *recordCase) string { return *c.Entry.Set.HealthCheckId }) {
		status, err := zone.HealthCheck(ctx, *same[0].Entry.Set.HealthCheckId)
		for _, c := range same {
			c.Entry.health, c.Err = &status, err
		}
	}
}
