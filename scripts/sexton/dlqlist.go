package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/lists"
	"github.com/sexton/sexton/shared/cli/deadletter"
	"github.com/sexton/sexton/shared/cli/terminal"
)

const (
	// rowsPerCause keeps every cause on the screen when one has thousands of letters.
	rowsPerCause = 10
	// expiryWarning is when the time left turns red.
	expiryWarning = 3 * 24 * time.Hour
)

func (a *app) dlqListCommand() *cobra.Command {
	return a.selecting(&cobra.Command{
		Use:     "list [ID...]",
		Aliases: []string{"ls"},
		Short:   "List dead letters by cause, and leave them in place",
		Example: `  sexton dlq list
  sexton dlq list --function chef --since 2h --all`,
	}, func(ctx context.Context, s selection) error {
		list, err := a.readLetters(ctx, s, false)
		if err != nil {
			return err
		}
		return errors.Join(a.print(list, func() { a.printCauses(list, s) }), list.err)
	})
}

func (a *app) dlqShowCommand() *cobra.Command {
	return a.selecting(&cobra.Command{
		Use:     "show [ID...]",
		Short:   "Show dead letters in full, with their bodies",
		Example: "  sexton dlq show i-0123456789abcdef0",
	}, func(ctx context.Context, s selection) error {
		list, err := a.pickLetters(ctx, s, false)
		if err != nil {
			return err
		}
		return errors.Join(a.print(list, func() { a.printLetters(list, s) }), list.err)
	})
}

// byCause groups letters by function, reason and status, with the largest group first.
func byCause(letters []deadletter.Letter) [][]deadletter.Letter {
	groups := lists.Groups(letters, cause)
	slices.SortStableFunc(groups, func(a, b []deadletter.Letter) int { return len(b) - len(a) })
	return groups
}

func cause(l deadletter.Letter) string {
	text := fmt.Sprintf("%s: %s", cmp.Or(l.Function, "-"), cmp.Or(l.Reason, "event"))
	if l.Status != 0 {
		text += fmt.Sprintf(" (HTTP %d)", l.Status)
	}
	return text
}

// complete reports whether an empty list means that there is no letter.
func (l letterList) complete() bool { return l.Hidden == 0 && len(l.Unread) == 0 }

// printNone says that there is no letter, unless some may have been missed.
func (a *app) printNone(s selection, complete bool) {
	switch {
	case !complete:
	case s.narrowed():
		a.out.Line("No dead letter matches.")
	default:
		a.out.Line("No dead letters.")
	}
}

func (a *app) printCauses(list letterList, s selection) {
	if len(list.Letters) == 0 {
		a.printNone(s, list.complete())
	}
	for i, group := range byCause(list.Letters) {
		if i > 0 {
			a.out.Line("")
		}
		latest := group[len(group)-1]
		a.out.Line("%s, %s", terminal.Red.Of(cause(latest)), terminal.Count(len(group), "letter"))
		a.printNote("Latest:", cmp.Or(latest.Detail, "no detail"))
		shown := group
		if !s.all {
			shown = group[:min(len(group), rowsPerCause)]
		}
		a.printRows(shown)
		if more := len(group) - len(shown); more > 0 {
			a.out.Line("  and %s more; --all lists them", terminal.Number(more))
		}
		a.printNextStep(group)
	}
}

func (a *app) printRows(letters []deadletter.Letter) {
	table := a.out.Table("MESSAGE", "RESOURCE", "TARGET", "AGE", "EXPIRES IN")
	table.Indent = "  "
	for _, l := range letters {
		target := l.Target
		if target == "" || target == l.Resource {
			target = "-"
		}
		resource := a.named(cmp.Or(l.Resource, "-"), l.Scope)
		table.Row(l.ID, resource, target, terminal.Span(a.now().Sub(l.Sent)), a.timeLeft(l.Expires))
	}
	table.Print()
}

func (a *app) timeLeft(expires time.Time) terminal.Styled {
	left := expires.Sub(a.now())
	return alarming(left < expiryWarning, terminal.Span(left))
}

func (a *app) printNote(label, text string) {
	table := a.out.Table()
	table.Indent = "  "
	table.Row(label, text)
	table.Print()
}

func (a *app) printLetters(list letterList, s selection) {
	if len(list.Letters) == 0 {
		a.printNone(s, list.complete())
	}
	for i, l := range list.Letters {
		if i > 0 {
			a.out.Line("")
		}
		table := a.out.Table()
		for _, field := range [][2]string{
			{"Message", l.ID}, {"Cause", cause(l)}, {"Detail", l.Detail}, {"Sender", string(l.Sender)},
			{"Resource", a.named(l.Resource, l.Scope)}, {"Target", l.Target}, {"Organization", l.Organization},
			{"Sent", cleanup.Stamp(l.Sent)},
			{"Expires", fmt.Sprintf("%s, in %s", cleanup.Stamp(l.Expires), a.timeLeft(l.Expires).Text)},
		} {
			if field[1] != "" {
				table.Row(terminal.Bold.Of(field[0]), field[1])
			}
		}
		table.Print()
		a.out.Line("%s", terminal.Bold.Of("Body"))
		indented(a.out, strings.Split(readable(l.Body), "\n"))
	}
}

// readable indents a body that is JSON.
func readable(body string) string {
	var indented bytes.Buffer
	if json.Indent(&indented, []byte(body), "", "  ") != nil {
		return body
	}
	return indented.String()
}
