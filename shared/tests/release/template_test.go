package release

import (
	"maps"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sexton/sexton/shared/cleaners/catalog"
	"github.com/sexton/sexton/shared/engine/generate"
	"github.com/sexton/sexton/shared/testkit/samtemplate"
)

type parameters = map[string]string

// spread takes each condition of the released template both ways.
var spread = map[string]parameters{
	"defaults":     nil,
	"with Chef":    {"ChefSecret": "sexton/chef"},
	"all off":      {"ChefSecret": "sexton/chef", "BuilderMode": "off", "ChefMode": "off", "EfsMode": "off"},
	"all enforced": {"ChefSecret": "sexton/chef", "BuilderMode": "enforce", "ChefMode": "enforce", "EfsMode": "enforce"},
	"wide but dry": {"BuilderNames": "Packer Builder", "EfsClusters": "all"},
	"by name":      {"BuilderMode": "enforce", "BuilderNames": "Packer Builder,build-*", "EfsMode": "off"},
	"dependents":   {"EfsMode": "enforce", "EfsClusters": "dependents", "BuilderMode": "off"},
	"cluster data": {"EfsMode": "enforce", "EfsClusters": "all"},
	"no groups":    {"ChefSecret": "sexton/chef", "ChefSubnets": "subnet-0a"},
	"private Chef": {
		"ChefSecret":    "arn:aws:secretsmanager:us-east-1:123456789012:secret:chef-AbCdEf",
		"ChefSecretKey": "arn:aws:kms:us-east-1:123456789012:key/0a-1b", "ChefAt": "shutting-down",
		"ChefSubnets": "subnet-0a,subnet-0b", "ChefSecurityGroups": "sg-0c",
	},
	"tuned": {
		"ChefSecret": "chef", "BuilderGrace": "1m", "BuilderMaxAge": "2d", "BuilderPerHour": "3", "ChefNameTag": "node",
		"ChefRunInterval": "4m", "ChefSweepPerHour": "5", "EfsGrace": "6m", "EfsFleetGrace": "7h", "EfsPerHour": "8",
		"SweepSchedule": "cron(9 * * * ? *)", "AlarmTopic": "arn:aws:sns:us-east-1:123456789012:pager",
		"LogRetentionDays": "14", "Architecture": "x86_64",
	},
}

// eachUpgrade resolves the released template and today's with the same parameters.
func eachUpgrade(t *testing.T, check func(t *testing.T, was, now *samtemplate.Stack)) {
	t.Helper()
	released, err := os.ReadFile("testdata/template.yaml")
	if err != nil {
		t.Fatal(err)
	}
	generated, err := generate.Template(catalog.All)
	if err != nil {
		t.Fatal(err)
	}
	for name, given := range spread {
		t.Run(name, func(t *testing.T) {
			was, err := samtemplate.Resolve(released, given)
			if err != nil {
				t.Fatal(err)
			}
			now, err := samtemplate.Resolve(generated, given)
			if err != nil {
				t.Fatal(err)
			}
			check(t, was, now)
		})
	}
}

func TestTheGeneratedTemplateMakesTheReleasedStack(t *testing.T) {
	eachUpgrade(t, func(t *testing.T, was, now *samtemplate.Stack) {
		if diff := cmp.Diff(was.Resources, now.Resources); diff != "" {
			t.Errorf("resources (-released +now):\n%s", diff)
		}
		if diff := cmp.Diff(was.Parameters, now.Parameters); diff != "" {
			t.Errorf("parameters (-released +now):\n%s", diff)
		}
		if !maps.Equal(was.Outputs, now.Outputs) {
			t.Errorf("outputs are %v, and were %v", now.Outputs, was.Outputs)
		}
	})
}
