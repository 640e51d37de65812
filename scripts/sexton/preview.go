package main

import (
	"context"
	"iter"
	"slices"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/lists"
	"github.com/sexton/sexton/shared/cli/scan"
	"github.com/sexton/sexton/shared/cli/terminal"
)

// previewBatch bounds what one look holds in memory.
const previewBatch = 100

func preview(ctx context.Context, jobs []job) iter.Seq[cleanup.Decision] {
	return func(yield func(cleanup.Decision) bool) {
		for _, j := range jobs {
			for work := range slices.Chunk(j.work, previewBatch) {
				for _, result := range j.engine.Preview(ctx, work) {
					for _, d := range result.Decisions {
						if !yield(d) {
							return
						}
					}
				}
			}
		}
	}
}

// explainAll prints each verdict, its steps and the guard that decided it. Verbose adds every other guard.
func (a *app) explainAll(p terminal.Printer, decisions []cleanup.Decision, verbose bool) {
	for i, d := range decisions {
		if i > 0 {
			p.Line("")
		}
		a.explain(p, d, verbose)
	}
}

func (a *app) explain(p terminal.Printer, d cleanup.Decision, verbose bool) {
	name := targetName(d.Target)
	if d.Name != "" && d.Name != d.Target.ID {
		name += " (" + d.Name + ")"
	}
	p.Line("%s: %s (%s), by %s", terminal.Bold.Of(a.named(name, d.Scope)),
		styledOutcome(d.Outcome), d.Reason, d.Function)
	switch {
	case d.Outcome != cleanup.Waiting:
	case len(d.Outlook) > 0:
		p.Line("  Next look at %s. Once its wait is over, if nothing has changed:", cleanup.Stamp(d.Again))
	default:
		p.Line("  Next look at %s, which may find something to delete.", cleanup.Stamp(d.Again))
	}
	a.printChanges(p, d.Outlook, verbose)

	deciding := slices.IndexFunc(d.Checks, func(c cleanup.Check) bool { return c.Saw == d.Detail })
	if deciding < 0 {
		p.Line("  %s", d.Detail)
	}
	switch {
	case verbose:
		printGuards(p, d.Checks)
	case deciding >= 0:
		printGuards(p, d.Checks[deciding:deciding+1])
	}
	if hint := a.forceHint(d); hint != "" {
		p.Line("  %s", hint)
	}
}

// printChanges numbers the steps, or counts them by kind where they are many.
func (a *app) printChanges(p terminal.Printer, changes []cleanup.Change, all bool) {
	mark := func(c cleanup.Change) terminal.Styled {
		if c.Irreversible {
			return terminal.Red.Of("  (cannot be undone)")
		}
		return terminal.Plain.Of("")
	}
	if all || len(changes) <= listed {
		for i, c := range changes {
			p.Line("  %d. %s%s", i+1, c, mark(c))
		}
		return
	}
	for i, alike := range lists.Groups(changes, cleanup.Change.Sort) {
		c := alike[0]
		what := terminal.Count(len(alike), string(c.Kind))
		if len(alike) == 1 {
			what = string(c.Kind) + " " + c.ID
		}
		p.Line("  %d. %s %s%s", i+1, c.Action, what, mark(c))
	}
}

// checkForce keeps forceHint from offering what a hub's run would refuse.
func (a *app) checkForce(ctx context.Context, decisions []cleanup.Decision) []cleanup.Decision {
	if a.isHub() {
		chosen, _ := a.coveredScopes(ctx) // the check meets the same error, and then offers nothing
		check := scan.ForceCheck(ctx, a.directory(), chosen)
		for i := range decisions {
			check(&decisions[i])
		}
	}
	return decisions
}

// forceHint is a command for this one target alone, offered only where no guard saw a sign of life.
func (a *app) forceHint(d cleanup.Decision) string {
	spec, _ := a.catalog.Find(d.Function)
	if d.Outcome != cleanup.Kept || d.Forced || !d.Forcible() || !spec.Takes(d.Target.Kind) {
		return ""
	}
	return "If you know that it is dead: " + a.inScope(d.Scope, scan.ForceArguments(spec, d.Target)...)
}

// foretell shows all that a run would do, and returns how many of its steps cannot be undone.
func (a *app) foretell(ctx context.Context, jobs []job) (irreversible int) {
	var first []cleanup.Decision
	var changes []cleanup.Change
	unknown, kept := 0, 0
	for d := range preview(ctx, jobs) {
		if len(first) <= listed {
			first = append(first, d)
		}
		if d.Outcome == cleanup.Kept {
			kept++
		}
		changes = append(changes, d.Outlook...)
		if len(d.Outlook) == 0 && (d.Outcome == cleanup.Waiting || d.Outcome == cleanup.Failed) {
			unknown++
		}
	}
	if len(first) <= listed {
		a.explainAll(a.log, a.checkForce(ctx, first), false)
	} else {
		a.log.Line("If nothing changes, this will:")
		a.printChanges(a.log, changes, false)
		if kept > 0 {
			a.log.Line("  Guards keep %s.", terminal.Count(kept, "target"))
		}
		if unknown > 0 {
			a.log.Line("  A later look may find more to delete for %s.", terminal.Count(unknown, "target"))
		}
	}
	a.log.Line("")
	return len(slices.DeleteFunc(changes, func(c cleanup.Change) bool { return !c.Irreversible }))
}
