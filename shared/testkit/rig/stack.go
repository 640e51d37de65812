package rig

import (
	"github.com/sexton/sexton/shared/testkit/sandbox"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakesqs"
)

// AsStack shows the functions, with their present settings, as a CloudFormation
// stack. Its rules are named STACK-LogicalID.
func (r *Rig) AsStack(stacks *sandbox.Stacks, name string) *sandbox.Wiring {
	wiring := r.ServeWiring(stacks)
	for id, d := range r.Functions {
		queue := fakesqs.ARN(d.Work)
		lambdaName := stacks.AddFunction(name, string(id), sandbox.Function{Environment: d.Env, Invoke: d.invoke})
		wiring.PutMapping(lambdaName, sandbox.Mapping{QueueARN: queue, State: "Enabled", ReportsItemFailures: true})
		for _, rule := range []string{string(id) + "Rule", string(id) + "Sweep"} {
			stacks.AddResource(name, rule, name+"-"+rule)
			wiring.PutRule(name+"-"+rule, sandbox.Rule{Targets: []string{queue}})
		}
		if bus, rule := name+"-hub", string(id)+"HubRule"; r.Cover().IsHub() {
			stacks.AddResource(name, rule, bus+"|"+name+"-"+rule)
			wiring.PutRule(bus+"/"+name+"-"+rule, sandbox.Rule{Targets: []string{queue}})
		}
	}
	if r.Cover().IsHub() {
		stacks.AddResource(name, "HubBus", name+"-hub")
	}
	return wiring
}
