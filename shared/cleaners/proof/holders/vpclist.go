package holders

import (
	"context"
	"slices"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/lists"
	"github.com/sexton/sexton/shared/clients/address"
)

// vpcsTrusted is how long another scope's list of VPCs stands. VPCs are seldom
// made, and without the list every private address would cost a call in every scope.
const vpcsTrusted = time.Hour

// scopeVPCs are the VPCs that one scope last listed.
type scopeVPCs struct {
	scope cleanup.Scope
	vpcs  []address.VPC
	// err is set if the list is old and the scope did not give a new one. With neverListed there is no old one.
	err         error
	neverListed bool
	// alwaysRefused is set if there is no old list, and the scope denies Sexton a new one.
	alwaysRefused bool
}

func vpcsKey(scope cleanup.Scope) cleanup.FactKey {
	return cleanup.FactKey{Subject: "vpcs", Name: scope.Path(), Shared: true}
}

// allVPCs lists each scope's VPCs, and the asker's own afresh.
func (l *Lookup) allVPCs(ctx context.Context, facts cleanup.Facts, from cleanup.Scope) ([]scopeVPCs, error) {
	scopes, err := l.Scopes.All(ctx)
	if err != nil {
		return nil, err
	}
	stored := map[cleanup.FactKey]cleanup.Fact{}
	if len(scopes) > 1 {
		rows, err := facts.AllShared(ctx, vpcsKey(from).Subject)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			stored[cleanup.FactKey{Subject: row.Subject, Name: row.Name, Shared: true}] = row
		}
	}
	var all []scopeVPCs
	var due []cleanup.Scope
	for _, scope := range scopes {
		vpcs, unreadable := cleanup.FactIn[[]address.VPC](stored, vpcsKey(scope))
		if scope != from && unreadable == nil && l.isRecent(stored[vpcsKey(scope)]) {
			all = append(all, scopeVPCs{scope: scope, vpcs: vpcs})
		} else {
			due = append(due, scope)
		}
	}
	replies, err := ask(ctx, l, from, due, func(ctx context.Context, scope cleanup.Scope) ([]address.VPC, error) {
		return address.AllVPCs(ctx, l.EC2(scope))
	})
	if err != nil {
		return nil, err
	}
	var learned []cleanup.Fact
	for _, r := range replies {
		old, wasListed := stored[vpcsKey(r.scope)]
		switch {
		case r.err == nil:
			if all = append(all, scopeVPCs{scope: r.scope, vpcs: r.found}); r.scope != from {
				learned = append(learned, cleanup.NewFact(vpcsKey(r.scope), l.Now().UnixMilli(), r.found))
			}
		case wasListed:
			vpcs, unreadable := cleanup.ReadFact[[]address.VPC](old)
			all = append(all, scopeVPCs{scope: r.scope, vpcs: vpcs, err: r.err, neverListed: unreadable != nil})
		case !r.notEnabled():
			refused := cleanup.Classify(r.err).Reason == cleanup.Forbidden
			all = append(all, scopeVPCs{scope: r.scope, err: r.err, neverListed: true, alwaysRefused: refused})
		}
	}
	return leaveToOwners(all), l.save(ctx, facts, learned)
}

func (l *Lookup) isRecent(list cleanup.Fact) bool {
	return l.Now().Sub(time.UnixMilli(list.Rank)) < vpcsTrusted
}

// leaveToOwners takes a shared VPC off the other accounts' lists where its owner can be asked, who sees all of it.
func leaveToOwners(all []scopeVPCs) []scopeVPCs {
	owned := map[string]bool{}
	for _, k := range all {
		for _, vpc := range k.vpcs {
			owned[vpc.ID] = owned[vpc.ID] || vpc.OwnerAccount == k.scope.Account
		}
	}
	return lists.Map(all, func(k scopeVPCs) scopeVPCs {
		k.vpcs = slices.DeleteFunc(slices.Clone(k.vpcs), func(vpc address.VPC) bool {
			return owned[vpc.ID] && vpc.OwnerAccount != k.scope.Account
		})
		return k
	})
}
