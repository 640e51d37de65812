// Package cleanup is the vocabulary that the engine and the cleaners share:
// work, plans, outcomes and reasons. It does no I/O.
package cleanup

import (
	"context"
	"time"
)

// A Cleaner knows one kind of leftover. It decides; the engine saves, caps,
// pauses, applies, requeues and reports.
type Cleaner interface {
	// Observe reads the present state of a batch and returns one Observation
	// for each item, in order.
	Observe(ctx context.Context, facts Facts, work []Work) []Observation
	// Apply carries out one step. A resource that is already gone is success.
	Apply(ctx context.Context, step Step) error
	// List returns one page of a sweep. The first page has the empty cursor.
	List(ctx context.Context, facts Facts, cursor string) (Page, error)
	// Limits says how fast and how far the engine may go.
	Limits() Limits
}

// Divided is a Cleaner whose targets lie in organizations, where one name can stand for several things.
type Divided interface {
	OrganizationURLs(ctx context.Context) ([]string, error)
}

// A Sharer is a Cleaner of a server that all of a hub's scopes share. The home's
// cleaner lists that server once for all, and gives each Found its scope.
type Sharer interface {
	// In returns the cleaner of another scope, on the same secret and connections.
	In(Env) Cleaner
}

// A Restorer is a Cleaner that can put back what it removed for an instance, from the copy that it saved.
type Restorer interface {
	// Copies returns what was saved of an instance's leftovers, or of those with a name, the newest first.
	Copies(ctx context.Context, facts Facts, idOrName string) ([]Copy, error)
	// RestoreCopy puts one back. It overwrites nothing, and what it restores is not removed again.
	RestoreCopy(ctx context.Context, facts Facts, target Ref, instanceID string) error
}

// Copy describes what was saved of a target before its removal.
type Copy struct {
	Target   Ref       `json:"target"`
	Instance string    `json:"instance,omitempty"`
	Taken    time.Time `json:"taken"`
	// Present means that something is there now. Obstacle is any other reason that it cannot come back.
	Present  bool   `json:"present,omitempty"`
	Obstacle string `json:"obstacle,omitempty"`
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
	// Scope is where the target is judged, if that is not where it was listed.
	Scope Scope
	// Uncapped targets do not use up the sweep's share of the hourly cap.
	Uncapped bool
}
