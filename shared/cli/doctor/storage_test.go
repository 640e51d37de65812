package doctor

import (
	"context"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	dynamotypes "github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/engine/settings"
	"github.com/sexton/sexton/shared/testkit/sandbox"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakesqs"
)

// These add to the sandbox the two states that it cannot be put in.
type (
	encryptedQueues struct{ QueuesAPI }
	everlastingRows struct{ TablesAPI }
)

func (q encryptedQueues) GetQueueAttributes(
	ctx context.Context, in *sqs.GetQueueAttributesInput, _ ...func(*sqs.Options),
) (*sqs.GetQueueAttributesOutput, error) {
	out, err := q.QueuesAPI.GetQueueAttributes(ctx, in)
	if err == nil {
		out.Attributes["KmsMasterKeyId"] = "alias/aws/sqs"
	}
	return out, err
}

func (everlastingRows) DescribeTimeToLive(
	context.Context, *dynamodb.DescribeTimeToLiveInput, ...func(*dynamodb.Options),
) (*dynamodb.DescribeTimeToLiveOutput, error) {
	return &dynamodb.DescribeTimeToLiveOutput{
		TimeToLiveDescription: &dynamotypes.TimeToLiveDescription{TimeToLiveStatus: dynamotypes.TimeToLiveStatusDisabled},
	}, nil
}

func TestAQueueThatEventBridgeCannotWriteToFails(t *testing.T) {
	cloud := sandbox.New(t, sandbox.Options{})
	queues := cloud.CreateQueues(fakesqs.Queue{Name: "work"})
	d := New(cloud.AWSConfig(), nil)
	d.Queues = encryptedQueues{d.Queues}

	_, health := d.checkQueues(t.Context(), settings.Settings{QueueURL: queues.Work, DeadLetterURL: queues.DeadLetter})
	if health.State != cleanup.Unhealthy || !strings.Contains(health.Fix, "SqsManagedSseEnabled") {
		t.Errorf("got %+v", health)
	}
}

func TestALedgerThatNeverExpiresFails(t *testing.T) {
	cloud := sandbox.New(t, sandbox.Options{})
	table, err := cloud.CreateTable(t.Context(), "Ledger")
	if err != nil {
		t.Fatal(err)
	}
	d := New(cloud.AWSConfig(), nil)
	d.Tables = everlastingRows{d.Tables}

	if health := d.checkTable(t.Context(), table); health.State != cleanup.Unhealthy ||
		!strings.Contains(health.Fix, "update-time-to-live") {
		t.Errorf("got %+v", health)
	}
}
