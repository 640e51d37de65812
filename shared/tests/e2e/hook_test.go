//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// standIn takes the place of the example's aws_instance, and depends on the hook in the same way.
// It asks the test to boot and terminate the real instance.
const standIn = `
resource "terraform_data" "instance" {
  triggers_replace = var.ami
  input            = terraform_data.chef_node.input.node

  provisioner "local-exec" {
    interpreter = ["%[1]s", "-c"]
    command     = "import urllib.request; urllib.request.urlopen('%[2]s/boot')"
  }

  provisioner "local-exec" {
    when        = destroy
    interpreter = ["%[1]s", "-c"]
    command     = "import urllib.request; urllib.request.urlopen('%[2]s/terminate')"
  }

  lifecycle {
    replace_triggered_by = [terraform_data.chef_node.id]
  }
}
`

// hooked is an instance with the fixed node name db, managed by OpenTofu with the example's hook.
type hooked struct {
	w      *world
	server *chefServer
	dir    string
	// requests carries the stand-in's calls to the test's own goroutine, which answers on done.
	requests chan string
	done     chan struct{}

	instance instance
	node     []thing
	// steps says what happened to the instance, and what each boot found.
	steps []string
}

func hook(t *testing.T, onFailure string) *hooked {
	t.Helper()
	// In a dry run the deployed function cannot be what frees the name.
	w := deploy(t, parameters{"ChefMode": "dry-run"})
	h := &hooked{w: w, server: w.startChef(), dir: t.TempDir(), requests: make(chan string), done: make(chan struct{})}
	listener := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		h.requests <- r.URL.Path
		select {
		case <-h.done:
		case <-t.Context().Done():
		}
	}))
	t.Cleanup(listener.Close)

	example := string(must(os.ReadFile(filepath.Join(suite.root, "infra", "terraform-hook", "hook.tf")))(t))
	example = strings.Replace(example, "on_failure = fail", "on_failure = "+onFailure, 1)
	check(t, os.WriteFile(filepath.Join(h.dir, "main.tf"),
		fmt.Appendf([]byte(example), standIn, tool("python"), listener.URL), 0o600))
	h.tofu(true, "init")
	h.apply(true, "ami-1")
	h.wantSteps("boot with the name free")
	return h
}

func (h *hooked) apply(succeeds bool, ami string) string {
	h.w.t.Helper()
	return h.tofu(succeeds, "apply", "-auto-approve", "-var=node_name=db", "-var=region="+region, "-var=ami="+ami)
}

func (h *hooked) tofu(succeeds bool, args ...string) string {
	t := h.w.t
	t.Helper()
	cmd := exec.CommandContext(t.Context(), tool("tofu"), append(args, "-no-color", "-input=false")...)
	cmd.Dir = h.dir
	cmd.Env = append(h.w.env(), "PATH="+must(buildCLI())(t), "HOME="+h.dir, "CHECKPOINT_DISABLE=1",
		"TF_CLI_CONFIG_FILE="+os.DevNull)
	var output strings.Builder
	cmd.Stdout, cmd.Stderr = &output, &output
	ended := make(chan error, 1)
	go func() { ended <- cmd.Run() }()
	for {
		select {
		case request := <-h.requests:
			h.act(request)
			h.done <- struct{}{}
		case err := <-ended:
			if (err == nil) != succeeds {
				t.Fatalf("tofu %s ended with %v:\n%s", args[0], err, &output)
			}
			return output.String()
		}
	}
}

func (h *hooked) act(request string) {
	if request == "/terminate" {
		h.instance.terminate()
		h.steps = append(h.steps, "terminate")
		return
	}
	h.instance = h.w.launch(tags{"sexton:chef-node": "db"})
	if (chefClient{s: h.server, name: "db"}).exists() || (chefNode{h.server, "db"}).exists() {
		h.steps = append(h.steps, "boot with the name taken")
		return
	}
	h.node = h.server.register(machine{name: "db", instance: h.instance.id})
	h.steps = append(h.steps, "boot with the name free")
}

// wantSteps checks the steps since it was last called.
func (h *hooked) wantSteps(want ...string) {
	h.w.t.Helper()
	if !slices.Equal(h.steps, want) {
		h.w.t.Fatalf("the steps were %q, want %q", h.steps, want)
	}
	h.steps = nil
}

func TestTheHookFreesTheNameBetweenTheTerminationAndTheNewBoot(t *testing.T) {
	t.Parallel()
	h := hook(t, "fail")

	h.apply(true, "ami-2")

	h.wantSteps("terminate", "boot with the name free")
	h.w.wantIntact(h.node...)
	h.w.sexton("history db", 0, "cleaned (instance-gone)", "asked by arn:aws:")
}

func TestAFailedHookAbortsTheApplyAndTheNextApplyFinishes(t *testing.T) {
	t.Parallel()
	h := hook(t, "fail")
	h.server.allowDeletes(false)

	if output := h.apply(false, "ami-2"); !strings.Contains(output, "forbidden") {
		t.Errorf("the apply does not say why it failed:\n%s", output)
	}
	h.wantSteps("terminate")
	h.w.wantIntact(h.node...)

	h.server.allowDeletes(true)
	h.apply(true, "ami-2")
	h.wantSteps("boot with the name free")
}

func TestAFailedHookLetsTheApplyGoOnWhenToldToContinue(t *testing.T) {
	t.Parallel()
	h := hook(t, "continue")
	h.server.allowDeletes(false)

	h.apply(true, "ami-2")

	h.wantSteps("terminate", "boot with the name taken")
	h.w.wantIntact(h.node...)
}
