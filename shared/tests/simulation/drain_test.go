package simulation

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleaners/drain"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/sandbox"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeautoscaling"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakesqs"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakessm"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
)

var drainSeeds = flag.Int("drain-seeds", 3, "how many seeds of draining to run")

const (
	drainTimeout = 30 * time.Minute
	// answerTime allows for a sweep to find a lost event, the steps' timeout, and a crash at each end.
	answerTime = 5*time.Minute + drainTimeout + 15*time.Minute
)

// A fate is what a seed has in store for one instance.
type fate string

const (
	scaledIn     fate = "scaled in"
	eventLost    fate = "scaled in, with its event lost"
	interrupted  fate = "interrupted"
	failing      fate = "scaled in, with a step that fails"
	agentOffline fate = "scaled in, with its agent offline"
	// The rest must never be sent a command.
	falselyNamed fate = "in service, and named by events"
	pooled       fate = "bound for the warm pool"
	keptByTag    fate = "scaled in, with sexton:keep"
	withoutSteps fate = "scaled in, with no steps"
	deadAlready  fate = "scaled in, and terminated at once"
	othersHook   fate = "held by another's hook"
)

var (
	drainedFates = []fate{scaledIn, eventLost, interrupted, failing, agentOffline}
	fates        = append([]fate{falselyNamed, pooled, keptByTag, withoutSteps, deadAlready, othersHook}, drainedFates...)
)

// drainWorld runs the real function over the sandbox. IAM is not enforced, so that only the guards protect.
type drainWorld struct {
	*rig.Rig
	seed   int
	random *rand.Rand
	fates  map[string]fate
	// echoes are events that are delivered again later.
	echoes []string

	mu    sync.Mutex
	calls map[string]int
	// crashed means that the invocation has died, so that none of its calls gets through.
	crashed  bool
	findings []string
	faults   int
}

func TestDrainingHoldsUnderFaults(t *testing.T) {
	t.Parallel()
	seen, faults := map[fate]bool{}, 0
	for seed := *firstSeed; seed < *firstSeed+min(*seeds, *drainSeeds); seed++ {
		w := simulateDrains(t, seed)
		if len(w.findings) > 0 {
			t.Fatalf("%s seed %d: %s\nrepeat it with: go test ./shared/tests/simulation -run DrainingHolds -first %d -seeds 1",
				caught, seed, strings.Join(w.findings, "\n"), seed)
		}
		for _, f := range w.fates {
			seen[f] = true
		}
		faults += w.faults
	}
	t.Logf("%d faults", faults)
	if *seeds > 1 && (len(seen) < len(fates) || faults == 0) {
		t.Errorf("the seeds had %d faults, and only these fates: %v", faults, seen)
	}
}

func simulateDrains(t *testing.T, seed int) *drainWorld {
	t.Helper()
	cloud := must(sandbox.Start(sandbox.Options{Frozen: true}))
	defer func() {
		if err := cloud.Close(); err != nil {
			t.Error(err)
		}
	}()
	w := &drainWorld{
		Rig: must(rig.Deploy(t.Context(), cloud, cleanup.Catalog{drain.Spec}, rig.Env{
			"SEXTON_DRAIN_DOCUMENTS": "stop,push,broken", "SEXTON_DRAIN_TIMEOUT": cleanup.Span(drainTimeout),
		})),
		seed: seed, random: rand.New(rand.NewPCG(uint64(seed), 0)), //nolint:gosec // a seed
		fates: map[string]fate{}, calls: map[string]int{},
	}
	upTo := func(seconds int) time.Duration { return time.Duration(w.random.IntN(seconds)) * time.Second }
	w.SSM.PutDocument("stop", fakessm.Document{Takes: upTo(40)})
	w.SSM.PutDocument("push", fakessm.Document{Takes: upTo(10)})
	w.SSM.PutDocument("broken", fakessm.Document{Fails: true})
	w.SSM.SetLag(upTo(30))
	w.AutoScaling.SetLag(upTo(20))
	w.Gate.SetFaults(w.fault)
	for i := range 4 {
		w.begin(fates[(4*seed+i)%len(fates)])
		w.runFor(t.Context(), upTo(20))
	}
	for range answerTime / (5 * time.Minute) {
		w.Send(drain.Function, w.echoes[w.random.IntN(len(w.echoes))])
		w.runFor(t.Context(), 5*time.Minute)
		w.Sweep()
	}
	for id, f := range w.fates {
		w.judge(id, f)
	}
	for _, report := range w.Journal.Reports() {
		if report.Reason == cleanup.Unexpected || report.Reason == cleanup.Crashed {
			w.findings = append(w.findings, "Sexton itself failed: "+report.Detail)
		}
	}
	return w
}

