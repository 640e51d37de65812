package main

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cli/stack"
	"github.com/sexton/sexton/shared/cli/terminal"
	"github.com/sexton/sexton/shared/engine/ledger"
)

const day = 24 * time.Hour

// recordedOutcomes leaves out "nothing", which the ledger never holds.
var recordedOutcomes = []string{
	string(cleanup.Cleaned), string(cleanup.WouldClean), string(cleanup.Kept), string(cleanup.Waiting),
	string(cleanup.Failed),
}

type historyOptions struct {
	id       string
	only     cleanup.Function
	since    time.Time
	outcomes []string
}

func (a *app) historyCommand() *cobra.Command {
	var options historyOptions
	cmd := &cobra.Command{
		Use:   "history [ID]",
		Short: "Show what was decided, by whom, and on what proof",
		Long: `History reads the ledger, oldest first. With an ID it shows every decision of the
last 90 days in full; an instance's ID also finds what that instance owned.
With none it lists the last day's.`,
		Example: `  sexton history web-1
  sexton history --since 7d --outcome cleaned,failed`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := options.complete(a, args, a.now()); err != nil {
				return err
			}
			return a.history(cmd.Context(), options)
		},
	}
	a.functionFlag(cmd, &options.only)
	a.sinceFlag(cmd, &options.since, "only decisions since")
	cmd.Flags().StringSliceVar(&options.outcomes, "outcome", nil,
		"only this `outcome`: "+strings.Join(recordedOutcomes, ", "))
	suggest(cmd, "outcome", recordedOutcomes...)
	return cmd
}

func (o *historyOptions) complete(a *app, args []string, now time.Time) error {
	for i, outcome := range o.outcomes {
		if o.outcomes[i] = strings.ToLower(strings.TrimSpace(outcome)); !slices.Contains(recordedOutcomes, o.outcomes[i]) {
			return usagef("--outcome is %q: want %s", outcome, strings.Join(recordedOutcomes, ", "))
		}
	}
	refs, err := a.parseTargets(args)
	span := day
	if len(refs) > 0 {
		o.id, span = refs[0].ID, cleanup.Retention
	}
	if o.since.IsZero() {
		o.since = now.Add(-span)
	}
	return err
}

func (a *app) history(ctx context.Context, options historyOptions) error {
	functions, err := a.functions(ctx, options.only)
	if err != nil {
		return err
	}
	decisions, err := a.readHistory(ctx, functions, options.id, options.since)
	if err != nil {
		return err
	}
	decisions = slices.DeleteFunc(decisions, func(d cleanup.Decision) bool {
		return options.only != "" && d.Function != options.only ||
			len(options.outcomes) > 0 && !slices.Contains(options.outcomes, string(d.Outcome))
	})
	return a.print(listOf(decisions), func() {
		switch {
		case len(decisions) == 0:
			a.out.Line("No such decision since %s. The ledger leaves out looks that found nothing to do.",
				cleanup.Stamp(options.since))
		case options.id == "":
			a.printHistory(decisions)
		default:
			a.printStory(decisions)
		}
	})
}

// readHistory reads each table once: a stack has one, but an env-vars file may name several.
func (a *app) readHistory(
	ctx context.Context, functions []stack.Function, id string, since time.Time,
) ([]cleanup.Decision, error) {
	var all []cleanup.Decision
	read := map[string]bool{}
	for _, f := range functions {
		if read[f.Settings.Table] {
			continue
		}
		read[f.Settings.Table] = true
		decisions, err := a.ledger(f).History(ctx, id, since)
		if err != nil {
			return nil, err
		}
		all = append(all, decisions...)
	}
	slices.SortStableFunc(all, func(a, b cleanup.Decision) int { return a.Time.Compare(b.Time) })
	return all, nil
}

func (a *app) ledger(f stack.Function) *ledger.Store {
	s := f.Settings
	return ledger.New(ledger.Dynamo(a.connection.aws, s.Table), s.Account, s.Region, a.now).Keeping(s.Retention)
}

// actor says who or what asked for a decision.
func actor(d cleanup.Decision) string {
	switch {
	case d.Caller == "":
		return string(d.Origin)
	case d.Forced:
		return d.Caller + " with --force"
	}
	return d.Caller
}

// withoutAccount shortens an ARN for a table, in which every row has the same account.
func withoutAccount(arn string) string { return arn[strings.LastIndexByte(arn, ':')+1:] }

func (a *app) printHistory(decisions []cleanup.Decision) {
	table := a.out.Table("TIME", "TARGET", "OUTCOME", "REASON", "ASKED BY", "DETAIL")
	for i, d := range decisions {
		if !completed(d, decisions[i+1:]) {
			table.Row(cleanup.Stamp(d.Time), targetName(d.Target), styledOutcome(d.Outcome), d.Reason,
				withoutAccount(actor(d)), d.Detail)
		}
	}
	table.Print()
}

// completed reports whether d announced a deletion whose end follows, and so would only say the same twice.
func completed(d cleanup.Decision, later []cleanup.Decision) bool {
	if d.Reason != cleanup.Deleting {
		return false
	}
	i := slices.IndexFunc(later, func(next cleanup.Decision) bool { return next.Target == d.Target })
	return i >= 0 && later[i].Outcome == cleanup.Cleaned && later[i].Detail == d.Detail
}

func (a *app) printStory(decisions []cleanup.Decision) {
	for i, d := range decisions {
		if completed(d, decisions[i+1:]) {
			continue
		}
		a.out.Line("%s  %s: %s (%s)",
			cleanup.Stamp(d.Time), terminal.Bold.Of(targetName(d.Target)), styledOutcome(d.Outcome), d.Reason)
		a.out.Line("  By %s in %s, asked by %s", d.Function, d.Mode, actor(d))
		explainProof(a.out, d)
		if i < len(decisions)-1 {
			a.out.Line("")
		}
	}
}
