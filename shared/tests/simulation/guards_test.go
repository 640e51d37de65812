//go:build guards

package simulation

import (
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// guardSeeds is how far the search goes for a seed that catches a missing guard.
const guardSeeds = "20000"

// guardCount is how many guards the source names. A search of the source that
// missed a folder would otherwise pass with fewer.
const guardCount = 43

// guard is a name given to Plan.Guard, and the package that gives it.
type guard struct{ pkg, name string }

func (g guard) String() string { return g.pkg + "/" + g.name }

// scenes names a scripted test for each guard that matters only in an
// interleaving too rare for the seeds.
var scenes = map[guard]string{
	{"engine", "own-backup"}: "TestAClientGoesOnlyWithASnapshotOfItsOwnKey",
}

// search gives the flags that run whatever can reach the guard.
func (g guard) search() []string {
	if scene, scripted := scenes[g]; scripted {
		return []string{"-test.run=" + scene}
	}
	flags := []string{"-test.run=BothPromises", "-seeds=" + guardSeeds}
	if g.pkg != "engine" {
		flags = append(flags, "-only="+g.pkg)
	}
	return flags
}

func TestTheCheckerCatchesEachGuardTakenOut(t *testing.T) {
	guards, binary := findGuards(t), buildWithRemovableGuards(t)
	for _, g := range guards {
		t.Run(g.String(), func(t *testing.T) {
			t.Parallel()
			flags := g.search()
			finding, found := simulateWithout(t, binary, g.name, flags...)
			if !found {
				t.Fatalf("nothing notices that it is gone, with %v", flags)
			}
			where, _, _ := strings.Cut(finding, ":")
			if seed, seeded := strings.CutPrefix(where, "seed "); seeded {
				flags = append(flags, "-first="+seed, "-seeds=1")
			}
			if _, anyway := simulateWithout(t, binary, "", flags...); anyway {
				t.Fatalf("this fails with every guard in place: %s", finding)
			}
			t.Logf("%s: %.160s", g, finding)
		})
	}
}

// simulateWithout returns what the checker finds with that guard out.
func simulateWithout(t *testing.T, binary, name string, flags ...string) (finding string, found bool) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), binary, append(flags, "-test.cpu=1")...)
	cmd.Env = append(os.Environ(), "SEXTON_GUARD_OUT="+name)
	out, err := cmd.CombinedOutput()
	_, finding, found = strings.Cut(string(out), caught+" ")
	if err != nil && !found {
		t.Fatalf("the simulation broke without a finding of the checker: %v\n%s", err, out)
	}
	finding, _, _ = strings.Cut(finding, "\n")
	return finding, found
}

// buildWithRemovableGuards builds the simulation over a copy of Plan.Guard that
// passes the guard named in the environment. The product itself has no such switch.
func buildWithRemovableGuards(t *testing.T) string {
	t.Helper()
	const (
		imports   = "import (\n"
		signature = "func (p *Plan) Guard(name string, v Verdict) {\n"
	)
	original := must(filepath.Abs("../../cleanup/plan.go"))
	source := string(must(os.ReadFile(original)))
	if !strings.Contains(source, signature) {
		t.Fatalf("%s no longer has %q", original, signature)
	}
	source = strings.NewReplacer(
		imports, imports+"guardOS \"os\"\n",
		signature, signature+"if name != \"\" && name == guardOut { v = Verdict{} }\n",
	).Replace(source) + "\nvar guardOut = guardOS.Getenv(\"SEXTON_GUARD_OUT\")\n"

	dir := t.TempDir()
	patched, overlay, binary := filepath.Join(dir, "plan.go"), filepath.Join(dir, "overlay.json"),
		filepath.Join(dir, "simulation.test")
	for path, content := range map[string][]byte{
		patched: []byte(source),
		overlay: must(json.Marshal(map[string]map[string]string{"Replace": {original: patched}})),
	} {
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if out, err := exec.CommandContext(t.Context(), "go", "test", "-c", "-vet=off",
		"-overlay", overlay, "-o", binary, ".").CombinedOutput(); err != nil {
		t.Fatalf("build the simulation: %v\n%s", err, out)
	}
	return binary
}

// nameArgument says where each function that records a verdict takes the guard's name.
var nameArgument = map[string]int{"Guard": 0, "Conclude": 1, "hold": 1}

func findGuards(t *testing.T) []guard {
	t.Helper()
	var guards []guard
	for _, path := range slices.Concat(must(filepath.Glob("../../cleaners/*/*.go")),
		must(filepath.Glob("../../engine/*.go"))) {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		file := must(parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution))
		for node := range ast.Preorder(file) {
			name, named := guardNamedBy(node)
			if g := (guard{file.Name.Name, name}); named && !slices.Contains(guards, g) {
				guards = append(guards, g)
			}
		}
	}
	if len(guards) != guardCount {
		t.Fatalf("the source names %d guards, and %d are expected: %v", len(guards), guardCount, guards)
	}
	return guards
}

func guardNamedBy(node ast.Node) (string, bool) {
	call, isCall := node.(*ast.CallExpr)
	if !isCall {
		return "", false
	}
	callee, isSelector := call.Fun.(*ast.SelectorExpr)
	if !isSelector {
		return "", false
	}
	i, records := nameArgument[callee.Sel.Name]
	if !records || i >= len(call.Args) {
		return "", false
	}
	literal, isLiteral := call.Args[i].(*ast.BasicLit)
	if !isLiteral {
		return "", false
	}
	name, err := strconv.Unquote(literal.Value)
	return name, err == nil && name != ""
}
