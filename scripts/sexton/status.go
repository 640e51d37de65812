package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/fanout"
	"github.com/sexton/sexton/shared/cli/deadletter"
	"github.com/sexton/sexton/shared/cli/stack"
	"github.com/sexton/sexton/shared/cli/terminal"
	"github.com/sexton/sexton/shared/engine/ledger"
)

// statusReport is the JSON of status.
type statusReport struct {
	Stack     string            `json:"stack"`
	Account   string            `json:"account"`
	Region    string            `json:"region"`
	Functions []*functionStatus `json:"functions"`
	Hub       *hubStatus        `json:"hub,omitempty"`
}

// hubStatus is about the scopes that the flags leave.
type hubStatus struct {
	Scopes []cleanup.Scope `json:"scopes"`
	// DryRun lists those outside EnforceIn.
	DryRun []cleanup.Scope `json:"dryRun"`
	// NotForwarded counts the events that members could not send. Unread means that some could not be asked.
	NotForwarded int  `json:"notForwarded"`
	Unread       bool `json:"unread,omitempty"`
}

type functionStatus struct {
	Function cleanup.Function `json:"function"`
	Mode     cleanup.Mode     `json:"mode"`
	// Pause is zero unless the function is paused.
	Pause            ledger.Pause     `json:"pause,omitzero"`
	Queue            deadletter.Depth `json:"queue"`
	DeadLetters      int              `json:"deadLetters"`
	OldestDeadLetter time.Time        `json:"oldestDeadLetter,omitzero"`
	FirstExpiry      time.Time        `json:"firstExpiry,omitzero"`
	CapUsed          int              `json:"capUsed"`
	Cap              int              `json:"cap"`
	// LastDay counts targets by their latest outcome.
	LastDay map[cleanup.Outcome]int `json:"lastDay"`
	// Unread names what could not be read, whose figures are therefore zero: queue, deadLetters or controls.
	Unread []string `json:"unread,omitempty"`
}

