// Package gate is the one place that every call to the sandbox passes. It
// records calls, and delays, throttles, denies or breaks them on request.
package gate

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"
)

// Gate is safe for concurrent use. Its hooks run with no lock held, so they may
// use the gate and the models, and they may run concurrently.
type Gate struct {
	now    func() time.Time
	closed chan struct{}
	close  func()

	mu         sync.Mutex
	hooks      hooks
	limits     limits
	calls      []Call
	fired      map[Fault]int
	unexpected []string
}

type hooks struct {
	latency time.Duration
	before  func(Call)
	allow   func(Call) bool
	fault   func(Call) Fault
}

// New returns a gate that lets everything through. Rate limits follow now.
func New(now func() time.Time) *Gate {
	g := &Gate{now: now, closed: make(chan struct{}), fired: map[Fault]int{}}
	g.close = sync.OnceFunc(func() { close(g.closed) })
	return g
}

// SetLatency delays every call by d of real time.
func (g *Gate) SetLatency(d time.Duration) { g.locked(func() { g.hooks.latency = d }) }

// SetBefore runs f just before each call, to stage a race. Nil removes it.
func (g *Gate) SetBefore(f func(Call)) { g.locked(func() { g.hooks.before = f }) }

// SetAuthorizer denies each call that allow refuses. Nil removes it.
func (g *Gate) SetAuthorizer(allow func(Call) bool) { g.locked(func() { g.hooks.allow = allow }) }

// SetFaults lets choose pick a fault for each call. Nil removes it.
func (g *Gate) SetFaults(choose func(Call) Fault) { g.locked(func() { g.hooks.fault = choose }) }

// Enter admits a call, records it and returns its fate, which the caller must
// carry out. For Hang it returns once ctx ends or the gate closes. It takes a
// function because the resource's tags must be read after the SetBefore hook.
func (g *Gate) Enter(ctx context.Context, describe func() Call) Fault {
	var h hooks
	g.locked(func() { h = g.hooks })
	if h.latency > 0 {
		g.wait(ctx, time.After(h.latency))
	}
	if h.before != nil {
		h.before(describe())
	}
	call := describe()
	call.Fault = g.judge(h, call)
	g.locked(func() {
		g.calls = append(g.calls, call)
		if call.Fault != None {
			g.fired[call.Fault]++
		}
	})
	if call.Fault == Hang {
		g.wait(ctx, nil)
	}
	return call.Fault
}

func (g *Gate) judge(h hooks, call Call) Fault {
	if h.allow != nil {
		denied := func(c Call) bool { return !h.allow(c) }
		if denied(call) || slices.ContainsFunc(call.Also, denied) {
			return Deny
		}
	}
	if !g.withinLimits(call) {
		return Throttle
	}
	if h.fault != nil {
		return h.fault(call)
	}
	return None
}

func (g *Gate) wait(ctx context.Context, until <-chan time.Time) {
	select {
	case <-until:
	case <-ctx.Done():
	case <-g.closed:
	}
}

// Calls returns the calls so far, oldest first.
func (g *Gate) Calls() []Call {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.calls)
}

// Count returns the number of calls to an action. An empty service or action matches all.
func (g *Gate) Count(service, action string) int {
	g.mu.Lock()
	defer g.mu.Unlock()
	n := 0
	for _, c := range g.calls {
		if (service == "" || c.Service == service) && (action == "" || c.Action == action) {
			n++
		}
	}
	return n
}

// Fired counts the calls that met each fault, those of the rate limits and the
// authorizer included.
func (g *Gate) Fired() map[Fault]int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return maps.Clone(g.fired)
}

// Reset forgets the calls and the faults fired. Hooks and limits stay.
func (g *Gate) Reset() { g.locked(func() { g.calls, g.fired = nil, map[Fault]int{} }) }

// Report remembers a request that the sandbox does not model.
func (g *Gate) Report(what string) { g.locked(func() { g.unexpected = append(g.unexpected, what) }) }

// Unexpected returns what was reported.
func (g *Gate) Unexpected() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.unexpected)
}

// Close releases the calls that hang.
func (g *Gate) Close() { g.close() }

func (g *Gate) locked(f func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	f()
}
