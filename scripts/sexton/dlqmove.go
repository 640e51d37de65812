package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cli/deadletter"
	"github.com/sexton/sexton/shared/cli/terminal"
	"github.com/sexton/sexton/shared/cli/textfile"
	"github.com/sexton/sexton/shared/engine/event"
)

type replayOptions struct {
	file   string
	rate   uint
	dryRun bool
}

// moveReport is the JSON of dlq replay and dlq drop.
type moveReport struct {
	Selected int    `json:"selected"`
	Done     int    `json:"done"`
	DryRun   bool   `json:"dryRun,omitempty"`
	File     string `json:"file,omitempty"`
}

// A mover is the method of deadletter.Queue that replays, sends or drops.
type mover func(*deadletter.Queue, context.Context, []deadletter.Letter) (int, error)

func (a *app) dlqReplayCommand() *cobra.Command {
	var options replayOptions
	cmd := a.selecting(&cobra.Command{
		Use:   "replay [ID...]",
		Short: "Put dead letters back on the work queue",
		Long: `Replay sends each letter to its function's work queue, with a new deadline, and
only then deletes it. The function proves everything again before it acts.

--file sends what dlq drop saved, or events saved from the console or the AWS CLI.`,
		Example: `  sexton dlq replay --reason forbidden
  sexton dlq replay --all --rate 20
  sexton dlq replay --file events.json --dry-run`,
	}, func(ctx context.Context, s selection) error { return a.replay(ctx, s, options) })
	cmd.Flags().StringVar(&options.file, "file", "", "send the events in this `file`; - is standard input")
	cmd.Flags().UintVar(&options.rate, "rate", 0, "send at most this `number` of letters a second (default no limit)")
	cmd.Flags().BoolVar(&options.dryRun, "dry-run", false, "only show what would be sent")
	return cmd
}

func (a *app) replay(ctx context.Context, s selection, options replayOptions) error {
	letters, move, err := a.lettersToReplay(ctx, s, options.file)
	if err != nil {
		return err
	}
	report := moveReport{Selected: len(letters), DryRun: options.dryRun}
	if len(letters) == 0 {
		return a.print(report, func() { a.printNone(s) })
	}
	if err := a.checkModes(letters); err != nil {
		return err
	}
	count := terminal.Count(len(letters), "letter")
	if options.dryRun {
		return a.print(report, func() {
			summarize(a.out, letters)
			a.out.Line("Would replay %s.", count)
		})
	}
	summarize(a.log, letters)
	if err := a.confirm(ctx, "Replay %s?", count); err != nil {
		return err
	}
	pace := a.pacer(options.rate)
	report.Done, err = a.moveLetters(ctx,
		"Replaying", letters, func(q *deadletter.Queue, ctx context.Context, own []deadletter.Letter) (int, error) {
			q.Pace = pace
			return move(q, ctx, own)
		})
	return errors.Join(err, a.print(report, func() {
		a.out.Line("Replayed %s of %s.", terminal.Number(report.Done), count)
		a.log.Line("`sexton history` shows the outcomes, and `sexton dlq list` any that come back.")
	}))
}

func (a *app) lettersToReplay(ctx context.Context, s selection, file string) ([]deadletter.Letter, mover, error) {
	if file == "" {
		list, err := a.pickLetters(ctx, s)
		return list.Letters, (*deadletter.Queue).Replay, err
	}
	queues, err := a.deadLetterQueues(ctx, "")
	if err != nil {
		return nil, nil, err
	}
	text, err := textfile.Read(file, a.stdin)
	if err != nil {
		return nil, nil, err
	}
	var addresses []event.Address
	for i, q := range queues {
		if a.stack.Functions[i].Settings.Mode != cleanup.Off {
			addresses = append(addresses, q.Address)
		}
	}
	letters, err := deadletter.Load(text, addresses)
	if err == nil && len(letters) == 0 {
		err = errors.New("it holds no events")
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", file, err)
	}
	letters = s.filter(letters)
	return letters, (*deadletter.Queue).Send, s.unmatched(letters)
}

