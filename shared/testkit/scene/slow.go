package scene

import (
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
)

// maxColdInvocations turns a sweep that starts again each time into a failure.
const maxColdInvocations = 30

// Slowing makes each call of an action take that long on the sandbox's clock, until StopBreaking.
func (w World) Slowing(action string, each time.Duration) {
	w.Gate.SetFaults(func(c gate.Call) gate.Fault {
		if c.Action == action {
			w.Clock.Advance(each)
		}
		return gate.None
	})
}

// InvokeCold gives a function one batch in a new container, and reports whether its queue still has any work.
func (w World) InvokeCold(name cleanup.Function) (more bool) {
	w.T.Helper()
	queue := w.Functions[name].Work
	if due, waiting := w.SQS.NextVisible(queue); waiting {
		w.Clock.AdvanceTo(due)
	}
	w.Must(w.Configure(nil))
	_, err := w.Deliver(w.T.Context(), name)
	w.Must(err)
	return w.SQS.Len(queue) > 0
}

// SettleCold empties a function's queue, with a new container for each batch, and returns how many that took.
func (w World) SettleCold(name cleanup.Function) (invocations int) {
	w.T.Helper()
	for invocations = 1; w.InvokeCold(name); invocations++ {
		if invocations == maxColdInvocations {
			w.T.Fatalf("%s still has work after %d invocations", name, invocations)
		}
	}
	return invocations
}
