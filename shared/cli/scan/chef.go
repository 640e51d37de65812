package scan

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/sexton/sexton/shared/cleaners/chefnode"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/chefapi"
	"github.com/sexton/sexton/shared/engine"
)

// organization is what the parts of one Chef organization share.
type organization struct {
	*chefapi.Organization
	engine *engine.Engine
	// nodes and clients return sorted names from the database. Each asks once.
	nodes, clients func() ([]string, error)
}

func (s *scanner) scanChef(ctx context.Context) {
	whole := Part{Name: "Chef", Needs: []string{"secretsmanager:GetSecretValue"}}
	if s.Chef == nil {
		s.parts = append(s.parts, Part{Name: whole.Name, Coverage: Skipped, Problem: "no Chef key was given"})
		return
	}
	orgs, err := s.Chef.Organizations(ctx)
	if err != nil {
		s.parts = append(s.parts, whole.cutShort(NotScanned, err))
		return
	}
	spec := chefnode.Spec
	spec.New = func(env cleanup.Env) (cleanup.Cleaner, error) { return chefnode.NewWith(s.Chef, env), nil }
	e := s.engine(spec)
	judging := s.withLedger(chefnode.Function, "read on Chef nodes", "read on Chef clients", "ec2:DescribeInstances")
	for _, org := range orgs {
		o := &organization{
			Organization: org, engine: e,
			nodes:   sync.OnceValues(func() ([]string, error) { return org.Names(ctx, chefapi.NodeKind) }),
			clients: sync.OnceValues(func() ([]string, error) { return org.Names(ctx, chefapi.ClientKind) }),
		}
		s.survey(ctx, Part{Name: "Chef nodes", Organization: org.URL(), Needs: judging}, o.scanNodes)
		s.survey(ctx, Part{Name: "Chef clients with no node", Organization: org.URL(), Needs: judging}, o.scanClients)
		s.survey(ctx, Part{
			Name: "vault items", Organization: org.URL(), Needs: []string{"read on Chef data bags", "read on Chef clients"},
		}, o.scanVaults)
	}
}

func (o *organization) candidate(kind cleanup.Kind, name, instanceID string) candidate {
	return candidate{ref: cleanup.Ref{Kind: kind, ID: name, Organization: o.URL()}, instance: instanceID}
}

// fleet says which instances live, and which Chef names their tags claim.
type fleet struct {
	alive  map[string]bool
	tagged map[string]bool
}

func (s *scanner) fleet() (fleet, error) {
	live, err := s.live()
	f := fleet{alive: map[string]bool{}, tagged: map[string]bool{}}
	for id, inst := range live {
		f.alive[id] = true
		f.tagged[strings.TrimSpace(inst.Tags[chefnode.ReadSettings(s.Settings[chefnode.Function].Values).NameTag])] = true
	}
	return f, err
}

// tie finds the instance of a name whose node records none: one in the name,
// or a live one whose tag points to it.
func (f fleet) tie(name string) (instanceID string, alive bool) {
	if ids := chefnode.InstanceIDs(name); len(ids) > 0 {
		return ids[0], f.alive[ids[0]]
	}
	return "", f.tagged[name]
}

// scanClients looks at the clients that no node accounts for. Only a client's
// own record says whether it is a validator, so each is read.
func (o *organization) scanClients(ctx context.Context, v *survey) error {
	nodes, err := o.nodes()
	if err != nil {
		return err
	}
	clients, err := o.clients()
	if err != nil {
		return err
	}
	machines, err := v.fleet()
	if err != nil {
		return err
	}
	var tied []candidate
	var loose []string
	for _, name := range clients {
		switch id, alive := machines.tie(name); {
		case contains(nodes, name):
		case alive, name == o.Self():
			v.part.Healthy++
		case id != "":
			tied = append(tied, o.candidate(chefapi.ClientKind, name, id))
		default:
			loose = append(loose, name)
		}
	}
	read := func(name string) (*chefapi.Client, error) { return o.Client(ctx, name) }
	readErr := readEach(ctx, v, loose, read, func(name string, client *chefapi.Client) {
		if client == nil || client.Validator {
			v.part.Healthy++
			return
		}
		v.add(Cause{Status: Unproven, Kind: chefapi.ClientKind, Reason: chefnode.NoNode}, Finding{
			ID: name, Detail: "it has no node, and nothing ties it to an instance",
			Command: forceCommand(o.candidate(chefapi.ClientKind, name, "").ref),
		})
	})
	return cmp.Or(readErr, v.judge(ctx, o.engine, tied, batchSize))
}

func contains(sorted []string, name string) bool {
	_, found := slices.BinarySearch(sorted, name)
	return found
}
