package samtemplate_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/sexton/sexton/shared/testkit/samtemplate"
)

// example decodes the part of a template in infra/ that lies at a dotted path.
func example[T any](t *testing.T, file, path string) T {
	t.Helper()
	text, err := os.ReadFile("../../../infra/" + file)
	if err != nil {
		t.Fatal(err)
	}
	var node yaml.Node
	if err := yaml.Unmarshal(text, &node); err != nil {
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

func TestTheSubscriberHearsOnlyOfNodesThatAreGone(t *testing.T) {
	pattern := example[samtemplate.Pattern](t, "subscriber/template.yaml",
		"Resources.Subscriber.Properties.Events.NodeCleaned.Properties.Pattern")
	outcome := sample(t, "outcome")
	if !pattern.Matches([]byte(outcome)) {
		t.Error("outcome.json does not reach the subscriber")
	}
	for from, to := range map[string]string{`"cleaned"`: `"kept"`, `"enforce"`: `"dry-run"`, `"node"`: `"instance"`,
		`"version":1`: `"version":2`} {
		if pattern.Matches([]byte(strings.Replace(outcome, from, to, 1))) {
			t.Errorf("an outcome with %s reaches the subscriber", to)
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
		"SweepFailed", "PublishFailed"} {
		if !strings.Contains(body, `{Sexton,FunctionName} MetricName=\"`+metric+`\"`) {
			t.Errorf("no graph shows %s", metric)
		}
	}
}
