package fakeec2

import (
	"cmp"
	"context"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/sexton/sexton/shared/testkit/sandbox/wire"
)

// The types of fleet. Only Maintain replaces an instance.
const (
	Maintain = types.FleetTypeMaintain
	Request  = types.FleetTypeRequest
	Instant  = types.FleetTypeInstant
)

// Fleet is an EC2 Fleet or a Spot Fleet.
type Fleet struct {
	Type types.FleetType
	Spot bool
	// Ended is set for one that was deleted or cancelled, and left its instances running.
	Ended bool
}

// JoinFleet makes a fleet with the instance as its member, and returns its ID.
func (m *Model) JoinFleet(instanceID string, fleet Fleet) string {
	defer m.lock()()
	prefix, key := "fleet", "aws:ec2:fleet-id"
	if fleet.Spot {
		prefix, key = "sfr", "aws:ec2spot:fleet-request-id"
	}
	id, in := m.ids.Next(prefix), m.mustInstance(instanceID)
	fleet.Type = cmp.Or(fleet.Type, Maintain)
	m.fleets.Put(id, fleet)
	in.Tags[key] = id
	m.register(in)
	return id
}

// DescribeFleets describes EC2 Fleets by ID.
func (m *Model) DescribeFleets(
	_ context.Context, in *ec2.DescribeFleetsInput, _ ...func(*ec2.Options),
) (*ec2.DescribeFleetsOutput, error) {
	if err := wire.Only(in, "FleetIds"); err != nil {
		return nil, err
	}
	defer m.lock()()
	out := &ec2.DescribeFleetsOutput{}
	for _, id := range in.FleetIds {
		fleet, ok := m.fleets.Get(id)
		if !ok || fleet.Spot {
			return nil, wire.Errorf("InvalidFleetId.NotFound", "The fleet ID '%s' does not exist", id)
		}
		state := types.FleetStateCodeActive
		if fleet.Ended {
			state = types.FleetStateCodeDeletedRunning
		}
		out.Fleets = append(out.Fleets, types.FleetData{FleetId: &id, Type: fleet.Type, FleetState: state})
	}
	return out, nil
}

// DescribeSpotFleetRequests describes Spot Fleets by ID.
func (m *Model) DescribeSpotFleetRequests(
	_ context.Context, in *ec2.DescribeSpotFleetRequestsInput, _ ...func(*ec2.Options),
) (*ec2.DescribeSpotFleetRequestsOutput, error) {
	if err := wire.Only(in, "SpotFleetRequestIds"); err != nil {
		return nil, err
	}
	defer m.lock()()
	out := &ec2.DescribeSpotFleetRequestsOutput{}
	for _, id := range in.SpotFleetRequestIds {
		fleet, ok := m.fleets.Get(id)
		if !ok || !fleet.Spot {
			return nil, wire.Errorf("InvalidSpotFleetRequestId.NotFound", "The Spot Fleet request '%s' does not exist", id)
		}
		state := types.BatchStateActive
		if fleet.Ended {
			state = types.BatchStateCancelledRunning
		}
		out.SpotFleetRequestConfigs = append(out.SpotFleetRequestConfigs, types.SpotFleetRequestConfig{
			SpotFleetRequestId: &id, SpotFleetRequestState: state,
			SpotFleetRequestConfig: &types.SpotFleetRequestConfigData{Type: fleet.Type},
		})
	}
	return out, nil
}
