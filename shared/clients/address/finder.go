package address

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/fanout"
	"github.com/sexton/sexton/shared/cleanup/lists"
	"github.com/sexton/sexton/shared/clients/instance"
)

const scopesAtOnce = 16

// Finder looks for VPCs and addresses in all of a stack's scopes.
type Finder struct {
	Scopes cleanup.Scopes
	EC2    func(cleanup.Scope) API
}

// Locate fills in each VPC that a scope can see. It tries the likely accounts first.
func (f Finder) Locate(ctx context.Context, vpcs []VPC, likely ...string) error {
	if len(vpcs) == 0 {
		return nil
	}
	scopes, err := f.Scopes.All(ctx)
	for _, isLikely := range []bool{true, false} {
		for _, scope := range scopes {
			if slices.Contains(likely, scope.Account) == isLikely {
				err = cmp.Or(err, f.locateIn(ctx, scope, vpcs))
			}
		}
	}
	if Unseen(vpcs) == "" {
		return nil // a scope's refusal matters only if a VPC may be there
	}
	return err
}

func (f Finder) locateIn(ctx context.Context, scope cleanup.Scope, vpcs []VPC) (err error) {
	var missing []string
	for _, vpc := range vpcs {
		if vpc.Owner == "" && vpc.Region == scope.Region {
			missing = append(missing, vpc.ID)
		}
	}
	for ids := range instance.FilterChunks(missing) {
		err = cmp.Or(err, describeVPCs(ctx, f.EC2(scope), ids, vpcs))
	}
	return err
}

// Unseen is the ID of the first VPC that has not been located, or empty.
func Unseen(vpcs []VPC) string {
	vpc, _ := lists.First(vpcs, func(vpc VPC) bool { return vpc.Owner == "" })
	return vpc.ID
}

// Search is for whatever has one address now.
type Search struct {
	Address instance.Address
	// Scopes, all of one region, must answer for a public address. A private one is sought in located VPCs.
	Scopes []cleanup.Scope
	VPCs   []VPC

	// Holder has the address, and Unasked is a VPC in which that could not be found out.
	Holder, Unasked string
	Err             error
}

// question is one scope's part in a search.
type question struct {
	*Search
	about instance.Address
	// bystander is set where the search can do without the scope.
	bystander bool
}

// Run completes the searches. It asks each scope once about all of their addresses.
func (f Finder) Run(ctx context.Context, searches []*Search) {
	questions := map[cleanup.Scope][]question{}
	everywhere := sync.OnceValues(func() ([]cleanup.Scope, error) { return f.Scopes.All(ctx) })
	for _, s := range searches {
		if s.Address.VPC != "" {
			f.askOwners(ctx, s, questions)
			continue
		}
		// AWS can give a public address to any of a hub's accounts, and an Elastic IP can be transferred.
		var all []cleanup.Scope
		all, s.Err = everywhere()
		for _, scope := range slices.Concat(s.Scopes, all) {
			if scope.Region == s.Scopes[0].Region {
				q := question{Search: s, about: s.Address, bystander: !slices.Contains(s.Scopes, scope)}
				questions[scope] = append(questions[scope], q)
			}
		}
	}
	scopes := slices.SortedFunc(maps.Keys(questions), cleanup.Scope.Compare)
	answers, errs := fanout.Gather(scopesAtOnce, scopes, func(scope cleanup.Scope) (map[instance.Address]string, error) {
		return Holders(ctx, f.EC2(scope), lists.Map(questions[scope], func(q question) instance.Address { return q.about }))
	})
	for i, scope := range scopes {
		// A member that is suspended, or has this cleaner off, must not stop it for all the rest.
		closed := errs[i] != nil && cleanup.Classify(errs[i]).Reason == cleanup.Forbidden
		for _, q := range questions[scope] {
			if !closed || !q.bystander {
				q.Holder, q.Err = cmp.Or(q.Holder, answers[i][q.about]), cmp.Or(q.Err, errs[i])
			}
		}
	}
}

// askOwners has a question for the owner of each VPC that could have the address. In a shared VPC only it sees all.
func (f Finder) askOwners(ctx context.Context, s *Search, questions map[cleanup.Scope][]question) {
	for _, vpc := range s.VPCs {
		if vpc.Owner == "" {
			s.Unasked = vpc.ID
			continue
		}
		if !vpc.includes(s.Address.IP) && vpc.ID != s.Address.VPC {
			continue
		}
		owner := cleanup.Scope{Account: vpc.Owner, Region: vpc.Region}
		switch err := f.Scopes.Admit(ctx, owner); {
		case err == nil:
			there := instance.Address{IP: s.Address.IP, VPC: vpc.ID}
			questions[owner] = append(questions[owner], question{Search: s, about: there})
		case cleanup.Classify(err).Reason == cleanup.WrongAccount:
			s.Unasked = vpc.ID
		default:
			s.Err = err
		}
	}
}
