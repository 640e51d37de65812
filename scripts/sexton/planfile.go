package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cli/scan"
	"github.com/sexton/sexton/shared/cli/terminal"
	"github.com/sexton/sexton/shared/cli/textfile"
)

// runPlan takes the entries of a plan file through every guard again. The file
// only chooses targets: nothing that it says counts as proof.
func (a *app) runPlan(ctx context.Context, args []string, options runOptions) error {
	if len(args) > 0 || options.force {
		return usagef("--plan takes no IDs and no --force: its entries must pass every guard")
	}
	if options.plan == "-" && !a.flags.yes {
		return usagef("a plan on standard input leaves nothing to answer with: pass --yes")
	}
	text, err := textfile.Read(options.plan, a.stdin)
	if err != nil {
		return err
	}
	c, err := a.connect(ctx)
	if err != nil {
		return err
	}
	entries, err := scan.ReadPlan(text, a.catalog, cleanup.Scope{Account: c.account, Region: c.aws.Region})
	if err != nil {
		return fmt.Errorf("%s: %w\nNothing was changed", options.plan, err)
	}
	entries = slices.DeleteFunc(entries, func(e scan.Entry) bool {
		return options.only != "" && e.Function != options.only
	})
	if len(entries) == 0 {
		return a.print(listOf(nil), func() { a.out.Line("%s has no entry to act on.", options.plan) })
	}
	jobs, err := a.assignEntries(ctx, entries)
	if err != nil {
		return err
	}
	a.log.Line("%s lists %s. Each is proven again before it is touched.", options.plan, a.countByKind(entries))
	return a.runJobs(ctx, jobs, options, terminal.Count(len(entries), "target"))
}

func (a *app) assignEntries(ctx context.Context, entries []scan.Entry) ([]job, error) {
	s, err := a.loadStack(ctx)
	if err != nil {
		return nil, fmt.Errorf(
			"%w\nA run needs a deployed stack, even one in dry-run: its ledger keeps the snapshots and the history", err)
	}
	var jobs []job
	for _, name := range a.catalog.Functions() {
		var work []cleanup.Work
		for _, e := range entries {
			if e.Function == name {
				w := e.Work()
				w.Caller = a.connection.caller
				work = append(work, w)
			}
		}
		if len(work) == 0 {
			continue
		}
		f, deployed := s.Function(name)
		if !deployed || f.Settings.Mode == cleanup.Off {
			return nil, a.untaken(work[0].Ref, name)
		}
		built, err := a.build(f)
		if err != nil {
			return nil, err
		}
		jobs = append(jobs, job{function: built, work: work})
	}
	return jobs, nil
}

// countByKind is "2 Chef nodes, 1 instance".
func (a *app) countByKind(entries []scan.Entry) string {
	counts := map[cleanup.Kind]int{}
	for _, e := range entries {
		counts[e.Kind]++
	}
	var phrases []string
	for _, kind := range a.catalog.Kinds() {
		if n := counts[kind.Kind]; n > 0 {
			phrases = append(phrases, terminal.Count(n, kind.Noun))
		}
	}
	return strings.Join(phrases, ", ")
}
