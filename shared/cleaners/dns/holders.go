package dns

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/sexton/sexton/shared/cleaners/registry"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/fanout"
	"github.com/sexton/sexton/shared/clients/address"
	"github.com/sexton/sexton/shared/clients/instance"
)

const scopesAtOnce = 16

// network is one of a zone's VPCs. It has no owner if none of the stack's scopes can see it.
type network struct {
	id, region string
	address.VPC
}

// view is a zone's VPCs, as Route 53 and as EC2 know them.
type view struct {
	vpcs     []types.VPC
	networks []network
	err      error
}

// view looks for each VPC in the likely accounts first, since Route 53 does not say whose it is.
func (z *Zones) view(ctx context.Context, zoneID, likely string) (v view) {
	zone, err := z.zone(ctx, zoneID)
	if err == nil {
		v.vpcs, err = zone.VPCs(ctx)
	}
	if v.err = err; len(v.vpcs) == 0 {
		return v
	}
	scopes, err := z.scopes.All(ctx)
	unlikely := func(s cleanup.Scope) bool { return s.Account != likely && s.Account != zone.Account }
	scopes = slices.Concat(slices.DeleteFunc(slices.Clone(scopes), unlikely), slices.DeleteFunc(slices.Clone(scopes),
		func(s cleanup.Scope) bool { return !unlikely(s) }))
	missing, found := map[string][]string{}, map[string]address.VPC{}
	for _, vpc := range v.vpcs {
		missing[string(vpc.VPCRegion)] = append(missing[string(vpc.VPCRegion)], aws.ToString(vpc.VPCId))
	}
	for _, scope := range scopes {
		if ids := missing[scope.Region]; len(ids) > 0 {
			seen, refused := address.VPCs(ctx, z.ec2(scope), ids)
			maps.Copy(found, seen)
			missing[scope.Region], err = slices.DeleteFunc(ids, func(id string) bool { return found[id].Owner != "" }),
				cmp.Or(err, refused)
		}
	}
	for _, vpc := range v.vpcs {
		n := network{id: aws.ToString(vpc.VPCId), region: string(vpc.VPCRegion), VPC: found[aws.ToString(vpc.VPCId)]}
		if v.networks = append(v.networks, n); n.Owner == "" {
			v.err = err // a scope's refusal matters only if the VPC may be there
		}
	}
	return v
}

// question asks one scope whether anything has a case's address.
type question struct {
	c       *registry.Case[Record]
	address instance.Address
	// bystander is set where nothing ties the scope to the record.
	bystander bool
}

// Inspect implements registry.Inspector. It asks each scope once about all of a batch's addresses.
func (z *Zones) Inspect(ctx context.Context, env cleanup.Env, _ cleanup.Facts, cases []*registry.Case[Record]) {
	views, questions := map[string]view{}, map[cleanup.Scope][]question{}
	var public []question
	for _, c := range cases {
		held, tied := c.Entry.heldBy(c.Owner)
		if !tied {
			continue
		}
		if held.VPC == "" {
			public = append(public, question{c: c, address: held})
			for _, scope := range z.publicScopes(env.Scope, c.Entry.Zone) {
				questions[scope] = append(questions[scope], question{c: c, address: held})
			}
			continue
		}
		if _, viewed := views[c.Entry.Zone]; !viewed {
			views[c.Entry.Zone] = z.view(ctx, c.Entry.Zone, env.Account)
		}
		v := views[c.Entry.Zone]
		if c.Entry.vpcs, c.Err = v.vpcs, v.err; c.Err == nil && c.Entry.inZoneOf(held.VPC) {
			z.askOwners(ctx, question{c: c, address: held}, v.networks, questions)
		}
	}
	z.askBystanders(ctx, env.Region, public, questions)
	z.ask(ctx, questions)
}

// askBystanders puts each question about a public address to a hub's other
// accounts too. AWS can give it to any of them, and an Elastic IP can be transferred.
func (z *Zones) askBystanders(
	ctx context.Context, region string, public []question, questions map[cleanup.Scope][]question,
) {
	if len(public) == 0 {
		return
	}
	scopes, err := z.scopes.All(ctx)
	for _, q := range public {
		q.c.Err, q.bystander = cmp.Or(q.c.Err, err), true
		for _, scope := range scopes {
			if scope.Region == region {
				questions[scope] = append(questions[scope], q)
			}
		}
	}
}

func (z *Zones) ask(ctx context.Context, questions map[cleanup.Scope][]question) {
	var mu sync.Mutex
	scopes := slices.SortedFunc(maps.Keys(questions), cleanup.Scope.Compare)
	answers := map[cleanup.Scope]map[instance.Address]string{}
	errs := fanout.Each(scopesAtOnce, scopes, func(scope cleanup.Scope) error {
		var addresses []instance.Address
		for _, q := range questions[scope] {
			if !slices.Contains(addresses, q.address) {
				addresses = append(addresses, q.address)
			}
		}
		holders, err := address.Holders(ctx, z.ec2(scope), addresses)
		mu.Lock()
		defer mu.Unlock()
		answers[scope] = holders
		return err
	})
	for i, scope := range scopes {
		// A member that is suspended, or has this cleaner off, must not stop it for all the rest.
		closed := errs[i] != nil && cleanup.Classify(errs[i]).Reason == cleanup.Forbidden
		for _, q := range questions[scope] {
			if !closed || !q.bystander {
				q.c.Entry.holder, q.c.Err = cmp.Or(q.c.Entry.holder, answers[scope][q.address]), cmp.Or(q.c.Err, errs[i])
			}
		}
	}
}

// publicScopes must answer for a public address. It never leaves its region. Read has admitted the
// zone's account.
func (z *Zones) publicScopes(own cleanup.Scope, zoneID string) []cleanup.Scope {
	scopes := []cleanup.Scope{own}
	for _, zone := range z.all {
		if zone.ID == zoneID && zone.Account != own.Account {
			scopes = append(scopes, cleanup.Scope{Account: zone.Account, Region: own.Region})
		}
	}
	return scopes
}

// askOwners puts a question to the owner of each VPC that could have the address. In a shared VPC only the
// owner sees all.
func (z *Zones) askOwners(ctx context.Context, q question, networks []network, questions map[cleanup.Scope][]question) {
	for _, n := range networks {
		if n.Owner == "" {
			q.c.Entry.unasked = n.id
			continue
		}
		if !n.Includes(q.address.IP) && n.id != q.address.VPC {
			continue
		}
		owner := cleanup.Scope{Account: n.Owner, Region: n.region}
		switch err := z.scopes.Admit(ctx, owner); {
		case err == nil:
			there := instance.Address{IP: q.address.IP, VPC: n.id}
			questions[owner] = append(questions[owner], question{c: q.c, address: there})
		case cleanup.Classify(err).Reason == cleanup.WrongAccount:
			q.c.Entry.unasked = n.id
		default:
			q.c.Err = err
		}
	}
}
