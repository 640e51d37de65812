package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cli/deadletter"
	"github.com/sexton/sexton/shared/cli/terminal"
	"github.com/sexton/sexton/shared/engine/ledger"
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
	Skipped  int    `json:"skipped,omitempty"`
}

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
	}, func(ctx context.Context, s selection) error {
		if options.file != "" {
			return a.replayFile(ctx, s, options)
		}
		list, err := a.pickLetters(ctx, s, true)
		if err != nil {
			return err
		}
		load := shipmentOf(list.Letters)
		load.move, load.incomplete = (*deadletter.Queue).Replay, list.err != nil
		return errors.Join(a.replay(ctx, s, load, options), list.err)
	})
	cmd.Flags().StringVar(&options.file, "file", "", "send the events in this `file`; - is standard input")
	cmd.Flags().UintVar(&options.rate, "rate", 0, "send at most this `number` of letters a second (default no limit)")
	cmd.Flags().BoolVar(&options.dryRun, "dry-run", false, "only show what would be sent")
	return cmd
}

func (a *app) replay(ctx context.Context, s selection, load shipment, options replayOptions) error {
	report := moveReport{Selected: load.total, DryRun: options.dryRun, Skipped: load.skipped}
	if load.total == 0 {
		return a.print(report, func() { a.printNone(s, !load.incomplete) })
	}
	if err := a.checkModes(load); err != nil {
		return err
	}
	count := terminal.Count(load.total, "letter")
	if options.dryRun {
		return a.print(report, func() {
			load.summarize(a.out)
			a.out.Line("Would replay %s.", count)
		})
	}
	load.summarize(a.log)
	a.showTouched(load.scopes)
	err := a.confirm(ctx, "Replay %s?", count)
	if err != nil {
		return err
	}
	pace := a.pacer(options.rate)
	for _, q := range a.queues {
		q.Pace = pace
	}
	act := ledger.Act{Verb: ledger.Replayed}
	if load.source != "" {
		act.Detail = ", from the file " + load.source
	}
	report.Done, err = a.ship(ctx, load, "Replaying", act)
	return errors.Join(err, a.print(report, func() {
		a.out.Line("Replayed %s of %s.", terminal.Number(report.Done), count)
		a.log.Line("`sexton history` shows the outcomes, and `sexton dlq list` any that come back.")
	}))
}

// checkModes refuses to feed a queue that nothing reads, where a letter would expire unseen.
func (a *app) checkModes(load shipment) error {
	for _, name := range a.catalog.Functions() {
		switch f, deployed := a.stack.Function(name); {
		case !load.has(name):
		case !deployed || f.Settings.Mode == cleanup.Off:
			return fmt.Errorf(
				"%s is off or missing, so nothing would read its letters: turn it on, or choose another with --function", name)
		case f.Settings.Mode == cleanup.DryRun:
			a.warn("%s is in dry-run: it will use these letters up and delete nothing.", name)
		}
	}
	a.warnOfDryScopes(load)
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
	list, err := a.pickLetters(ctx, s, true)
	if err != nil {
		return err
	}
	letters := list.Letters
	if len(letters) == 0 {
		return errors.Join(a.print(moveReport{}, func() { a.printNone(s, list.err == nil) }), list.err)
	}
	report := moveReport{
		Selected: len(letters),
		File:     cmp.Or(file, "sexton-dropped-"+a.now().UTC().Format("20060102T150405.000Z")+".jsonl"),
	}
	count := terminal.Count(len(letters), "letter")
	load := shipmentOf(letters)
	load.move = (*deadletter.Queue).Drop
	load.summarize(a.log)
	a.showTouched(load.scopes)
	if err := a.confirm(ctx, "Drop %s, with a copy in %s?", count, report.File); err != nil {
		return err
	}
	if err := deadletter.Save(report.File, letters); err != nil {
		return fmt.Errorf("nothing was dropped, because the copy could not be saved: %w", err)
	}
	report.Done, err = a.ship(ctx, load, "Dropping", ledger.Act{Verb: ledger.Dropped, Detail: ", saved in " + report.File})
	return errors.Join(err, list.err, a.print(report, func() {
		a.out.Line("Dropped %s of %s.", terminal.Number(report.Done), count)
		a.log.Line("To undo: %s", a.sameTarget("dlq", "replay", "--file", report.File))
	}))
}
