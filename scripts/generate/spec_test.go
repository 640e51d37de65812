package main_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/instance"
	"github.com/sexton/sexton/shared/engine/generate"
	"github.com/sexton/sexton/shared/testkit/samtemplate"
	"github.com/sexton/sexton/shared/testkit/toy"
)

func resolve(t *testing.T, spec cleanup.Spec, parameters map[string]string) *samtemplate.Stack {
	t.Helper()
	text, err := generate.Template(cleanup.Catalog{spec})
	if err != nil {
		t.Fatal(err)
	}
	stack, err := samtemplate.Resolve(text, parameters)
	if err != nil {
		t.Fatal(err)
	}
	return stack
}

func TestAMistakeInASpecIsNamed(t *testing.T) {
	stray := cleanup.Setting{Parameter: "Stray"}
	for want, spoil := range map[string]func(*cleanup.Spec){
		"already has the name AlarmTopic": func(s *cleanup.Spec) { s.Settings[0].Parameter = "AlarmTopic" },
		"already has the name Ledger":     func(s *cleanup.Spec) { s.Function = "Ledger" },
		"Stray has no format":             func(s *cleanup.Spec) { s.Settings[0] = stray },
		"needs a Folder":                  func(s *cleanup.Spec) { s.Folder = "" },
		"needs MemoryMB":                  func(s *cleanup.Spec) { s.Lambda.Timeout = 0 },
		"depends on Stray":                func(s *cleanup.Spec) { s.Rights.Enforce[0].When = cleanup.IsSet(stray) },
		"are named Replay":                func(s *cleanup.Spec) { s.Rights.Enforce[0].Sid = "Replay" },
	} {
		spec := toy.Spec(nil)
		spoil(&spec)
		if _, err := generate.Files(cleanup.Catalog{spec}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestEachTriggerGetsARuleThatItsQueuesAdmit(t *testing.T) {
	spec := toy.Spec(nil)
	spec.Triggers = append(spec.Triggers, instance.Entering(instance.Terminated))
	stack := resolve(t, spec, map[string]string{"KitesMode": "dry-run"})

	const place = ":us-east-1:123456789012:"
	for rule, source := range map[string]string{"ClearKitesRule": "toy.sky", "ClearKitesRule2": "aws.ec2"} {
		if got := stack.Resources[rule].Properties["EventPattern.source.0"]; got != source {
			t.Errorf("%s hears %q", rule, got)
		}
		for _, queue := range []string{"ClearKitesQueue", "ClearKitesDeadLetters"} {
			if !stack.QueuePolicies[queue+"Policy"].Document.Allows(samtemplate.Request{
				Action: "sqs:SendMessage", Resource: "arn:aws:sqs" + place + queue,
				Context: map[string]string{"aws:SourceArn": "arn:aws:events" + place + "rule/" + rule},
			}) {
				t.Errorf("%s refuses %s", queue, rule)
			}
		}
	}
}

func TestAFunctionHasNoResourcesUntilAllThatItNeedsIsSet(t *testing.T) {
	spec := toy.Spec(nil)
	spec.Settings = append(spec.Settings, cleanup.Setting{Parameter: "Sky", Format: cleanup.Names(), Required: true})
	for _, given := range []map[string]string{{"Sky": "blue"}, {"KitesMode": "enforce"}} {
		if stack := resolve(t, spec, given); len(stack.Resources) != 1 || len(stack.Outputs) != 2 {
			t.Errorf("%v makes %d resources and %d outputs, want only the ledger and the version",
				given, len(stack.Resources), len(stack.Outputs))
		}
	}
	if stack := resolve(t, spec, map[string]string{"Sky": "blue", "KitesMode": "enforce"}); len(stack.Functions) != 1 {
		t.Error("with both set there is no function")
	}
}

func TestASpecsTextStaysTextInTheTemplate(t *testing.T) {
	spec := toy.Spec(nil)
	spec.Summary = "Kites: all of them # really"
	choices := []string{"no", "1", "a, b", "x: y"}
	spec.Settings[0].Format, spec.Settings[0].Default = cleanup.OneOf(choices...), "no"
	spec.Settings[0].Help = strings.Repeat(`It's: "long" # and odd. `, 10)

	stack := resolve(t, spec, map[string]string{"KitesMode": "dry-run"})
	if got := stack.Resources["ClearKites"].Properties["Description"]; got != spec.Summary {
		t.Errorf("the summary became %q", got)
	}
	if got := stack.Parameters["KitesPerHour"].AllowedValues; !slices.Equal(got, choices) {
		t.Errorf("the choices became %q", got)
	}
}
