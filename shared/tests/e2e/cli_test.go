//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// buildCLI returns the folder that holds the sexton binary.
var buildCLI = sync.OnceValues(func() (string, error) {
	dir := filepath.Join(suite.built, "bin")
	build := exec.CommandContext(context.Background(), "go", "build",
		"-C", suite.root, "-o", filepath.Join(dir, "sexton"), "./scripts/sexton")
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build the CLI: %w\n%s", err, output)
	}
	return dir, nil
})

// sexton runs the CLI, which finds the stack by its default name, and checks its exit code and output.
func (w *world) sexton(line string, code int, texts ...string) {
	t := w.t
	t.Helper()
	cmd := exec.CommandContext(t.Context(), filepath.Join(must(buildCLI())(t), "sexton"), strings.Fields(line)...)
	cmd.Env, cmd.Dir = w.env(), t.TempDir()
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != code {
		t.Fatalf("sexton %s: %v, want exit code %d\n%s", line, err, code, output)
	}
	for _, text := range texts {
		if !strings.Contains(string(output), text) {
			t.Errorf("sexton %s did not say %q:\n%s", line, text, output)
		}
	}
}

// signs reports whether the server accepts a request signed with the client's original key.
func (c chefClient) signs() bool {
	_, err := c.s.signIn(c.name, c.key).Nodes.List()
	return err == nil
}

func TestAnOperatorFindsARefusalReplaysItAndRestoresTheNode(t *testing.T) {
	t.Parallel()
	w := deploy(t, nil)
	server, f := w.startChef(), w.function(deregisterChef)
	dead := w.launch(nil)
	node := server.register(machine{name: "web-1", instance: dead.id})
	client := node[1].(chefClient)
	server.allowDeletes(false)
	w.announce(dead.terminate())
	f.drain()

	w.sexton("dlq list", 0, "DeregisterChef: forbidden (HTTP 403), 1 letter", dead.id, "web-1", "13d23h")
	w.sexton("status", 0, "1, oldest")
	w.sexton("dlq replay --reason forbidden", 2, "--yes")
	w.wantIntact(node...)

	server.allowDeletes(true)
	w.sexton("dlq replay --reason forbidden --yes", 0, "Account "+w.account, "Replayed 1 of 1 letter")
	f.drain()
	w.wantGone(node...)
	w.wantNoDeadLetters(deregisterChef)
	w.sexton("history web-1", 0, "failed (forbidden)", "cleaned (instance-gone)", dead.id+" is terminated")
	if client.signs() {
		t.Fatal("the deleted client's key still signs")
	}

	w.sexton("chef restore web-1 --yes", 0)
	w.wantIntact(node...)
	if !client.signs() {
		t.Error("the old key does not sign after the restore")
	}
	w.sexton("run web-1 --force --yes", 1, "keep-tag")
	w.wantIntact(node...)
}

func TestAPauseFromTheCLIHoldsTheDeployedFunctionUntilItIsLifted(t *testing.T) {
	t.Parallel()
	w := deploy(t, nil)
	builder, f := w.launch(marked), w.function(terminateBuilder)
	event := builder.image()

	w.sexton("pause", 0, "TerminateBuilder is paused")
	if r := f.invoke(event); len(r.Results) != 1 || r.Results[0].Reason != "paused" {
		t.Errorf("the paused function answered %+v", r)
	}
	w.sexton("plan "+builder.id, 0, "would-clean")
	w.wantIntact(builder)

	w.sexton("resume --yes", 0, "TerminateBuilder is resumed")
	f.invoke(event)
	w.wantGone(builder)
}
