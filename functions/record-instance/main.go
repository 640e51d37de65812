// Command record-instance is the Lambda function that keeps the roster.
package main

import (
	"github.com/sexton/sexton/shared/cleaners/recorder"
	"github.com/sexton/sexton/shared/engine/function"
)

func main() {
	function.Start(recorder.Spec)
}
