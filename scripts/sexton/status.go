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
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return a.status(cmd.Context()) },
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
	report := statusReport{Stack: s.Name, Account: s.Account, Region: s.Region}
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
			statusRead{status, "deadLetters", func() error { return readDeadLetters(ctx, q, status) }})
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
	return errors.Join(append(errs, leftOut(decisions.Unreadable), a.print(report, func() { a.printStatus(report) }))...)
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
	counted := map[cleanup.Ref]bool{}
	for _, d := range slices.Backward(decisions) {
		if d.Function != function || counted[d.Target] {
			continue
		}
		counts[d.Outcome]++
		// Work that fails or waits before its target is known is recorded under its instance, or under a bare name.
		counted[d.Target], counted[cleanup.Ref{Kind: d.Target.Kind, ID: d.Target.ID}] = true, true
		for _, id := range append([]string{d.Instance}, d.Owners...) {
			counted[cleanup.Ref{Kind: cleanup.Instance, ID: id}] = true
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

func readDeadLetters(ctx context.Context, q *deadletter.Queue, status *functionStatus) error {
	contents, err := q.Read(ctx)
	status.DeadLetters = len(contents.Letters) + contents.Hidden
	if len(contents.Letters) > 0 {
		status.OldestDeadLetter, status.FirstExpiry = contents.Letters[0].Sent, contents.Letters[0].Expires
	}
	return err
}

func (a *app) printStatus(report statusReport) {
	a.out.Line("%s, account %s, region %s\n", terminal.Bold.Of(report.Stack), report.Account, report.Region)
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
