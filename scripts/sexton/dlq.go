package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/fanout"
	"github.com/sexton/sexton/shared/cli/deadletter"
	"github.com/sexton/sexton/shared/cli/terminal"
)

func (a *app) dlqCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dlq",
		Short: "List, replay and drop the events that Sexton gave up on",
		Long: `These commands cover the dead-letter queues of all three functions.

An ID is that of a message, or of a resource that it is about. With IDs and
flags together, a letter must match one of the IDs and all of the flags.`,
		Example: `  sexton dlq list
  sexton dlq show i-0123456789abcdef0
  sexton dlq replay --reason forbidden
  sexton dlq drop --reason wrong-account`,
	}
	cmd.AddCommand(a.dlqListCommand(), a.dlqShowCommand(), a.dlqReplayCommand(), a.dlqDropCommand())
	return cmd
}

// selection picks dead letters.
type selection struct {
	ids     []string
	only    cleanup.Function
	reasons []string
	since   time.Time
	all     bool
}

// selecting completes a command that works on a selection.
func (a *app) selecting(cmd *cobra.Command, run func(context.Context, selection) error) *cobra.Command {
	var s selection
	a.functionFlag(cmd, &s.only)
	cmd.Flags().StringSliceVar(&s.reasons, "reason", nil, "only letters with this `reason`, or any of several")
	suggest(cmd, "reason", advisedReasons()...)
	a.sinceFlag(cmd, &s.since, "only letters sent since")
	cmd.Flags().BoolVar(&s.all, "all", false, "every letter")
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		for _, arg := range args {
			s.ids = append(s.ids, a.bareID(arg))
		}
		// An unset shell variable must not widen a selection.
		if slices.Contains(s.ids, "") || cmd.Flags().Changed("reason") && len(s.reasons) == 0 {
			return usagef("an ID or a reason is empty")
		}
		return run(cmd.Context(), s)
	}
	return cmd
}

// bareID takes the ID out of an ARN, node:NAME or client:NAME.
func (a *app) bareID(text string) string {
	if ref, err := cleanup.ParseRef(text, a.catalog.Kinds()...); err == nil {
		return ref.ID
	}
	return strings.TrimSpace(text)
}

// narrowed reports whether anything but --all was given.
func (s selection) narrowed() bool {
	return len(s.ids) > 0 || s.only != "" || len(s.reasons) > 0 || !s.since.IsZero()
}

func (s selection) required() error {
	if s.all || s.narrowed() {
		return nil
	}
	return usagef("say which dead letters: by ID, --function, --reason or --since, or --all")
}

func (s selection) filter(letters []deadletter.Letter) []deadletter.Letter {
	picked := []deadletter.Letter{}
	for _, l := range letters {
		hasReason := func(reason string) bool { return strings.EqualFold(strings.TrimSpace(reason), string(l.Reason)) }
		if (len(s.ids) == 0 || slices.ContainsFunc(s.ids, l.Names)) &&
			(len(s.reasons) == 0 || slices.ContainsFunc(s.reasons, hasReason)) &&
			(s.only == "" || s.only == l.Function) && !l.Sent.Before(s.since) {
			picked = append(picked, l)
		}
	}
	return picked
}

// unmatched names an ID that picked nothing, which is likely a typing mistake.
func (s selection) unmatched(picked []deadletter.Letter) error {
	for _, id := range s.ids {
		if !slices.ContainsFunc(picked, func(l deadletter.Letter) bool { return l.Names(id) }) {
			return fmt.Errorf("no dead letter matches %s: see `sexton dlq list`", id)
		}
	}
	return nil
}

// deadLetterQueues opens the queue of each function, or of the one named.
func (a *app) deadLetterQueues(ctx context.Context, only cleanup.Function) ([]*deadletter.Queue, error) {
	functions, err := a.functions(ctx, only)
	if err != nil {
		return nil, err
	}
	queues := make([]*deadletter.Queue, len(functions))
	for i, f := range functions {
		queues[i] = deadletter.New(a.connection.aws, f.Spec, f.Settings)
	}
	return queues, nil
}

// letterList is the JSON of dlq list and dlq show.
type letterList struct {
	Letters []deadletter.Letter `json:"letters"`
	Hidden  int                 `json:"hidden"`
}

// readLetters returns the selected letters, by function and then by age.
func (a *app) readLetters(ctx context.Context, s selection) (letterList, error) {
	queues, err := a.deadLetterQueues(ctx, s.only)
	if err != nil {
		return letterList{}, err
	}
	progress := a.log.Progress("Reading dead letters", 0)
	contents := make([]deadletter.Contents, len(queues))
	err = fanout.All(len(queues), queues, func(q *deadletter.Queue) (err error) {
		q.Progress = progress.Add
		contents[slices.Index(queues, q)], err = q.Read(ctx)
		return err
	})
	progress.Done()
	var list letterList
	for _, c := range contents {
		list.Letters, list.Hidden = append(list.Letters, c.Letters...), list.Hidden+c.Hidden
	}
	list.Letters = s.filter(list.Letters)
	if list.Hidden > 0 {
		a.log.Line("%s another reader, or one that was killed, is holding about %s. Try again in two minutes.",
			terminal.Yellow.Of("warning:"), terminal.Count(list.Hidden, "dead letter"))
	}
	return list, err
}

// pickLetters is readLetters for commands that must be told which.
func (a *app) pickLetters(ctx context.Context, s selection) (letterList, error) {
	if err := s.required(); err != nil {
		return letterList{}, err
	}
	list, err := a.readLetters(ctx, s)
	if err != nil {
		return letterList{}, err
	}
	return list, s.unmatched(list.Letters)
}
