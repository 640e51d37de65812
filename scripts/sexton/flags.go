package main

import (
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sexton/sexton/shared/cleanup"
)

type functionValue struct {
	only    *cleanup.Function
	catalog cleanup.Catalog
}

func (functionValue) Type() string     { return "name" }
func (v functionValue) String() string { return string(*v.only) }

func (v functionValue) Set(text string) error {
	spec, found := v.catalog.Named(text)
	if !found {
		return errors.New("want one of " + strings.Join(v.aliases(), ", "))
	}
	*v.only = spec.Function
	return nil
}

func (v functionValue) aliases() []string {
	aliases := make([]string, len(v.catalog))
	for i, spec := range v.catalog {
		aliases[i] = spec.Aliases[0]
	}
	return aliases
}

// functionFlag adds --function to a command.
func (a *app) functionFlag(cmd *cobra.Command, only *cleanup.Function) {
	value := functionValue{only: only, catalog: a.catalog}
	cmd.Flags().Var(value, "function", "only this function: "+strings.Join(value.aliases(), ", "))
	suggest(cmd, "function", value.aliases()...)
}

// suggest gives the shell a flag's values.
func suggest(cmd *cobra.Command, flag string, values ...string) {
	// This fails only for a flag that does not exist, which the completion test would show.
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}

type timeValue struct {
	at  *time.Time
	now func() time.Time
	// endOfDay makes a date alone mean its last instant.
	endOfDay bool
}

func (timeValue) Type() string   { return "time" }
func (timeValue) String() string { return "" }

func (v timeValue) Set(text string) error {
	if ago, err := cleanup.ParseDuration(text); err == nil {
		*v.at = v.now().Add(-ago)
		return nil
	}
	if at, err := cleanup.ParseTimeOrDate(text); err == nil {
		if *v.at = at; v.endOfDay && len(strings.TrimSpace(text)) <= len(time.DateOnly) {
			*v.at = at.Add(day - time.Nanosecond)
		}
		return nil
	}
	return errors.New("want an age such as 90m or 3d, or a time in UTC such as 2026-01-31 or 2026-01-31T12:00:00Z")
}

// sinceFlag adds --since to a command. Without the flag, since is left as it is.
func (a *app) sinceFlag(cmd *cobra.Command, since *time.Time, usage string) {
	cmd.Flags().Var(timeValue{at: since, now: a.now}, "since", usage+": an age such as 3d, or a date or time")
}

// durationValue is a duration that may have days, as the settings may.
type durationValue time.Duration

func (v *durationValue) Type() string   { return "duration" }
func (v *durationValue) String() string { return time.Duration(*v).String() }

func (v *durationValue) Set(text string) error {
	d, err := cleanup.ParseDuration(text)
	*v = durationValue(d)
	return err
}
