package bench

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
)

func BenchmarkPeakMemory(b *testing.B) {
	b.Run("100 nodes of 500 KB", func(b *testing.B) {
		f := newFleet(b, nil)
		p := f.warm(build(b, chefFunction), func(*process) {})
		for range 3 {
			f.batch(p, 100, 500_000)
		}
		b.ReportMetric(p.peakMB(), "peak-MB")
	})
}

// BenchmarkBill counts what AWS bills for when managed instances end one at a time.
func BenchmarkBill(b *testing.B) {
	const n = 20
	f := newFleet(b, nil)
	f.Gate.SetLatency(0)
	for range n {
		f.Terminate(f.managed(nodeSize))
		must(b, f.Drain(b.Context()))
	}
	f.requireNoNodes()
	b.ReportMetric(float64(f.Gate.Count(gate.DynamoDB, "BatchGetItem"))/n, "ledger-reads")
	b.ReportMetric(float64(len(f.Journal.Log()))/n, "log-bytes")

	items, err := f.Items(b.Context(), f.Table)
	must(b, err)
	stored := 0
	for _, item := range items {
		stored += itemSize(item)
	}
	b.ReportMetric(float64(f.TableUnits().Writes)/n, "write-units")
	b.ReportMetric(float64(f.TableUnits().Reads)/n, "read-units")
	b.ReportMetric(float64(stored)/n, "ledger-bytes")
}

func itemSize(item map[string]types.AttributeValue) (size int) {
	for name, value := range item {
		size += len(name)
		switch v := value.(type) {
		case *types.AttributeValueMemberS:
			size += len(v.Value)
		case *types.AttributeValueMemberB:
			size += len(v.Value)
		case *types.AttributeValueMemberN:
			size += len(v.Value)/2 + 1
		}
	}
	return size
}