func (w *drainWorld) begin(f fate) {
	hook, tags := "sexton", map[string]string{drain.Tag: "stop push"}
	switch f { //nolint:exhaustive // The rest are ordinary instances.
	case failing:
		tags[drain.Tag] = "stop broken push"
	case keptByTag:
		tags[cleanup.KeepTagKey] = ""
	case withoutSteps:
		clear(tags)
	case othersHook:
		hook = "theirs"
	}
	id := w.EC2.Launch(fakeec2.Instance{Tags: tags, Spot: fakeec2.OneTime})
	w.AutoScaling.Join(fakeautoscaling.Group{
		Name: id, Hooks: map[string]time.Duration{hook: time.Hour}, Retains: w.random.IntN(2) == 0,
	}, id)
	w.mu.Lock()
	w.fates[id] = f
	w.mu.Unlock()
	announce := func(body string) {
		for w.echoes = append(w.echoes, body); f != eventLost; {
			if w.Send(drain.Function, body); w.random.IntN(3) > 0 {
				break
			}
		}
	}
	action := fakeautoscaling.Action{Instance: id, Group: id, Hook: hook, Token: strings.Repeat("0", 36)}
	switch f { //nolint:exhaustive // The rest are only scaled in.
	case falselyNamed:
		announce(w.Events.SpotWarning(id, "terminate").String())
	case pooled:
		action = w.AutoScaling.ReturnToPool(id)[0]
	case interrupted:
		w.Interrupt(id)
		fallthrough
	default:
		action = w.AutoScaling.ScaleIn(id)[0]
	}
	if f == deadAlready {
		w.EC2.Terminate(id)
	}
	if f == agentOffline {
		w.SSM.SetAgent(id, fakessm.Offline)
	}
	announce(w.Events.LifecycleAction(action).String())
}

// fault depends on the seed and on how often the call has been made, and not on the order of calls made together.
func (w *drainWorld) fault(call gate.Call) gate.Fault {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.crashed {
		return gate.Deny
	}
	odds := uint32(150)
	if call.Action == "SendCommand" {
		odds = 12
		if id := path.Base(call.Also[0].Resource); !slices.Contains(drainedFates, w.fates[id]) {
			w.findings = append(w.findings, fmt.Sprintf("a command was sent to an instance %s", w.fates[id]))
		}
	}
	w.calls[call.Action]++
	hash := fnv.New32()
	fmt.Fprint(hash, w.calls[call.Action], call.Action, w.seed, "drain")
	draw := int(hash.Sum32() >> 8 % odds)
	faults := []gate.Fault{gate.FailBefore, gate.FailAfter, gate.Throttle, gate.FailAfter}
	if draw >= len(faults) {
		return gate.None
	}
	w.faults, w.crashed = w.faults+1, draw == len(faults)-1
	return faults[draw]
}

func (w *drainWorld) runFor(ctx context.Context, d time.Duration) {
	f, end := w.Functions[drain.Function], w.Clock.Now().Add(d)
	for due, ok := w.SQS.NextVisible(f.Work); ok && !due.After(end); due, ok = w.SQS.NextVisible(f.Work) {
		w.Clock.AdvanceTo(due)
		// A crash is an error, after which the batch returns.
		_, _ = w.SQS.Deliver(ctx, f.Work, f.Spec.Lambda.Batch, func(ctx context.Context, batch []byte) ([]byte, error) {
			reply, err := f.Invoke(ctx, batch)
			w.mu.Lock()
			defer w.mu.Unlock()
			if w.crashed {
				w.crashed, err = false, errors.New("the process died")
			}
			return reply, err
		})
	}
	w.Clock.AdvanceTo(end)
}

func (w *drainWorld) judge(id string, f fate) {
	find := func(format string, args ...any) {
		w.findings = append(w.findings, fmt.Sprintf("an instance %s: %s (%s)",
			f, fmt.Sprintf(format, args...), w.Journal.Last(id).Detail))
	}
	var ran []string
	for _, command := range w.SSM.Commands(id) {
		ran = append(ran, command.Document)
	}
	want := map[fate]string{
		scaledIn: "stop push", eventLost: "stop push", interrupted: "stop push", failing: "stop broken", agentOffline: "stop",
	}[f]
	if got := strings.Join(ran, " "); got != want {
		find("it ran %q, and should have run %q", got, want)
	}

	fails := f == failing || f == agentOffline
	switch action := w.AutoScaling.Action(id, "sexton"); {
	case f == othersHook && w.AutoScaling.Action(id, "theirs").Result != "":
		find("that hook was answered")
	case f == othersHook, f == falselyNamed:
	case action.Result == fakeautoscaling.Abandon && fails &&
		w.AutoScaling.State(id) == "Terminating:Retained", action.Result == fakeautoscaling.Continue:
	default:
		find("its hook has the answer %q after %s", action.Result, answerTime)
	}

	lettered := slices.ContainsFunc(w.DeadLetters(drain.Function), func(m fakesqs.Message) bool {
		return strings.Contains(m.Body, id)
	})
	if lettered != fails {
		find("it has a dead letter: %t", lettered)
	}
}
