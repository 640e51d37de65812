// Package fakedynamodb models ledger tables: string keys pk and sk, and a TTL on expires. The TTL
// deletes nothing, since DynamoDB's may be days late.
package fakedynamodb

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
	"github.com/sexton/sexton/shared/testkit/sandbox/internal/ids"
	"github.com/sexton/sexton/shared/testkit/sandbox/wire"
)

// Model is DynamoDB in the home scope. It is safe for concurrent use.
type Model struct {
	mu     sync.Mutex
	tables map[string]table
	used   Units
	// throttled is as ThrottleBatchWrites sets it.
	throttled string
}

// Units are what DynamoDB charges for. They leave out writes whose condition failed.
type Units struct{ Reads, Writes int }

// table holds items by partition key and then by sort key. An item is replaced, and never changed.
type table map[string]map[string]Item

// object is a reply, or a part of one.
type object = map[string]any

// New returns a model with no tables.
func New() *Model { return &Model{tables: map[string]table{}} }

// CreateTable adds an empty table.
func (m *Model) CreateTable(name string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.tables[name] != nil {
		return wire.Errorf("ResourceInUseException", "Table already exists: %s", name)
	}
	m.tables[name] = table{}
	return nil
}

// Items returns every item in a table.
func (m *Model) Items(name string) (all []map[string]types.AttributeValue, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.tables[name] == nil {
		return nil, noSuchTable(name)
	}
	for _, partition := range m.tables[name] {
		for _, it := range partition {
			all = append(all, it.attributes())
		}
	}
	return all, nil
}

// Used is what the calls so far would cost.
func (m *Model) Used() Units {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.used
}

func noSuchTable(name string) error {
	return wire.Errorf("ResourceNotFoundException", "Requested resource not found: Table: %s not found", name)
}

// Handler serves the model behind g. It reads the wire itself, since the SDK's attribute values are unions.
func (m *Model) Handler(g *gate.Gate) http.Handler {
	service := wire.Service{Name: gate.DynamoDB, Protocol: wire.JSON, Gate: g}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, action, body := wire.Inspect(r)
		ops, limit, err := operationsIn(action, body)
		if err != nil {
			service.Fail(w, err)
			return
		}
		call := gate.Call{Action: action}
		if len(ops) > 0 {
			call.Resource = ids.ARN("dynamodb", "table/"+ops[0].TableName)
		}
		service.Guard(w, r, func() gate.Call { return call }, func(w http.ResponseWriter) {
			reply, err := m.serve(action, ops, limit)
			if err != nil {
				service.Fail(w, err)
				return
			}
			status := http.StatusOK
			if reply[errorType] != nil {
				status = http.StatusBadRequest
			}
			text, _ := json.Marshal(reply) // it holds only strings, numbers and items
			wire.Write(w, status, "application/x-amz-json-1.0", text)
		})
	})
}

// errorType marks a reply as an error. One that has more than a message cannot go through wire.
const errorType = "__type"

func (m *Model) serve(action string, ops []operation, limit int) (object, error) {
	if err := checkOperations(ops, limit); err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, op := range ops {
		if m.tables[op.TableName] == nil {
			return nil, noSuchTable(op.TableName)
		}
	}
	switch action {
	case "DescribeTable":
		return describeTable(ops[0].TableName), nil
	case "DescribeTimeToLive":
		return object{"TimeToLiveDescription": object{"AttributeName": "expires", "TimeToLiveStatus": "ENABLED"}}, nil
	case "BatchGetItem":
		return m.getAll(ops), nil
	case "BatchWriteItem":
		return m.writeBatch(ops)
	case "Query":
		return m.query(ops[0])
	}
	return m.writeAll(action, ops)
}

func describeTable(name string) object {
	return object{"Table": object{
		"TableName": name, "TableArn": ids.ARN("dynamodb", "table/"+name), "TableStatus": "ACTIVE",
		"KeySchema": []object{{"AttributeName": "pk", "KeyType": "HASH"}, {"AttributeName": "sk", "KeyType": "RANGE"}},
	}}
}

// stored returns the item that an operation is about, or nil.
func (m *Model) stored(op operation) Item {
	partition, sort := op.keyed().key()
	return m.tables[op.TableName][partition][sort]
}

func (m *Model) getAll(ops []operation) object {
	found := map[string][]Item{ops[0].TableName: {}}
	for _, op := range ops {
		it := m.stored(op)
		if m.used.Reads += readUnits(it.size()); it != nil {
			found[op.TableName] = append(found[op.TableName], it)
		}
	}
	return object{"Responses": found, "UnprocessedKeys": object{}}
}

// query ends its reply after 1 MB, so that a caller must follow pages.
func (m *Model) query(op operation) (object, error) {
	first, _, _ := strings.Cut(op.KeyConditionExpression, " AND ")
	placeholder, byPartition := strings.CutPrefix(first, "pk = ")
	if !byPartition {
		return nil, wire.Unsupportedf("the key condition %q", op.KeyConditionExpression)
	}
	partition := m.tables[op.TableName][op.ExpressionAttributeValues[placeholder].text()]
	_, after := op.ExclusiveStartKey.key()
	reply, items, size := object{}, []Item{}, 0
	for _, sort := range slices.Sorted(maps.Keys(partition)) {
		it := partition[sort]
		wanted, err := op.holds(op.KeyConditionExpression, it)
		if err != nil {
			return nil, err
		}
		if !wanted || sort <= after {
			continue
		}
		items = append(items, it)
		if size += it.size(); size > maxQueryBytes {
			reply["LastEvaluatedKey"] = Item{"pk": it["pk"], "sk": it["sk"]}
			break
		}
	}
	m.used.Reads += readUnits(size)
	reply["Items"], reply["Count"], reply["ScannedCount"] = items, len(items), len(items)
	return reply, nil
}

// writeAll makes every put and delete, or none if any condition fails.
func (m *Model) writeAll(action string, ops []operation) (object, error) {
	reasons, failed := make([]object, len(ops)), false
	for i, op := range ops {
		holds, err := op.holds(op.ConditionExpression, m.stored(op))
		if err != nil {
			return nil, err
		}
		if reasons[i] = (object{"Code": "None"}); !holds {
			reasons[i], failed = object{"Code": "ConditionalCheckFailed"}, true
		}
	}
	switch {
	case failed && action == "TransactWriteItems":
		return object{
			errorType: "TransactionCanceledException", "Message": "Transaction cancelled", "CancellationReasons": reasons,
		}, nil
	case failed:
		return nil, wire.Errorf("ConditionalCheckFailedException", "The conditional request failed")
	}
	for _, op := range ops {
		m.used.Writes += writeUnits(action, m.stored(op), op.Item)
		m.tables[op.TableName].write(op)
	}
	return object{}, nil
}

// readUnits is one for each 4 KB of a consistent read, even of nothing.
func readUnits(size int) int { return (max(size, 1) + 4095) / 4096 }

// writeUnits is one for each KB of the larger item, and twice that in a transaction.
func writeUnits(action string, before, after Item) int {
	units := (max(before.size(), after.size(), 1) + 1023) / 1024
	if action == "TransactWriteItems" {
		return 2 * units
	}
	return units
}

func (t table) write(op operation) {
	partition, sort := op.keyed().key()
	if op.Item == nil {
		delete(t[partition], sort)
		return
	}
	if t[partition] == nil {
		t[partition] = map[string]Item{}
	}
	t[partition][sort] = op.Item
}
