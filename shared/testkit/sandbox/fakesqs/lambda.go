package fakesqs

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/sexton/sexton/shared/testkit/sandbox/internal/ids"
)

// maxPayloadBytes is Lambda's limit on an event. Only the bodies are counted.
const maxPayloadBytes = 6 << 20

// Delivery says what became of one batch.
type Delivery struct {
	// Received is 0 if nothing was visible, and then the handler was not called.
	Received int
	// Failed counts the messages that stay in the queue for another try.
	Failed int
}

// Deliver does one round of an event source mapping with ReportBatchItemFailures:
// it receives a batch, invokes the handler, and deletes what did not fail. An
// error, the handler's own or a reply that Lambda would refuse, fails the whole batch.
func (m *Model) Deliver(
	ctx context.Context, queue string, batchSize int, handler func(ctx context.Context, payload []byte) ([]byte, error),
) (Delivery, error) {
	records := m.poll(queue, batchSize)
	if len(records) == 0 {
		return Delivery{}, nil
	}
	failed, err := invoke(ctx, records, handler)
	if err != nil {
		return Delivery{Received: len(records), Failed: len(records)}, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	q := m.mustQueue(queue)
	for _, record := range records {
		if msg := q.byID[record.MessageId]; msg != nil && !failed[msg.id] && msg.handle() == record.ReceiptHandle {
			q.remove(msg)
		}
	}
	return Delivery{Received: len(records), Failed: len(failed)}, nil
}

func (m *Model) poll(queue string, batchSize int) []events.SQSMessage {
	m.mu.Lock()
	defer m.mu.Unlock()
	q := m.mustQueue(queue)
	var records []events.SQSMessage
	for _, msg := range m.receive(q, batchSize, maxPayloadBytes, q.Visibility) {
		attrs := map[string]events.SQSMessageAttribute{}
		for name, value := range msg.attributes {
			attrs[name] = events.SQSMessageAttribute{
				DataType: aws.ToString(value.DataType), StringValue: value.StringValue, BinaryValue: value.BinaryValue,
				StringListValues: []string{}, BinaryListValues: [][]byte{},
			}
		}
		records = append(records, events.SQSMessage{
			MessageId: msg.id, ReceiptHandle: msg.handle(),
			Body: msg.body, Md5OfBody: *digest([]byte(msg.body)),
			Attributes:        msg.systemAttributes(),
			MessageAttributes: attrs, Md5OfMessageAttributes: aws.ToString(attributesDigest(msg.attributes)),
			EventSource: "aws:sqs", EventSourceARN: ARN(q.Name), AWSRegion: ids.Region,
		})
	}
	return records
}

// invoke returns the IDs of the messages that the handler reported as failed.
func invoke(
	ctx context.Context, records []events.SQSMessage, handler func(context.Context, []byte) ([]byte, error),
) (map[string]bool, error) {
	payload, err := json.Marshal(events.SQSEvent{Records: records})
	if err != nil {
		return nil, fmt.Errorf("encode the event: %w", err)
	}
	reply, err := handler(ctx, payload)
	if err != nil {
		return nil, err
	}
	var response events.SQSEventResponse
	if len(bytes.TrimSpace(reply)) > 0 {
		if err := json.Unmarshal(reply, &response); err != nil {
			return nil, fmt.Errorf("read the handler's reply: %w", err)
		}
	}
	inBatch, failed := map[string]bool{}, map[string]bool{}
	for _, record := range records {
		inBatch[record.MessageId] = true
	}
	for _, failure := range response.BatchItemFailures {
		if !inBatch[failure.ItemIdentifier] {
			return nil, fmt.Errorf("the handler reported %q, which is not in the batch", failure.ItemIdentifier)
		}
		failed[failure.ItemIdentifier] = true
	}
	return failed, nil
}
