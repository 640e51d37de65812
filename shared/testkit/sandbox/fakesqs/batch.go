package fakesqs

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/aws/smithy-go"
)

var entryID = regexp.MustCompile(`^[\w-]{1,80}$`)

// step is one entry of a batch, ready to run.
type step struct {
	id   *string
	body string
	run  func() error
}

// SendMessageBatch queues up to ten messages, each of which can fail alone.
func (m *Model) SendMessageBatch(
	_ context.Context, in *sqs.SendMessageBatchInput, _ ...func(*sqs.Options),
) (*sqs.SendMessageBatchOutput, error) {
	return withQueue(m, in.QueueUrl, func(q *queue) (*sqs.SendMessageBatchOutput, error) {
		out := &sqs.SendMessageBatchOutput{}
		var steps []step
		size := 0
		for _, e := range in.Entries {
			size += sizeOf(aws.ToString(e.MessageBody), e.MessageAttributes)
			steps = append(steps, step{e.Id, aws.ToString(e.MessageBody), func() error {
				sent, err := m.send(q, &sqs.SendMessageInput{
					MessageBody: e.MessageBody, DelaySeconds: e.DelaySeconds,
					MessageAttributes: e.MessageAttributes, MessageSystemAttributes: e.MessageSystemAttributes,
					MessageGroupId: e.MessageGroupId, MessageDeduplicationId: e.MessageDeduplicationId,
				})
				if err == nil {
					out.Successful = append(out.Successful, types.SendMessageBatchResultEntry{
						Id: e.Id, MessageId: sent.MessageId,
						MD5OfMessageBody: sent.MD5OfMessageBody, MD5OfMessageAttributes: sent.MD5OfMessageAttributes,
					})
				}
				return err
			}})
		}
		if size > maxMessageBytes {
			return nil, &types.BatchRequestTooLong{
				Message:           new("Batch requests cannot be longer than 1048576 bytes."),
				ErrorCodeOverride: legacy("BatchRequestTooLong"),
			}
		}
		return out, m.runBatch("SendMessageBatch", q, steps, &out.Failed)
	})
}

// DeleteMessageBatch removes up to ten messages, each of which can fail alone.
func (m *Model) DeleteMessageBatch(
	_ context.Context, in *sqs.DeleteMessageBatchInput, _ ...func(*sqs.Options),
) (*sqs.DeleteMessageBatchOutput, error) {
	return withQueue(m, in.QueueUrl, func(q *queue) (*sqs.DeleteMessageBatchOutput, error) {
		out := &sqs.DeleteMessageBatchOutput{}
		var steps []step
		for _, e := range in.Entries {
			handle := aws.ToString(e.ReceiptHandle)
			steps = append(steps, step{e.Id, q.bodyOf(handle), func() error {
				err := q.delete(handle)
				if err == nil {
					out.Successful = append(out.Successful, types.DeleteMessageBatchResultEntry{Id: e.Id})
				}
				return err
			}})
		}
		return out, m.runBatch("DeleteMessageBatch", q, steps, &out.Failed)
	})
}

// ChangeMessageVisibilityBatch hides up to ten messages, each of which can fail alone.
func (m *Model) ChangeMessageVisibilityBatch(
	_ context.Context, in *sqs.ChangeMessageVisibilityBatchInput, _ ...func(*sqs.Options),
) (*sqs.ChangeMessageVisibilityBatchOutput, error) {
	return withQueue(m, in.QueueUrl, func(q *queue) (*sqs.ChangeMessageVisibilityBatchOutput, error) {
		out := &sqs.ChangeMessageVisibilityBatchOutput{}
		var steps []step
		for _, e := range in.Entries {
			handle := aws.ToString(e.ReceiptHandle)
			steps = append(steps, step{e.Id, q.bodyOf(handle), func() error {
				err := m.changeVisibility(q, handle, seconds(e.VisibilityTimeout))
				if err == nil {
					out.Successful = append(out.Successful, types.ChangeMessageVisibilityBatchResultEntry{Id: e.Id})
				}
				return err
			}})
		}
		return out, m.runBatch("ChangeMessageVisibilityBatch", q, steps, &out.Failed)
	})
}

func (q *queue) bodyOf(handle string) string {
	id, _, _ := strings.Cut(handle, "#")
	if msg, ok := q.byID[id]; ok {
		return msg.body
	}
	return ""
}

// runBatch runs the steps, and adds those that fail to failed.
func (m *Model) runBatch(action string, q *queue, steps []step, failed *[]types.BatchResultErrorEntry) error {
	if err := checkBatch(steps); err != nil {
		return err
	}
	for _, s := range steps {
		if m.failEntry != nil && m.failEntry(Entry{action, q.Name, *s.id, s.body}) {
			*failed = append(*failed, types.BatchResultErrorEntry{
				Id: s.id, Code: new("InternalError"), Message: new("An internal error has occurred"),
			})
		} else if api, ok := errors.AsType[smithy.APIError](s.run()); ok {
			*failed = append(*failed, types.BatchResultErrorEntry{
				Id: s.id, Code: new(api.ErrorCode()), Message: new(api.ErrorMessage()), SenderFault: true,
			})
		}
	}
	return nil
}

func checkBatch(steps []step) error {
	if len(steps) == 0 {
		return &types.EmptyBatchRequest{
			Message: new("There should be at least one entry in the request."), ErrorCodeOverride: legacy("EmptyBatchRequest"),
		}
	}
	if len(steps) > maxEntries {
		return &types.TooManyEntriesInBatchRequest{
			Message:           new("Maximum number of entries per request are 10."),
			ErrorCodeOverride: legacy("TooManyEntriesInBatchRequest"),
		}
	}
	seen := map[string]bool{}
	for _, s := range steps {
		id := aws.ToString(s.id)
		if !entryID.MatchString(id) {
			return &types.InvalidBatchEntryId{
				Message: new("Id " + id + " is not valid."), ErrorCodeOverride: legacy("InvalidBatchEntryId"),
			}
		}
		if seen[id] {
			return &types.BatchEntryIdsNotDistinct{
				Message: new("Id " + id + " repeated."), ErrorCodeOverride: legacy("BatchEntryIdsNotDistinct"),
			}
		}
		seen[id] = true
	}
	return nil
}

// legacy returns the code that SQS has kept from its query protocol.
func legacy(name string) *string { return new("AWS.SimpleQueueService." + name) }
