package fakedynamodb

import (
	"strings"

	"github.com/sexton/sexton/shared/testkit/sandbox/wire"
)

// ThrottleBatchWrites makes a batch leave unwritten the items whose partition key has that text, as DynamoDB
// does when one partition is too busy. An empty text ends that.
func (m *Model) ThrottleBatchWrites(partitionText string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.throttled = partitionText
}

// writeBatch fails only if it can write nothing. Otherwise it lists what it has left.
func (m *Model) writeBatch(ops []operation) (object, error) {
	var taken []operation
	var left []object
	for _, op := range ops {
		switch partition, _ := op.keyed().key(); {
		case m.throttled == "" || !strings.Contains(partition, m.throttled):
			taken = append(taken, op)
		case op.Item == nil:
			left = append(left, object{"DeleteRequest": object{"Key": op.keyed()}})
		default:
			left = append(left, object{"PutRequest": object{"Item": op.Item}})
		}
	}
	if len(taken) == 0 {
		return nil, wire.Errorf("ProvisionedThroughputExceededException", "The partition's throughput is exceeded")
	}
	reply, err := m.writeAll("BatchWriteItem", taken)
	if err == nil && len(left) > 0 {
		reply["UnprocessedItems"] = object{ops[0].TableName: left}
	}
	return reply, err
}
