// Package fakeecs models the clusters and services of ECS. Methods named after API calls have the SDK's signatures.
package fakeecs

import (
	"context"
	"net/http"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
	"github.com/sexton/sexton/shared/testkit/sandbox/internal/ordered"
	"github.com/sexton/sexton/shared/testkit/sandbox/wire"
)

const (
	// clustersPerPage is short, as the service's pages may be, so that a few clusters take several.
	clustersPerPage = 2
	maxDescribed    = 10
)

var errBadToken = wire.Errorf("InvalidParameterException", "Invalid token.")

// Model is one region of ECS. It is safe for concurrent use.
type Model struct {
	scope gate.Scope

	mu sync.Mutex
	// Both are keyed by ARN.
	clusters ordered.Map[string]
	services ordered.Map[types.Service]
}

// New returns a region with no clusters.
func New(scope gate.Scope) *Model { return &Model{scope: scope} }

// Handler serves the model behind g.
func (m *Model) Handler(g *gate.Gate) http.Handler {
	return wire.Service{Name: gate.ECS, Protocol: wire.CamelRPC, Gate: g, Operations: map[string]wire.Operation{
		"ListClusters":     wire.Op(m.ListClusters, nil),
		"ListServices":     wire.Op(m.ListServices, nil),
		"DescribeServices": wire.Op(m.DescribeServices, nil),
	}}
}

// PutService adds a service and its cluster, or replaces the service of that name.
func (m *Model) PutService(cluster, name string, service types.Service) {
	m.mu.Lock()
	defer m.mu.Unlock()
	clusterARN, arn := m.scope.ARN(gate.ECS, "cluster/"+cluster), m.scope.ARN(gate.ECS, "service/"+cluster+"/"+name)
	service.ClusterArn, service.ServiceArn = &clusterARN, &arn
	m.clusters.Put(clusterARN, clusterARN)
	m.services.Put(arn, service)
}

// HasRole reports whether the account has a role that came with its first cluster.
func (m *Model) HasRole(name string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return name == "AWSServiceRoleForECS" && m.clusters.Len() > 0
}

// ListClusters lists every cluster.
func (m *Model) ListClusters(
	_ context.Context, in *ecs.ListClustersInput, _ ...func(*ecs.Options),
) (*ecs.ListClustersOutput, error) {
	if err := wire.Only(in, "NextToken"); err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	found, next, ok := m.clusters.Page(in.NextToken, clustersPerPage, nil)
	if !ok {
		return nil, errBadToken
	}
	return &ecs.ListClustersOutput{ClusterArns: found, NextToken: next}, nil
}

// ListServices lists a cluster's. It includes the deleted, as if each went just after the listing.
func (m *Model) ListServices(
	_ context.Context, in *ecs.ListServicesInput, _ ...func(*ecs.Options),
) (*ecs.ListServicesOutput, error) {
	if err := wire.Only(in, "Cluster", "MaxResults", "NextToken"); err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	inCluster := func(service types.Service) bool { return *service.ClusterArn == aws.ToString(in.Cluster) }
	found, next, ok := m.services.Page(in.NextToken, int(aws.ToInt32(in.MaxResults)), inCluster)
	if !ok {
		return nil, errBadToken
	}
	out := &ecs.ListServicesOutput{NextToken: next}
	for _, service := range found {
		out.ServiceArns = append(out.ServiceArns, *service.ServiceArn)
	}
	return out, nil
}

// DescribeServices takes ARNs. A service that was put with no status is given as a failure, as one long deleted is.
func (m *Model) DescribeServices(
	_ context.Context, in *ecs.DescribeServicesInput, _ ...func(*ecs.Options),
) (*ecs.DescribeServicesOutput, error) {
	if err := wire.Only(in, "Cluster", "Services"); err != nil {
		return nil, err
	}
	if len(in.Services) == 0 || len(in.Services) > maxDescribed {
		return nil, wire.Errorf("InvalidParameterException", "services must have 1 to %d items.", maxDescribed)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	out := &ecs.DescribeServicesOutput{}
	for _, arn := range in.Services {
		if service, _ := m.services.Get(arn); service.Status != nil && *service.ClusterArn == aws.ToString(in.Cluster) {
			out.Services = append(out.Services, service)
		} else {
			out.Failures = append(out.Failures, types.Failure{Arn: &arn, Reason: new("MISSING")})
		}
	}
	return out, nil
}
