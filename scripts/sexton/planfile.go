package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unique"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cli/scan"
	"github.com/sexton/sexton/shared/cli/terminal"
	"github.com/sexton/sexton/shared/cli/textfile"
)

// planned is what is kept of a plan file: the lines that the flags leave, and their counts.
type planned struct {
	lines  []planLine
	kinds  map[cleanup.Kind]int
	forced int
	// organizations are those that --organization could mean.
	organizations []string
}

// planLine is small, since a plan can have 200,000. What lines have in common is held once.
type planLine struct {
	planTarget
	instance string
	force    bool
}

type planTarget struct {
	place unique.Handle[planPlace]
	id    string
}

type planPlace struct {
	function     cleanup.Function
	kind         cleanup.Kind
	organization string
	scope        cleanup.Scope
}

// runPlan takes the entries of a plan file through every guard again. The file
// only chooses targets: nothing that it says counts as proof.
func (a *app) runPlan(ctx context.Context, args []string, options runOptions) error {
	if len(args) > 0 {
		return usagef("--plan takes no IDs: narrow it with --function, --organization or --name")
	}
	if options.plan == "-" && !a.flags.yes {
		return usagef("a plan on standard input leaves nothing to answer with: pass --yes")
	}
	plan, err := a.readPlan(ctx, options)
	switch {
	case err != nil:
		return err
	case len(plan.lines) == 0:
		return a.print(listOf(nil), func() { a.out.Line("%s has no entry to act on.", options.plan) })
	case len(plan.organizations) > 1:
		return usagef("--organization could be %s: give the URL", strings.Join(plan.organizations, " or "))
	case options.force && plan.forced == 0:
		return usagef(`this plan takes no --force, which reaches only the lines that have "force":true`)
	case !options.force && plan.forced > 0:
		return usagef(`%s has "force":true on %s: pass --force, or delete them`,
			options.plan, terminal.Count(plan.forced, "line"))
	}
	jobs, err := a.assignPlanned(ctx, plan)
	if err != nil {
		return err
	}
	a.log.Line("%s lists %s. Each is proven again before it is touched.", options.plan, a.countByKind(plan.kinds))
	if options.force {
		a.narrowForce(ctx, jobs)
	}
	return a.runJobs(ctx, jobs, options, terminal.Count(len(plan.lines), "target"))
}

func (a *app) readPlan(ctx context.Context, options runOptions) (planned, error) {
	plan := planned{kinds: map[cleanup.Kind]int{}}
	text, err := textfile.Open(options.plan, a.stdin)
	if err != nil {
		return plan, err
	}
	defer text.Close()
	c, err := a.connect(ctx)
	if err != nil {
		return plan, err
	}
	home := scan.Only(cleanup.Scope{Account: c.account, Region: c.aws.Region})
	admit := func(scope cleanup.Scope) error {
		refusal := home(scope)
		if refusal == nil {
			return nil
		}
		if _, err := a.loadStack(ctx); err != nil || !a.isHub() {
			return errors.Join(refusal, err)
		}
		return a.directory().Admit(ctx, scope)
	}
	seen := map[planTarget]bool{}
	err = scan.ReadPlan(text, a.catalog, admit, func(e scan.Entry) {
		target := planTarget{unique.Make(planPlace{e.Function, e.Kind, e.Organization, e.Scope}), e.ID}
		if seen[target] || !a.flags.scopes.pick(e.Scope) || !options.keeps(e.Function, e.Target(), e.Name) {
			return
		}
		seen[target], plan.lines = true, append(plan.lines, planLine{target, e.Instance, e.Force})
		plan.kinds[e.Kind]++
		if e.Force {
			plan.forced++
		}
		if options.organization != "" && !slices.Contains(plan.organizations, e.Organization) {
			plan.organizations = append(plan.organizations, e.Organization)
		}
	})
	if err != nil {
		return plan, fmt.Errorf("%s: %w\nNothing was changed", options.plan, err)
	}
	return plan, nil
}

// work asks for a function's lines to be proven again. It names the instance that
// was reviewed, so a name that has passed to another machine since is kept.
func (p planned) work(function cleanup.Function, caller string) map[cleanup.Scope][]cleanup.Work {
	// A list that grew line by line would take several times its size.
	sizes := map[cleanup.Scope]int{}
	for _, line := range p.lines {
		if place := line.place.Value(); place.function == function {
			sizes[place.scope]++
		}
	}
	work := map[cleanup.Scope][]cleanup.Work{}
	for _, line := range p.lines {
		if place := line.place.Value(); place.function == function {
			if work[place.scope] == nil {
				work[place.scope] = make([]cleanup.Work, 0, sizes[place.scope])
			}
			work[place.scope] = append(work[place.scope], cleanup.Work{
				Ref:      cleanup.Ref{Kind: place.kind, ID: line.id, Organization: place.organization},
				Instance: line.instance, Origin: cleanup.FromOperator, Force: line.force, Caller: caller,
			})
		}
	}
	return work
}

func (a *app) assignPlanned(ctx context.Context, plan planned) ([]job, error) {
	s, err := a.loadStack(ctx)
	if err != nil {
		return nil, fmt.Errorf(
			"%w\nA run needs a deployed stack, even one in dry-run: its ledger keeps the snapshots and the history", err)
	}
	if err := a.checkScopeFlags(ctx); err != nil {
		return nil, err
	}
	var jobs []job
	for _, name := range a.catalog.Functions() {
		work := plan.work(name, a.connection.caller)
		if len(work) == 0 {
			continue
		}
		f, deployed := s.Function(name)
		if !deployed || f.Settings.Mode == cleanup.Off {
			return nil, a.untaken(slices.Collect(maps.Values(work))[0][0].Ref, name)
		}
		home, err := a.homeJob(f)
		if err != nil {
			return nil, err
		}
		split, err := home.split(ctx, work)
		if err != nil {
			return nil, err
		}
		jobs = append(jobs, split...)
	}
	if plan.forced == 0 || !a.isHub() {
		return jobs, nil
	}
	chosen, err := a.scopes(ctx)
	if err != nil {
		return nil, err
	}
	return jobs, (&placer{app: a, chosen: chosen}).refuseMisplaced(ctx, jobs)
}

// narrowForce takes force from each line for which a scan would no longer offer it. The
// file may be days old, and force would waive a sign of life that its reviewer never saw.
func (a *app) narrowForce(ctx context.Context, jobs []job) {
	forced := 0
	for _, j := range jobs {
		for batch := range slices.Chunk(j.work, previewBatch) {
			var lines []*cleanup.Work
			var unforced []cleanup.Work
			for i, w := range batch {
				if w.Force {
					w.Force, w.Origin = false, cleanup.FromSweep
					lines, unforced = append(lines, &batch[i]), append(unforced, w)
				}
			}
			for i, result := range j.engine.Preview(ctx, unforced) {
				held := slices.ContainsFunc(result.Decisions, func(d cleanup.Decision) bool { return !d.Forcible() })
				if lines[i].Force = !held && result.Err == nil; lines[i].Force {
					forced++
				}
			}
		}
	}
	a.log.Line("--force applies to %s that only missing evidence or a wait still holds.", terminal.Count(forced, "line"))
}

// countByKind is "2 file systems, 1 instance".
func (a *app) countByKind(counts map[cleanup.Kind]int) string {
	var phrases []string
	for _, kind := range a.catalog.Kinds() {
		if n := counts[kind.Kind]; n > 0 {
			phrases = append(phrases, terminal.Count(n, kind.Noun))
		}
	}
	return strings.Join(phrases, ", ")
}
