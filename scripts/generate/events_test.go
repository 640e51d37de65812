package main_test

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-lambda-go/events"

	"github.com/sexton/sexton/shared/testkit/samtemplate"
)

var samples = map[string]string{
	"TerminateBuilder": "terminate-builder", "DeregisterChef": "deregister-chef", "ClearEfs": "clear-efs",
}

// sample returns a file from events/ without its white space, as EventBridge would send it.
func sample(t *testing.T, name string) string {
	t.Helper()
	var compact bytes.Buffer
	if err := json.Compact(&compact, []byte(checkout(t, "events/"+name+".json"))); err != nil {
		t.Fatalf("%s.json: %v", name, err)
	}
	return compact.String()
}

func subscribers(stack *samtemplate.Stack, event string) []string {
	var found []string
	for _, id := range functions {
		if stack.Rules[id+"Rule"].Pattern.Matches([]byte(event)) {
			found = append(found, id)
		}
	}
	return found
}

func TestEachSampleMatchesItsFunctionsRule(t *testing.T) {
	stack := load(t, nil)
	for id, name := range samples {
		if got := subscribers(stack, sample(t, name)); !slices.Contains(got, id) {
			t.Errorf("%s.json reaches %v, not %s", name, got, id)
		}
	}
}

func TestEachQueuedSampleWrapsTheBareOne(t *testing.T) {
	for _, name := range samples {
		var batch events.SQSEvent
		if err := json.Unmarshal([]byte(sample(t, name+"-sqs")), &batch); err != nil {
			t.Fatal(err)
		}
		if len(batch.Records) != 1 || batch.Records[0].Body != sample(t, name) {
			t.Errorf("%s-sqs.json holds %+v", name, batch.Records)
		}
	}
}

func TestRulesPassOnOnlyTheStatesThatEndSomething(t *testing.T) {
	image, instance := sample(t, "terminate-builder"), sample(t, "deregister-chef")
	for _, c := range []struct {
		name, chefAt, event string
		want                []string
	}{
		{"available image", "terminated", image, []string{"TerminateBuilder"}},
		{"failed image", "terminated", strings.Replace(image, "available", "failed", 1), []string{"TerminateBuilder"}},
		{"deregistered image", "terminated", strings.Replace(image, "available", "deregistered", 1), nil},
		{"key in another case", "terminated", strings.Replace(image, `"State"`, `"state"`, 1), nil},
		{"termination", "terminated", instance, []string{"ClearEfs", "DeregisterChef"}},
		{"termination, acting early", "shutting-down", instance, []string{"ClearEfs", "DeregisterChef"}},
		{"shutdown", "terminated", strings.Replace(instance, "terminated", "shutting-down", 1), nil},
		{
			"shutdown, acting early",
			"shutting-down", strings.Replace(instance, "terminated", "shutting-down", 1), []string{"DeregisterChef"},
		},
		{"stop", "shutting-down", strings.Replace(instance, "terminated", "stopped", 1), nil},
		{"another source", "terminated", strings.Replace(instance, "aws.ec2", "acme.ec2", 1), nil},
		{"Sexton's own outcome", "terminated", sample(t, "outcome"), nil},
		{"check", "terminated", sample(t, "check"), nil},
		{"another schedule", "terminated", sample(t, "sweep"), nil},
	} {
		if got := subscribers(load(t, parameters{"ChefAt": c.chefAt}), c.event); !slices.Equal(got, c.want) {
			t.Errorf("%s reaches %v, want %v", c.name, got, c.want)
		}
	}
}

// `sam local invoke` silently drops a variable that the template does not declare.
func TestTheSampleEnvVarsAreDeclaredAndDeleteNothing(t *testing.T) {
	var file map[string]map[string]string
	if err := json.Unmarshal([]byte(sample(t, "env")), &file); err != nil {
		t.Fatal(err)
	}
	for id, function := range load(t, nil).Functions {
		if mode := file[id]["SEXTON_MODE"]; mode != "dry-run" {
			t.Errorf("%s has mode %q", id, mode)
		}
		for name := range file[id] {
			if _, declared := function.Environment.Variables[name]; !declared {
				t.Errorf("%s does not declare %s", id, name)
			}
		}
	}
}
