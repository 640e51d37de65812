package scan_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/sexton/sexton/shared/cleaners/catalog"
	"github.com/sexton/sexton/shared/cleaners/filesystem"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cli/scan"
	"github.com/sexton/sexton/shared/clients/chefapi"
	"github.com/sexton/sexton/shared/testkit/scantest"
)

const (
	account = "111111111111"
	region  = "eu-west-1"
	acme    = "https://chef.example.com/organizations/acme"
)

var scope = cleanup.Scope{Account: account, Region: region}

func planOf(t testing.TB, r scan.Report) string {
	t.Helper()
	var text strings.Builder
	if err := r.WritePlan(&text, catalog.All); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

// planLines has a line each for web-1, web-2 and a file system.
func planLines(t testing.TB) []string {
	node := func(name string) scan.Finding {
		return scan.Finding{
			ID: name, Organization: acme, Instance: "i-0123abcd", Action: "delete the node", Detail: "one\ntwo",
		}
	}
	group := func(status scan.Status, kind cleanup.Kind, findings ...scan.Finding) scan.Group {
		return scan.Group{Cause: scan.Cause{Status: status, Kind: kind}, Findings: findings}
	}
	return strings.Split(strings.TrimSpace(planOf(t, scan.Report{Scope: scope, Groups: []scan.Group{
		group(scan.WouldClean, chefapi.NodeKind, node("web-1"), node("web-2")),
		group(scan.Waiting, filesystem.FileSystem, scan.Finding{ID: "fs-0123abcd", Action: "wait, then look again"}),
		group(scan.Kept, chefapi.NodeKind, node("kept")),
		group(scan.Unproven, chefapi.NodeKind, node("unproven")),
	}})), "\n")
}

func TestAPlanIsReadHoweverItWasCutDownOrReshaped(t *testing.T) {
	lines := planLines(t)
	indent := func(text string) string {
		var out bytes.Buffer
		if err := json.Indent(&out, []byte(text), "", "  "); err != nil {
			t.Fatal(err)
		}
		return out.String()
	}
	for name, c := range map[string]struct{ text, want string }{
		"as written":        {strings.Join(lines, "\n"), "web-1 web-2 fs-0123abcd"},
		"first line gone":   {lines[1] + "\n\n" + lines[2] + "\n", "web-2 fs-0123abcd"},
		"commented out":     {"# " + lines[0] + "\n  //" + lines[1] + "\n" + lines[2], "fs-0123abcd"},
		"a line twice":      {lines[0] + "\n" + lines[0], "web-1"},
		"one pretty object": {indent(lines[1]), "web-2"},
		"a pretty array":    {indent("[" + strings.Join(lines, ",") + "]"), "web-1 web-2 fs-0123abcd"},
		"every line gone":   {"\n", ""},
	} {
		entries, err := scan.ReadPlan([]byte(c.text), catalog.All, scope)
		var ids []string
		for _, e := range entries {
			ids = append(ids, e.ID)
			scantest.Equal(t, e.Work().Force, false)
		}
		if got := strings.Join(ids, " "); err != nil || got != c.want {
			t.Errorf("%s: got %q and %v, want %q", name, got, err, c.want)
		}
	}
}

func TestABadLineRefusesThePlanAndGivesItsNumber(t *testing.T) {
	lines := planLines(t)
	edit := func(old, replacement string) string { return strings.Replace(lines[1], old, replacement, 1) }
	for bad, want := range map[string]string{
		lines[1][:40]:                            "not a whole JSON object",
		lines[1][:len(lines[1])-1]:               "not a whole JSON object",
		"web-2":                                  "not a whole JSON object",
		`{"id":"web-2"}`:                         "not an entry of a plan",
		edit(`"sextonPlan":1`, `"sextonPlan":2`): "version 2",
		edit(account, "222222222222"):            `for account "222222222222"`,
		edit(region, "us-east-2"):                `in "us-east-2"`,
		edit(`{`, `{"skip":true,`):               `"skip"`,
		edit(`{`, `{"force":true,`):              `"force"`,
		edit("delete the node", "keep"):          `"action" cannot be changed`,
		edit("web-2", ".."):                      "not a valid node ID",
		edit(`"node"`, `"key-pair"`):             "deletes nothing of the kind",
		edit("i-0123abcd", ""):                   "not an instance ID",
		edit(acme, ""):                           `"organization" must be`,
	} {
		for _, after := range []string{"", "\n" + lines[2]} {
			entries, err := scan.ReadPlan([]byte("# reviewed\n"+lines[0]+"\n\n"+bad+after), catalog.All, scope)
			if message := fmt.Sprint(err); entries != nil || !strings.HasPrefix(message, "line 4: ") ||
				!strings.Contains(message, want) {
				t.Errorf("%s\ngave %v, want line 4 and %q", bad, err, want)
			}
		}
	}
	_, err := scan.ReadPlan([]byte("[\n"+lines[0]+",\n"+edit("web-2", "a/b")+"\n]"), catalog.All, scope)
	scantest.Equal(t, strings.HasPrefix(fmt.Sprint(err), "line 3: "), true)
}

func FuzzReadPlan(f *testing.F) {
	lines := planLines(f)
	f.Add(strings.Join(lines, "\n"))
	f.Add("[" + strings.Join(lines, ",\n") + "]")
	f.Add("[null, [1], {}]\n#\n{")
	f.Fuzz(func(t *testing.T, text string) {
		entries, _ := scan.ReadPlan([]byte(text), catalog.All, scope)
		for _, e := range entries {
			spec, _ := catalog.All.Find(e.Function)
			kind, taken := spec.Kind(e.Kind)
			if e.Account != account || e.Region != region || !taken || !kind.Valid(e.ID) {
				t.Errorf("accepted %+v", e)
			}
		}
	})
}
