package sandbox_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/sexton/sexton/shared/testkit/sandbox/fakechef"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
)

// BenchmarkFleet shows that the models' cost for each machine does not grow with the fleet.
func BenchmarkFleet(b *testing.B) {
	for _, size := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			for b.Loop() {
				buildAndSearchFleet(b, size)
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*size), "µs/machine")
		})
	}
}

func buildAndSearchFleet(b *testing.B, size int) {
	b.Helper()
	region, org := fakeec2.New(time.Now), fakechef.New(time.Now, gate.New(time.Now)).Org("acme")
	ids := make([]string, size)
	for i := range ids {
		ids[i] = region.Launch(fakeec2.Instance{})
		region.Tag(ids[i], "Name", ids[i])
		org.Bootstrap("web-"+ids[i], ids[i])
	}
	for batch := range slices.Chunk(ids, 50) {
		names := must(org.Search("node", "name:*"+strings.Join(batch, "* OR name:*")+"*"))
		tagged := must(region.DescribeInstances(b.Context(), &ec2.DescribeInstancesInput{
			Filters: filter("tag:Name", batch...),
		}))
		if len(names) != len(batch) || len(tagged.Reservations) != len(batch) {
			b.Fatalf("found %d nodes and %d instances of %d", len(names), len(tagged.Reservations), len(batch))
		}
		for _, name := range names {
			org.DeleteNode(name)
		}
	}
}
