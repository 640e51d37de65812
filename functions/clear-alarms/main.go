// Command clear-alarms is the Lambda function that deletes dead instances' CloudWatch alarms.
package main

import (
	"github.com/sexton/sexton/shared/cleaners/alarms"
	"github.com/sexton/sexton/shared/engine/function"
)

func main() {
	function.Start(alarms.Spec)
}
