// Command deregister-chef is the Lambda function that deletes the Chef nodes and clients of terminated instances.
package main

import (
	"github.com/sexton/sexton/shared/cleaners/chefnode"
	"github.com/sexton/sexton/shared/engine/function"
)

func main() {
	function.Start(chefnode.Spec)
}
