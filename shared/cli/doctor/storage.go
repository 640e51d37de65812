package doctor

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	dynamotypes "github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	sqstypes "github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/lists"
	"github.com/sexton/sexton/shared/clients/awsapi"
	"github.com/sexton/sexton/shared/engine/settings"
)

// TablesAPI is what the doctor needs of DynamoDB.
type TablesAPI interface {
	dynamodb.DescribeTableAPIClient
	DescribeTimeToLive(context.Context, *dynamodb.DescribeTimeToLiveInput,
		...func(*dynamodb.Options)) (*dynamodb.DescribeTimeToLiveOutput, error)
}

// QueuesAPI is what the doctor needs of SQS.
type QueuesAPI interface {
	GetQueueAttributes(context.Context, *sqs.GetQueueAttributesInput,
		...func(*sqs.Options)) (*sqs.GetQueueAttributesOutput, error)
}

func (d Doctor) checkTable(ctx context.Context, name string) cleanup.Health {
	const check, wrongTable = "table",
		"SEXTON_TABLE must name the stack's Ledger. If that was deleted, restore it from a backup under the same name."
	table, err := d.Tables.DescribeTable(ctx, &dynamodb.DescribeTableInput{TableName: &name})
	if err != nil {
		return unread(check, awsapi.Wrap(err, "describe the table %s", name), wrongTable)
	}
	keys := lists.Map(table.Table.KeySchema, func(key dynamotypes.KeySchemaElement) string {
		return aws.ToString(key.AttributeName)
	})
	if !slices.Equal(keys, []string{"pk", "sk"}) {
		return unhealthy(check, fmt.Sprintf("%s has the keys %v, not pk and sk", name, keys), wrongTable)
	}
	out, err := d.Tables.DescribeTimeToLive(ctx, &dynamodb.DescribeTimeToLiveInput{TableName: &name})
	if err != nil {
		return unread(check, awsapi.Wrap(err, "read the TTL of %s", name), wrongTable)
	}
	expiring := []dynamotypes.TimeToLiveStatus{dynamotypes.TimeToLiveStatusEnabled, dynamotypes.TimeToLiveStatusEnabling}
	if ttl := out.TimeToLiveDescription; ttl == nil || aws.ToString(ttl.AttributeName) != "expires" ||
		!slices.Contains(expiring, ttl.TimeToLiveStatus) {
		return unhealthy(check, name+" has no TTL on expires, so it grows for ever",
			"aws dynamodb update-time-to-live --table-name "+name+" --time-to-live-specification "+
				"Enabled=true,AttributeName=expires")
	}
	return healthy(check, name+" has its keys and its TTL")
}

type queue struct {
	url, arn, key, redriveTo string
}

// checkQueues returns the work queue's ARN too, if it could be read.
func (d Doctor) checkQueues(ctx context.Context, s settings.Settings) (string, cleanup.Health) {
	const check = "queues"
	work, err := d.readQueue(ctx, s.QueueURL)
	if err != nil {
		return "", unread(check, err,
			"SEXTON_QUEUE_URL must name this function's work queue. If that was deleted, make it again under the same name.")
	}
	dead, err := d.readQueue(ctx, s.DeadLetterURL)
	if err != nil {
		return work.arn,
			unread(check, err,
				"SEXTON_DLQ_URL must name this function's dead-letter queue. If that was deleted, make it again under the "+
					"same name.")
	}
	if work.redriveTo != dead.arn {
		return work.arn, unhealthy(check,
			fmt.Sprintf("%s does not redrive to %s, so work that crashes the function is lost", work.arn, dead.arn), undoDrift)
	}
	for _, q := range []queue{work, dead} {
		if q.key == "alias/aws/sqs" {
			return work.arn, unhealthy(check, q.arn+" is encrypted with alias/aws/sqs, which EventBridge may not use",
				"aws sqs set-queue-attributes --queue-url "+q.url+" --attributes SqsManagedSseEnabled=true")
		}
	}
	return work.arn, healthy(check, "the work queue redrives to the dead-letter queue")
}

func (d Doctor) readQueue(ctx context.Context, url string) (queue, error) {
	out, err := d.Queues.GetQueueAttributes(ctx, &sqs.GetQueueAttributesInput{
		QueueUrl: &url, AttributeNames: []sqstypes.QueueAttributeName{sqstypes.QueueAttributeNameAll},
	})
	if err != nil {
		return queue{}, awsapi.Wrap(err, "read the queue %s", url)
	}
	var redrive struct{ DeadLetterTargetARN string }
	_ = json.Unmarshal([]byte(out.Attributes["RedrivePolicy"]), &redrive) // with no policy there is no target
	return queue{
		url: url, arn: out.Attributes["QueueArn"], key: out.Attributes["KmsMasterKeyId"],
		redriveTo: redrive.DeadLetterTargetARN,
	}, nil
}
