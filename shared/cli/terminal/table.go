package terminal

import (
	"fmt"
	"strings"

	"github.com/rivo/uniseg"

	"github.com/sexton/sexton/shared/cleanup/lists"
)

const (
	gap = 2
	// narrowest is the least width in which wrapped text is easy to read.
	narrowest = 30
)

// Table gathers rows, and prints them in aligned columns.
type Table struct {
	// Indent comes before each row.
	Indent string

	printer Printer
	rows    [][]Styled
}

// Table starts a table, which need have no headings.
func (p Printer) Table(headings ...string) *Table {
	t := &Table{printer: p}
	if len(headings) > 0 {
		t.rows = append(t.rows, lists.Map(headings, Bold.Of))
	}
	return t
}

// Row adds a row. A cell is Styled, or anything that fmt can print.
func (t *Table) Row(cells ...any) {
	row := make([]Styled, len(cells))
	for i, cell := range cells {
		styled, ok := cell.(Styled)
		if !ok {
			styled.Text = fmt.Sprint(cell)
		}
		row[i] = styled.Style.Of(Escape(styled.Text))
	}
	t.rows = append(t.rows, row)
}

// Print writes the table. A last cell that would overrun the terminal is
// wrapped in its column, or under its row if that column is too narrow.
func (t *Table) Print() {
	widths := map[int]int{}
	for _, row := range t.rows {
		for i, cell := range row {
			widths[i] = max(widths[i], uniseg.StringWidth(cell.Text)+gap)
		}
	}
	for _, row := range t.rows {
		line, column, last := t.Indent, len(t.Indent), row[len(row)-1]
		for i, cell := range row[:len(row)-1] {
			line += t.printer.paint(cell.Style, cell.Text) + strings.Repeat(" ", widths[i]-uniseg.StringWidth(cell.Text))
			column += widths[i]
		}
		parts := []string{last.Text}
		if room := t.printer.Width - column; t.printer.Width > 0 && uniseg.StringWidth(last.Text) > room {
			if room < narrowest {
				t.emit(line)
				column = len(t.Indent) + 2*gap
				line = strings.Repeat(" ", column)
			}
			parts = wrap(last.Text, t.printer.Width-column)
		}
		for _, part := range parts {
			t.emit(line + t.printer.paint(last.Style, part))
			line = strings.Repeat(" ", column)
		}
	}
}

func (t *Table) emit(line string) { fmt.Fprintln(t.printer.To, strings.TrimRight(line, " ")) }

// wrap breaks only at spaces, so that an ID or a URL can still be copied whole.
func wrap(text string, width int) []string {
	var lines []string
	for word := range strings.SplitSeq(text, " ") {
		if n := len(lines) - 1; n >= 0 && uniseg.StringWidth(lines[n])+1+uniseg.StringWidth(word) <= width {
			lines[n] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}
