package main

import (
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/lists"
)

// flagValue is a flag that a function reads. Help shows its kind and its default.
type flagValue struct {
	kind, byDefault string
	set             func(text string) error
}

func (v flagValue) Type() string          { return v.kind }
func (v flagValue) String() string        { return v.byDefault }
func (v flagValue) Set(text string) error { return v.set(text) }

// functionFlag adds --function to a command.
func (a *app) functionFlag(cmd *cobra.Command, only *cleanup.Function) {
	aliases := lists.Map(a.catalog, func(spec cleanup.Spec) string { return spec.Aliases[0] })
	cmd.Flags().Var(flagValue{kind: "name", set: func(text string) error {
		spec, found := a.catalog.Named(text)
		if !found {
			return errors.New("want one of " + strings.Join(aliases, ", "))
		}
		*only = spec.Function
		return nil
	}}, "function", "only this function: "+strings.Join(aliases, ", "))
	suggest(cmd, "function", aliases...)
}

// suggest gives the shell a flag's values.
func suggest(cmd *cobra.Command, flag string, values ...string) {
	// This fails only for a flag that does not exist, which the completion test would show.
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}

// timeValue reads an age or a time. A date alone means that much into the day.
func (a *app) timeValue(at *time.Time, intoDay time.Duration) flagValue {
	return flagValue{kind: "time", set: func(text string) (err error) {
		if ago, err := cleanup.ParseDuration(text); err == nil {
			*at = a.now().Add(-ago)
			return nil
		}
		if *at, err = cleanup.ParseTimeOrDate(text); err != nil {
			return errors.New("want an age such as 90m or 3d, or a time in UTC such as 2026-01-31 or 2026-01-31T12:00:00Z")
		}
		if len(strings.TrimSpace(text)) <= len(time.DateOnly) {
			*at = at.Add(intoDay)
		}
		return nil
	}}
}

// sinceFlag adds --since to a command. Without the flag, since is left as it is.
func (a *app) sinceFlag(cmd *cobra.Command, since *time.Time, usage string) {
	cmd.Flags().Var(a.timeValue(since, 0), "since", usage+": an age such as 3d, or a date or time")
}

// durationValue is a duration that may have days, as the settings may.
func durationValue(d *time.Duration) flagValue {
	return flagValue{kind: "duration", byDefault: d.String(), set: func(text string) (err error) {
		*d, err = cleanup.ParseDuration(text)
		return err
	}}
}