// checkModes refuses to feed a queue that nothing reads, where a letter would expire unseen.
func (a *app) checkModes(letters []deadletter.Letter) error {
	for _, name := range a.catalog.Functions() {
		switch f, deployed := a.stack.Function(name); {
		case len(lettersOf(name, letters)) == 0:
		case !deployed || f.Settings.Mode == cleanup.Off:
			return fmt.Errorf(
				"%s is off or missing, so nothing would read its letters: turn it on, or choose another with --function", name)
		case f.Settings.Mode == cleanup.DryRun:
			a.log.Line("%s %s is in dry-run: it will use these letters up and delete nothing.",
				terminal.Yellow.Of("warning:"), name)
		}
	}
	return nil
}

// pacer spaces batches so that, over time, no more than rate letters go each second.
func (a *app) pacer(rate uint) func(context.Context, int) error {
	if rate == 0 {
		return nil
	}
	var due time.Time
	return func(ctx context.Context, n int) error {
		if err := a.sleep(ctx, max(due.Sub(a.now()), 0)); err != nil {
			return err
		}
		due = a.now().Add(time.Duration(float64(n) / float64(rate) * float64(time.Second)))
		return nil
	}
}

func (a *app) dlqDropCommand() *cobra.Command {
	var file string
	cmd := a.selecting(&cobra.Command{
		Use:   "drop [ID...]",
		Short: "Save dead letters to a file, then delete them",
		Long:  "Drop writes the letters to a new file before it deletes any. dlq replay --file takes that file.",
		Example: `  sexton dlq drop --reason wrong-account
  sexton dlq drop i-0123456789abcdef0 --out dropped.jsonl`,
	}, func(ctx context.Context, s selection) error { return a.drop(ctx, s, file) })
	cmd.Flags().StringVar(&file, "out", "", "save to this new `file` (default sexton-dropped-TIME.jsonl)")
	return cmd
}

func (a *app) drop(ctx context.Context, s selection, file string) error {
	list, err := a.pickLetters(ctx, s)
	if err != nil {
		return err
	}
	letters := list.Letters
	if len(letters) == 0 {
		return a.print(moveReport{}, func() { a.printNone(s) })
	}
	report := moveReport{
		Selected: len(letters),
		File:     cmp.Or(file, "sexton-dropped-"+a.now().UTC().Format("20060102T150405.000Z")+".jsonl"),
	}
	count := terminal.Count(len(letters), "letter")
	summarize(a.log, letters)
	if err := a.confirm(ctx, "Drop %s, with a copy in %s?", count, report.File); err != nil {
		return err
	}
	if err := deadletter.Save(report.File, letters); err != nil {
		return fmt.Errorf("nothing was dropped, because the copy could not be saved: %w", err)
	}
	report.Done, err = a.moveLetters(ctx, "Dropping", letters, (*deadletter.Queue).Drop)
	return errors.Join(err, a.print(report, func() {
		a.out.Line("Dropped %s of %s.", terminal.Number(report.Done), count)
		a.log.Line("To undo: sexton dlq replay --file %s", terminal.ShellWord(report.File))
	}))
}

// moveLetters goes on to the next function's queue after a failure in one.
func (a *app) moveLetters(ctx context.Context, label string, letters []deadletter.Letter, move mover) (int, error) {
	queues, err := a.deadLetterQueues(ctx, "")
	if err != nil {
		return 0, err
	}
	progress := a.log.Progress(label, len(letters))
	defer progress.Done()
	done := 0
	for _, q := range queues {
		q.Progress = progress.Add
		n, failure := move(q, ctx, lettersOf(q.Address.Function, letters))
		done, err = done+n, errors.Join(err, failure)
	}
	return done, err
}

func lettersOf(function cleanup.Function, letters []deadletter.Letter) []deadletter.Letter {
	return slices.DeleteFunc(slices.Clone(letters), func(l deadletter.Letter) bool { return l.Function != function })
}

func summarize(p terminal.Printer, letters []deadletter.Letter) {
	table := p.Table("LETTERS", "CAUSE", "FOR EXAMPLE")
	for _, group := range byCause(letters) {
		table.Row(len(group), cause(group[0]), cmp.Or(group[0].Resource, group[0].ID))
	}
	table.Print()
}
