package main

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/samtemplate"
)

// usedByEFS are the actions that EFS takes as the caller, on a mount target's interface.
var usedByEFS = []string{"ec2:DeleteNetworkInterface", "ec2:DescribeNetworkInterfaceAttribute"}

// TestMain fails a whole run in which some grant of the operator's policy was
// never needed. The rig fails any call that the policy would deny.
func TestMain(m *testing.M) {
	code := m.Run()
	if whole := flag.Lookup("test.run").Value.String() == ""; code == 0 && whole {
		policy, err := samtemplate.OperatorPolicy()
		unused := slices.DeleteFunc(rig.Unused(rig.Operator, policy), func(action string) bool {
			return slices.Contains(usedByEFS, action)
		})
		if err != nil || len(unused) > 0 {
			fmt.Fprintln(os.Stderr, "FAIL: the operator's policy grants what no test needed:", unused, err)
			code = 1
		}
	}
	os.Exit(code)
}
