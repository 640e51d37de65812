// Command deregister-consul is the Lambda function that removes dead instances from Consul.
package main

import (
	"github.com/sexton/sexton/shared/cleaners/consul"
	"github.com/sexton/sexton/shared/engine/function"
)

func main() {
	function.Start(consul.Spec)
}
