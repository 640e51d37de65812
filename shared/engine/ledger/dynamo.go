package ledger

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/fanout"
	"github.com/sexton/sexton/shared/cleanup/lists"
	"github.com/sexton/sexton/shared/clients/awsapi"
)

const (
	maxBatchGet   = 100
	maxBatchWrite = 25
	parallelGets  = 8
	// These are DynamoDB's limits on a key, in bytes.
	maxPartitionKey = 2048
	maxSortKey      = 1024
	// raiseCondition checks expiry itself, as DynamoDB deletes expired items days late.
	raiseCondition = "attribute_not_exists(pk) OR #rank < :rank OR expires <= :now"
)

type dynamoAPI interface {
	dynamodb.QueryAPIClient
	BatchGetItem(context.Context, *dynamodb.BatchGetItemInput,
		...func(*dynamodb.Options)) (*dynamodb.BatchGetItemOutput, error)
	BatchWriteItem(context.Context, *dynamodb.BatchWriteItemInput,
		...func(*dynamodb.Options)) (*dynamodb.BatchWriteItemOutput, error)
	PutItem(context.Context, *dynamodb.PutItemInput, ...func(*dynamodb.Options)) (*dynamodb.PutItemOutput, error)
	TransactWriteItems(context.Context, *dynamodb.TransactWriteItemsInput,
		...func(*dynamodb.Options)) (*dynamodb.TransactWriteItemsOutput, error)
}

type dynamo struct {
	api  dynamoAPI
	name string
}

type attributes = map[string]types.AttributeValue

// Dynamo is the Table in the DynamoDB table of that name.
func Dynamo(cfg aws.Config, name string) Table {
	return dynamo{api: dynamodb.NewFromConfig(cfg), name: name}
}

func (d dynamo) Get(ctx context.Context, keys []Key) ([]Item, error) {
	batches := slices.Collect(slices.Chunk(keys, maxBatchGet))
	return fanout.Concat(parallelGets, batches, func(batch []Key) ([]Item, error) { return d.getBatch(ctx, batch) })
}

func (d dynamo) getBatch(ctx context.Context, keys []Key) ([]Item, error) {
	pending := lists.Map(keys, encodeKey)
	var items []Item
	for len(pending) > 0 {
		out, err := d.api.BatchGetItem(ctx, &dynamodb.BatchGetItemInput{
			RequestItems: map[string]types.KeysAndAttributes{d.name: {Keys: pending, ConsistentRead: aws.Bool(true)}},
		})
		if err != nil {
			return nil, awsapi.Wrap(err, "read the ledger %s", d.name)
		}
		items = appendDecoded(items, out.Responses[d.name])
		if pending, err = fewer(pending, out.UnprocessedKeys[d.name].Keys); err != nil {
			return nil, err
		}
	}
	return items, nil
}

func (d dynamo) Query(ctx context.Context, partition, from string) ([]Item, error) {
	return d.QuerySome(ctx, partition, from, math.MaxInt)
}

func (d dynamo) QuerySome(ctx context.Context, partition, from string, limit int) ([]Item, error) {
	input := &dynamodb.QueryInput{
		TableName:                 &d.name,
		ConsistentRead:            aws.Bool(true),
		KeyConditionExpression:    aws.String("pk = :pk"),
		ExpressionAttributeValues: attributes{":pk": text(fitted(partition, maxPartitionKey))},
	}
	if from != "" {
		input.KeyConditionExpression = aws.String("pk = :pk AND sk >= :from")
		input.ExpressionAttributeValues[":from"] = text(from)
	}
	var items []Item
	for pages := dynamodb.NewQueryPaginator(d.api, input); pages.HasMorePages() && len(items) < limit; {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, awsapi.Wrap(err, "read the ledger %s", d.name)
		}
		items = appendDecoded(items, page.Items)
	}
	return items, nil
}

func (d dynamo) Put(ctx context.Context, items []Item) error {
	for chunk := range slices.Chunk(items, maxBatchWrite) {
		pending := make([]types.WriteRequest, len(chunk))
		for i, item := range chunk {
			if item.Remove {
				pending[i].DeleteRequest = &types.DeleteRequest{Key: encodeKey(item.Key)}
			} else {
				pending[i].PutRequest = &types.PutRequest{Item: encode(item)}
			}
		}
		if err := d.writeBatch(ctx, pending); err != nil {
			return err
		}
	}
	return nil
}

// writeBatch asks again for what DynamoDB leaves unprocessed, for as long as each call gets somewhere.
func (d dynamo) writeBatch(ctx context.Context, pending []types.WriteRequest) error {
	for first := true; len(pending) > 0; first = false {
		out, err := d.api.BatchWriteItem(ctx, &dynamodb.BatchWriteItemInput{
			RequestItems: map[string][]types.WriteRequest{d.name: pending},
		})
		if err = awsapi.Wrap(err, "write the ledger %s", d.name); err == nil {
			pending, err = fewer(pending, out.UnprocessedItems[d.name])
		}
		switch {
		case err != nil && first:
			return err
		case err != nil:
			return fmt.Errorf("%w; %w", err, ErrPartlyWritten)
		}
	}
	return nil
}

