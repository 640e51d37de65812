// Package cleanup is the vocabulary that the engine and the cleaners share:
// work, plans, outcomes and reasons. It does no I/O.
package cleanup

import (
	"context"
	"time"
)

// Capabilities is a cleaner, and what else it can do. A nil field means that it cannot.
type Capabilities struct {
	Cleaner  Cleaner
	Restorer Restorer
	// CopiesInHistory is set where the Restorer finds its copies through the history, which spans a hub's scopes.
	// The home's is then asked once, and restores for all of them. Otherwise each scope's Restorer is asked.
	CopiesInHistory bool
	// Scan lists the cleaner's share of a scan. What would go, and what may be forced, is for its guards to say.
	// It is called even if the cleaner's required settings are missing. In a hub it is called
	// in each scope, unless ForScope is set: then it is called once, and lists for all of env's scopes.
	Scan func(ctx context.Context, env Env) Survey
	// ForScope is set where all of a hub's scopes share one server. It gives the cleaner of another scope, on
	// the same secret and connections. The home's cleaner lists that server for all, and gives each Found its scope.
	ForScope func(Env) Capabilities
	// Start sends a step that has a Claim, once and with no retry. The engine saves the receipt, even
	// with an error. It then looks again, since a call that failed may have taken effect.
	Start func(ctx context.Context, step Step) (receipt []Fact, err error)
	// Outputs fetches what the jobs that Start began on an instance have printed.
	Outputs func(ctx context.Context, instanceID string, jobs []Job) ([]JobOutput, error)
	// Advise says more about a failure than its reason's general advice, or gives the zero Remedy. It makes no call.
	Advise func(reason Reason, target Ref) Remedy
	// Organizations lists the URLs of those in which the targets lie, where one name can stand for several things.
	Organizations func(ctx context.Context) ([]string, error)
	// OwnerInDryRun is set where a target may belong to another account than its instance does.
	// It reports whether that account does not enforce, and makes no call.
	OwnerInDryRun func(target Ref) bool
}

// A Cleaner knows one kind of leftover. It decides; the engine saves, caps,
// pauses, applies, requeues and reports.
type Cleaner interface {
	// Observe reads the present state of a batch and returns one Observation
	// for each item, in order.
	Observe(ctx context.Context, facts Facts, work []Work) []Observation
	// Apply carries out one step. A resource that is already gone is success.
	Apply(ctx context.Context, facts Facts, step Step) error
	// List returns one page of a sweep. The first page has the empty cursor.
	List(ctx context.Context, facts Facts, cursor string) (Page, error)
	// Limits says how fast and how far the engine may go.
	Limits() Limits
	// Check tests the set-up, harmlessly.
	Check(ctx context.Context) []Health
}

// An Observation turns what was read for one item of work into a plan for each
// of its targets. It is a pure function of the time.
type Observation func(now time.Time) []Plan

// Settled is the Observation of work whose plans do not depend on the time.
func Settled(plans ...Plan) Observation {
	return func(time.Time) []Plan { return plans }
}

// Limits bound the engine on a cleaner's behalf.
type Limits struct {
	// PerHour caps the targets of capped plans in each clock hour.
	PerHour int
	// PlanAge is how long after its reads began a plan may still take a step.
	PlanAge time.Duration
	// Parallel is the number of targets worked on at once.
	Parallel int
}

// Page is part of a sweep.
type Page struct {
	// Found is in ascending order of Key, within the page and across pages.
	Found []Found
	// Learned is saved whether or not anything is queued.
	Learned []Fact
	// Next is the cursor of the following page, or empty after the last.
	Next string
	// Warning says why the listing may be incomplete.
	Warning error
}

// Found is a target that a sweep thinks worth a closer look.
type Found struct {
	Key      string
	Target   Ref
	Instance string
	// State stands in for that of the event which the target would have had.
	State string
	// Scope is where the target is judged, if that is not where it was listed.
	Scope Scope
	// Uncapped targets do not use up the sweep's share of the hourly cap.
	Uncapped bool
}
