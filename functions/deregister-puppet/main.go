// Command deregister-puppet is the Lambda function that revokes the Puppet certificates of terminated instances.
package main

import (
	"github.com/sexton/sexton/shared/cleaners/puppet"
	"github.com/sexton/sexton/shared/engine/function"
)

func main() {
	function.Start(puppet.Spec)
}
