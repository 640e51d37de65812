package main

import (
	"path"
	"slices"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cli/terminal"
)

// decisionList is the JSON of plan, run and history.
type decisionList struct {
	Decisions []cleanup.Decision `json:"decisions"`
}

func listOf(decisions []cleanup.Decision) decisionList {
	return decisionList{Decisions: append([]cleanup.Decision{}, decisions...)}
}

var outcomeStyles = map[cleanup.Outcome]terminal.Style{
	cleanup.Cleaned:    terminal.Green,
	cleanup.WouldClean: terminal.Cyan,
	cleanup.Nothing:    terminal.Dim,
	cleanup.Kept:       terminal.Yellow,
	cleanup.Waiting:    terminal.Yellow,
	cleanup.Failed:     terminal.Red,
}

func styledOutcome(o cleanup.Outcome) terminal.Styled { return outcomeStyles[o].Of(string(o)) }

// targetName names a target, with its Chef organization if it has one.
func targetName(ref cleanup.Ref) string {
	name := string(ref.Kind) + " " + ref.ID
	if ref.Organization != "" {
		name += " in " + path.Base(ref.Organization)
	}
	return name
}

func anyFailed(decisions []cleanup.Decision) bool {
	return slices.ContainsFunc(decisions, func(d cleanup.Decision) bool { return d.Outcome == cleanup.Failed })
}

// explain prints a decision in full: each guard, what it saw, and the steps.
func explain(p terminal.Printer, d cleanup.Decision) {
	p.Line("%s: %s (%s), by %s", terminal.Bold.Of(targetName(d.Target)), styledOutcome(d.Outcome), d.Reason, d.Function)
	explainProof(p, d)
}

func explainProof(p terminal.Printer, d cleanup.Decision) {
	if !slices.ContainsFunc(d.Checks, func(c cleanup.Check) bool { return c.Saw == d.Detail }) {
		p.Line("  %s", d.Detail)
	}
	guards := p.Table()
	guards.Indent = "  "
	for _, c := range d.Checks {
		verdict := terminal.Green.Of("pass")
		if !c.Passed {
			verdict = terminal.Yellow.Of("stop")
		}
		guards.Row(verdict, c.Guard, c.Saw)
	}
	guards.Print()
	for i, step := range d.Steps {
		p.Line("  %s  %d. %s", terminal.Cyan.Of("step"), i+1, step)
	}
	if !d.Again.IsZero() {
		p.Line("  Next look at %s.", cleanup.Stamp(d.Again))
	}
}

func explainAll(p terminal.Printer, decisions []cleanup.Decision) {
	for i, d := range decisions {
		if i > 0 {
			p.Line("")
		}
		explain(p, d)
	}
}
