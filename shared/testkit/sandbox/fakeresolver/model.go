// Package fakeresolver models which Resolver rules and Route 53 Profiles a region's VPCs have, and
// what the account shares. Methods named after API calls have the SDK's signatures.
package fakeresolver

import (
	"context"
	"net/http"
	"slices"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ram"
	ramtypes "github.com/aws/aws-sdk-go-v2/service/ram/types"
	"github.com/aws/aws-sdk-go-v2/service/route53profiles"
	profiletypes "github.com/aws/aws-sdk-go-v2/service/route53profiles/types"
	"github.com/aws/aws-sdk-go-v2/service/route53resolver"
	"github.com/aws/aws-sdk-go-v2/service/route53resolver/types"

	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
	"github.com/sexton/sexton/shared/testkit/sandbox/wire"
)

// The services, named as IAM names them.
const (
	Resolver = "route53resolver"
	Profiles = "route53profiles"
	Shares   = "ram"
)

// Model is safe for concurrent use.
type Model struct {
	mu       sync.Mutex
	rules    map[string][]string
	profiles map[string]string
	shares   []ramtypes.ResourceShare
}

// New returns a region whose VPCs have only the rule that AWS gives them.
func New() *Model { return &Model{rules: map[string][]string{}, profiles: map[string]string{}} }

// AssociateRule gives a VPC a Resolver rule.
func (m *Model) AssociateRule(vpcID, ruleID string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.rules[vpcID] = append(m.rules[vpcID], ruleID)
}

// AssociateProfile gives a VPC its one Profile.
func (m *Model) AssociateProfile(vpcID, profileID string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.profiles[vpcID] = profileID
}

// AddShare gives the account a resource share. RAM goes on listing one that is deleted.
func (m *Model) AddShare(arn string, status ramtypes.ResourceShareStatus) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.shares = append(m.shares, ramtypes.ResourceShare{ResourceShareArn: &arn, Status: status})
}

// GetResourceShares lists the account's own.
func (m *Model) GetResourceShares(
	_ context.Context, in *ram.GetResourceSharesInput, _ ...func(*ram.Options),
) (*ram.GetResourceSharesOutput, error) {
	if in.ResourceOwner != ramtypes.ResourceOwnerSelf {
		return nil, wire.Unsupportedf("the shares of %s", in.ResourceOwner)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return &ram.GetResourceSharesOutput{ResourceShares: slices.Clone(m.shares)}, wire.Only(in, "ResourceOwner")
}

// ListResolverRuleAssociations lists one VPC's.
func (m *Model) ListResolverRuleAssociations(
	_ context.Context, in *route53resolver.ListResolverRuleAssociationsInput, _ ...func(*route53resolver.Options),
) (*route53resolver.ListResolverRuleAssociationsOutput, error) {
	if len(in.Filters) != 1 || aws.ToString(in.Filters[0].Name) != "VPCId" || len(in.Filters[0].Values) != 1 {
		return nil, wire.Unsupportedf("any filter of rule associations but one VPCId")
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	vpcID, out := in.Filters[0].Values[0], &route53resolver.ListResolverRuleAssociationsOutput{}
	for _, rule := range append([]string{"rslvr-autodefined-rr-internet-resolver"}, m.rules[vpcID]...) {
		out.ResolverRuleAssociations = append(out.ResolverRuleAssociations, types.ResolverRuleAssociation{
			VPCId: &vpcID, ResolverRuleId: &rule, Status: types.ResolverRuleAssociationStatusComplete,
		})
	}
	return out, nil
}

// ListProfileAssociations lists one VPC's.
func (m *Model) ListProfileAssociations(
	_ context.Context, in *route53profiles.ListProfileAssociationsInput, _ ...func(*route53profiles.Options),
) (*route53profiles.ListProfileAssociationsOutput, error) {
	if err := wire.Only(in, "ResourceId"); err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	out := &route53profiles.ListProfileAssociationsOutput{}
	if profile, found := m.profiles[aws.ToString(in.ResourceId)]; found {
		out.ProfileAssociations = []profiletypes.ProfileAssociation{
			{ResourceId: in.ResourceId, ProfileId: &profile, Status: profiletypes.ProfileStatusComplete},
		}
	}
	return out, nil
}

// ResolverHandler serves the rules behind g.
func (m *Model) ResolverHandler(g *gate.Gate) http.Handler {
	return wire.Service{Name: Resolver, Protocol: wire.JSON, Gate: g, Operations: map[string]wire.Operation{
		"ListResolverRuleAssociations": wire.Op(m.ListResolverRuleAssociations, nil),
	}}
}

// ProfilesHandler serves the Profiles behind g.
func (m *Model) ProfilesHandler(g *gate.Gate) http.Handler {
	return wire.Service{Name: Profiles, Protocol: wire.RESTJSON, Gate: g, Operations: map[string]wire.Operation{
		"ListProfileAssociations": wire.Op(m.ListProfileAssociations, nil).Route("GET /profileassociations"),
	}}
}

// SharesHandler serves the shares behind g.
func (m *Model) SharesHandler(g *gate.Gate) http.Handler {
	return wire.Service{Name: Shares, Protocol: wire.CamelJSON, Gate: g, Operations: map[string]wire.Operation{
		"GetResourceShares": wire.Op(m.GetResourceShares, nil).Route("POST /getresourceshares"),
	}}
}
