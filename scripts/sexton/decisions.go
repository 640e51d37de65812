package main

import (
	"path"
	"slices"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cli/terminal"
)

// listed is the most steps, or targets, that are shown one by one before they are counted instead.
const listed = 20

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

// targetName names a target, with its organization if it has one.
func targetName(ref cleanup.Ref) string {
	name := string(ref.Kind) + " " + ref.ID
	if ref.Organization != "" {
		name += " in " + path.Base(ref.Organization)
	}
	return name
}

// explainProof prints a recorded decision in full: each guard, what it saw, and the steps.
func explainProof(p terminal.Printer, d cleanup.Decision) {
	if !slices.ContainsFunc(d.Checks, func(c cleanup.Check) bool { return c.Saw == d.Detail }) {
		p.Line("  %s", d.Detail)
	}
	printGuards(p, d.Checks)
	for i, step := range d.Steps {
		p.Line("  %d. %s", i+1, step)
	}
	for _, job := range d.Jobs {
		p.Line("  - %s", job)
	}
	if !d.Again.IsZero() {
		p.Line("  Next look at %s.", cleanup.Stamp(d.Again))
	}
}

func printGuards(p terminal.Printer, checks []cleanup.Check) {
	guards := p.Table()
	guards.Indent = "  "
	for _, c := range checks {
		verdict := terminal.Green.Of("met")
		if !c.Passed {
			verdict = terminal.Yellow.Of("unmet")
		}
		guards.Row(verdict, c.Guard, c.Saw)
	}
	guards.Print()
}
