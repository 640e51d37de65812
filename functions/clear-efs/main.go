// Command clear-efs is the Lambda function that clears EFS resources whose owners are gone.
package main

import (
	"github.com/sexton/sexton/shared/cleaners/filesystem"
	"github.com/sexton/sexton/shared/engine/function"
)

func main() {
	function.Start(filesystem.Spec)
}
