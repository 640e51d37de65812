// Command terminate-builder is the Lambda function that terminates AMI builders whose image is finished.
package main

import (
	"github.com/sexton/sexton/shared/cleaners/builder"
	"github.com/sexton/sexton/shared/engine/function"
)

func main() {
	function.Start(builder.Spec)
}
