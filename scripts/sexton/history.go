package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/lists"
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
	args         []string
	id           string
	only         cleanup.Function
	since, until time.Time
	outcomes     []string
}

func (a *app) historyCommand() *cobra.Command {
	var options historyOptions
	cmd := &cobra.Command{
		Use:   "history [ID]",
		Short: "Show what was decided or done, by whom, and on what proof",
		Long: `History reads the ledger, oldest first. It has the functions' decisions, and each
restore, pause, resume, replay and drop with its caller. With an ID it shows all
that is kept, in full; an instance's ID also finds what that instance owned.
With none it lists the last day.`,
		Example: `  sexton history web-1
  sexton history --since 7d --outcome cleaned,failed
  sexton history --since 14d --until 7d`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := options.complete(a, args); err != nil {
				return err
			}
			return a.history(cmd.Context(), options)
		},
	}
	a.functionFlag(cmd, &options.only)
	a.sinceFlag(cmd, &options.since, "only what happened since")
	cmd.Flags().Var(a.timeValue(&options.until, day-time.Nanosecond), "until",
		"only what happened until: an age, a time, or a date, whose whole day counts")
	cmd.Flags().StringSliceVar(&options.outcomes, "outcome", nil,
		"only this `outcome`: "+strings.Join(recordedOutcomes, ", "))
	suggest(cmd, "outcome", recordedOutcomes...)
	return cmd
}

func (o *historyOptions) complete(a *app, args []string) error {
	for i, outcome := range o.outcomes {
		if o.outcomes[i] = strings.ToLower(strings.TrimSpace(outcome)); !slices.Contains(recordedOutcomes, o.outcomes[i]) {
			return usagef("--outcome is %q: want %s", outcome, strings.Join(recordedOutcomes, ", "))
		}
	}
	if !o.until.IsZero() && o.until.Before(o.since) {
		return usagef("--until is %s, which is before --since", cleanup.Stamp(o.until))
	}
	refs, err := a.parseTargets(args)
	if o.args = args; len(refs) > 0 {
		o.id = refs[0].ID
	} else if o.since.IsZero() {
		o.since = cmp.Or(o.until, a.now()).Add(-day)
	}
	return err
}

func (o historyOptions) hides(d cleanup.Decision) bool {
	return o.only != "" && d.Function != o.only || len(o.outcomes) > 0 && !slices.Contains(o.outcomes, string(d.Outcome))
}

// historyReport is the JSON of history.
type historyReport struct {
	decisionList
	Acts []ledger.Act `json:"acts"`
	// KeptSince is the start of the ledger's retention.
	KeptSince  time.Time `json:"keptSince"`
	Unreadable int       `json:"unreadable,omitempty"`
}

func (a *app) history(ctx context.Context, options historyOptions) error {
	functions, err := a.functions(ctx, options.only)
	if err != nil {
		return err
	}
	given, err := a.scopesOfARNs(ctx, options.args)
	if err != nil {
		return err
	}
	a.warnOfScopeFlags(ctx)
	outside := func(scope cleanup.Scope) bool {
		return scope.Plausible() && (!a.flags.scopes.pick(scope) || !scope.Within(given[options.id]))
	}
	query := ledger.Query{ID: options.id, Since: options.since, Until: options.until}
	decisions, err := readLedgers(ctx, a, functions, query, (*ledger.Store).Decisions)
	if err != nil {
		return err
	}
	acts, err := readLedgers(ctx, a, functions, query, (*ledger.Store).Acts)
	if err != nil {
		return err
	}
	decisions.Found = slices.DeleteFunc(decisions.Found, func(d cleanup.Decision) bool { return outside(d.Scope) })
	acts.Found = slices.DeleteFunc(acts.Found, func(act ledger.Act) bool { return outside(act.Scope) })
	slices.SortStableFunc(decisions.Found, func(a, b cleanup.Decision) int { return a.Time.Compare(b.Time) })
	slices.SortStableFunc(acts.Found, func(a, b ledger.Act) int { return a.Time.Compare(b.Time) })
	unreadable := slices.Concat(decisions.Unreadable, acts.Unreadable)
	report := historyReport{Acts: []ledger.Act{}, KeptSince: a.keptSince(functions, options), Unreadable: len(unreadable)}

	rows := lists.Map(slices.DeleteFunc(joinDeletions(decisions.Found), options.hides), decisionRow)
	report.decisionList = listOf(slices.DeleteFunc(decisions.Found, options.hides))
	for _, act := range acts.Found {
		if len(options.outcomes) == 0 && cmp.Or(options.only, act.Function) == act.Function {
			report.Acts, rows = append(report.Acts, act), append(rows, actRow(act))
		}
	}
	slices.SortStableFunc(rows, func(a, b row) int { return a.time.Compare(b.time) })
	return errors.Join(leftOut(unreadable), a.print(report, func() {
		switch {
		case len(rows) == 0:
			a.out.Line("No such decision since %s. The ledger leaves out looks that found nothing to do.",
				cleanup.Stamp(cmp.Or(options.since, report.KeptSince)))
		case options.id == "":
			a.printHistory(rows)
		default:
			a.printStory(rows)
		}
	}))
}

// keptSince returns the start of the shortest retention, and warns if more was asked for.
func (a *app) keptSince(functions []stack.Function, options historyOptions) time.Time {
	retention := slices.Min(lists.Map(functions, func(f stack.Function) time.Duration { return f.Settings.Retention }))
	// The minute lets --since 90d pass, which was read a moment earlier.
	start := a.now().Add(-retention).UTC()
	if asked := cmp.Or(options.since, options.until); !asked.IsZero() && asked.Before(start.Add(-time.Minute)) {
		a.warn("the ledger keeps %s, so what happened before %s may be missing. LedgerRetentionDays sets that.",
			terminal.Count(int(retention/day), "day"), cleanup.Stamp(start))
	}
	return start
}

// leftOut fails a command whose result lacks some of the ledger's rows.
func leftOut(unreadable []error) error {
	if len(unreadable) == 0 {
		return nil
	}
	return fmt.Errorf("this leaves out %s of the ledger: %w", terminal.Count(len(unreadable), "row"), unreadable[0])
}

// readLedgers reads each table once: a stack has one, but an env-vars file may name several.
func readLedgers[T any](
	ctx context.Context, a *app, functions []stack.Function, query ledger.Query,
	read func(*ledger.Store, context.Context, ledger.Query) (ledger.Records[T], error),
) (all ledger.Records[T], err error) {
	for _, sharing := range lists.Groups(functions, func(f stack.Function) string { return f.Settings.Table }) {
		records, err := read(a.ledger(sharing[0]), ctx, query)
		if err != nil {
			return all, err
		}
		all.Found, all.Unreadable = append(all.Found, records.Found...), append(all.Unreadable, records.Unreadable...)
	}
	return all, nil
}

func (a *app) ledger(f stack.Function) *ledger.Store {
	s := f.Settings
	return ledger.New(ledger.Dynamo(a.connection.aws, s.Table), s.Account, s.Region, a.now).Keeping(s.Retention)
}
