package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cli/stack"
)

// pauseReport is the JSON of pause and resume.
type pauseReport struct {
	Paused bool `json:"paused"`
	// Functions holds those whose pause was written.
	Functions []cleanup.Function `json:"functions"`
}

func (a *app) pauseCommand() *cobra.Command {
	return a.switching(true, &cobra.Command{
		Use:   "pause",
		Short: "Stop all deletes now, without asking",
		Long: `Pause holds from the next target on, in the functions and in sexton run. Events
wait on the queue. One that is still waiting after 24 hours becomes a dead letter.`,
		Example: `  sexton pause
  sexton pause --function chef`,
	})
}

func (a *app) resumeCommand() *cobra.Command {
	return a.switching(false, &cobra.Command{
		Use:   "resume",
		Short: "Let deletes go on after a pause",
		Long:  "Resume lifts the pause. Waiting work goes on within 15 minutes, and is proved again first.",
		Example: `  sexton resume
  sexton resume --function efs --yes`,
	})
}

// switching completes pause or resume.
func (a *app) switching(paused bool, cmd *cobra.Command) *cobra.Command {
	var only cleanup.Function
	a.functionFlag(cmd, &only)
	cmd.Args = cobra.NoArgs
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		functions, err := a.functions(ctx, only)
		if err != nil {
			return err
		}
		if err := a.showWholeStack(paused); err != nil {
			return err
		}
		if paused {
			a.showAccount()
		} else if functions, err = a.confirmResume(ctx, functions); err != nil {
			return err
		}
		return a.setPause(ctx, functions, paused)
	}
	return cmd
}

// showWholeStack says that the pause cannot be narrowed. In an emergency, too wide a pause is better than none.
func (a *app) showWholeStack(pausing bool) error {
	const whole = "the pause belongs to the whole stack, so --accounts and --regions cannot narrow it"
	switch narrowed := a.flags.scopes.narrowed(); {
	case narrowed && !pausing:
		return usagef("%s: leave them out to resume everywhere", whole)
	case narrowed:
		a.warn("%s. To hold back one account alone, take it out of EnforceIn.", whole)
	}
	if a.isHub() {
		a.log.Line("This touches %s.", describeCover(a.stack.Cover()))
	}
	return nil
}

// confirmResume shows whose pause would be lifted, and returns the functions that are paused.
func (a *app) confirmResume(ctx context.Context, functions []stack.Function) ([]stack.Function, error) {
	var paused []stack.Function
	var names []string
	for _, f := range functions {
		pause, err := a.ledger(f).Pause(ctx, f.Name)
		if err != nil {
			return nil, err
		}
		if pause.Paused {
			a.log.Line("%s was paused by %s at %s.", f.Name, pause.By, cleanup.Stamp(pause.At))
			paused, names = append(paused, f), append(names, string(f.Name))
		}
	}
	if len(paused) == 0 {
		return nil, nil
	}
	return paused, a.confirm(ctx, "Resume %s?", strings.Join(names, ", "))
}

// setPause tries every function, so that one failure does not leave the rest deleting.
func (a *app) setPause(ctx context.Context, functions []stack.Function, paused bool) error {
	report := pauseReport{Paused: paused, Functions: []cleanup.Function{}}
	var errs []error
	for _, f := range functions {
		if err := a.ledger(f).SetPause(context.WithoutCancel(ctx), f.Name, paused, a.connection.caller); err != nil {
			errs = append(errs, fmt.Errorf("%s may be unchanged: %w", f.Name, err))
		} else {
			report.Functions = append(report.Functions, f.Name)
		}
	}
	state := "resumed"
	if paused {
		state = "paused"
	}
	return errors.Join(errors.Join(errs...), a.print(report, func() {
		if len(functions) == 0 {
			a.out.Line("Nothing is paused.")
		}
		for _, name := range report.Functions {
			a.out.Line("%s is %s.", name, state)
		}
	}))
}
