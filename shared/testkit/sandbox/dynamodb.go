package sandbox

import (
	"encoding/json"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
	"github.com/sexton/sexton/shared/testkit/sandbox/internal/ids"
	"github.com/sexton/sexton/shared/testkit/sandbox/wire"
)

// DynamoDB's limits, which kumo does not enforce.
const (
	maxItemBytes         = 400 << 10
	maxQueryBytes        = 1 << 20
	maxPartitionKeyBytes = 2048
	maxSortKeyBytes      = 1024
	maxBatchReads        = 100
	maxBatchWrites       = 25
	maxTransactionWrites = 100
)

type value struct {
	S, N *string
	B    []byte
	M    item
	L    []value
	SS   []string
}

type item map[string]value

// operation is a call on one item, alone or as a part of a batch.
type operation struct {
	TableName string
	Item, Key item

	ConditionExpression, KeyConditionExpression, FilterExpression, ProjectionExpression string

	ExpressionAttributeNames  map[string]string
	ExpressionAttributeValues item
}

func (c *Cloud) serveDynamoDB(w http.ResponseWriter, r *http.Request) {
	protocol, action, body := wire.Inspect(r)
	service := wire.Service{Name: gate.DynamoDB, Protocol: protocol, Gate: c.Gate}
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
		if err := checkOperations(ops, limit); err != nil {
			service.Fail(w, err)
			return
		}
		forward(w, r, body, func(reply []byte) []byte { return mendReply(action, reply) })
	})
}

// operationsIn returns the parts of a call, and how many it may have.
func operationsIn(action string, body []byte) (ops []operation, limit int, err error) {
	switch action {
	case "GetItem", "PutItem", "DeleteItem", "Query", "DescribeTable", "DescribeTimeToLive":
		ops = make([]operation, 1)
		return ops, 1, json.Unmarshal(body, &ops[0])
	case "BatchGetItem":
		var in struct {
			RequestItems map[string]struct{ Keys []item }
		}
		err = json.Unmarshal(body, &in)
		for table, reads := range in.RequestItems {
			for _, key := range reads.Keys {
				ops = append(ops, operation{TableName: table, Key: key})
			}
		}
		return ops, maxBatchReads, err
	case "BatchWriteItem":
		var in struct {
			RequestItems map[string][]struct{ PutRequest, DeleteRequest operation }
		}
		err = json.Unmarshal(body, &in)
		for table, writes := range in.RequestItems {
			for _, write := range writes {
				ops = append(ops, operation{TableName: table, Item: write.PutRequest.Item, Key: write.DeleteRequest.Key})
			}
		}
		return ops, maxBatchWrites, err
	case "TransactWriteItems":
		var in struct{ TransactItems []struct{ Put *operation } }
		err = json.Unmarshal(body, &in)
		for _, write := range in.TransactItems {
			if write.Put == nil {
				return nil, 0, wire.Unsupportedf("a transaction of anything but puts")
			}
			ops = append(ops, *write.Put)
		}
		return ops, maxTransactionWrites, err
	}
	return nil, 0, wire.Unsupportedf("the call %s", action)
}

func invalid(format string, args ...any) error {
	return wire.Errorf("ValidationException", format, args...)
}

func checkOperations(ops []operation, limit int) error {
	if len(ops) == 0 || len(ops) > limit {
		return invalid("The call has %d items; it must have from 1 to %d", len(ops), limit)
	}
	seen := map[[3]string]bool{}
	for _, op := range ops {
		keyed := op.Item
		if keyed == nil {
			keyed = op.Key
		}
		pk, sk := keyed["pk"].text(), keyed["sk"].text()
		key := [3]string{op.TableName, pk, sk}
		switch {
		case keyed != nil && (pk == "" || sk == "" || len(pk) > maxPartitionKeyBytes || len(sk) > maxSortKeyBytes):
			return invalid("One or more parameter values are not valid: a key attribute is missing, empty or too long")
		case seen[key]:
			return invalid("Provided list of item keys contains duplicates")
		case op.Item.size() > maxItemBytes:
			return invalid("Item size has exceeded the maximum allowed size")
		}
		seen[key] = true
		if err := op.checkPlaceholders(); err != nil {
			return err
		}
	}
	return nil
}

var placeholder = regexp.MustCompile(`[#:]\w+`)

// checkPlaceholders wants each name and value both defined and used, as DynamoDB does.
func (op operation) checkPlaceholders() error {
	expressions := []string{
		op.ConditionExpression, op.KeyConditionExpression, op.FilterExpression, op.ProjectionExpression,
	}
	used := placeholder.FindAllString(strings.Join(expressions, " "), -1)
	defined := slices.AppendSeq(slices.Collect(maps.Keys(op.ExpressionAttributeNames)),
		maps.Keys(op.ExpressionAttributeValues))
	slices.Sort(used)
	slices.Sort(defined)
	if used = slices.Compact(used); !slices.Equal(used, defined) {
		return invalid("The expressions use %v, but the request defines %v", used, defined)
	}
	return nil
}

func (v value) text() string {
	if v.S == nil {
		return ""
	}
	return *v.S
}

func (it item) size() int {
	size := 0
	for name, v := range it {
		size += len(name) + v.size()
	}
	return size
}

// size is close to DynamoDB's own count: exact for strings and blobs, which dominate.
func (v value) size() int {
	size := len(v.text()) + len(v.B) + v.M.size() + len(strings.Join(v.SS, ""))
	if v.N != nil {
		size += len(*v.N)/2 + 1
	}
	for _, nested := range v.L {
		size += nested.size() + 1
	}
	return max(size, 1)
}

// mendReply corrects the ways in which kumo's replies differ from DynamoDB's.
func mendReply(action string, reply []byte) []byte {
	switch action {
	case "DescribeTable":
		return withOwnAccount(reply)
	case "TransactWriteItems":
		return withReasonsNamed(reply)
	case "Query":
		return cutToOnePage(reply)
	}
	return reply
}

// withReasonsNamed gives the code None to the writes that did not cancel a transaction.
func withReasonsNamed(reply []byte) []byte {
	var out struct {
		Type                string `json:"__type"`
		Message             string
		CancellationReasons []map[string]any
	}
	if json.Unmarshal(reply, &out) != nil || out.CancellationReasons == nil {
		return reply
	}
	for i, reason := range out.CancellationReasons {
		if code, _ := reason["Code"].(string); code == "" {
			out.CancellationReasons[i] = map[string]any{"Code": "None"}
		}
	}
	return marshalOr(out, reply)
}

// cutToOnePage ends a query's reply after 1 MB, so that a caller must follow pages.
func cutToOnePage(reply []byte) []byte {
	var sized struct{ Items []item }
	var raw struct{ Items []map[string]json.RawMessage }
	if len(reply) <= maxQueryBytes || json.Unmarshal(reply, &sized) != nil || json.Unmarshal(reply, &raw) != nil {
		return reply
	}
	size := 0
	for i, it := range sized.Items {
		if size += it.size(); size > maxQueryBytes {
			last := map[string]json.RawMessage{"pk": raw.Items[i]["pk"], "sk": raw.Items[i]["sk"]}
			return marshalOr(map[string]any{
				"Items": raw.Items[:i+1], "Count": i + 1, "ScannedCount": i + 1, "LastEvaluatedKey": last,
			}, reply)
		}
	}
	return reply
}

func marshalOr(mended any, original []byte) []byte {
	data, err := json.Marshal(mended)
	if err != nil {
		return original
	}
	return data
}
