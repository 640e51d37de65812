package terminal

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"
	"time"
)

const hostile = "a\x1b[2J\r\n\u009b\x9b\u202e\x7f\U000e0001é"

func TestOutsideTextIsPrintedAsTextEverywhere(t *testing.T) {
	const want = `a\x1b[2J\r\n\u009b\x9b\u202e\x7f\U000e0001é`
	for name, write := range map[string]func(Printer){
		"string": func(p Printer) { p.Line("%s", hostile) },
		"error":  func(p Printer) { p.Line("%v", errors.New(hostile)) },
		"styled": func(p Printer) { p.Line("%s", Red.Of(hostile)) },
		"cell":   func(p Printer) { table := p.Table(); table.Row(hostile); table.Print() },
	} {
		var out strings.Builder
		if write(Printer{To: &out}); out.String() != want+"\n" {
			t.Errorf("%s: got %q", name, out.String())
		}
	}
}

func TestJSONHoldsNoControlCodeAndDecodesToTheSameText(t *testing.T) {
	text := strings.ToValidUTF8(hostile, "")
	var out strings.Builder
	var got string
	if err := errors.Join(Printer{To: &out}.JSON(text), json.Unmarshal([]byte(out.String()), &got)); err != nil ||
		got != text {
		t.Fatalf("got %q, %v", got, err)
	}
	if line := strings.TrimSpace(out.String()); Escape(line) != line {
		t.Errorf("%q holds a control code", line)
	}
}

func TestColumnsAlignWhateverTheColourOrWidthOfTheText(t *testing.T) {
	var out strings.Builder
	table := Printer{To: &out, Colour: true}.Table()
	table.Row(Red.Of("ab"), 1)
	table.Row("日本", "")
	table.Row("abcde", 3)
	table.Print()
	if want := "\x1b[31mab\x1b[0m     1\n日本\nabcde  3\n"; out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}

func TestALongLastCellWrapsInItsColumnOrUnderItsRow(t *testing.T) {
	const detail = "it records i-0123456789abcdef0 and has that name"
	for width, want := range map[int]string{
		0:  "node web-1  " + detail + "\n",
		44: "node web-1  it records i-0123456789abcdef0\n            and has that name\n",
		40: "node web-1\n    it records i-0123456789abcdef0 and\n    has that name\n",
	} {
		var out strings.Builder
		table := Printer{To: &out, Width: width}.Table()
		table.Row("node web-1", detail)
		if table.Print(); out.String() != want {
			t.Errorf("at width %d: got\n%s", width, &out)
		}
	}
}

func TestOnlyYesIsYes(t *testing.T) {
	for answer, want := range map[string]bool{"y\n": true, "YES\r\n": true, "\n": false, "": false,
		"yep\n": false, "n\ny\n": false} {
		if got := (Printer{To: io.Discard}).Ask(t.Context(), strings.NewReader(answer), "?"); got != want {
			t.Errorf("%q gave %v", answer, got)
		}
	}
}

func TestAnInterruptEndsAPromptWithNo(t *testing.T) {
	silent, typing := io.Pipe()
	defer typing.Close() //nolint:errcheck // it only frees the reader
	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()
	if (Printer{To: io.Discard}).Ask(ctx, silent, "?") {
		t.Error("the answer was yes")
	}
}

func TestProgressIsDrawnOnlyOnATerminal(t *testing.T) {
	for _, live := range []bool{true, false} {
		var out strings.Builder
		progress := Printer{To: &out, Live: live}.Progress("Replaying", 20)
		progress.Add(10)
		progress.Done()
		if drawn := strings.Contains(out.String(), "10/20"); drawn != live || !live && out.Len() > 0 {
			t.Errorf("live %v: got %q", live, out.String())
		}
	}
}

func TestSpansAndShellWords(t *testing.T) {
	for got, want := range map[string]string{
		Span(-time.Second): "0s", Span(250 * time.Second): "4m10s", Span(time.Hour + time.Second): "1h",
		Span(335 * time.Hour): "13d23h",
		ShellWord("a/b.json"): "a/b.json", ShellWord("it's $x"): `'it'\''s $x'`,
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
