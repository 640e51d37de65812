package registry

import (
	"cmp"
	"context"
	"slices"

	"github.com/sexton/sexton/shared/cleaners/proof/roster"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/instance"
)

// OutOfReach is a scan's reason for an entry that names a missing instance, in a way that the cleaner does not act on.
const OutOfReach cleanup.Reason = "out-of-reach"

// Survey is the cleaner's share of a scan.
// It also lists the entries of instances that neither EC2 nor the roster knows.
func (c *Cleaner[E]) Survey(_ context.Context, env cleanup.Env) cleanup.Survey {
	list := c.surveyScope
	if c.Shared && env.Scopes.Cover().IsHub() {
		list = func(ctx context.Context, facts cleanup.Facts, progress cleanup.Progress) ([]cleanup.Item, error) {
			return c.surveyHub(ctx, env, facts, progress)
		}
	}
	return cleanup.Survey{
		Parts: []cleanup.Part{{Name: c.Entries, Needs: c.Needs, Skipped: c.Skipped, List: list}},
		Readings: map[cleanup.Reason]cleanup.Reading{
			OutOfReach: {Advice: "Sexton never removes these. If you know that the instance has ended, remove each by hand."},
		},
	}
}

// EndedHolders gives, for each lead, the instances that last had what it points to and that the roster has seen end.
func (c *Cleaner[E]) EndedHolders(ctx context.Context, facts cleanup.Facts, leads []Lead) ([][]roster.Holder, error) {
	var all [][]roster.Holder
	var unreadable error
	for group := range slices.Chunk(leads, leadsAtOnce) {
		holders, rowErrs, err := c.lastHolders(ctx, facts, group)
		for _, last := range holders {
			all = append(all, ended(last))
		}
		unreadable = cmp.Or(unreadable, err, cmp.Or(rowErrs...))
	}
	return all, unreadable
}

func ended(holders []roster.Holder) []roster.Holder {
	return slices.DeleteFunc(slices.Clone(holders), func(h roster.Holder) bool { return !h.Over })
}

func (c *Cleaner[E]) surveyScope(
	ctx context.Context, facts cleanup.Facts, progress cleanup.Progress,
) ([]cleanup.Item, error) {
	var items []cleanup.Item
	var live liveNames
	listErr, err := c.walkAll(ctx, facts, func(leads []Lead, holders [][]roster.Holder) (err error) {
		var ids []string
		for _, lead := range leads {
			ids = append(ids, lead.named()...)
			if live == nil && len(lead.Names) > 0 && len(lead.named()) == 0 {
				live = liveNames{}
				err = instance.EachListed(ctx, c.Lives.EC2, live.add)
			}
		}
		if err != nil {
			return err
		}
		instances, err := instance.ByID(ctx, c.Lives.EC2, ids)
		for i := 0; i < len(leads) && err == nil; i++ {
			items = append(items, c.items(leads[i], holders[i], instances, live)...)
		}
		progress(len(items), 0)
		return err
	})
	return items, cmp.Or(err, listErr)
}

func (c *Cleaner[E]) items(
	lead Lead, holders []roster.Holder, instances map[string]instance.Instance, live liveNames,
) []cleanup.Item {
	var items []cleanup.Item
	for _, holder := range ended(holders) {
		if holder.Scope == c.Env.Scope {
			items = append(items, cleanup.Item{Ref: lead.Ref, Instance: holder.ID})
		}
	}
	named := lead.named()
	elsewhere := slices.ContainsFunc(holders, func(h roster.Holder) bool { return h.Scope != c.Env.Scope })
	switch {
	case len(items) > 0:
		return items
	case len(named) == 0 || elsewhere && !instances[named[0]].State.Alive():
		return []cleanup.Item{untied(lead, holders, live)}
	case instances[named[0]].State.Alive():
		return []cleanup.Item{{Ref: lead.Ref, Status: cleanup.NoFinding}}
	}
	return []cleanup.Item{lead.reach(cleanup.Item{Ref: lead.Ref, Instance: named[0]})}
}

// surveyHub walks a shared registry once, and gives each entry the scope of its instance.
func (c *Cleaner[E]) surveyHub(
	ctx context.Context, env cleanup.Env, facts cleanup.Facts, progress cleanup.Progress,
) ([]cleanup.Item, error) {
	live := liveNames{}
	census, err := instance.TakeCensus(ctx, env.Scopes, nil, live.add)
	if err != nil {
		return nil, err
	}
	var items []cleanup.Item
	listErr, err := c.walkAll(ctx, facts, func(leads []Lead, holders [][]roster.Holder) error {
		for i, lead := range leads {
			items = append(items, placed(census, lead, holders[i], live)...)
		}
		progress(len(items), 0)
		return nil
	})
	return items, cmp.Or(err, listErr, census.Err())
}

func placed(census *instance.Census, lead Lead, holders []roster.Holder, live liveNames) []cleanup.Item {
	suspects := ended(holders)
	if named := lead.named(); len(suspects) == 0 && len(named) > 0 {
		suspects = []roster.Holder{{ID: named[0]}}
		if len(holders) > 0 {
			suspects = holders[:1]
		}
	}
	var items []cleanup.Item
	for _, suspect := range suspects {
		if item := (cleanup.Item{Ref: lead.Ref, Instance: suspect.ID}); census.Assign(&item, suspect.Scope) {
			items = append(items, lead.reach(item))
		}
	}
	if len(items) == 0 {
		return []cleanup.Item{untied(lead, holders, live)}
	}
	return items
}

// named are the instances that an entry names in any way.
func (l Lead) named() []string { return slices.Concat(l.Instances, l.Mentions) }

// reach keeps from the guards an item that the cleaner does not act on.
func (l Lead) reach(item cleanup.Item) cleanup.Item {
	if item.Status == "" && len(l.Instances) == 0 && len(l.Mentions) > 0 {
		item.Status, item.Reason = cleanup.Unproven, OutOfReach
		item.Detail = "EC2 does not show " + item.Instance + " alive, but " + l.Unreachable
	}
	return item
}

// untied is the item of an entry that leads to no dead instance of the scan's. Only a live one makes it healthy.
func untied(lead Lead, holders []roster.Holder, live liveNames) cleanup.Item {
	item := cleanup.Item{Ref: lead.Ref, Status: cleanup.NotJudged}
	switch {
	case len(holders) > len(ended(holders)), len(lead.named()) == 0 && slices.ContainsFunc(lead.Names, live.has):
		item.Status = cleanup.NoFinding
	case len(holders) > 0:
		item.Detail = "its instance ended outside what was scanned"
	default:
		item.Detail = "nothing ties it to an instance"
	}
	return item
}

// liveNames are those that live instances go by, under their first labels.
type liveNames map[string][]instance.Host

func (n liveNames) add(inst instance.Instance) {
	if !inst.State.Alive() {
		return
	}
	for _, name := range inst.HostNames(naming.Tags) {
		if host := instance.ParseHost(name); !slices.Contains(n[host.Label()], host) {
			n[host.Label()] = append(n[host.Label()], host)
		}
	}
}

func (n liveNames) has(name string) bool {
	host := instance.ParseHost(name)
	return slices.ContainsFunc(n[host.Label()], host.Is)
}