// fewer returns what a batch call left undone, and fails if it did nothing.
func fewer[T any](asked, left []T) ([]T, error) {
	if len(left) >= len(asked) {
		return nil, &cleanup.Failure{
			Reason: cleanup.Throttled, Err: fmt.Errorf("the ledger left %d items unprocessed", len(left)),
		}
	}
	return left, nil
}

func (d dynamo) Raise(ctx context.Context, now time.Time, items ...Item) (bool, error) {
	writes := make([]types.TransactWriteItem, len(items))
	for i, item := range items {
		writes[i].Put = &types.Put{
			TableName:                 &d.name,
			Item:                      encode(item),
			ConditionExpression:       aws.String(raiseCondition),
			ExpressionAttributeNames:  map[string]string{"#rank": "rank"},
			ExpressionAttributeValues: attributes{":rank": number(item.Rank), ":now": number(now.Unix())},
		}
	}
	var err error
	if len(writes) == 1 {
		put := writes[0].Put
		_, err = d.api.PutItem(ctx, &dynamodb.PutItemInput{
			TableName: put.TableName, Item: put.Item, ConditionExpression: put.ConditionExpression,
			ExpressionAttributeNames: put.ExpressionAttributeNames, ExpressionAttributeValues: put.ExpressionAttributeValues,
		})
	} else {
		_, err = d.api.TransactWriteItems(ctx, &dynamodb.TransactWriteItemsInput{TransactItems: writes})
	}
	if outranked(err) {
		return false, nil
	}
	return err == nil, awsapi.Wrap(err, "write the ledger %s", d.name)
}

func outranked(err error) bool {
	if cancelled, ok := errors.AsType[*types.TransactionCanceledException](err); ok {
		return slices.ContainsFunc(cancelled.CancellationReasons, func(r types.CancellationReason) bool {
			code := aws.ToString(r.Code)
			return code == "ConditionalCheckFailed" || code == "TransactionConflict"
		})
	}
	return awsapi.Is(err, "ConditionalCheckFailedException")
}

func text(s string) types.AttributeValue { return &types.AttributeValueMemberS{Value: s} }

func number(n int64) types.AttributeValue {
	return &types.AttributeValueMemberN{Value: strconv.FormatInt(n, 10)}
}

func encodeKey(key Key) attributes {
	return attributes{"pk": text(fitted(key.Partition, maxPartitionKey)), "sk": text(fitted(key.Sort, maxSortKey))}
}

// fitted shortens a key that a long name has taken past the limit. The start is kept, since
// rows are ordered by it, and a hash of the whole keeps the key apart from all others.
func fitted(key string, limit int) string {
	if len(key) <= limit {
		return key
	}
	hash := fmt.Sprintf("#%x", sha256.Sum256([]byte(key)))
	return strings.ToValidUTF8(key[:limit-len(hash)], "") + hash
}

// encode stores text as a string, so that people can read the table in the console.
func encode(item Item) attributes {
	row := encodeKey(item.Key)
	if len(item.Partition) > maxPartitionKey || len(item.Sort) > maxSortKey {
		row["wholePk"], row["wholeSk"] = text(item.Partition), text(item.Sort)
	}
	row["format"], row["rank"] = number(int64(item.Format)), number(item.Rank)
	if utf8.Valid(item.Data) {
		row["data"] = text(string(item.Data))
	} else {
		row["data"] = &types.AttributeValueMemberB{Value: item.Data}
	}
	if !item.Expires.IsZero() {
		row["expires"] = number(item.Expires.Unix())
	}
	return row
}

func appendDecoded(items []Item, rows []attributes) []Item {
	return append(items, lists.Map(rows, decode)...)
}

func decode(row attributes) Item {
	var item Item
	bytesOf := func(name string) []byte {
		switch v := row[name].(type) {
		case *types.AttributeValueMemberS:
			return []byte(v.Value)
		case *types.AttributeValueMemberB:
			return v.Value
		}
		item.Damaged = name
		return nil
	}
	numberOf := func(name string) int64 {
		if v, isNumber := row[name].(*types.AttributeValueMemberN); isNumber {
			if n, err := strconv.ParseInt(v.Value, 10, 64); err == nil {
				return n
			}
		}
		item.Damaged = name
		return 0
	}
	item.Partition, item.Sort, item.Data = string(bytesOf("pk")), string(bytesOf("sk")), bytesOf("data")
	if _, shortened := row["wholeSk"]; shortened {
		item.Partition, item.Sort = string(bytesOf("wholePk")), string(bytesOf("wholeSk"))
	}
	item.Rank, item.Format = numberOf("rank"), int(numberOf("format"))
	if _, expires := row["expires"]; expires {
		if at := numberOf("expires"); at != 0 {
			item.Expires = time.Unix(at, 0)
		}
	}
	return item
}
