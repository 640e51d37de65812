//go:build e2e

package e2e

import (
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
	t.Parallel()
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
			example := must(os.ReadFile(filepath.Join(suite.root, "infra", "drain", "destroy.tf")))(t)
			check(t, os.Mkdir(filepath.Join(dir, "drain"), 0o700))
			for file, content := range map[string][]byte{
				"main.tf": []byte(drainedInstance), "drain/destroy.tf": example, "env.json": r.EnvVars(),
			} {
				check(t, os.WriteFile(filepath.Join(dir, file), content, 0o600))
			}
			tofu := func(args ...string) ([]byte, error) {
				cmd := exec.CommandContext(t.Context(), tool("tofu"), append(args, "-no-color", "-input=false")...)
				cmd.Dir = dir
				cmd.Env = isolatedEnv("AWS_ENDPOINT_URL="+r.URL, "AWS_ACCESS_KEY_ID="+rig.Operator,
					"PATH="+must(buildCLI())(t), "HOME="+dir, "CHECKPOINT_DISABLE=1", "TF_CLI_CONFIG_FILE="+os.DevNull,
					"TF_VAR_id="+id, "SEXTON_DRAIN_FLAGS=--env-vars env.json "+c.flags)
				return cmd.CombinedOutput()
			}
			must(tofu("init"))(t)
			must(tofu("apply", "-auto-approve"))(t)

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
