package scan

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/sexton/sexton/shared/cleaners/chefnode"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/chefapi"
)

// scanNodes sorts the nodes by what the search index says of them. Only those
// whose instance is not alive are read and put before the guards.
func (o *organization) scanNodes(ctx context.Context, v *survey) error {
	names, err := o.nodes()
	if err != nil {
		return err
	}
	machines, err := v.fleet()
	if err != nil {
		return err
	}
	hits, walkErr := o.walk(ctx, v, names)
	var candidates []candidate
	for _, name := range names {
		hit, seen := hits[name]
		if !seen {
			continue
		}
		id, alive := hit.InstanceID, machines.alive[hit.InstanceID]
		if !cleanup.ValidInstanceID(id) {
			id, alive = machines.tie(name)
		}
		switch {
		case alive:
			v.part.Healthy++
		case hit.Account != "" && hit.Account != v.Account, hit.Region != "" && hit.Region != v.AWS.Region:
			v.add(Cause{Status: Unproven, Kind: chefapi.NodeKind, Reason: chefnode.OtherAccount}, Finding{
				ID: name, Instance: id, Since: hit.CheckedIn,
				Detail: fmt.Sprintf("it records account %.20s and region %.30s",
					cmp.Or(hit.Account, "unknown"), cmp.Or(hit.Region, "unknown")),
			})
		case id == "":
			v.add(Cause{Status: Unproven, Kind: chefapi.NodeKind, Reason: NoInstanceID}, o.untied(v, hit))
		default:
			candidates = append(candidates, o.candidate(chefapi.NodeKind, name, id))
		}
	}
	return cmp.Or(walkErr, v.judge(ctx, o.engine, candidates, batchSize))
}

// untied offers no command for a node that is still checking in.
func (o *organization) untied(v *survey, hit chefapi.Hit) Finding {
	f := Finding{
		ID: hit.Name, Since: hit.CheckedIn, Command: forceCommand(o.candidate(chefapi.NodeKind, hit.Name, "").ref),
	}
	switch {
	case hit.CheckedIn.IsZero():
		f.Detail = "it records no instance, and has never finished a run"
	case v.Now().Sub(hit.CheckedIn) >= chefnode.Silence:
		f.Detail = "it records no instance, and has stopped checking in"
	default:
		f.Detail, f.Command = "it records no instance, and is still checking in", ""
	}
	return f
}

// walk returns what is known of each node, as far as it got.
func (o *organization) walk(ctx context.Context, v *survey, names []string) (map[string]chefapi.Hit, error) {
	hits := make(map[string]chefapi.Hit, len(names))
	for prefix, more := "", true; more; more = prefix != "" {
		rows, next, err := chefnode.SearchPrefix(ctx, o, prefix)
		if err != nil {
			return hits, err
		}
		for _, hit := range rows {
			hits[hit.Name] = hit
		}
		prefix = next
		v.progress(min(len(hits), len(names)), len(names))
	}
	unseen := func() []string {
		return slices.DeleteFunc(slices.Clone(names), func(name string) bool { _, seen := hits[name]; return seen })
	}
	if len(unseen()) == 0 {
		return hits, nil
	}
	// The rest record no instance, unless the index has lost them.
	if err := chefnode.CheckIndex(ctx, o); err != nil {
		return hits, err
	}
	all, err := o.Search(ctx, chefapi.NodeKind, "*:*", chefapi.SearchWindow)
	if err != nil {
		return hits, err
	}
	for _, hit := range all.Rows {
		hits[hit.Name] = hit
	}
	read := func(name string) (*chefapi.Node, error) { return o.Node(ctx, name) }
	return hits, readEach(ctx, v, unseen(), read, func(name string, n *chefapi.Node) {
		if n != nil {
			hits[name] = chefapi.Hit{
				Name: name, InstanceID: n.InstanceID, Account: n.Account, Region: n.Region, CheckedIn: n.CheckedIn,
			}
		}
	})
}
