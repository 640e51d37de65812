package fakeec2

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/sexton/sexton/shared/testkit/sandbox/wire"
)

// TerminateInstances terminates the instances, or none if any is protected:
// they all share one availability zone.
func (m *Model) TerminateInstances(
	_ context.Context, in *ec2.TerminateInstancesInput, _ ...func(*ec2.Options),
) (*ec2.TerminateInstancesOutput, error) {
	if err := wire.Only(in, "InstanceIds"); err != nil {
		return nil, err
	}
	defer m.lock()()
	changes, err := m.move(in.InstanceIds, refuseTermination, ShuttingDown, Terminated)
	if err != nil {
		return nil, err
	}
	return &ec2.TerminateInstancesOutput{TerminatingInstances: changes}, nil
}

// StopInstances stops the instances, or none if any cannot be stopped.
func (m *Model) StopInstances(
	_ context.Context, in *ec2.StopInstancesInput, _ ...func(*ec2.Options),
) (*ec2.StopInstancesOutput, error) {
	if err := wire.Only(in, "InstanceIds"); err != nil {
		return nil, err
	}
	defer m.lock()()
	changes, err := m.move(in.InstanceIds, refuseStop, Stopping, Stopped)
	if err != nil {
		return nil, err
	}
	return &ec2.StopInstancesOutput{StoppingInstances: changes}, nil
}

func (m *Model) move(
	wanted []string, refuse func(*Instance) error, passing, final State,
) ([]types.InstanceStateChange, error) {
	found, err := m.named(wanted...)
	if err != nil {
		return nil, err
	}
	for _, in := range found {
		if err := refuse(in); err != nil {
			return nil, err
		}
	}
	takes := m.timing.ShuttingDown
	if passing == Stopping {
		takes = m.timing.Stopping
	}
	var changes []types.InstanceStateChange
	for _, in := range found {
		change := types.InstanceStateChange{
			InstanceId: new(in.ID), PreviousState: sdkState(in.State), CurrentState: sdkState(in.State),
		}
		if in.State != passing && in.State != final {
			m.begin(in, passing, final, takes)
			change.CurrentState = sdkState(passing)
		}
		changes = append(changes, change)
	}
	return changes, nil
}

func refuseTermination(in *Instance) error {
	switch {
	case in.State == ShuttingDown || in.State == Terminated:
		return nil
	case in.TerminationProtected:
		return protected(in, "terminated", "disableApiTermination")
	case in.StopProtected:
		return protected(in, "terminated", "disableApiStop")
	}
	return nil
}

func refuseStop(in *Instance) error {
	switch {
	case in.Spot == OneTime:
		return wire.Errorf("UnsupportedOperation",
			"You can't stop the Spot Instance '%s' because it is associated with a one-time Spot Instance request.", in.ID)
	case in.State == Pending || in.State == ShuttingDown || in.State == Terminated:
		return wire.Errorf("IncorrectInstanceState",
			"This instance '%s' is not in a state from which it can be stopped.", in.ID)
	case in.StopProtected:
		return protected(in, "stopped", "disableApiStop")
	}
	return nil
}

func protected(in *Instance, verb, attribute string) error {
	return wire.Errorf("OperationNotPermitted",
		"The instance '%s' may not be %s. Modify its '%s' instance attribute and try again.", in.ID, verb, attribute)
}
