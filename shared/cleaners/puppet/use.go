package puppet

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/sexton/sexton/shared/cleaners/registry"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/lists"
	"github.com/sexton/sexton/shared/clients/puppetapi"
)

// use is what PuppetDB has shown of a certificate's use. PuppetDB purges a silent
// node, by default after three weeks, so a use that keeps a certificate is written down.
type use struct {
	LastRun  time.Time `json:"lastRun,omitzero"`
	Instance string    `json:"instance,omitempty"`
	RanOn    string    `json:"ranOn,omitempty"`
	// Served is a node whose facts came through it, as through a compiler.
	Served string `json:"served,omitempty"`
	// Service is one of Puppet's own that its catalog has run.
	Service string `json:"service,omitempty"`
}

// and adds what was remembered. The later run stands.
func (u use) and(remembered use) use {
	served, service := cmp.Or(remembered.Served, u.Served), cmp.Or(remembered.Service, u.Service)
	if !u.LastRun.After(remembered.LastRun) {
		u = remembered
	}
	u.Served, u.Service = served, service
	return u
}

// memory is the ledger's record of one certificate's use.
type memory struct {
	use
	fact cleanup.Fact
}

// useKey has the serial, so that the name's next certificate starts afresh.
func useKey(e *Entry) cleanup.FactKey {
	return cleanup.FactKey{
		Subject: "puppet " + e.Ref.Organization + " " + e.Ref.ID, Name: "use of " + e.Certificate.Serial, Shared: true,
	}
}

// recall gives each certificate what the ledger has of its use.
func recall(ctx context.Context, facts cleanup.Facts, cases []*registry.Case[Entry]) {
	cases = slices.DeleteFunc(slices.Clone(cases),
		func(c *registry.Case[Entry]) bool { return c.Entry.Certificate == nil })
	if len(cases) == 0 {
		return
	}
	keys := make([]cleanup.FactKey, len(cases))
	for i, c := range cases {
		keys[i] = useKey(c.Entry)
	}
	known, err := facts.Get(ctx, keys)
	for i, c := range cases {
		remembered, readErr := cleanup.FactIn[use](known, keys[i])
		c.Entry.memory, c.Err = memory{remembered, known[keys[i]]}, cmp.Or(c.Err, err, readErr)
	}
}

// known is the entry's use, as PuppetDB shows it now and as it did before.
func (e Entry) known() use {
	node := cmp.Or(e.Node, &puppetapi.Node{})
	shown := use{LastRun: node.LastRun, Instance: node.Instance, RanOn: node.RanOn, Served: e.served, Service: e.service}
	return shown.and(e.memory.use)
}

// toRemember is the fact that saves the entry's use, unless the ledger has it and will keep it for long.
func (e Entry) toRemember(now time.Time) []cleanup.Fact {
	known := e.known()
	if e.Certificate == nil || known == (use{}) || known == e.memory.use && !e.memory.fact.ExpiresSoon(now) {
		return nil
	}
	return []cleanup.Fact{cleanup.NewFact(useKey(&e), e.memory.fact.Rank+1, known)}
}

// askServers asks each PuppetDB once. A PuppetDB host or an idle compiler shows only in its catalog.
func (r certnames) askServers(ctx context.Context, cases []*registry.Case[Entry]) {
	cases = slices.DeleteFunc(slices.Clone(cases), func(c *registry.Case[Entry]) bool {
		return c.Entry.Certificate == nil || c.Entry.Node == nil
	})
	for _, same := range lists.Groups(cases, func(c *registry.Case[Entry]) string { return c.Ref.Organization }) {
		var services map[string]string
		err := r.Use(ctx, same[0].Ref.Organization, func(s puppetapi.API) (err error) {
			services, err = s.Servers(ctx)
			return err
		})
		for _, c := range same {
			c.Entry.service, c.Err = services[c.Ref.ID], cmp.Or(c.Err, err)
		}
	}
}

// askServed finds the certificates that have passed on another node's facts.
func (r certnames) askServed(ctx context.Context, cases []*registry.Case[Entry]) {
	cases = slices.DeleteFunc(slices.Clone(cases),
		func(c *registry.Case[Entry]) bool { return c.Entry.Certificate == nil })
	for _, onServer := range lists.Groups(cases, func(c *registry.Case[Entry]) string { return c.Ref.Organization }) {
		for group := range slices.Chunk(onServer, puppetapi.NamesInQuery) {
			r.askServedByAny(ctx, group)
		}
	}
}

// askServedByAny asks about a group at once, since few certificates are a compiler's, and about each only if one is.
func (r certnames) askServedByAny(ctx context.Context, group []*registry.Case[Entry]) {
	names := lists.Map(group, func(c *registry.Case[Entry]) string { return c.Ref.ID })
	var served string
	err := r.Use(ctx, group[0].Ref.Organization, func(s puppetapi.API) (err error) {
		served, err = s.ServedBy(ctx, names...)
		return err
	})
	for i, c := range group {
		if served != "" && len(group) > 1 {
			r.askServedByAny(ctx, group[i:i+1])
		} else {
			c.Entry.served, c.Err = served, err
		}
	}
}

// askLastHeard asks each PuppetDB once, for the entries that only a name ties.
func (r certnames) askLastHeard(ctx context.Context, cases []*registry.Case[Entry]) {
	type answer struct {
		heard time.Time
		err   error
	}
	answers := map[string]answer{}
	for _, c := range cases {
		if c.Entry.Node == nil || len(c.Entry.Lead().Instances) > 0 {
			continue
		}
		a, asked := answers[c.Ref.Organization]
		if !asked {
			a.err = r.Use(ctx, c.Ref.Organization, func(s puppetapi.API) (err error) {
				a.heard, err = s.LastHeard(ctx)
				return err
			})
			answers[c.Ref.Organization] = a
		}
		c.Entry.lastHeard, c.Err = a.heard, cmp.Or(c.Err, a.err)
	}
}
