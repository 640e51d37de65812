package directory

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/sexton/sexton/shared/cleaners/proof/holders"
	"github.com/sexton/sexton/shared/cleaners/proof/imaged"
	"github.com/sexton/sexton/shared/cleaners/proof/roster"
	"github.com/sexton/sexton/shared/cleaners/registry"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/lists"
	"github.com/sexton/sexton/shared/clients/adapi"
)

type accountCase = registry.Case[Entry]

// Inspect implements registry.Registry.
func (r accounts) Inspect(ctx context.Context, from registry.Sources, cases []*accountCase) {
	// The ledger follows the controllers, so that it has the record of any change of Sexton's that they show.
	for _, read := range []func(context.Context, registry.Sources, []*accountCase) error{
		r.askControllers, recallRecords, r.askClaims, r.followImages,
	} {
		cases = slices.DeleteFunc(slices.Clone(cases), func(c *accountCase) bool { return c.Err != nil })
		if len(cases) == 0 {
			return
		}
		err := read(ctx, from, cases)
		for _, c := range cases {
			c.Err = cmp.Or(c.Err, err)
		}
	}
}

func (r accounts) askControllers(ctx context.Context, _ registry.Sources, cases []*accountCase) error {
	for _, same := range lists.Groups(cases, func(c *accountCase) string { return c.Entry.Domain }) {
		var errs []error
		err := r.Use(ctx, same[0].Entry.Domain, func(domain adapi.API) error {
			errs = domain.Complete(ctx, lists.Map(same, func(c *accountCase) *adapi.Computer { return &c.Entry.Computer }))
			return cmp.Or(errs...)
		})
		for i, c := range same {
			if c.Err = err; errs != nil {
				c.Err = errs[i]
			}
		}
	}
	return nil
}

func recallRecords(ctx context.Context, from registry.Sources, cases []*accountCase) error {
	var keys []cleanup.FactKey
	for _, c := range cases {
		keys = append(keys, recordKey(c.Entry.Computer), roster.LongHostNameKey(c.Entry.Computer.DNSHostName))
	}
	known, err := from.Facts.Get(ctx, keys)
	for _, c := range cases {
		// An unreadable row shows no end.
		maker, _ := cleanup.FactIn[roster.Holder](known, roster.LongHostNameKey(c.Entry.Computer.DNSHostName))
		c.Entry.makerEnded = maker.Over
		c.Entry.record, c.Err = recordIn(known, c.Entry.Computer)
	}
	return err
}

func (r accounts) askClaims(ctx context.Context, from registry.Sources, cases []*accountCase) error {
	computers := lists.Map(cases, func(c *accountCase) holders.Computer {
		computer := holders.Computer{Name: c.Ref.ID, Instance: c.Owner.ID, Ended: c.Owner.GraceFrom()}
		if tried := c.Entry.record.Tried; !tried.IsZero() && r.now().Sub(tried) >= r.deleteAfter {
			// A machine that comes back cannot log on to a disabled account, so before the delete every scope is asked.
			computer.Ended = time.Time{}
		}
		return computer
	})
	answers, err := from.Holders.Computers(ctx, from.Facts, from.Scope, r.hostNames, computers)
	for i, answer := range answers {
		if answer.State == holders.Held {
			cases[i].Entry.namesake = answer.By
		} else {
			cases[i].Claim = answer
		}
	}
	return err
}

// followImages finds what runs from the instances' images. EC2 cannot show whether Sysprep removed the password.
func (r accounts) followImages(ctx context.Context, from registry.Sources, cases []*accountCase) error {
	cases = slices.DeleteFunc(slices.Clone(cases), func(c *accountCase) bool { return c.Owner.ID == "" })
	sources := lists.Map(cases, func(c *accountCase) imaged.Source {
		key := cleanup.FactKey{Subject: c.Owner.ID, Name: "directory images"}
		return imaged.Source{Key: key, RootVolumes: c.Owner.RootVolumes, Launched: c.Owner.Launched}
	})
	// Whether a clone has an account of its own depends on the case's domain.
	none := func(context.Context) (map[string]bool, error) { return nil, nil }
	trails, err := r.images.Follow(ctx, from.Scope, from.Facts, sources, none)
	for i, c := range cases {
		if c.Entry.trail, c.Err = trails[i], trails[i].Err; c.Err == nil && len(trails[i].Clones) > 0 {
			c.Err = r.dropJoinedClones(ctx, from.Facts, c.Entry)
		}
	}
	return err
}

// dropJoinedClones leaves in an entry's trail the clones that have no other account in its domain.
func (r accounts) dropJoinedClones(ctx context.Context, facts cleanup.Facts, e *Entry) error {
	keys := lists.Map(e.trail.Clones, func(clone imaged.Clone) cleanup.FactKey { return roster.Key(clone.ID) })
	known, err := facts.Get(ctx, keys)
	if err != nil {
		return err
	}
	clones := lists.Map(e.trail.Clones, func(clone imaged.Clone) roster.Record {
		record, _ := roster.In(known, clone.ID) // with an unreadable one, only its ID can show an account
		record.ID, record.Ended = clone.ID, r.now()
		return record
	})
	return r.Use(ctx, e.Domain, func(domain adapi.API) error {
		found, err := find(ctx, domain, clones)
		joined := map[string]bool{}
		for _, clone := range clones {
			joined[clone.ID] = slices.ContainsFunc(found, func(other adapi.Listed) bool {
				return other.Name != e.Computer.Name && link{computer: other, domain: e.Domain, owner: clone}.tie().holds()
			})
		}
		e.trail.Clones = slices.DeleteFunc(e.trail.Clones, func(clone imaged.Clone) bool { return joined[clone.ID] })
		return err
	})
}
