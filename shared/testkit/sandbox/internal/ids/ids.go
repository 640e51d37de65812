// Package ids names things in the sandbox's one account and region.
package ids

import "fmt"

// The account and region of every resource.
const (
	Account = "123456789012"
	Region  = "us-east-1"
)

// ARN returns the name of a resource in the sandbox's account and region.
func ARN(service, resource string) string {
	return "arn:aws:" + service + ":" + Region + ":" + Account + ":" + resource
}

// Sequence issues IDs that are the same in every run, yet spread as evenly as
// real ones, which searches by prefix depend on. Its zero value is ready.
type Sequence struct{ issued uint64 }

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
