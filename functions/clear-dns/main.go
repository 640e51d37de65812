// Command clear-dns is the Lambda function that removes dead instances from Route 53 zones.
package main

import (
	"github.com/sexton/sexton/shared/cleaners/dns"
	"github.com/sexton/sexton/shared/engine/function"
)

func main() {
	function.Start(dns.Spec)
}
