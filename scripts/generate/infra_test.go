package main_test

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/sexton/sexton/shared/testkit/samtemplate"
)

// example decodes the part of a template in infra/ that lies at a dotted path.
func example[T any](t *testing.T, file, path string) T {
	t.Helper()
	var node yaml.Node
	if err := yaml.Unmarshal([]byte(checkout(t, "infra/"+file)), &node); err != nil {
		t.Fatal(err)
	}
	for key := range strings.SplitSeq(path, ".") {
		var fields map[string]yaml.Node
		if err := node.Decode(&fields); err != nil || fields[key].Kind == 0 {
			t.Fatalf("%s has no %s: %v", file, key, err)
		}
		node = fields[key]
	}
	var value T
	if err := node.Decode(&value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestTheSubscriberHearsOnlyOfInstancesThatAreGone(t *testing.T) {
	pattern := example[samtemplate.Pattern](t, "subscriber/template.yaml",
		"Resources.Subscriber.Properties.Events.InstanceGone.Properties.Pattern")
	gone := sample(t, "instance-gone")
	if !pattern.Matches([]byte(gone)) {
		t.Error("instance-gone.json does not reach the subscriber")
	}
	for _, other := range []string{sample(t, "outcome"), strings.Replace(gone, `"version":1`, `"version":2`, 1)} {
		if pattern.Matches([]byte(other)) {
			t.Errorf("%s reaches the subscriber", other)
		}
	}
}

// cfn-lint does not look inside a dashboard's body.
func TestTheDashboardIsJSONAndGraphsEverySextonMetric(t *testing.T) {
	body := example[string](t, "dashboard.yaml", "Resources.Dashboard.Properties.DashboardBody")
	if !json.Valid([]byte(body)) {
		t.Errorf("the body is not JSON:\n%s", body)
	}
	for _, metric := range []string{"Cleaned", "WouldClean", "Kept", "Waiting", "Failed", "DeadLettered", "CapReached",
		"SweepFailed", "PublishFailed", "ForwardingFailed"} {
		if !strings.Contains(body, `{Sexton,FunctionName} MetricName=\"`+metric+`\"`) {
			t.Errorf("no graph shows %s", metric)
		}
	}
}

func TestTheTerraformModuleMakesTheStackAloneFromS3(t *testing.T) {
	files, err := filepath.Glob("../../infra/terraform/*.tf")
	if err != nil {
		t.Fatal(err)
	}
	var module string
	for _, file := range files {
		module += checkout(t, "infra/terraform/"+filepath.Base(file))
	}
	for _, resource := range regexp.MustCompile(`(?m)^resource "(\w+)"`).FindAllStringSubmatch(module, -1) {
		if resource[1] != "aws_s3_object" && resource[1] != "aws_cloudformation_stack" {
			t.Errorf("the module makes an %s", resource[1])
		}
	}
	for _, want := range []string{`name += var\.name`, `template_url += `, `output "stack_outputs"`} {
		if !regexp.MustCompile(want).MatchString(module) {
			t.Errorf("the module lacks %s", want)
		}
	}
}

func TestTheOperatorsPolicyHoldsInEveryPartition(t *testing.T) {
	policy, err := samtemplate.OperatorPolicy()
	if err != nil {
		t.Fatal(err)
	}
	for _, partition := range []string{"aws", "aws-cn", "aws-us-gov"} {
		terminate := func(tags parameters) bool {
			return policy.Allows(onTagged("ec2:TerminateInstances", "arn:"+partition+":ec2:r:1:instance/i-1", tags))
		}
		expect(t, "an operator in "+partition, map[string]bool{
			"may end a builder":      terminate(parameters{"sexton:builder": "true"}),
			"may not end a kept one": !terminate(parameters{"sexton:builder": "true", "sexton:keep": ""}),
			"may not end a server":   !terminate(nil),
		})
	}
}

func TestThePackerExampleAsksForAPluginThatHasWhatItUses(t *testing.T) {
	text := checkout(t, "infra/builders/packer.pkr.hcl")
	if strings.Contains(text, "skip_ami_run_tags =") && !strings.Contains(text, `version = ">= 1.3.7,`) {
		t.Error("skip_ami_run_tags needs version 1.3.7")
	}
}
