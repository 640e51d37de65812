// Package fakeautoscaling models the part of EC2 Auto Scaling that cleanup needs.
// Methods named after API calls have the SDK's signatures.
package fakeautoscaling

import (
	"net/http"
	"sync"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling/schemas"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
	"github.com/sexton/sexton/shared/testkit/sandbox/internal/ordered"
	"github.com/sexton/sexton/shared/testkit/sandbox/wire"
)

// Model is one region of Auto Scaling. It is safe for concurrent use.
type Model struct {
	mu             sync.Mutex
	groups         ordered.Map[types.AutoScalingGroup]
	configurations ordered.Map[types.LaunchConfiguration]
}

// New returns an empty region.
func New() *Model { return &Model{} }

func (m *Model) lock() (unlock func()) {
	m.mu.Lock()
	return m.mu.Unlock
}

// Handler serves the model over the query protocol, behind g.
func (m *Model) Handler(g *gate.Gate) http.Handler {
	return wire.Service{Name: gate.AutoScaling, Protocol: wire.Query, Gate: g, Operations: map[string]wire.Operation{
		"DescribeAutoScalingGroups": wire.Op(m.DescribeAutoScalingGroups, nil).
			Shapes(schemas.AutoScalingGroupNamesType, schemas.AutoScalingGroupsType),
		"DescribeLaunchConfigurations": wire.Op(m.DescribeLaunchConfigurations, nil).
			Shapes(schemas.LaunchConfigurationNamesType, schemas.LaunchConfigurationsType),
	}}
}
