// Package fakeimagebuilder models the configurations of EC2 Image Builder.
// Methods named after API calls have the SDK's signatures.
package fakeimagebuilder

import (
	"context"
	"net/http"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	ib "github.com/aws/aws-sdk-go-v2/service/imagebuilder"
	"github.com/aws/aws-sdk-go-v2/service/imagebuilder/types"

	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
	"github.com/sexton/sexton/shared/testkit/sandbox/internal/ordered"
	"github.com/sexton/sexton/shared/testkit/sandbox/wire"
)

const pageSize = 25

var (
	errBadToken = wire.Errorf("InvalidRequestException", "The nextToken is not valid.")
	errNotFound = wire.Errorf("ResourceNotFoundException", "The configuration does not exist.")
)

// Model is one region of Image Builder. It is safe for concurrent use.
type Model struct {
	scope gate.Scope

	mu sync.Mutex
	// Both are keyed by ARN.
	infrastructures ordered.Map[types.InfrastructureConfiguration]
	distributions   ordered.Map[types.DistributionConfiguration]
}

// New returns a region with no configurations.
func New(scope gate.Scope) *Model { return &Model{scope: scope} }

// Handler serves the model behind g.
func (m *Model) Handler(g *gate.Gate) http.Handler {
	return wire.Service{Name: gate.ImageBuilder, Protocol: wire.CamelJSON, Gate: g, Operations: map[string]wire.Operation{
		"ListInfrastructureConfigurations": wire.Op(m.ListInfrastructureConfigurations, nil).
			Route("POST /ListInfrastructureConfigurations"),
		"GetInfrastructureConfiguration": wire.Op(m.GetInfrastructureConfiguration, nil).
			Route("GET /GetInfrastructureConfiguration"),
		"ListDistributionConfigurations": wire.Op(m.ListDistributionConfigurations, nil).
			Route("POST /ListDistributionConfigurations"),
		"GetDistributionConfiguration": wire.Op(m.GetDistributionConfiguration, nil).
			Route("GET /GetDistributionConfiguration"),
	}}
}

// PutInfrastructure adds an infrastructure configuration, or replaces the one of that name.
func (m *Model) PutInfrastructure(name, keyPair string, groupIDs ...string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	arn := m.scope.ARN(gate.ImageBuilder, "infrastructure-configuration/"+name)
	m.infrastructures.Put(arn, types.InfrastructureConfiguration{
		Arn: &arn, Name: &name, KeyPair: &keyPair, SecurityGroupIds: groupIDs,
	})
}

// PutDistribution adds a distribution configuration, or replaces the one of that name.
func (m *Model) PutDistribution(name string, distributions ...types.Distribution) {
	m.mu.Lock()
	defer m.mu.Unlock()
	arn := m.scope.ARN(gate.ImageBuilder, "distribution-configuration/"+name)
	m.distributions.Put(arn, types.DistributionConfiguration{Arn: &arn, Name: &name, Distributions: distributions})
}

// HasRole reports whether the account has a role that came with its first configuration.
func (m *Model) HasRole(name string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return name == "AWSServiceRoleForImageBuilder" && m.infrastructures.Len()+m.distributions.Len() > 0
}

// ListInfrastructureConfigurations gives summaries, which leave out the key pair and the groups.
func (m *Model) ListInfrastructureConfigurations(
	_ context.Context, in *ib.ListInfrastructureConfigurationsInput, _ ...func(*ib.Options),
) (*ib.ListInfrastructureConfigurationsOutput, error) {
	if err := wire.Only(in, "NextToken"); err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	found, next, ok := m.infrastructures.Page(in.NextToken, pageSize, nil)
	if !ok {
		return nil, errBadToken
	}
	out := &ib.ListInfrastructureConfigurationsOutput{NextToken: next}
	for _, one := range found {
		out.InfrastructureConfigurationSummaryList = append(out.InfrastructureConfigurationSummaryList,
			types.InfrastructureConfigurationSummary{Arn: one.Arn, Name: one.Name})
	}
	return out, nil
}

// GetInfrastructureConfiguration describes one.
func (m *Model) GetInfrastructureConfiguration(
	_ context.Context, in *ib.GetInfrastructureConfigurationInput, _ ...func(*ib.Options),
) (*ib.GetInfrastructureConfigurationOutput, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	one, found := m.infrastructures.Get(aws.ToString(in.InfrastructureConfigurationArn))
	if !found {
		return nil, errNotFound
	}
	return &ib.GetInfrastructureConfigurationOutput{InfrastructureConfiguration: &one}, nil
}

// ListDistributionConfigurations gives summaries, which leave out the launch templates.
func (m *Model) ListDistributionConfigurations(
	_ context.Context, in *ib.ListDistributionConfigurationsInput, _ ...func(*ib.Options),
) (*ib.ListDistributionConfigurationsOutput, error) {
	if err := wire.Only(in, "NextToken"); err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	found, next, ok := m.distributions.Page(in.NextToken, pageSize, nil)
	if !ok {
		return nil, errBadToken
	}
	out := &ib.ListDistributionConfigurationsOutput{NextToken: next}
	for _, one := range found {
		out.DistributionConfigurationSummaryList = append(out.DistributionConfigurationSummaryList,
			types.DistributionConfigurationSummary{Arn: one.Arn, Name: one.Name})
	}
	return out, nil
}

// GetDistributionConfiguration describes one.
func (m *Model) GetDistributionConfiguration(
	_ context.Context, in *ib.GetDistributionConfigurationInput, _ ...func(*ib.Options),
) (*ib.GetDistributionConfigurationOutput, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	one, found := m.distributions.Get(aws.ToString(in.DistributionConfigurationArn))
	if !found {
		return nil, errNotFound
	}
	return &ib.GetDistributionConfigurationOutput{DistributionConfiguration: &one}, nil
}
