package scan

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cli/textfile"
)

// planVersion is the format of a plan file's entries.
const planVersion = 1

// Entry is one line of a plan file. Each stands alone, with its version,
// account and region, so that any choice of lines is a whole plan. What a
// reviewer reads comes first. Only the target and its instance are acted on.
type Entry struct {
	Kind         cleanup.Kind   `json:"kind"`
	ID           string         `json:"id"`
	Name         string         `json:"name,omitempty"`
	Since        time.Time      `json:"since,omitzero"`
	Action       string         `json:"action"`
	Reason       cleanup.Reason `json:"reason"`
	Detail       string         `json:"detail"`
	Instance     string         `json:"instance,omitempty"`
	Organization string         `json:"organization,omitempty"`
	// Function is the one function that may act on the entry, though others may take its kind.
	Function cleanup.Function `json:"function,omitempty"`
	cleanup.Scope
	Version int `json:"sextonPlan"`
}

// implied is the function that a line means if it names none.
func implied(catalog cleanup.Catalog, kind cleanup.Kind) cleanup.Function {
	for _, spec := range catalog {
		if spec.Takes(kind) {
			return spec.Function
		}
	}
	return ""
}

// Work asks for the entry to be proven again. It names the instance that was
// reviewed, so a name that has passed to another machine since is kept.
func (e Entry) Work() cleanup.Work {
	return cleanup.Work{
		Ref: cleanup.Ref{Kind: e.Kind, ID: e.ID, Organization: e.Organization}, Instance: e.Instance,
		Origin: cleanup.FromOperator,
	}
}

// WritePlan writes a line for each finding that would go, now or after a wait.
func (r Report) WritePlan(w io.Writer, catalog cleanup.Catalog) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	for _, g := range r.Groups {
		if g.Status != WouldClean && g.Status != Waiting {
			continue
		}
		if g.Function == implied(catalog, g.Kind) {
			g.Function = ""
		}
		for _, f := range g.Findings {
			err := encoder.Encode(Entry{
				Kind: g.Kind, ID: f.ID, Name: f.Name, Since: f.Since, Action: f.Action, Reason: g.Reason, Detail: f.Detail,
				Instance: f.Instance, Organization: f.Organization, Function: g.Function, Scope: r.Scope, Version: planVersion,
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// People comment a line out as readily as they delete it.
var commentLine = regexp.MustCompile(`(?m)^[ \t]*(#|//).*$`)

// ReadPlan reads the decoded text of a plan file, for use in one account and
// region. One bad entry refuses the whole file.
func ReadPlan(text []byte, catalog cleanup.Catalog, scope cleanup.Scope) ([]Entry, error) {
	text = commentLine.ReplaceAll(text, nil)
	values, err := textfile.Values(text)
	if err != nil {
		return nil, locateSyntaxError(text, err)
	}
	var entries []Entry
	seen := map[cleanup.Ref]bool{}
	line := 1
	for _, value := range values {
		start := bytes.Index(text, value)
		line += bytes.Count(text[:start], []byte("\n"))
		entry, err := readEntry(value, catalog, scope)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
		if ref := entry.Work().Ref; !seen[ref] {
			seen[ref], entries = true, append(entries, entry)
		}
		line, text = line+bytes.Count(value, []byte("\n")), text[start+len(value):]
	}
	return entries, nil
}

// locateSyntaxError finds the damaged line of a file that has an entry on each.
// A decoder notices a line that was cut short only on the next, or at the end.
func locateSyntaxError(text []byte, err error) error {
	first, whole := 0, 0
	for i, line := range bytes.Split(text, []byte("\n")) {
		switch line = bytes.TrimSpace(line); {
		case len(line) == 0:
		case line[0] == '{' && json.Valid(line):
			whole++
		case first == 0:
			first = i + 1
		}
	}
	if text = bytes.TrimSpace(text); first == 0 || text[0] == '[' || whole == 0 && bytes.ContainsRune(text, '\n') {
		return err
	}
	return fmt.Errorf("line %d: not a whole JSON object; delete the line, or put it back as it was", first)
}

func readEntry(value json.RawMessage, catalog cleanup.Catalog, scope cleanup.Scope) (Entry, error) {
	var marker struct {
		Version int `json:"sextonPlan"`
	}
	if json.Unmarshal(value, &marker) != nil || marker.Version == 0 {
		return Entry{}, errors.New("not an entry of a plan; `sexton plan --out FILE` writes one")
	}
	if marker.Version != planVersion {
		return Entry{}, fmt.Errorf("the plan has version %d, and this sexton reads version %d; make the plan again",
			marker.Version, planVersion)
	}
	// An added field, such as "skip", is a wish that ignoring it would defy.
	decoder := json.NewDecoder(bytes.NewReader(value))
	decoder.DisallowUnknownFields()
	var e Entry
	if err := decoder.Decode(&e); err != nil {
		return Entry{}, fmt.Errorf("%w; to leave an entry out, delete its line", err)
	}
	if e.Scope != scope {
		return Entry{}, fmt.Errorf("the plan is for account %.20q in %.30q, and this is %s in %s",
			e.Account, e.Region, scope.Account, scope.Region)
	}
	return e.validated(catalog)
}

func (e Entry) validated(catalog cleanup.Catalog) (Entry, error) {
	e.Function = cmp.Or(e.Function, implied(catalog, e.Kind))
	spec, _ := catalog.Find(e.Function)
	kind, taken := spec.Kind(e.Kind)
	if !taken {
		return Entry{}, fmt.Errorf("%.40s deletes nothing of the kind %.40q", cmp.Or(e.Function, "sexton"), e.Kind)
	}
	// The action is never obeyed, but a reviewer who wrote "keep" or "skip" there must not be defied.
	verb, _, _ := strings.Cut(e.Action, " ")
	if !slices.Contains([]cleanup.Action{cleanup.Stop, cleanup.Terminate, cleanup.Delete, waitWord},
		cleanup.Action(verb)) {
		return Entry{}, fmt.Errorf(`"action" cannot be changed to %.40q; to leave an entry out, delete its line`, e.Action)
	}
	if _, err := kind.Ref(e.ID); err != nil {
		return Entry{}, err
	}
	divided := kind.Organization != nil
	if (divided || e.Instance != "") && !cleanup.ValidInstanceID(e.Instance) {
		return Entry{}, fmt.Errorf(`"instance" is %.40q, which is not an instance ID`, e.Instance)
	}
	if !divided {
		e.Organization = ""
		return e, nil
	}
	// With no organization, the name would stand for its namesakes in all of them.
	var err error
	if e.Organization, err = kind.Organization(e.Organization); err != nil {
		return Entry{}, fmt.Errorf(`"organization" must be the URL of the organization that holds the %s`, kind.Noun)
	}
	return e, nil
}
