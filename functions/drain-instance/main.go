// Command drain-instance is the Lambda function that runs steps on an instance before it dies.
package main

import (
	"github.com/sexton/sexton/shared/cleaners/drain"
	"github.com/sexton/sexton/shared/engine/function"
)

func main() {
	function.Start(drain.Spec)
}
