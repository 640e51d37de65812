package fakesqs

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/sexton/sexton/shared/testkit/sandbox/wire"
)

const (
	maxDelay      = 15 * time.Minute
	maxVisibility = 12 * time.Hour
	maxWait       = 20 * time.Second
	maxEntries    = 10
)

func seconds(n int32) time.Duration { return time.Duration(n) * time.Second }

// withQueue runs f on a queue, under the lock.
func withQueue[T any](m *Model, url *string, f func(*queue) (*T, error)) (*T, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	q, ok := m.queues[path.Base(aws.ToString(url))]
	if !ok {
		return nil, &types.QueueDoesNotExist{
			Message:           new("The specified queue does not exist."),
			ErrorCodeOverride: new("AWS.SimpleQueueService.NonExistentQueue"),
		}
	}
	return f(q)
}

// SendMessage queues one message.
func (m *Model) SendMessage(
	_ context.Context, in *sqs.SendMessageInput, _ ...func(*sqs.Options),
) (*sqs.SendMessageOutput, error) {
	return withQueue(m, in.QueueUrl, func(q *queue) (*sqs.SendMessageOutput, error) { return m.send(q, in) })
}

func (m *Model) send(q *queue, in *sqs.SendMessageInput) (*sqs.SendMessageOutput, error) {
	if err := wire.Only(in, "QueueUrl", "MessageBody", "DelaySeconds", "MessageAttributes",
		"MessageSystemAttributes"); err != nil {
		return nil, err
	}
	body, delay := aws.ToString(in.MessageBody), seconds(in.DelaySeconds)
	if delay < 0 || delay > maxDelay {
		return nil, invalid("Value %d for parameter DelaySeconds is invalid. Reason: must be between 0 and 900.",
			in.DelaySeconds)
	}
	if err := checkContent(body, in.MessageAttributes); err != nil {
		return nil, err
	}
	msg := &message{body: body, attributes: maps.Clone(in.MessageAttributes)}
	for name, value := range in.MessageSystemAttributes {
		if msg.trace = aws.ToString(value.StringValue); name != "AWSTraceHeader" || msg.trace == "" {
			return nil, invalid("Message system attribute '%s' is invalid.", name)
		}
	}
	return &sqs.SendMessageOutput{
		MessageId:              new(m.enqueue(q, msg, delay)),
		MD5OfMessageBody:       digest([]byte(body)),
		MD5OfMessageAttributes: attributesDigest(msg.attributes),
	}, nil
}

// ReceiveMessage returns what is visible now. It never waits.
func (m *Model) ReceiveMessage(
	_ context.Context, in *sqs.ReceiveMessageInput, _ ...func(*sqs.Options),
) (*sqs.ReceiveMessageOutput, error) {
	switch {
	case in.MaxNumberOfMessages < 0 || in.MaxNumberOfMessages > maxEntries:
		return nil, invalid("Value %d for parameter MaxNumberOfMessages is invalid. Reason: Must be between 1 and 10.",
			in.MaxNumberOfMessages)
	case in.WaitTimeSeconds < 0 || seconds(in.WaitTimeSeconds) > maxWait:
		return nil, invalid("Value %d for parameter WaitTimeSeconds is invalid. Reason: Must be between 0 and 20.",
			in.WaitTimeSeconds)
	case in.VisibilityTimeout < 0 || seconds(in.VisibilityTimeout) > maxVisibility:
		return nil, invalid("Value %d for parameter VisibilityTimeout is invalid. Reason: Must be between 0 and 43200.",
			in.VisibilityTimeout)
	}
	return withQueue(m, in.QueueUrl, func(q *queue) (*sqs.ReceiveMessageOutput, error) {
		out := &sqs.ReceiveMessageOutput{}
		// The SDK leaves a zero off the wire, so it means the queue's own timeout.
		visibility := cmp.Or(seconds(in.VisibilityTimeout), q.Visibility)
		for _, msg := range m.receive(q, max(int(in.MaxNumberOfMessages), 1), math.MaxInt, visibility) {
			attrs := selected(msg.attributes, in.MessageAttributeNames)
			out.Messages = append(out.Messages, types.Message{
				MessageId:              new(msg.id),
				ReceiptHandle:          new(msg.handle()),
				Body:                   new(msg.body),
				MD5OfBody:              digest([]byte(msg.body)),
				Attributes:             selected(msg.systemAttributes(), in.MessageSystemAttributeNames),
				MessageAttributes:      attrs,
				MD5OfMessageAttributes: attributesDigest(attrs),
			})
		}
		return out, nil
	})
}

// selected returns the attributes asked for: by name, by "prefix.*" or by "All".
func selected[V any, Name ~string](all map[string]V, names []Name) map[string]V {
	kept := maps.Clone(all)
	maps.DeleteFunc(kept, func(key string, _ V) bool {
		return !slices.ContainsFunc(names, func(name Name) bool {
			prefix, wild := strings.CutSuffix(string(name), ".*")
			return name == "All" || string(name) == key || wild && strings.HasPrefix(key, prefix)
		})
	})
	if len(kept) == 0 {
		return nil
	}
	return kept
}

