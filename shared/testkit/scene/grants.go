package scene

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/sexton/sexton/shared/cleaners/catalog"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/samtemplate"
)

// usedByAWS are the actions that AWS takes with a function's role, and the function never calls.
var usedByAWS = []string{
	"sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes", // the event source mapping
	"logs:CreateLogStream", "logs:PutLogEvents", "xray:PutTraceSegments", "xray:PutTelemetryRecords", // the runtime
	"ec2:DeleteNetworkInterface", "ec2:DescribeNetworkInterfaceAttribute", // EFS, for a mount target's interface
}

// RunNeedingGrants runs a package's tests, and returns their exit code. A whole
// run fails if the named policies of the function's role grant an action that no test needed.
func RunNeedingGrants(m *testing.M, function cleanup.Function, policies ...string) int {
	code := m.Run()
	if whole := flag.Lookup("test.run").Value.String() == ""; code != 0 || !whole {
		return code
	}
	if err := everyGrantIsUsed(function, policies); err != nil {
		fmt.Fprintln(os.Stderr, "FAIL:", err)
		return 1
	}
	return 0
}

func everyGrantIsUsed(function cleanup.Function, policies []string) error {
	parameters := map[string]string{}
	for _, spec := range catalog.All {
		choices := spec.Mode.Format.Choices
		parameters[spec.Mode.Parameter] = choices[len(choices)-1]
		for _, required := range spec.Missing(nil) {
			parameters[required.Parameter] = cmp.Or(required.Example, "example")
		}
	}
	stack, err := samtemplate.Load(parameters)
	if err != nil {
		return err
	}
	var errs []error
	found := 0
	for _, policy := range stack.Roles[string(function)+"Role"].Policies {
		if !slices.Contains(policies, policy.Name) {
			continue
		}
		found++
		for _, action := range rig.Unused(string(function), policy.Document) {
			if !slices.Contains(usedByAWS, action) {
				errs = append(errs, fmt.Errorf("the role of %s grants %s, which no test needed", function, action))
			}
		}
	}
	if found != len(policies) {
		errs = append(errs, fmt.Errorf("the role of %s lacks one of the policies %s", function, policies))
	}
	return errors.Join(errs...)
}
