package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sexton/sexton/shared/cleaners/drain"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/lists"
	"github.com/sexton/sexton/shared/cli/terminal"
	"github.com/sexton/sexton/shared/engine"
)

// longestDrain only bounds the follower: the drain's own timeout ends it.
const longestDrain = 365 * day

func (a *app) drainCommand() *cobra.Command {
	var force, output bool
	cmd := &cobra.Command{
		Use:   "drain ID",
		Short: "Run an instance's drain steps now",
		Long: `Drain runs the documents that the instance's sexton:drain tag names, with your
credentials, even if the stack is in dry-run. The instance need not be marked for
termination, and is left running, so drain only one that you are about to end.

It exits 1 if a step fails, unless the instance's sexton:drain-on-failure tag is
"continue" or you pass --force. As a destroy provisioner it so holds back the destroy.`,
		Example: `  sexton drain i-0123456789abcdef0
  sexton drain i-0123456789abcdef0 --output`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			jobs, err := a.assign(cmd.Context(), args, narrowing{only: drain.Function}, force)
			if err != nil {
				return err
			}
			if output {
				return a.printDrainOutput(cmd.Context(), jobs[0].engine, jobs[0].work[0].ID)
			}
			return a.drain(cmd.Context(), jobs[0].engine, jobs[0].work[0])
		},
	}
	cmd.Flags().BoolVar(&force, "force", false, "exit 0 even if the instance could not be drained")
	cmd.Flags().BoolVar(&output, "output", false, "run nothing, and fetch what the steps of its last drain printed")
	cmd.MarkFlagsMutuallyExclusive("force", "output")
	return cmd
}

func (a *app) drain(ctx context.Context, e *engine.Engine, work cleanup.Work) error {
	work.State = drain.ByHand
	question := "Drain " + work.ID + "?"
	if !a.flags.yes {
		outlook := e.Preview(ctx, []cleanup.Work{work})[0].Decisions[0].Outlook
		documents := lists.Map(outlook, func(c cleanup.Change) string { return c.ID })
		if len(documents) > 0 {
			question += " This runs " + strings.Join(documents, ", then ") + " on a live instance."
		}
	}
	if err := a.confirm(ctx, "%s", question); err != nil {
		return err
	}
	e.Mode = cleanup.Enforce
	progress := a.stepProgress()
	follower := engine.Follower{
		Deadline: a.now().Add(longestDrain), Waiting: progress,
		Sleep:      func(ctx context.Context, until time.Time) { _ = a.sleep(ctx, until.Sub(a.now())) }, // it checks ctx
		Unrecorded: func(err error) { a.warn("%s", err) },
	}
	decisions := follower.Follow(ctx, engine.Job{Engine: e, Work: []cleanup.Work{work}})
	d := decisions[0]
	progress(d)
	if err := a.print(listOf(decisions), func() { a.printOutcomes(decisions) }); err != nil {
		return err
	}
	if d.Reason == drain.DrainFailed || d.Reason == drain.PartlyDrained {
		a.log.Line("To see what the steps printed: %s", a.sameTarget("drain", work.ID, "--output"))
	}
	switch {
	case d.Outcome == cleanup.Cleaned, d.Outcome == cleanup.Nothing:
		return nil
	case ctx.Err() != nil:
		return errors.New("interrupted: a step that has begun goes on, and no other is sent")
	case work.Force:
		a.warn("%s was not drained; going on, by --force", work.ID)
		return nil
	}
	return fmt.Errorf("%s was not drained", work.ID)
}

// stepProgress returns a function that prints each step whose state has changed.
func (a *app) stepProgress() func(cleanup.Decision) {
	shown := map[int]cleanup.Job{}
	return func(d cleanup.Decision) {
		for i, step := range d.Jobs {
			if shown[i] != step && (step.ID != "" || d.Outcome != cleanup.Waiting) {
				shown[i] = step
				a.log.Line("[%d/%d] %s", i+1, len(d.Jobs), step)
			}
		}
	}
}

func (a *app) printDrainOutput(ctx context.Context, e *engine.Engine, id string) error {
	history, err := e.Ledger.History(ctx, id, time.Time{})
	if err != nil {
		return err
	}
	slices.Reverse(history)
	last := slices.IndexFunc(history, func(d cleanup.Decision) bool {
		return d.Function == drain.Function && slices.ContainsFunc(d.Jobs, func(j cleanup.Job) bool { return j.ID != "" })
	})
	cleaner, drains := e.Cleaner.(*drain.Cleaner)
	if last < 0 || !drains {
		return fmt.Errorf("the ledger knows of no command that was sent to %s", id)
	}
	outputs, err := cleaner.Outputs(ctx, id, history[last].Jobs)
	if err != nil {
		return err
	}
	return a.print(map[string][]drain.Output{"outputs": outputs}, func() {
		for _, o := range outputs {
			a.out.Line("%s, %s: %s (%s)", terminal.Bold.Of(o.Document), o.Part, o.Status, o.Command)
			for _, stream := range [][2]string{{"out", o.Stdout}, {"err", o.Stderr}} {
				for line := range strings.Lines(stream[1]) {
					a.out.Line("  %s| %s", stream[0], strings.TrimRight(line, "\r\n"))
				}
			}
		}
	})
}
