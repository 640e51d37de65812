// Command deregister-chef is the Lambda function that deletes the Chef nodes and clients of terminated instances.
package main

import (
	"runtime/debug"

	"github.com/sexton/sexton/shared/cleaners/chefnode"
	"github.com/sexton/sexton/shared/engine/function"
)

func main() {
	// A batch is bound by CPU and makes garbage of every node, and Lambda bills the memory even if it is not used.
	debug.SetGCPercent(200)
	function.Start(chefnode.Spec)
}
