package main

import (
	"fmt"
	"slices"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cli/terminal"
)

// withoutOvertaken drops the verdict that an instance is alive, where the same
// run went on to terminate it.
func (a *app) withoutOvertaken(decisions []cleanup.Decision) []cleanup.Decision {
	terminated := map[cleanup.Ref]bool{}
	for _, d := range decisions {
		ends := func(c cleanup.Change) bool { return c.Action == cleanup.Terminate && c.ID == d.Target.ID }
		if d.Outcome == cleanup.Cleaned && slices.ContainsFunc(d.Taken, ends) {
			terminated[d.Target] = true
		}
	}
	return slices.DeleteFunc(decisions, func(d cleanup.Decision) bool {
		overtaken := d.Reason == cleanup.InstanceAlive && terminated[d.Target]
		if overtaken {
			a.log.Line("What %s would clean after %s is left to its termination event, or to another run.",
				d.Function, d.Target.ID)
		}
		return overtaken
	})
}

func (a *app) printOutcomes(decisions []cleanup.Decision) {
	table := a.out.Table("TARGET", "FUNCTION", "OUTCOME", "REASON", "DETAIL")
	for _, d := range decisions {
		table.Row(a.named(targetName(d.Target), d.Scope), d.Function, styledOutcome(d.Outcome), d.Reason, d.Detail)
	}
	table.Print()
}

// unfinished fails a run that has left any target behind.
func (a *app) unfinished(decisions []cleanup.Decision) error {
	left, hint := 0, ""
	for _, d := range decisions {
		if d.Outcome != cleanup.Cleaned && d.Outcome != cleanup.Nothing {
			left++
		}
		if force := a.forceHint(d); force != "" {
			hint = "\n" + force
		}
		if d.Outcome == cleanup.Waiting && !d.Again.IsZero() && d.Reason != cleanup.Paused {
			hint = fmt.Sprintf("\n%s waits until %s: run again then, or raise --timeout",
				targetName(d.Target), cleanup.Stamp(d.Again))
		}
	}
	if left == 0 {
		return nil
	}
	return fmt.Errorf("%s not cleaned%s", terminal.Count(left, "target"), hint)
}
