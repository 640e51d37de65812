package main

import (
	"context"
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
	decisions, err := a.readHistory(ctx, s.Functions, "", a.now().Add(-day))
	if err != nil {
		return err
	}
	report := statusReport{Stack: s.Name, Account: s.Account, Region: s.Region}
	var reads []func() error
	progress := a.log.Progress("Reading dead letters", 0)
	for _, f := range s.Functions {
		built, err := a.build(f)
		if err != nil {
			return err
		}
		status := &functionStatus{
			Function: f.Name, Mode: f.Settings.Mode, Cap: built.Engine.Cleaner.Limits().PerHour,
			LastDay: tally(f.Name, decisions),
		}
		report.Functions = append(report.Functions, status)
		q := deadletter.New(a.connection.aws, f.Spec, f.Settings)
		q.Progress = progress.Add
		reads = append(reads, func() error { return a.readControls(ctx, f, status) }, func() error {
			return readQueues(ctx, q, status)
		})
	}
	err = fanout.Together(len(reads), reads...)
	if progress.Done(); err != nil {
		return err
	}
	return a.print(report, func() { a.printStatus(report) })
}

func tally(function cleanup.Function, decisions []cleanup.Decision) map[cleanup.Outcome]int {
	counts := map[cleanup.Outcome]int{}
	for _, outcome := range recordedOutcomes {
		counts[cleanup.Outcome(outcome)] = 0
	}
	type subject struct {
		target   cleanup.Ref
		instance string
	}
	counted := map[subject]bool{}
	for _, d := range slices.Backward(decisions) {
		if s := (subject{d.Target, d.Instance}); d.Function == function && !counted[s] {
			counted[s] = true
			counts[d.Outcome]++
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

func readQueues(ctx context.Context, q *deadletter.Queue, status *functionStatus) (err error) {
	if status.Queue, err = q.WorkDepth(ctx); err != nil {
		return err
	}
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
		now.Row(f.Function, mode, f.Queue.Visible, f.Queue.InFlight, f.Queue.Delayed,
			alarming(f.CapUsed >= f.Cap, fmt.Sprintf("%d/%d", f.CapUsed, f.Cap)),
			alarming(f.DeadLetters > 0, a.deadLetterCell(f)))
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
