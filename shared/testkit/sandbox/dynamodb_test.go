package sandbox_test

import (
	"errors"
	"strconv"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
)

type item = map[string]types.AttributeValue

func text(s string) types.AttributeValue { return &types.AttributeValueMemberS{Value: s} }
func number(n int) types.AttributeValue  { return &types.AttributeValueMemberN{Value: strconv.Itoa(n)} }
func key(sk string) item                 { return item{"pk": text("p"), "sk": text(sk)} }

func blobItem(sk string, size int) item {
	it := key(sk)
	it["data"] = &types.AttributeValueMemberB{Value: append(make([]byte, size), 0xff)}
	return it
}

func TestConditionalWritesHoldAloneAndInATransaction(t *testing.T) {
	c, cfg := start(t)
	ctx, client := t.Context(), dynamodb.NewFromConfig(cfg)
	table, expires := must(c.CreateTable(ctx, "ledger")), int(c.Clock.Now().Unix())+3600
	write := func(sk string, rank, now int) *types.Put {
		it := blobItem(sk, 1)
		it["rank"], it["expires"] = number(rank), number(expires)
		return &types.Put{
			TableName: &table, Item: it,
			ConditionExpression:       new("attribute_not_exists(pk) OR #rank < :rank OR expires <= :now"),
			ExpressionAttributeNames:  map[string]string{"#rank": "rank"},
			ExpressionAttributeValues: item{":rank": number(rank), ":now": number(now)},
		}
	}
	put := func(p *types.Put) string {
		return code(client.PutItem(ctx, &dynamodb.PutItemInput{
			TableName: p.TableName, Item: p.Item, ConditionExpression: p.ConditionExpression,
			ExpressionAttributeNames: p.ExpressionAttributeNames, ExpressionAttributeValues: p.ExpressionAttributeValues,
		}))
	}
	equal(t, put(write("a", 9, 0)), "")
	equal(t, put(write("a", 9, expires-1)), "ConditionalCheckFailedException")
	equal(t, put(write("a", 10, 0)), "")
	equal(t, put(write("a", 1, expires)), "")

	_, err := client.TransactWriteItems(ctx, &dynamodb.TransactWriteItemsInput{
		TransactItems: []types.TransactWriteItem{{Put: write("b", 1, 0)}, {Put: write("a", 1, 0)}},
	})
	cancelled, ok := errors.AsType[*types.TransactionCanceledException](err)
	if !ok {
		t.Fatalf("got %v", err)
	}
	equal(t, []string{*cancelled.CancellationReasons[0].Code, *cancelled.CancellationReasons[1].Code}, []string{
		"None", "ConditionalCheckFailed",
	})
	equal(t, len(must(c.Items(ctx, table))), 1)
	read := must(client.BatchGetItem(ctx, &dynamodb.BatchGetItemInput{
		RequestItems: map[string]types.KeysAndAttributes{table: {Keys: []item{key("a"), key("b")}}},
	}))
	equal(t, read.Responses[table][0]["data"].(*types.AttributeValueMemberB).Value, []byte{0, 0xff})
}

func TestDynamoDBRefusesWhatIsOverItsLimits(t *testing.T) {
	c, cfg := start(t)
	ctx, client := t.Context(), dynamodb.NewFromConfig(cfg)
	table := must(c.CreateTable(ctx, "ledger"))
	var keys []item
	for i := range 101 {
		keys = append(keys, key(strconv.Itoa(i)))
	}
	write := func(items ...item) string {
		var requests []types.WriteRequest
		for _, it := range items {
			requests = append(requests, types.WriteRequest{PutRequest: &types.PutRequest{Item: it}})
		}
		return code(client.BatchWriteItem(ctx, &dynamodb.BatchWriteItemInput{
			RequestItems: map[string][]types.WriteRequest{table: requests},
		}))
	}
	equal(t, write(keys[:26]...), "ValidationException")
	equal(t, write(keys[0], keys[0]), "ValidationException")
	equal(t, write(blobItem("big", 400<<10)), "ValidationException")
	equal(t, code(client.BatchGetItem(ctx,
		&dynamodb.BatchGetItemInput{RequestItems: map[string]types.KeysAndAttributes{table: {Keys: keys}}})),
		"ValidationException")
	equal(t, write(keys[:25]...), "")
	must(client.DeleteItem(ctx, &dynamodb.DeleteItemInput{TableName: &table, Key: keys[0]}))
	equal(t, len(must(c.Items(ctx, table))), 24)
}

func TestAQueryStartsAtItsKeyAndComesInPages(t *testing.T) {
	c, cfg := start(t)
	ctx, client := t.Context(), dynamodb.NewFromConfig(cfg)
	table := must(c.CreateTable(ctx, "ledger"))
	for _, sk := range []string{"e", "d", "c", "b", "a"} {
		must(client.PutItem(ctx, &dynamodb.PutItemInput{TableName: &table, Item: blobItem(sk, 390<<10)}))
	}
	pages := dynamodb.NewQueryPaginator(client, &dynamodb.QueryInput{
		TableName: &table, KeyConditionExpression: new("pk = :pk AND sk >= :from"),
		ExpressionAttributeValues: item{":pk": text("p"), ":from": text("b")},
	})
	order := ""
	for pages.HasMorePages() {
		for _, it := range must(pages.NextPage(ctx)).Items {
			order += it["sk"].(*types.AttributeValueMemberS).Value
		}
		order += "|"
	}
	equal(t, order, "bcd|e|")
}
