package consul

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/consul/api"

	"github.com/sexton/sexton/shared/cleaners/roster"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/consulapi"
)

// seen is what a step carries from its plan.
type seen struct {
	Version uint64
	Agents  []string
}

// version grows with any change to the node or its services. The node's own index misses the latter.
func (n Node) version() uint64 {
	version := n.Node.ModifyIndex
	for _, service := range n.Services {
		version = max(version, service.ModifyIndex)
	}
	return version
}

func (n Node) removal() cleanup.Step {
	s := seen{Version: n.version()}
	for _, agent := range n.agents {
		s.Agents = append(s.Agents, agent.Name)
	}
	note, _ := json.Marshal(s) // it holds only strings and a number
	return cleanup.Step{
		Action: cleanup.Delete, Resource: n.Lead().Ref, Irreversible: n.hasAgent(), Seen: note,
		Settings: fmt.Sprintf("address %s, ID %q, %d services", n.Node.Address, n.Node.ID, len(n.Services)),
	}
}

func (c catalog) Apply(ctx context.Context, step cleanup.Step) error {
	var planned seen
	if err := json.Unmarshal(step.Seen, &planned); err != nil {
		return err
	}
	return c.servers.Use(ctx, step.Resource.Organization, func(consul consulapi.API) error {
		// force-leave takes no condition, so this look comes as late as it can.
		node, err := read(ctx, consul, step.Resource)
		if node == nil || err != nil {
			return err
		}
		if node.version() != planned.Version || node.signOfLife() != "" {
			return cleanup.ErrOutdated
		}
		for _, agent := range planned.Agents {
			if err := consul.Prune(ctx, agent); err != nil {
				return err
			}
		}
		// After a prune this only gets ahead of the leader, so that a node reported as cleaned is gone.
		deleted, err := consul.Swap(ctx, api.NodeDeleteCAS, api.Node{
			Node: node.Node.Node, ModifyIndex: node.Node.ModifyIndex,
		})
		if deleted || err != nil {
			return err
		}
		if left, err := consul.Node(ctx, node.Node.Node); left == nil || err != nil {
			return err
		}
		return cleanup.ErrOutdated
	})
}

// CannotRestore says why a saved node cannot come back, or nothing.
func (catalog) CannotRestore(_ context.Context, _ cleanup.Env, saved Node, _ roster.Record) (string, error) {
	if saved.hasAgent() {
		return "it had an agent, and only that can register it again", nil
	}
	return "", nil
}

func (c catalog) Restore(ctx context.Context, _ cleanup.Ref, saved Node, _ roster.Record) error {
	node := saved.Node
	node.CreateIndex, node.ModifyIndex = 0, 0 // which only a free name matches
	return c.servers.Use(ctx, saved.Server, func(consul consulapi.API) error {
		nodes, err := consul.Nodes(ctx)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(nodes, func(n *api.Node) bool { return n.ID != "" && n.ID == node.ID }); i >= 0 {
			return fmt.Errorf("node %.80q has its ID now, and Consul would rename that one", nodes[i].Node)
		}
		if made, err := consul.Swap(ctx, api.NodeCAS, node); !made {
			return cmp.Or(err, errors.New("another node has that name now"))
		}
		made, err := consul.Node(ctx, node.Node)
		if made == nil {
			return cmp.Or(err, errors.New("someone removed it again at once"))
		}
		if err := register(ctx, consul, saved); err != nil {
			// Half a node would stand in the way of another try.
			_, undoErr := consul.Swap(ctx, api.NodeDeleteCAS, *made.Node)
			return errors.Join(err, undoErr)
		}
		return nil
	})
}

// register adds a node's services and checks. A transaction would drop some of a service's fields.
func register(ctx context.Context, consul consulapi.API, saved Node) error {
	entry := api.CatalogRegistration{Node: saved.Node.Node, Address: saved.Node.Address, SkipNodeUpdate: true}
	for _, id := range slices.Sorted(maps.Keys(saved.Services)) {
		entry.Service = saved.Services[id]
		if err := consul.Register(ctx, &entry); err != nil {
			return err
		}
	}
	entry.Service, entry.Checks = nil, saved.Checks
	return consul.Register(ctx, &entry)
}
