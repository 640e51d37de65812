package main

import (
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/lists"
	"github.com/sexton/sexton/shared/cli/terminal"
)

// defaultTimeout outlasts the default waits, but for those that last for days.
const defaultTimeout = 45 * time.Minute

type runOptions struct {
	narrowing
	force   bool
	timeout time.Duration
	plan    string
}

func (a *app) runCommand() *cobra.Command {
	options := runOptions{timeout: defaultTimeout}
	cmd := &cobra.Command{
		Use:   "run {ID... | --plan FILE}",
		Short: "Clean up now, behind the same guards",
		Long: `Run does what plan shows, with your credentials, even if the stack is in dry-run.
It follows waits, and exits 0 only when every target is clean or was never there.

--force skips a grace and the hourly cap, and deletes without evidence of death,
even if a running instance has the same name. It is recorded with your identity.
It never deletes what a live instance or owner is known to hold, or what has
sexton:keep, and it heeds a pause. A name that several organizations hold needs
--organization.`,
		Example: `  sexton run i-0123456789abcdef0
  sexton run web-1 --force --yes --timeout 5m
  sexton run --plan plan.jsonl`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if options.plan != "" {
				return a.runPlan(cmd.Context(), args, options)
			}
			if len(args) == 0 {
				return usagef("name what to clean up, or pass --plan FILE")
			}
			return a.run(cmd.Context(), args, options)
		},
	}
	a.narrowingFlags(cmd, &options.narrowing)
	cmd.Flags().BoolVar(&options.force, "force", false,
		"skip a grace, the cap, missing evidence or a running instance of that name")
	cmd.Flags().Var(durationValue(&options.timeout), "timeout", "give up on a wait that would end later than this")
	cmd.Flags().StringVar(&options.plan, "plan", "", "take the targets from this `file`, which plan --out wrote")
	return cmd
}

func (a *app) run(ctx context.Context, args []string, options runOptions) error {
	refs, err := a.parseTargets(args)
	if err != nil {
		return err
	}
	jobs, err := a.assign(ctx, args, options.narrowing, options.force)
	if err != nil {
		return err
	}
	return a.runJobs(ctx, jobs, options, terminal.Count(len(refs), "target"))
}

// runJobs asks, applies the jobs and reports. what names their targets in the question.
func (a *app) runJobs(ctx context.Context, jobs []job, options runOptions, what string) error {
	question := "Clean up " + what
	if options.force {
		question += " with --force"
	}
	var touched, dry []cleanup.Scope
	for _, j := range jobs {
		if touched = append(touched, j.engine.Address.Scope); j.engine.Mode != cleanup.Enforce {
			dry = append(dry, j.engine.Address.Scope)
		}
	}
	switch {
	case slices.ContainsFunc(jobs, func(j job) bool { return j.router.Home.Mode != cleanup.Enforce }):
		question += ", and really delete although the stack is in dry-run"
	case len(dry) > 0:
		question += ", and really delete although " + someScopes(lists.Distinct(dry)) + " in dry-run"
	}
	question += "?"
	if !a.flags.yes {
		if n := a.foretell(ctx, jobs); n > 0 {
			question += " " + terminal.Count(n, "step") + " cannot be undone."
		}
	}
	a.showTouched(touched)
	if err := a.confirm(ctx, "%s", question); err != nil {
		return err
	}
	for _, j := range jobs {
		j.engine.Mode = cleanup.Enforce
	}
	decisions := a.withoutOvertaken(a.follow(ctx, jobs, options.timeout))
	if err := a.print(listOf(decisions), func() { a.printOutcomes(decisions) }); err != nil {
		return err
	}
	return a.unfinished(a.checkForce(ctx, decisions))
}
