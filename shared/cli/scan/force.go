package scan

import (
	"context"
	"fmt"
	"sync"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/instance"
)

// ForceCheck returns a function that withdraws a decision's offer of --force if an owner lives in another
// of the hub's scopes, or may live in one among the chosen that did not answer. A guard sees only its own
// scope, and `sexton run` refuses such a target. EC2 is listed on first need, and only once.
func ForceCheck(ctx context.Context, hub cleanup.Scopes, among []cleanup.Scope) func(*cleanup.Decision) {
	takeCensus := sync.OnceValues(func() (*instance.Census, error) { return instance.TakeCensus(ctx, hub, nil, nil) })
	return func(d *cleanup.Decision) {
		for _, id := range d.Owners {
			if d.Outcome != cleanup.Kept || !d.Forcible() {
				return
			}
			var place instance.Place
			census, err := takeCensus()
			if err == nil {
				place, err = census.Among(among).Locate(id, cleanup.Scope{})
			}
			if err != nil {
				withdrawForce(d, fmt.Sprintf("%s may be alive: %s", id, plainly(err)))
			} else if place.State.Alive() {
				withdrawForce(d, fmt.Sprintf("%s is in %s, and %s", id, place.Path(), place.State))
			}
		}
	}
}

// withdrawForce adds why to what the deciding guard saw.
func withdrawForce(d *cleanup.Decision, why string) {
	saw := d.Detail
	d.Detail += "; " + why
	for i := range d.Checks {
		if d.Checks[i].Forcible = false; d.Checks[i].Saw == saw {
			d.Checks[i].Saw = d.Detail
		}
	}
}
