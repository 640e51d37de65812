package sandbox_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/sexton/sexton/shared/testkit/sandbox/fakesqs"
)

func TestDelayVisibilityAndRedriveFollowTheClock(t *testing.T) {
	c, cfg := start(t)
	ctx, client := t.Context(), sqs.NewFromConfig(cfg)
	q := c.CreateQueues(fakesqs.Queue{Name: "work", MaxReceives: 1})
	receive := func(url string) []types.Message {
		return must(client.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{
			QueueUrl: &url, MessageAttributeNames: []string{"All"},
		})).Messages
	}
	must(client.SendMessage(ctx, &sqs.SendMessageInput{
		QueueUrl: &q.Work, MessageBody: new("é"), DelaySeconds: 900,
		MessageAttributes: map[string]types.MessageAttributeValue{"why": {DataType: new("String"), StringValue: new("x")}},
	}))
	equal(t, len(receive(q.Work)), 0)
	due, _ := c.SQS.NextVisible(q.Work)
	c.Clock.AdvanceTo(due)
	must(client.ChangeMessageVisibility(ctx, &sqs.ChangeMessageVisibilityInput{
		QueueUrl: &q.Work, ReceiptHandle: receive(q.Work)[0].ReceiptHandle, VisibilityTimeout: 100,
	}))
	c.Clock.Advance(99 * time.Second)
	depth := must(client.GetQueueAttributes(ctx, &sqs.GetQueueAttributesInput{
		QueueUrl: &q.Work, AttributeNames: []types.QueueAttributeName{"All"},
	}))
	equal(t, depth.Attributes["ApproximateNumberOfMessagesNotVisible"], "1")
	c.Clock.Advance(time.Second)
	equal(t, len(receive(q.Work)), 0)
	equal(t, *receive(q.DeadLetter)[0].MessageAttributes["why"].StringValue, "x")
	c.Clock.Advance(14 * 24 * time.Hour)
	equal(t, c.SQS.Len(q.DeadLetter), 0)
}

func TestBadBatchEntriesFailAlone(t *testing.T) {
	c, cfg := start(t)
	ctx, client := t.Context(), sqs.NewFromConfig(cfg)
	q := c.CreateQueues(fakesqs.Queue{Name: "work"})
	c.SQS.FailEntries(func(e fakesqs.Entry) bool { return e.Body == "unlucky" })
	out := must(client.SendMessageBatch(ctx,
		&sqs.SendMessageBatchInput{QueueUrl: &q.Work, Entries: []types.SendMessageBatchRequestEntry{
			{Id: new("good"), MessageBody: new("fine")},
			{Id: new("fault"), MessageBody: new("unlucky")},
			{Id: new("late"), MessageBody: new("x"), DelaySeconds: 901},
			{Id: new("nul"), MessageBody: new("\x00")},
			{
				Id: new("empty"), MessageBody: new("x"), MessageAttributes: map[string]types.MessageAttributeValue{
					"a": {DataType: new("String"), StringValue: new("")},
				},
			},
		}}))
	equal(t, len(out.Failed), 4)
	equal(t, c.SQS.Len(q.Work), 1)
	got := must(client.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{QueueUrl: &q.Work})).Messages[0]
	must(client.DeleteMessageBatch(ctx, &sqs.DeleteMessageBatchInput{
		QueueUrl: &q.Work, Entries: []types.DeleteMessageBatchRequestEntry{{Id: new("a"), ReceiptHandle: got.ReceiptHandle}},
	}))
	equal(t, c.SQS.Len(q.Work), 0)
	_, err := client.SendMessage(ctx, &sqs.SendMessageInput{QueueUrl: new(q.Work + "x"), MessageBody: new("x")})
	_, typed := errors.AsType[*types.QueueDoesNotExist](err)
	equal(t, typed, true)
}

func TestDeliverKeepsExactlyWhatLambdaWould(t *testing.T) {
	c, _ := start(t)
	for name, tc := range map[string]struct {
		reply string
		left  int
	}{
		"none":    {`{"batchItemFailures":null,"x":%q}`, 0},
		"one":     {`{"batchItemFailures":[{"itemIdentifier":%q}]}`, 1},
		"unknown": {`{"batchItemFailures":[{"itemIdentifier":"x%s"}]}`, 2},
		"garbage": {`{%s`, 2},
	} {
		q := c.CreateQueues(fakesqs.Queue{Name: name})
		c.SQS.Send(q.Work, c.Events.InstanceState("i-0123abcd", "terminated").String())
		c.SQS.Send(q.Work, c.Events.Scheduled().String())
		delivery, err := c.SQS.Deliver(t.Context(), q.Work, 10, func(_ context.Context, payload []byte) ([]byte, error) {
			var batch events.SQSEvent
			err := json.Unmarshal(payload, &batch)
			return fmt.Appendf(nil, tc.reply, batch.Records[0].MessageId), err
		})
		equal(t, delivery, fakesqs.Delivery{Received: 2, Failed: tc.left})
		equal(t, err != nil, tc.left == 2)
		equal(t, c.SQS.Len(q.Work), tc.left)
	}
}
