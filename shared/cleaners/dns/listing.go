package dns

import (
	"context"

	"github.com/sexton/sexton/shared/cleaners/registry"
	"github.com/sexton/sexton/shared/cleanup/lists"
	"github.com/sexton/sexton/shared/clients/hostedzone"
)

// Places implements registry.Pager.
func (z *Zones) Places() []string { return z.all.IDs }

// ListPages implements registry.Pager.
func (z *Zones) ListPages(ctx context.Context, zoneID, token string, visit func(registry.Page) bool) error {
	zone, err := z.all.Describe(ctx, zoneID)
	if err != nil {
		return err
	}
	return zone.EachPage(ctx, token, func(sets []hostedzone.Set, next string) bool {
		page := registry.Page{Next: next}
		for _, set := range sets {
			if mark, found := ownerMarkIn(set); found {
				page.Marks = append(page.Marks, registry.Mark{Name: mark.name, Encrypted: mark.encrypted})
			}
			for _, value := range hostedzone.Values(set) {
				lead := Record{Zone: zone.ID, Value: value, Set: set, vpcs: zone.VPCs}.Lead()
				if len(lead.Addresses)+len(lead.Instances) > 0 {
					page.Leads = append(page.Leads, lead)
				}
			}
		}
		return visit(page)
	})
}

// ownerMarks returns all of a zone's. A record's own can have nearly any name, so only a listing finds it.
func ownerMarks(ctx context.Context, from registry.Sources, inZone []*recordCase) ([]ownerMark, error) {
	marks, err := registry.MarksIn(ctx, from, inZone[0].Entry.Zone, inZone)
	return lists.Map(marks, func(m registry.Mark) ownerMark {
		return ownerMark{name: m.Name, encrypted: m.Encrypted}
	}), err
}
