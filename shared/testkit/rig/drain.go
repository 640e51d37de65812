package rig

import (
	"github.com/sexton/sexton/shared/cleaners/drain"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
)

// ScaleIn has an instance's group begin to terminate it, and queues the event of each hook.
func (r *Rig) ScaleIn(instanceID string) {
	for _, action := range r.AutoScaling.ScaleIn(instanceID) {
		r.Send(drain.Function, r.Events.LifecycleAction(action).String())
	}
}

// Interrupt marks a Spot instance for termination, and queues its warning.
func (r *Rig) Interrupt(instanceID string) {
	r.EC2.Update(instanceID, func(in *fakeec2.Instance) { in.SpotStatus = "marked-for-termination" })
	r.Send(drain.Function, r.Events.SpotWarning(instanceID, "terminate").String())
}
