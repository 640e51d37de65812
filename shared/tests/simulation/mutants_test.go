//go:build guards

package simulation

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// mutant is a fault planted in a copy of one of the product's files.
type mutant struct {
	name, file string
	// In the code that replaces old, ON is true while the mutant is chosen, and CHOSEN is the chosen name.
	old, code string
	// only is the cleaner whose seeds can reach it, and finding is part of what the checker must say.
	only, finding string
}

const lostEvent = "still there after all their events"

var mutants = []mutant{
	{
		name: "enforces-in-every-member", file: "engine/router.go", only: "chefnode", finding: "dry run",
		old:  "	e.Capabilities, e.Ledger = cleaner, r.Home.Ledger.In(scope)",
		code: "	e.Capabilities, e.Ledger = cleaner, r.Home.Ledger.In(scope); if ON { e.Mode = r.Home.Mode }",
	},
	{
		name: "drops-a-siblings-wait", file: "engine/process.go", only: "filesystem", finding: lostEvent,
		old:  "case t.plan.Outcome == cleanup.Waiting:",
		code: "case t.plan.Outcome == cleanup.Waiting && (!ON || t == it.tasks[0]):",
	},
	{
		name: "drops-a-siblings-failure", file: "engine/process.go", only: "chefnode", finding: lostEvent,
		old:  "case t.plan.Err != nil:",
		code: "case t.plan.Err != nil && (!ON || t == it.tasks[0]):",
	},
	{
		name: "puts-back-the-planned-key", file: "cleaners/chefnode/putback.go", only: "chefnode",
		finding: "although it deleted the",
		old:     "	var nodeErr, clientErr error",
		code:    "	if ON && u.client != nil { u.client = c.planned.Client }; var nodeErr, clientErr error",
	},
	{
		name: "takes-an-unanswered-name-for-free", file: "cleaners/chefnode/names.go", only: "chefnode",
		finding: "a live machine uses it",
		old:     "|| s.claim.State == holders.Unknown }",
		code:    "|| !ON && s.claim.State == holders.Unknown }",
	},
	{
		name: "misses-a-deregistered-image", file: "cleaners/proof/imaged/imaged.go", only: "chefnode",
		old:  `if snapshot.Image != "" {`,
		code: `if !ON && snapshot.Image != "" {`,
	},
	{
		name: "misses-a-registered-image", file: "cleaners/proof/imaged/leads.go", only: "chefnode",
		old:  "all = append(all, d.holding[snapshot.ID]...)",
		code: "if !ON { all = append(all, d.holding[snapshot.ID]...) }",
	},
	{
		name: "misses-a-moved-root-volume", file: "cleaners/proof/imaged/leads.go", only: "puppet", finding: "root volume",
		old:  "if user.ID != source.id() &&",
		code: "if !ON && user.ID != source.id() &&",
	},
	{
		name: "forgets-a-put-back", file: "cleaners/chefnode/putback_resume.go", only: "chefnode",
		finding: "it was never made",
		old:     "	if s.putBack == nil {",
		code:    "	if ON || s.putBack == nil {",
	},
	{
		name: "misses-a-changed-client", file: "cleaners/chefnode/apply.go", only: "chefnode",
		finding: "was not put back",
		old:     "case deleted != nil && !c.planned.Client.Is(*deleted):",
		code:    "case !ON && deleted != nil && !c.planned.Client.Is(*deleted):",
	},
}

// anyGuard passes the guard whose name is chosen.
var anyGuard = mutant{
	file: "cleanup/plan.go",
	old:  "func (p *Plan) Guard(name GuardName, v Verdict) {",
	code: `func (p *Plan) Guard(name GuardName, v Verdict) { if name != "" && string(name) == CHOSEN { v = Verdict{} }`,
}

var packageClause = regexp.MustCompile(`(?m)^package \w+$`)

// buildWithMutants builds the simulation once, over copies in which the environment
// chooses a mutant. The product itself has no such switch.
func buildWithMutants(t *testing.T) string {
	t.Helper()
	sources := map[string]string{}
	for i, m := range append([]mutant{anyGuard}, mutants...) {
		path := must(filepath.Abs("../../" + m.file))
		source, patched := sources[path]
		if !patched {
			source = packageClause.ReplaceAllString(string(must(os.ReadFile(path))), `$0; import mutantOS "os"`)
		}
		if n := strings.Count(source, m.old); n != 1 {
			t.Fatalf("%s has %q %d times, want once", m.file, m.old, n)
		}
		chosen := fmt.Sprint("mutant", i)
		code := strings.NewReplacer("ON", fmt.Sprintf("(%s == %q)", chosen, m.name), "CHOSEN", chosen).Replace(m.code)
		sources[path] = strings.Replace(source, m.old, code, 1) +
			"var " + chosen + ` = mutantOS.Getenv("SEXTON_MUTANT")` + "\n"
	}

	dir, copies := t.TempDir(), map[string]string{}
	write := func(name string, content []byte) string {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	for path, source := range sources {
		copies[path] = write(fmt.Sprint(len(copies), ".go"), []byte(source))
	}
	overlay := write("overlay.json", must(json.Marshal(map[string]map[string]string{"Replace": copies})))
	binary := filepath.Join(dir, "simulation.test")
	build := exec.CommandContext(t.Context(), "go", "test", "-c", "-vet=off", "-tags", "lambda.norpc,grpcnotrace",
		"-overlay", overlay, "-o", binary, ".")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("build the simulation: %v\n%s", err, out)
	}
	return binary
}
