// Package fakeautoscaling models the part of EC2 Auto Scaling that cleanup needs.
// Methods named after API calls have the SDK's signatures.
package fakeautoscaling

import (
	"maps"
	"net/http"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling/schemas"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
	"github.com/sexton/sexton/shared/testkit/sandbox/internal/ordered"
	"github.com/sexton/sexton/shared/testkit/sandbox/wire"
)

// Model is one region of Auto Scaling. It is safe for concurrent use.
type Model struct {
	now       func() time.Time
	terminate func(instanceID string)

	mu             sync.Mutex
	groups         ordered.Map[types.AutoScalingGroup]
	configurations ordered.Map[types.LaunchConfiguration]
	hooked         map[string]Group
	members        map[string]*member
	lag            time.Duration
	issued         uint64
}

// New returns an empty region. It calls terminate when a group lets an instance go.
func New(now func() time.Time, terminate func(instanceID string)) *Model {
	return &Model{now: now, terminate: terminate, hooked: map[string]Group{}, members: map[string]*member{}}
}

func (m *Model) lock() (unlock func()) {
	m.mu.Lock()
	m.expire()
	return m.mu.Unlock
}

// Handler serves the model over the query protocol, behind g.
func (m *Model) Handler(scope gate.Scope, g *gate.Gate) http.Handler {
	operations := m.hookOperations(scope)
	maps.Copy(operations, map[string]wire.Operation{
		"DescribeAutoScalingGroups": wire.Op(m.DescribeAutoScalingGroups, nil).
			Shapes(schemas.AutoScalingGroupNamesType, schemas.AutoScalingGroupsType),
		"DescribeLaunchConfigurations": wire.Op(m.DescribeLaunchConfigurations, nil).
			Shapes(schemas.LaunchConfigurationNamesType, schemas.LaunchConfigurationsType),
	})
	return wire.Service{Name: gate.AutoScaling, Protocol: wire.Query, Gate: g, Operations: operations}
}
