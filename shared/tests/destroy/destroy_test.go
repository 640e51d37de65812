//go:build e2e

// Package destroy runs the Terraform example for draining under OpenTofu, with the built CLI and the sandbox.
package destroy

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sexton/sexton/shared/cleaners/drain"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/sandbox"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakessm"
)

// drainedInstance takes the place of an aws_instance, and leaves a file when it is destroyed.
const drainedInstance = `
variable "id" {}

resource "terraform_data" "instance" {
  input = var.id

  provisioner "local-exec" {
    when    = destroy
    command = ": > destroyed"
  }
}

module "drain" {
  source      = "./drain"
  instance_id = terraform_data.instance.output
}
`

// The sandbox stands in for AWS here, since in moto every command succeeds.
func TestADrainHoldsBackADestroyOnlyWhenItAborts(t *testing.T) {
	root, bin := filepath.Join("..", "..", ".."), t.TempDir()
	build := exec.CommandContext(t.Context(), "go", "build", "-C", root, "-o", bin, "./scripts/sexton")
	succeeds(t)(build.CombinedOutput())
	example := succeeds(t)(os.ReadFile(filepath.Join(root, "infra", "drain", "destroy.tf")))
	tools := cmp.Or(os.Getenv("SEXTON_TOOLS"), filepath.Join(os.Getenv("HOME"), ".cache", "sexton", "tools"))

	for name, c := range map[string]struct {
		steps, onFailure, flags, ran string
		destroyed                    bool
	}{
		"success":  {steps: "sexton-stop sexton-stop", ran: "sexton-stop sexton-stop", destroyed: true},
		"abort":    {steps: "sexton-broken sexton-stop", ran: "sexton-broken"},
		"continue": {"sexton-broken sexton-stop", "continue", "", "sexton-broken sexton-stop", true},
		"force":    {"sexton-broken sexton-stop", "abort", "--force", "sexton-broken", true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.NewIn(t, sandbox.New(t, sandbox.Options{}), rig.Env{"SEXTON_DRAIN_DOCUMENTS": "sexton-stop,sexton-broken"})
			r.SSM.PutDocument("sexton-stop", fakessm.Document{})
			r.SSM.PutDocument("sexton-broken", fakessm.Document{Fails: true})
			id := r.EC2.Launch(fakeec2.Instance{Tags: map[string]string{drain.Tag: c.steps, drain.OnFailureTag: c.onFailure}})

			dir := t.TempDir()
			succeeds(t)(nil, os.Mkdir(filepath.Join(dir, "drain"), 0o700))
			for file, content := range map[string][]byte{
				"main.tf": []byte(drainedInstance), "drain/destroy.tf": example, "env.json": r.EnvVars(),
			} {
				succeeds(t)(nil, os.WriteFile(filepath.Join(dir, file), content, 0o600))
			}
			tofu := func(args ...string) ([]byte, error) {
				cmd := exec.CommandContext(t.Context(), filepath.Join(tools, "bin", "tofu"),
					append(args, "-no-color", "-input=false")...)
				cmd.Dir = dir
				cmd.Env = []string{
					"AWS_ENDPOINT_URL=" + r.URL, "AWS_ACCESS_KEY_ID=" + rig.Operator, "AWS_SECRET_ACCESS_KEY=testing",
					"AWS_REGION=+region, ", "AWS_EC2_METADATA_DISABLED=true",
					"AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
					"PATH=" + bin, "HOME=" + dir, "CHECKPOINT_DISABLE=1", "TF_CLI_CONFIG_FILE=" + os.DevNull,
					"TF_VAR_id=" + id, "SEXTON_DRAIN_FLAGS=--env-vars env.json " + c.flags,
				}
				return cmd.CombinedOutput()
			}
			succeeds(t)(tofu("init"))
			succeeds(t)(tofu("apply", "-auto-approve"))

			output, err := tofu("destroy", "-auto-approve")

			var ran []string
			for _, command := range r.SSM.Commands(id) {
				ran = append(ran, command.Document)
			}
			_, missing := os.Stat(filepath.Join(dir, "destroyed"))
			if (err == nil) != c.destroyed || (missing == nil) != c.destroyed || strings.Join(ran, " ") != c.ran {
				t.Errorf("tofu ended with %v, the mark of the destroy is %v, and the steps were %v:\n%s", err, missing, ran, output)
			}
		})
	}
}

func succeeds(t *testing.T) func([]byte, error) []byte {
	return func(output []byte, err error) []byte {
		t.Helper()
		if err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return output
	}
}
