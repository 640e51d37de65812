package holders

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/lists"
	"github.com/sexton/sexton/shared/clients/address"
)

// FindLink describes what links one of a scope's VPCs to other networks, or is empty.
type FindLink func(ctx context.Context, scope cleanup.Scope, vpcID string) (string, error)

// InLinkedVPCs says of each private address whether anything has it in a covered VPC besides its
// own VPCs, and one that is linked to other networks. Links are asked about only once a holder is found.
func (l *Lookup) InLinkedVPCs(
	ctx context.Context, facts cleanup.Facts, from cleanup.Scope, addresses []Address, findLink FindLink,
) ([]Answer, error) {
	if len(addresses) == 0 {
		return nil, nil
	}
	searches := lists.Map(addresses, func(a Address) *addressSearch {
		return &addressSearch{Address: a, answer: Answer{State: Free}}
	})
	known, err := l.allVPCs(ctx, facts, from)
	if err != nil {
		return nil, err
	}
	questions, owners := map[cleanup.Scope][]addressQuestion{}, map[string]string{}
	for _, k := range known {
		for _, s := range searches {
			overlapping := slices.DeleteFunc(slices.Clone(k.vpcs), func(vpc address.VPC) bool { return !s.overlaps(vpc) })
			if k.err != nil && (k.neverListed || len(overlapping) > 0) {
				s.answer.unanswered(k.scope, k.err)
				continue
			}
			for _, vpc := range overlapping {
				questions[k.scope] = append(questions[k.scope], addressQuestion{s, address.Query{IP: s.IP, VPC: vpc.ID}})
				owners[vpc.ID] = vpc.OwnerAccount
			}
		}
	}
	scopes := slices.SortedFunc(maps.Keys(questions), cleanup.Scope.Compare)
	replies, err := ask(ctx, l, from, scopes, func(ctx context.Context, scope cleanup.Scope) (addressReply, error) {
		queries := lists.Map(questions[scope], func(q addressQuestion) address.Query { return q.query })
		return askLinked(ctx, l.EC2(scope), queries, func(vpcID string) (string, error) {
			if owner := owners[vpcID]; owner != scope.Account {
				return "links that only the account " + owner + " can show", nil
			}
			return findLink(ctx, scope, vpcID)
		})
	})
	if err != nil {
		return nil, err
	}
	for _, r := range replies {
		for _, q := range questions[r.scope] {
			if err := l.take(ctx, facts, q, r); err != nil {
				return nil, err
			}
		}
	}
	joined := mayHaveJoined(known)
	return lists.Map(searches, func(s *addressSearch) Answer {
		s.answer.NeverJoined = s.answer.State == Unknown && !slices.ContainsFunc(s.answer.Unanswered, joined)
		return s.answer
	}), nil
}

func mayHaveJoined(known []scopeVPCs) func(cleanup.Scope) bool {
	refusing := map[cleanup.Scope]bool{}
	for _, k := range known {
		refusing[k.scope] = k.alwaysRefused
	}
	return func(scope cleanup.Scope) bool { return !refusing[scope] }
}

// overlaps reports whether a VPC could have the address, and is none of its own.
func (a Address) overlaps(vpc address.VPC) bool {
	return vpc.Includes(a.IP) && !slices.ContainsFunc(a.VPCs, func(own address.VPC) bool { return own.ID == vpc.ID })
}

// askLinked finds the holders in one scope, and leaves out those whose VPC has no link.
func askLinked(
	ctx context.Context, api API, queries []address.Query, linkOf func(vpcID string) (string, error),
) (addressReply, error) {
	linked := addressReply{holders: map[address.Query]string{}}
	holders, err := address.Holders(ctx, api, queries)
	if err != nil {
		return linked, err
	}
	held := slices.DeleteFunc(slices.Clone(queries), func(q address.Query) bool { return holders[q] == "" })
	for _, inVPC := range lists.Groups(held, func(q address.Query) string { return q.VPC }) {
		link, err := linkOf(inVPC[0].VPC)
		if err != nil {
			return linked, err
		}
		for _, q := range inVPC {
			if link != "" {
				linked.holders[q] = fmt.Sprintf("%s in %s (which has %s)", holders[q], q.VPC, link)
			}
		}
	}
	return linked, nil
}
