package queue

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/sexton/sexton/shared/clients/awsapi"
	"github.com/sexton/sexton/shared/engine/event"
)

// Probe finds out whether a message could be sent to one of the queues, and sends none. SQS has
// no dry run, but it authorizes a batch before it refuses an entry whose delay is too long.
func (p Pair) Probe(ctx context.Context, url string) error {
	out, err := p.API.SendMessageBatch(ctx, &sqs.SendMessageBatchInput{
		QueueUrl: &url,
		Entries: []types.SendMessageBatchRequestEntry{
			{Id: aws.String("probe"), MessageBody: aws.String(event.CheckRequest), DelaySeconds: seconds(2 * MaxDelay)},
		},
	})
	if awsapi.Is(err, badDelay) {
		return nil
	}
	if err != nil {
		return awsapi.Wrap(err, "send to %s", url)
	}
	for _, entry := range out.Failed {
		if code := aws.ToString(entry.Code); code != badDelay {
			return fmt.Errorf("send to %s: SQS answered %s: %s", url, code, aws.ToString(entry.Message))
		}
	}
	return nil
}

const badDelay = "InvalidParameterValue"
