package acceptance

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/engine"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/samtemplate"
)

// usedByAWS are the actions that AWS takes with a function's role, and the function never calls.
var usedByAWS = []string{
	"sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes", // the event source mapping
	"logs:CreateLogStream", "logs:PutLogEvents", "xray:PutTraceSegments", "xray:PutTelemetryRecords", // the Lambda runtime
	"ec2:DeleteNetworkInterface", "ec2:DescribeNetworkInterfaceAttribute", // EFS, for a mount target's interface
}

func TestMain(m *testing.M) {
	if err := xray.listen(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	code := m.Run()
	if whole := flag.Lookup("test.run").Value.String() == ""; code == 0 && whole {
		if err := everyGrantIsUsed(); err != nil {
			fmt.Fprintln(os.Stderr, "FAIL:", err)
			code = 1
		}
	}
	os.Exit(code)
}

// everyGrantIsUsed is the other half of the IAM check, which needs all the tests to have run.
func everyGrantIsUsed() error {
	stack, err := samtemplate.Load(map[string]string{"BuilderMode": "enforce", "ChefMode": "enforce", "EfsMode": "enforce", "ChefSecret": "chef"})
	if err != nil {
		return err
	}
	var errs []error
	for _, name := range cleanup.Functions() {
		for _, action := range rig.Unused(string(name), stack.Roles[string(name)+"Role"].Policy()) {
			if !slices.Contains(usedByAWS, action) {
				errs = append(errs, fmt.Errorf("the role of %s grants %s, which no test needed", name, action))
			}
		}
	}
	return errors.Join(errs...)
}

func TestRigRunsTheFunctionsAsTheTemplateDoes(t *testing.T) {
	w := newWorld(t, nil)
	stack, err := w.Template()
	w.must(err)
	for name, deployed := range w.Functions {
		f := stack.Functions[string(name)]
		if want := (rig.Shape{BatchSize: f.Mapping().BatchSize, Timeout: time.Duration(f.Timeout) * time.Second}); deployed.Shape != want {
			t.Errorf("%s: the rig has %+v, and the template %+v", name, deployed.Shape, want)
		}
		if receives := stack.Queues[string(name)+"Queue"].RedrivePolicy.MaxReceiveCount; receives <= engine.LastTry {
			t.Errorf("%s: maxReceiveCount %d would dead-letter before the function can say why", name, receives)
		}
	}
}
