//go:build e2e

package e2e

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestADryRunAnswersWithWhatItWouldCleanAndDeletesNothing(t *testing.T) {
	t.Parallel()
	w := deploy(t, parameters{"BuilderMode": "dry-run", "ChefMode": "dry-run", "EfsMode": "dry-run"})
	builder, dead := w.launch(marked), w.launch(nil)
	node := w.startChef().register(machine{name: "web-1", instance: dead.id})
	scratch := w.fileSystem(tags{ownedBy: dead.id, deleteData: "true"})
	termination := dead.terminate()

	for id, event := range map[string][]byte{terminateBuilder: builder.image(), deregisterChef: termination,
		clearEfs: termination} {
		f := w.function(id)
		if r := f.invoke(event); len(r.Results) != 1 || r.Results[0].Outcome != "would-clean" {
			t.Errorf("%s answered %+v", id, r)
		}
		f.sweep()
	}

	w.wantIntact(slices.Concat(node, scratch.whole(), []thing{builder})...)
}

func TestBadEventsAreDeadLetteredUnchangedAndTheBatchGoesOn(t *testing.T) {
	t.Parallel()
	w := deploy(t, nil)
	builder, spared := w.launch(marked), w.launch(marked)
	event := string(spared.image())
	want := map[string]string{
		"not JSON": "unreadable-event",
		strings.Replace(event, "AMI State", "Volume", 1):     "unknown-event",
		strings.Replace(event, `"ami-`, `"ami-*`, 1):         "malformed-id",
		strings.Replace(event, w.account, "999999999999", 1): "wrong-account",
	}
	for body := range want {
		w.send(w.physical[terminateBuilder+"Queue"], body)
	}
	w.announce(builder.image())

	w.function(terminateBuilder).drain()

	if got := w.deadLetters(terminateBuilder); !maps.Equal(got, want) {
		t.Errorf("the dead letters are\n%v, want\n%v", got, want)
	}
	w.wantGone(builder)
	w.wantIntact(spared)
}

func TestAStackWithNoChefSecretWorksWithoutThatFunction(t *testing.T) {
	t.Parallel()
	w := deploy(t, parameters{"ChefSecret": ""})
	for id := range w.physical {
		if strings.HasPrefix(id, deregisterChef) {
			t.Errorf("%s is deployed", id)
		}
	}
	builder := w.launch(marked)

	w.announce(builder.image())
	w.function(terminateBuilder).drain()

	w.wantGone(builder)
}

func TestEachFunctionTakesItsSampleEventsAndPassesItsChecks(t *testing.T) {
	t.Parallel()
	w := deploy(t, nil)
	w.startChef().register(machine{name: "web-1", instance: w.launch(nil).id})
	sample := func(name string) []byte {
		text := must(os.ReadFile(filepath.Join(suite.root, "events", name+".json")))(t)
		return []byte(strings.ReplaceAll(string(text), "123456789012", w.account))
	}

	for id, name := range map[string]string{terminateBuilder: "terminate-builder", deregisterChef: "deregister-chef",
		clearEfs: "clear-efs"} {
		f := w.function(id)
		for _, bare := range []string{name, "sweep"} {
			if r := f.invoke(sample(bare)); len(r.Results) == 0 {
				t.Errorf("%s answered %s.json with %+v", id, bare, r)
			}
		}
		if r := f.invoke(sample(name + "-sqs")); r.ErrorMessage != "" || len(r.BatchItemFailures) > 0 {
			t.Errorf("%s answered %s-sqs.json with %+v", id, name, r)
		}
		checks := f.invoke(sample("check")).Checks
		if len(checks) == 0 {
			t.Errorf("%s ran no checks", id)
		}
		for _, c := range checks {
			if c.State == "failed" {
				t.Errorf("%s fails a check: %+v", id, c)
			}
		}
		w.wantNoDeadLetters(id)
	}
}

// withNoEnvVars is what `sam local invoke` sets with no file: a reference to a resource becomes its logical ID.
func withNoEnvVars(id string) []string {
	return []string{
		"AWS_SAM_LOCAL=true", "SEXTON_TABLE=Ledger",
		"SEXTON_QUEUE_URL=" + id + "Queue", "SEXTON_DLQ_URL=" + id + "DeadLetters",
	}
}

func TestSAMLocalWithNoEnvVarsPreviewsOrNamesTheFlag(t *testing.T) {
	t.Parallel()
	w := deploy(t, nil)
	builder := w.launch(marked)

	r := w.function(terminateBuilder, withNoEnvVars(terminateBuilder)...).invoke(builder.image())
	if len(r.Results) != 1 || r.Results[0].Outcome != "would-clean" {
		t.Errorf("an enforcing function answered %+v", r)
	}
	w.wantIntact(builder)

	// It stops before it calls anything, so it needs no emulator.
	chef := exec.CommandContext(t.Context(), filepath.Join(suite.built, deregisterChef, "bootstrap"))
	chef.Env = slices.Concat(w.env(), withNoEnvVars(deregisterChef), []string{"SEXTON_ACCOUNT=" + w.account})
	out, err := chef.CombinedOutput()
	if err == nil || !strings.Contains(string(out), "SEXTON_CHEF_SECRET") || !strings.Contains(string(out), "--env-vars") {
		t.Errorf("with no secret: %v: %s", err, out)
	}
}
