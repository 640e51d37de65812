package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cli/deadletter"
	"github.com/sexton/sexton/shared/cli/terminal"
	"github.com/sexton/sexton/shared/clients/chefapi"
)

const (
	// rowsPerCause keeps every cause on the screen when one has thousands of letters.
	rowsPerCause = 10
	// expiryWarning matches the template's alarm.
	expiryWarning = 3 * 24 * time.Hour
)

// advice says what to do about a cause before a replay can succeed.
var advice = map[cleanup.Reason]string{
	cleanup.Forbidden:            "Grant the right that was refused; `sexton doctor` may name it.",
	cleanup.Unauthorized:         "Mend the Chef key with `sexton chef secret add`, or the server's clock.",
	cleanup.BadSecret:            "Mend the secret with `sexton chef secret add`.",
	cleanup.UntrustedCertificate: "Add the server's certificate with `sexton chef secret add`.",
	chefapi.WrongOrganization:    "Mend the organization's URL with `sexton chef secret add`.",
	cleanup.Unavailable:          "Check with `sexton doctor` that the server answers again.",
	cleanup.Timeout:              "Check with `sexton doctor` that the server answers again.",
	cleanup.Throttled:            "Replay slowly, with --rate.",
	cleanup.Expired:              "See what it waited for with `sexton plan ID`.",
	cleanup.Crashed:              "Read the function's log, and run `sexton doctor`.",
	deadletter.Undelivered:       "Check the work queue's policy with `sexton doctor`.",
	cleanup.WrongAccount:         "",
	cleanup.WrongRegion:          "",
	cleanup.UnknownEvent:         "",
	cleanup.UnreadableEvent:      "",
	cleanup.MalformedID:          "",
}

func advisedReasons() []string {
	var reasons []string
	for _, reason := range slices.Sorted(maps.Keys(advice)) {
		reasons = append(reasons, string(reason))
	}
	return reasons
}

func (a *app) dlqListCommand() *cobra.Command {
	return a.selecting(&cobra.Command{
		Use:     "list [ID...]",
		Aliases: []string{"ls"},
		Short:   "List dead letters by cause, and leave them in place",
		Example: `  sexton dlq list
  sexton dlq list --function chef --since 2h --all`,
	}, func(ctx context.Context, s selection) error {
		list, err := a.readLetters(ctx, s)
		if err != nil {
			return err
		}
		return a.print(list, func() { a.printCauses(list.Letters, s) })
	})
}

func (a *app) dlqShowCommand() *cobra.Command {
	return a.selecting(&cobra.Command{
		Use:     "show [ID...]",
		Short:   "Show dead letters in full, with their bodies",
		Example: "  sexton dlq show i-0123456789abcdef0",
	}, func(ctx context.Context, s selection) error {
		list, err := a.pickLetters(ctx, s)
		if err != nil {
			return err
		}
		return a.print(list, func() { a.printLetters(list.Letters, s) })
	})
}

// byCause groups letters by function, reason and status, with the largest group first.
func byCause(letters []deadletter.Letter) [][]deadletter.Letter {
	var groups [][]deadletter.Letter
	index := map[string]int{}
	for _, l := range letters {
		i, known := index[cause(l)]
		if !known {
			i, index[cause(l)], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], l)
	}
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

func (a *app) printNone(s selection) {
	if s.narrowed() {
		a.out.Line("No dead letter matches.")
	} else {
		a.out.Line("No dead letters.")
	}
}

func (a *app) printCauses(letters []deadletter.Letter, s selection) {
	if len(letters) == 0 {
		a.printNone(s)
	}
	for i, group := range byCause(letters) {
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
		a.printNextStep(latest)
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
		table.Row(l.ID, cmp.Or(l.Resource, "-"), target, terminal.Span(a.now().Sub(l.Sent)), a.timeLeft(l.Expires))
	}
	table.Print()
}

func (a *app) timeLeft(expires time.Time) terminal.Styled {
	left, style := expires.Sub(a.now()), terminal.Plain
	if left < expiryWarning {
		style = terminal.Red
	}
	return style.Of(terminal.Span(left))
}

func (a *app) printNextStep(l deadletter.Letter) {
	step, known := advice[l.Reason]
	switch {
	case !known:
		// The reason is outside text, so it stays out of a command that may be pasted.
		a.printNote("Next:", "Mend the cause, then use `sexton dlq replay`.")
	case step == "":
		a.printNote("Next:", "A replay would fail the same way. Find out what sent it.")
		a.out.Line("  Then:  %s", a.commandFor("drop", l))
	default:
		a.printNote("Next:", step)
		a.out.Line("  Then:  %s", a.commandFor("replay", l))
	}
}

func (a *app) printNote(label, text string) {
	table := a.out.Table()
	table.Indent = "  "
	table.Row(label, text)
	table.Print()
}

func (a *app) commandFor(verb string, l deadletter.Letter) terminal.Styled {
	return terminal.Bold.Of(a.sameTarget("dlq", verb, "--function", string(l.Function), "--reason", string(l.Reason)))
}

func (a *app) printLetters(letters []deadletter.Letter, s selection) {
	if len(letters) == 0 {
		a.printNone(s)
	}
	for i, l := range letters {
		if i > 0 {
			a.out.Line("")
		}
		table := a.out.Table()
		for _, field := range [][2]string{
			{"Message", l.ID}, {"Cause", cause(l)}, {"Detail", l.Detail}, {"Sender", string(l.Sender)},
			{"Resource", l.Resource}, {"Target", l.Target}, {"Sent", cleanup.Stamp(l.Sent)},
			{"Expires", fmt.Sprintf("%s, in %s", cleanup.Stamp(l.Expires), a.timeLeft(l.Expires).Text)},
		} {
			if field[1] != "" {
				table.Row(terminal.Bold.Of(field[0]), field[1])
			}
		}
		table.Print()
		a.out.Line("%s", terminal.Bold.Of("Body"))
		for line := range strings.SplitSeq(readable(l.Body), "\n") {
			a.out.Line("  %s", line)
		}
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
