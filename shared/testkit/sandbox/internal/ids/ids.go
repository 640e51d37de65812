// Package ids names things in the sandbox.
package ids

import (
	"fmt"
	"hash/crc32"

	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
)

// The account and region of the home scope.
const (
	Account = "123456789012"
	Region  = "us-east-1"
)

// Home is the scope in which Sexton is deployed.
var Home = gate.Scope{Account: Account, Region: Region}

// ARN returns the name of a resource in the home scope.
func ARN(service, resource string) string { return Home.ARN(service, resource) }

// Sequence issues IDs that are the same in every run, yet spread as evenly as
// real ones, which searches by prefix depend on.
type Sequence struct {
	gate.Scope
	issued uint64
}

// In returns a scope's sequence, whose IDs no other scope has.
func In(scope gate.Scope) Sequence {
	if scope == Home {
		return Sequence{Scope: scope}
	}
	return Sequence{Scope: scope, issued: uint64(crc32.ChecksumIEEE([]byte(scope.Account+scope.Region))) << 32}
}

// Next returns an ID such as i-0e220a8397b1dcdaf for the prefix "i".
func (s *Sequence) Next(prefix string) string {
	s.issued++
	return fmt.Sprintf("%s-0%016x", prefix, scatter(s.issued))
}

// UUID returns the nth ID in the shape of a UUID.
func UUID(n uint64) string {
	hex := fmt.Sprintf("%016x%016x", scatter(n), scatter(^n))
	return hex[:8] + "-" + hex[8:12] + "-" + hex[12:16] + "-" + hex[16:20] + "-" + hex[20:]
}

// scatter is SplitMix64, a bijection, so IDs never collide.
func scatter(n uint64) uint64 {
	n *= 0x9e3779b97f4a7c15
	n = (n ^ n>>30) * 0xbf58476d1ce4e5b9
	n = (n ^ n>>27) * 0x94d049bb133111eb
	return n ^ n>>31
}
