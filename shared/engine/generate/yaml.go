package generate

import (
	"strings"

	"github.com/mitchellh/go-wordwrap"
	"go.yaml.in/yaml/v3"
)

// width is the longest line that is not broken.
const width = 120

// scalar quotes a string only where YAML would read it as something else.
func scalar(s string) string {
	text, _ := yaml.Marshal(s) // any string can be written
	return strings.TrimSuffix(string(text), "\n")
}

// list writes strings on one line.
func list(items []string) string {
	text, _ := yaml.Marshal(struct {
		Items []string `yaml:"items,flow"`
	}{items})
	return strings.TrimSpace(strings.TrimPrefix(string(text), "items:"))
}

// quoted writes a string in the quotes that leave its backslashes alone.
func quoted(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }

// folded writes a parameter's description, as a block if it is too long for its line.
func folded(s string) string {
	const margin = len("    Description: ")
	if line := scalar(s); margin+len(line) <= width {
		return line
	}
	return ">-\n" + indent(6, wordwrap.WrapString(s, width-6))
}

func indent(spaces int, text string) string {
	margin := strings.Repeat(" ", spaces)
	return margin + strings.ReplaceAll(text, "\n", "\n"+margin)
}

// item makes lines of YAML one item of a list.
func item(text string) string { return "- " + strings.TrimLeft(indent(2, text), " ") }
