package simulation

import (
	"context"
	"errors"
	"time"

	"github.com/aws/smithy-go"

	"github.com/sexton/sexton/shared/clients/awsapi"
	"github.com/sexton/sexton/shared/tests/simulation/truth"
)

// fault is what goes wrong with one call.
type fault string

const (
	healthy    fault = ""
	failBefore fault = "fails before its effect"
	failAfter  fault = "fails after its effect"
	throttle   fault = "is throttled"
	deny       fault = "is denied"
	proxy      fault = "is answered by a proxy"
	slow       fault = "is slow"
	hangBefore fault = "hangs with no effect"
	hangAfter  fault = "hangs after its effect"
	dieBefore  fault = "kills the function before its effect"
	dieAfter   fault = "kills the function after its effect"
)

const (
	codeThrottled = "ThrottlingException"
	codeProxy     = "BadGateway"
	codeDenied    = "AccessDeniedException"
)

// callTimeout is the limit that the real clients put on each call.
const callTimeout = 10 * time.Second

var (
	passingFaults = []fault{failBefore, failAfter, throttle, proxy, slow, hangBefore, hangAfter, dieBefore, dieAfter}
	errDead       = errors.New("the function has died")
)

func (f fault) when(strikes bool) fault {
	if strikes {
		return f
	}
	return healthy
}

func (f fault) takesEffect() bool {
	return f == healthy || f == slow || f == failAfter || f == hangAfter || f == dieAfter
}

func (f fault) err() error {
	switch f {
	case healthy, slow:
		return nil
	case throttle:
		return &smithy.GenericAPIError{Code: codeThrottled}
	case deny:
		return &smithy.GenericAPIError{Code: codeDenied}
	case proxy:
		return &smithy.GenericAPIError{Code: codeProxy}
	case hangBefore, hangAfter:
		return context.DeadlineExceeded
	default:
		return &smithy.GenericAPIError{Code: "InternalError"}
	}
}

// operation names a call.
type operation struct {
	service, name string
	deletes       bool
}

// call is the one way from the product to the world. Time passes before and
// after the effect, and with it other invocations run and the world changes.
func (inv *invocation) call(ctx context.Context, op operation, effect func(truth.Call) error) error {
	if inv.Died || inv.halted {
		return errDead
	}
	sent := now()
	deadline, limited := ctx.Deadline()
	if limited && !sent.Before(deadline) {
		return context.DeadlineExceeded
	}
	inv.calls++
	f := inv.faults(op)
	if inv.ambush(op) && f == healthy && inv.chance(50) {
		f = slow
	}
	takes := inv.latency(f)
	if limited && !sent.Add(takes).Before(deadline) {
		// Ending just past the deadline lets the context's own timer fire first.
		takes, f = deadline.Sub(sent)+time.Microsecond, pick(inv.world, hangBefore, hangAfter)
	}
	if f != healthy {
		inv.Troubled = true
		inv.tally["a call "+string(f)]++
		inv.note("%s: %s %s %s", inv.Name, op.service, op.name, f)
	}

	var err error
	there := takes * time.Duration(inv.rand.IntN(5)) / 4
	inv.sleep(there)
	if f.takesEffect() {
		err = effect(truth.Call{Invocation: inv.Invocation, Sent: sent, Answered: f.err() == nil})
	}
	inv.sleep(takes - there)
	inv.Died = f == dieBefore || f == dieAfter
	if f.err() != nil {
		return f.err()
	}
	return err
}

// classified is call for the clients that classify their own errors.
func (inv *invocation) classified(ctx context.Context, op operation, effect func(truth.Call) error) error {
	return awsapi.Wrap(inv.call(ctx, op, effect), "%s %s", op.service, op.name)
}

func (w *world) latency(f fault) time.Duration {
	switch f {
	case hangBefore, hangAfter:
		return callTimeout
	case slow:
		return w.between(w.slowAtLeast, callTimeout-time.Second)
	default:
		return w.between(5*time.Millisecond, 150*time.Millisecond)
	}
}

// randomFaults strikes a share of all calls, and every call to one service for a spell.
func (w *world) randomFaults() func(operation) fault {
	percent := pick(w, 0, 2, 2, 6, 15)
	service := pick(w, "", "", "ec2", "ledger", "ledger", "sqs", "chef", "efs", "cloudwatch", "deletes", "all")
	spell := pick(w, deny, failBefore, throttle, proxy, slow, slow)
	from := now().Add(w.between(0, 2*time.Hour))
	until := from.Add(pick(w, 10*time.Minute, 40*time.Minute, 150*time.Minute))
	return func(op operation) fault {
		struck := service == op.service || service == "all" || service == "deletes" && op.deletes
		switch t := now(); {
		case struck && t.After(from) && t.Before(until):
			w.tally["an outage"]++
			return spell
		case w.chance(percent):
			return pick(w, passingFaults...)
		}
		return healthy
	}
}

func noFaults(operation) fault { return healthy }