func (a *app) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "status",
		Short: "Show modes, queues, dead letters, caps and the last day's outcomes",
		Example: `  sexton status
  sexton status --json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.status(cmd.Context()) },
	}
}

func (a *app) status(ctx context.Context) error {
	s, err := a.loadStack(ctx)
	if err != nil {
		return err
	}
	decisions, err := readLedgers(ctx, a, s.Functions, ledger.Query{Since: a.now().Add(-day)}, (*ledger.Store).Decisions)
	if err != nil {
		return err
	}
	a.warnOfScopeFlags(ctx)
	decisions.Found = slices.DeleteFunc(decisions.Found, func(d cleanup.Decision) bool {
		return !a.flags.scopes.pick(d.Scope)
	})
	report := statusReport{Stack: s.Name, Account: s.Account, Region: s.Region}
	var hubErr error
	if a.isHub() {
		report.Hub, hubErr = a.readHub(ctx)
	}
	var reads []statusRead
	progress := a.log.Progress("Reading dead letters", 0)
	for _, f := range s.Functions {
		built, err := a.build(f)
		if err != nil {
			return err
		}
		status := &functionStatus{
			Function: f.Name, Mode: f.Settings.Mode, Cap: built.Engine.Cleaner.Limits().PerHour,
			LastDay: tally(f.Name, decisions.Found),
		}
		report.Functions = append(report.Functions, status)
		q := deadletter.New(a.connection.aws, f.Spec, f.Settings)
		q.Progress = progress.Add
		reads = append(reads,
			statusRead{status, "controls", func() error { return a.readControls(ctx, f, status) }},
			statusRead{status, "queue", func() (err error) { status.Queue, err = q.WorkDepth(ctx); return err }},
			statusRead{status, "deadLetters", func() error { return a.readDeadLetters(ctx, q, status) }})
	}
	errs := fanout.Each(len(reads), reads, func(r statusRead) error { return r.read() })
	if progress.Done(); ctx.Err() != nil {
		return ctx.Err()
	}
	for i, r := range reads {
		if errs[i] != nil {
			r.status.Unread, errs[i] = append(r.status.Unread, r.part), fmt.Errorf("%s: %w", r.status.Function, errs[i])
		}
	}
	errs = append(errs, hubErr, leftOut(decisions.Unreadable))
	return errors.Join(append(errs, a.print(report, func() { a.printStatus(report) }))...)
}

func (a *app) readHub(ctx context.Context) (*hubStatus, error) {
	scopes, err := a.coveredScopes(ctx)
	hub := &hubStatus{Scopes: append([]cleanup.Scope{}, scopes...), DryRun: []cleanup.Scope{}, Unread: true}
	if err != nil {
		return hub, err
	}
	for _, scope := range scopes {
		if a.stack.Cover().ModeIn(scope, cleanup.Enforce) != cleanup.Enforce {
			hub.DryRun = append(hub.DryRun, scope)
		}
	}
	failed := a.openForwards(ctx, nil)
	hub.NotForwarded, hub.Unread = failed.letters, failed.err != nil
	return hub, failed.err
}

func (a *app) printHub(hub *hubStatus) {
	a.out.Line("It covers %s.", describeCover(a.stack.Cover()))
	if a.flags.scopes.narrowed() {
		a.out.Line("Dead letters and the last day are those of %s. Queues and caps are the whole stack's.",
			terminal.Count(len(hub.Scopes), "scope"))
	}
	if len(hub.DryRun) > 0 {
		a.out.Line("%s outside EnforceIn, and so in dry-run.", someScopes(hub.DryRun))
	}
	if hub.NotForwarded > 0 {
		a.out.Line("%s did not reach the hub: see `sexton dlq list`.",
			terminal.Red.Of(terminal.Count(hub.NotForwarded, "event")))
	}
	a.out.Line("")
}

// statusRead fills in one part of a function's status. One that fails hides no other.
type statusRead struct {
	status *functionStatus
	part   string
	read   func() error
}

// cell is a figure from one part of the status, or a question mark if that was not read.
func (f *functionStatus) cell(part string, figure any) any {
	if slices.Contains(f.Unread, part) {
		return terminal.Red.Of("?")
	}
	return figure
}

// tally counts each target once, by its latest outcome.
func tally(function cleanup.Function, decisions []cleanup.Decision) map[cleanup.Outcome]int {
	counts := map[cleanup.Outcome]int{}
	for _, outcome := range recordedOutcomes {
		counts[cleanup.Outcome(outcome)] = 0
	}
	counted := map[scoped]bool{}
	for _, d := range slices.Backward(decisions) {
		if d.Function != function || counted[scoped{d.Scope, d.Target}] {
			continue
		}
		counts[d.Outcome]++
		// Work that fails or waits before its target is known is recorded under its instance, or under a bare name.
		bare := cleanup.Ref{Kind: d.Target.Kind, ID: d.Target.ID}
		counted[scoped{d.Scope, d.Target}], counted[scoped{d.Scope, bare}] = true, true
		for _, id := range append([]string{d.Instance}, d.Owners...) {
			counted[scoped{d.Scope, cleanup.Ref{Kind: cleanup.Instance, ID: id}}] = true
		}
	}
	return counts
}

func (a *app) readControls(ctx context.Context, f stack.Function, status *functionStatus) error {
	store := a.ledger(f)
	pause, err := store.Pause(ctx, f.Name)
	if err != nil {
		return err
	}
	if pause.Paused {
		status.Pause = pause
	}
	status.CapUsed, err = store.Spent(ctx, f.Name)
	return err
}

func (a *app) readDeadLetters(ctx context.Context, q *deadletter.Queue, status *functionStatus) error {
	contents, err := q.Read(ctx)
	contents.Letters = slices.DeleteFunc(contents.Letters, func(l deadletter.Letter) bool {
		return !a.flags.scopes.pick(l.Scope)
	})
	status.DeadLetters = len(contents.Letters) + contents.Hidden
	if len(contents.Letters) > 0 {
		status.OldestDeadLetter, status.FirstExpiry = contents.Letters[0].Sent, contents.Letters[0].Expires
	}
	return err
}

func (a *app) printStatus(report statusReport) {
	a.out.Line("%s, account %s, region %s\n", terminal.Bold.Of(report.Stack), report.Account, report.Region)
	if report.Hub != nil {
		a.printHub(report.Hub)
	}
	now := a.out.Table("FUNCTION", "MODE", "READY", "IN FLIGHT", "WAITING", "CAP USED", "DEAD LETTERS")
	lastDay := a.out.Table("LAST DAY", "CLEANED", "WOULD CLEAN", "KEPT", "WAITING", "FAILED")
	for _, f := range report.Functions {
		mode := terminal.Plain.Of(string(f.Mode))
		if f.Pause.Paused {
			mode = terminal.Yellow.Of(string(f.Mode) + ", paused")
		}
		now.Row(f.Function, mode,
			f.cell("queue", f.Queue.Visible), f.cell("queue", f.Queue.InFlight), f.cell("queue", f.Queue.Delayed),
			f.cell("controls", alarming(f.CapUsed >= f.Cap, fmt.Sprintf("%d/%d", f.CapUsed, f.Cap))),
			f.cell("deadLetters", alarming(f.DeadLetters > 0, a.deadLetterCell(f))))
		counts := f.LastDay
		lastDay.Row(f.Function, counts[cleanup.Cleaned], counts[cleanup.WouldClean], counts[cleanup.Kept],
			counts[cleanup.Waiting],
			alarming(counts[cleanup.Failed] > 0, fmt.Sprint(counts[cleanup.Failed])))
	}
	now.Print()
	a.out.Line("")
	lastDay.Print()
	a.printAttention(report.Functions)
}

func (a *app) deadLetterCell(f *functionStatus) string {
	if f.OldestDeadLetter.IsZero() {
		return fmt.Sprint(f.DeadLetters)
	}
	return fmt.Sprintf("%d, oldest %s", f.DeadLetters, terminal.Span(a.now().Sub(f.OldestDeadLetter)))
}

func alarming(bad bool, text string) terminal.Styled {
	if bad {
		return terminal.Red.Of(text)
	}
	return terminal.Plain.Of(text)
}

func (a *app) printAttention(functions []*functionStatus) {
	var notes []string
	for _, f := range functions {
		if f.Pause.Paused {
			notes = append(notes,
				fmt.Sprintf("%s was paused %s ago by %s.", f.Function, terminal.Span(a.now().Sub(f.Pause.At)), f.Pause.By))
		}
		if !f.FirstExpiry.IsZero() {
			notes = append(notes, fmt.Sprintf("%s's first dead letter expires in %s: see `sexton dlq list`.",
				f.Function, a.timeLeft(f.FirstExpiry).Text))
		}
		if f.CapUsed >= f.Cap {
			notes = append(notes, fmt.Sprintf("%s has used this hour's cap: see `sexton history --since 1h`.", f.Function))
		}
	}
	if slices.ContainsFunc(functions, func(f *functionStatus) bool { return f.Pause.Paused }) {
		notes = append(notes, "`sexton resume` lifts a pause.")
	}
	if len(notes) > 0 {
		a.out.Line("")
	}
	for _, note := range notes {
		a.out.Line("%s", note)
	}
}
