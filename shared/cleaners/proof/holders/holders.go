// Package holders says who holds a name or an address now, in any scope of the stack. A dead
// instance's entry may be in use by whatever has its name or address since, so every cleaner asks here.
package holders

import (
	"context"
	"fmt"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/fanout"
	"github.com/sexton/sexton/shared/clients/address"
	"github.com/sexton/sexton/shared/clients/instance"
)

const (
	// scopesAtOnce is high because each scope has endpoints and limits of its own.
	scopesAtOnce = 64
	// rounds is one more than a lookup ever takes, so that a plan is still young enough to act on after them.
	rounds = 4
)

// State says whether something is held.
type State int

// The states. Only Free allows a delete.
const (
	Unknown State = iota
	Held
	Free
)

// Answer is what the scopes said of one name or address. The zero Answer is Unknown.
type Answer struct {
	State State
	// By describes the holder, as in "the interface eni-0123".
	By string
	// Transferred is set where the only holder is an account to which the Elastic IP was offered or given.
	Transferred bool

	// Unanswered are the scopes that could not say, and Cause is the failure of the first.
	Unanswered []cleanup.Scope
	Cause      error
	// NeverJoined is set where each of those has refused Sexton from the start. Only InLinkedVPCs says so.
	NeverJoined bool
	// UnaskedVPC is a VPC in which the address could be, and whose owner is not known or not covered.
	UnaskedVPC string
}

// Doubt says why the answer is Unknown.
func (a Answer) Doubt() string {
	switch n := len(a.Unanswered); {
	case n == 1:
		return fmt.Sprintf("%s did not answer: %v", a.Unanswered[0].Path(), a.Cause)
	case n > 1:
		return fmt.Sprintf("%d scopes did not answer, %s among them: %v", n, a.Unanswered[0].Path(), a.Cause)
	case a.UnaskedVPC != "":
		return "the owner of " + a.UnaskedVPC + " cannot be asked"
	}
	return "nobody has been asked"
}

// hold notes a holder. One holder settles the answer, whatever any other scope says.
func (a *Answer) hold(by string) {
	if a.State != Held || a.Transferred {
		*a = Answer{State: Held, By: by}
	}
}

func (a *Answer) unanswered(scope cleanup.Scope, cause error) {
	if a.State == Held || len(a.Unanswered) > 0 && a.Unanswered[len(a.Unanswered)-1] == scope {
		return
	}
	a.State, a.Unanswered = Unknown, append(a.Unanswered, scope)
	if a.Cause == nil {
		a.Cause = cause
	}
}

// API is what the lookup needs of EC2 in each scope.
type API interface {
	instance.API
	address.API
}

// Lookup asks a stack's scopes. It is safe for concurrent use, and all of a hub's scopes can share one.
type Lookup struct {
	Scopes cleanup.Scopes
	EC2    func(cleanup.Scope) API
	// Roster is set where the stack keeps one.
	Roster bool
	Now    func() time.Time
	// Deadline is how long another scope has to answer.
	Deadline time.Duration
	Parallel int

	sweeps sweepTimes
}

// New returns the lookup of env's stack, for a cleaner whose plans may grow as old as planAge.
func New[Client API](env cleanup.Env, ec2In func(cleanup.Scope) Client, planAge time.Duration) *Lookup {
	return &Lookup{
		Scopes: env.Scopes, EC2: func(scope cleanup.Scope) API { return ec2In(scope) },
		Roster: env.Settings.RosterKept(), Now: env.Now, Deadline: planAge / rounds, Parallel: scopesAtOnce,
	}
}

// reply is one scope's answer to one round of questions.
type reply[T any] struct {
	scope cleanup.Scope
	found T
	err   error
}

// notEnabled reports whether the scope's account has not enabled its region.
func (r reply[T]) notEnabled() bool { return cleanup.IsRegionNotEnabled(r.err) }

// ask puts a question to each scope, side by side. Every scope but the asker's own has the lookup's deadline.
// The asker's own failure is returned as the error, so that its work is retried and then dead-lettered.
func ask[T any](
	ctx context.Context, l *Lookup, from cleanup.Scope, scopes []cleanup.Scope,
	question func(context.Context, cleanup.Scope) (T, error),
) ([]reply[T], error) {
	limited, cancel := context.WithTimeout(ctx, l.Deadline)
	defer cancel()
	found, errs := fanout.Gather(l.Parallel, scopes, func(scope cleanup.Scope) (T, error) {
		if scope == from {
			return question(ctx, scope)
		}
		return question(limited, scope)
	})
	replies := make([]reply[T], len(scopes))
	for i, scope := range scopes {
		if scope == from && errs[i] != nil {
			return nil, errs[i]
		}
		replies[i] = reply[T]{scope: scope, found: found[i], err: errs[i]}
	}
	return replies, nil
}

// save writes what a later lookup could not find out.
func (l *Lookup) save(ctx context.Context, facts cleanup.Facts, learned []cleanup.Fact) error {
	return fanout.All(l.Parallel, learned, func(fact cleanup.Fact) error {
		_, err := facts.Put(ctx, fact)
		return err
	})
}
