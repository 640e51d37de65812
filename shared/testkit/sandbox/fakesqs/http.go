package fakesqs

import (
	"context"
	"net/http"
	"path"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
	"github.com/sexton/sexton/shared/testkit/sandbox/wire"
)

// longPoll is all the real time that an empty long poll takes: enough to keep
// a polling loop from spinning, and too little to slow a test.
const longPoll = 20 * time.Millisecond

// Handler serves the model over the JSON protocol, behind g.
func (m *Model) Handler(g *gate.Gate) http.Handler {
	on := func(url *string) gate.Call {
		return gate.Call{Resource: m.ids.ARN("sqs", path.Base(aws.ToString(url)))}
	}
	return wire.Service{Name: gate.SQS, Protocol: wire.JSON, Gate: g, Operations: map[string]wire.Operation{
		"GetQueueUrl": wire.Op(m.GetQueueURL, func(in *sqs.GetQueueUrlInput) gate.Call { return on(in.QueueName) }),
		"SendMessage": wire.Op(m.SendMessage, func(in *sqs.SendMessageInput) gate.Call { return on(in.QueueUrl) }),
		"SendMessageBatch": wire.Op(m.SendMessageBatch, func(in *sqs.SendMessageBatchInput) gate.Call {
			return on(in.QueueUrl)
		}),
		"ReceiveMessage": wire.Op(m.receiveOrWait, func(in *sqs.ReceiveMessageInput) gate.Call {
			return on(in.QueueUrl)
		}),
		"DeleteMessage": wire.Op(m.DeleteMessage, func(in *sqs.DeleteMessageInput) gate.Call { return on(in.QueueUrl) }),
		"DeleteMessageBatch": wire.Op(m.DeleteMessageBatch, func(in *sqs.DeleteMessageBatchInput) gate.Call {
			return on(in.QueueUrl)
		}),
		"GetQueueAttributes": wire.Op(m.GetQueueAttributes, func(in *sqs.GetQueueAttributesInput) gate.Call {
			return on(in.QueueUrl)
		}),
		"ChangeMessageVisibility": wire.Op(m.ChangeMessageVisibility,
			func(in *sqs.ChangeMessageVisibilityInput) gate.Call { return on(in.QueueUrl) }),
		"ChangeMessageVisibilityBatch": wire.Op(m.ChangeMessageVisibilityBatch,
			func(in *sqs.ChangeMessageVisibilityBatchInput) gate.Call { return on(in.QueueUrl) }),
	}}
}

func (m *Model) receiveOrWait(
	ctx context.Context, in *sqs.ReceiveMessageInput, _ ...func(*sqs.Options),
) (*sqs.ReceiveMessageOutput, error) {
	out, err := m.ReceiveMessage(ctx, in)
	if err != nil || len(out.Messages) > 0 || in.WaitTimeSeconds == 0 {
		return out, err
	}
	select {
	case <-ctx.Done():
		return out, nil
	case <-time.After(longPoll):
		return m.ReceiveMessage(ctx, in)
	}
}
