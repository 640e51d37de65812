package main

import (
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/engine/settings"
)

// functionNames has the short name, the logical ID and the folder of each function.
var functionNames = map[string]cleanup.Function{
	"builder": cleanup.TerminateBuilder, "terminatebuilder": cleanup.TerminateBuilder, "terminate-builder": cleanup.TerminateBuilder,
	"chef": cleanup.DeregisterChef, "deregisterchef": cleanup.DeregisterChef, "deregister-chef": cleanup.DeregisterChef,
	"efs": cleanup.ClearEfs, "clearefs": cleanup.ClearEfs, "clear-efs": cleanup.ClearEfs,
}

type functionValue cleanup.Function

func (v *functionValue) Type() string   { return "name" }
func (v *functionValue) String() string { return string(*v) }

func (v *functionValue) Set(text string) error {
	name, ok := functionNames[strings.ToLower(strings.TrimSpace(text))]
	if !ok {
		return errors.New("want builder, chef or efs")
	}
	*v = functionValue(name)
	return nil
}

// functionFlag adds --function to a command.
func functionFlag(cmd *cobra.Command, only *cleanup.Function) {
	cmd.Flags().Var((*functionValue)(only), "function", "only this function: builder, chef or efs")
	suggest(cmd, "function", "builder", "chef", "efs")
}

// suggest gives the shell a flag's values.
func suggest(cmd *cobra.Command, flag string, values ...string) {
	// This fails only for a flag that does not exist, which the completion test would show.
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}

type sinceValue struct {
	at  *time.Time
	now func() time.Time
}

func (sinceValue) Type() string   { return "time" }
func (sinceValue) String() string { return "" }

func (v sinceValue) Set(text string) error {
	if ago, err := settings.ParseDuration(text); err == nil {
		*v.at = v.now().Add(-ago)
		return nil
	}
	for _, layout := range []string{time.RFC3339, time.DateTime, time.DateOnly} {
		if at, err := time.Parse(layout, strings.TrimSpace(text)); err == nil {
			*v.at = at
			return nil
		}
	}
	return errors.New("want an age such as 90m or 3d, or a time in UTC such as 2026-01-31 or 2026-01-31T12:00:00Z")
}

// sinceFlag adds --since to a command. Without the flag, since is left as it is.
func (a *app) sinceFlag(cmd *cobra.Command, since *time.Time, usage string) {
	cmd.Flags().Var(sinceValue{at: since, now: a.now}, "since", usage+": an age such as 3d, or a date or time")
}

// durationValue is a duration that may have days, as the settings may.
type durationValue time.Duration

func (v *durationValue) Type() string   { return "duration" }
func (v *durationValue) String() string { return time.Duration(*v).String() }

func (v *durationValue) Set(text string) error {
	d, err := settings.ParseDuration(text)
	*v = durationValue(d)
	return err
}