// DeleteMessage removes a message. With the handle of an earlier receive it
// succeeds and removes nothing, which SQS is free to do.
func (m *Model) DeleteMessage(
	_ context.Context, in *sqs.DeleteMessageInput, _ ...func(*sqs.Options),
) (*sqs.DeleteMessageOutput, error) {
	return withQueue(m, in.QueueUrl, func(q *queue) (*sqs.DeleteMessageOutput, error) {
		if err := q.delete(aws.ToString(in.ReceiptHandle)); err != nil {
			return nil, err
		}
		return &sqs.DeleteMessageOutput{}, nil
	})
}

func (q *queue) delete(handle string) error {
	msg, err := q.byHandle(handle)
	if msg != nil {
		q.remove(msg)
	}
	return err
}

// byHandle returns no message, and no error, for a handle that is out of date.
func (q *queue) byHandle(handle string) (*message, error) {
	id, _, ok := strings.Cut(handle, "#")
	if !ok {
		return nil, &types.ReceiptHandleIsInvalid{Message: new("The input receipt handle is invalid.")}
	}
	msg := q.byID[id]
	if msg != nil && msg.handle() != handle {
		msg = nil
	}
	return msg, nil
}

// ChangeMessageVisibility hides a message in flight for a time counted from now.
func (m *Model) ChangeMessageVisibility(
	_ context.Context, in *sqs.ChangeMessageVisibilityInput, _ ...func(*sqs.Options),
) (*sqs.ChangeMessageVisibilityOutput, error) {
	return withQueue(m, in.QueueUrl, func(q *queue) (*sqs.ChangeMessageVisibilityOutput, error) {
		if err := m.changeVisibility(q, aws.ToString(in.ReceiptHandle), seconds(in.VisibilityTimeout)); err != nil {
			return nil, err
		}
		return &sqs.ChangeMessageVisibilityOutput{}, nil
	})
}

func (m *Model) changeVisibility(q *queue, handle string, d time.Duration) error {
	msg, err := q.byHandle(handle)
	now := m.now()
	switch {
	case err != nil:
		return err
	case msg == nil:
		return invalid(
			"Value %s for parameter ReceiptHandle is invalid. Reason: Message does not exist or is not available for "+
				"visibility timeout change.", handle)
	case !msg.visibleAt.After(now):
		return &types.MessageNotInflight{
			Message:           new("The message referred to isn't in flight."),
			ErrorCodeOverride: new("AWS.SimpleQueueService.MessageNotInflight"),
		}
	case d < 0 || now.Add(d).Sub(msg.received) > maxVisibility:
		return invalid(
			"Value %.0f for parameter VisibilityTimeout is invalid. Reason: Total VisibilityTimeout for the message is "+
				"beyond the limit [43200 seconds].", d.Seconds())
	}
	q.hideUntil(msg, now.Add(d))
	return nil
}

// GetQueueAttributes gives a queue's settings and its exact depth.
func (m *Model) GetQueueAttributes(
	_ context.Context, in *sqs.GetQueueAttributesInput, _ ...func(*sqs.Options),
) (*sqs.GetQueueAttributesOutput, error) {
	return withQueue(m, in.QueueUrl, func(q *queue) (*sqs.GetQueueAttributesOutput, error) {
		for _, name := range in.AttributeNames {
			if !slices.Contains(name.Values(), name) {
				return nil, &types.InvalidAttributeName{Message: new("Unknown Attribute " + string(name) + ".")}
			}
		}
		return &sqs.GetQueueAttributesOutput{Attributes: selected(q.attributes(m.now()), in.AttributeNames)}, nil
	})
}

func (q *queue) attributes(now time.Time) map[string]string {
	q.expire(now)
	var visible, inFlight, delayed int
	for _, msg := range q.byTime {
		switch {
		case !msg.visibleAt.After(now):
			visible++
		case msg.receives > 0:
			inFlight++
		default:
			delayed++
		}
	}
	all := map[string]string{
		"QueueArn":                              ARN(q.Name),
		"ApproximateNumberOfMessages":           strconv.Itoa(visible),
		"ApproximateNumberOfMessagesNotVisible": strconv.Itoa(inFlight),
		"ApproximateNumberOfMessagesDelayed":    strconv.Itoa(delayed),
		"VisibilityTimeout":                     strconv.Itoa(int(q.Visibility.Seconds())),
		"MessageRetentionPeriod":                strconv.Itoa(int(q.Retention.Seconds())),
		"MaximumMessageSize":                    strconv.Itoa(maxMessageBytes),
		"CreatedTimestamp":                      strconv.FormatInt(q.created.Unix(), 10),
		"DelaySeconds":                          "0",
		"SqsManagedSseEnabled":                  "true",
	}
	if q.deadLetter != nil {
		all["RedrivePolicy"] = fmt.Sprintf(`{"deadLetterTargetArn":%q,"maxReceiveCount":%d}`,
			ARN(q.deadLetter.Name), q.MaxReceives)
	}
	return all
}

// GetQueueURL finds a queue by its name.
func (m *Model) GetQueueURL(
	_ context.Context, in *sqs.GetQueueUrlInput, _ ...func(*sqs.Options),
) (*sqs.GetQueueUrlOutput, error) {
	if err := wire.Only(in, "QueueName"); err != nil {
		return nil, err
	}
	url := m.url(aws.ToString(in.QueueName))
	return withQueue(m, &url, func(*queue) (*sqs.GetQueueUrlOutput, error) {
		return &sqs.GetQueueUrlOutput{QueueUrl: &url}, nil
	})
}
