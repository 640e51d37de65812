package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	secrettypes "github.com/aws/aws-sdk-go-v2/service/secretsmanager/types"

	"github.com/sexton/sexton/shared/testkit/sandbox/fakesqs"
)

// These clients go straight to kumo, so that set-up is neither recorded nor faulted.
var (
	tables = sync.OnceValue(func() *dynamodb.Client {
		return dynamodb.NewFromConfig(awsConfig(kumoURL(), DefaultCaller))
	})
	secrets = sync.OnceValue(func() *secretsmanager.Client {
		return secretsmanager.NewFromConfig(awsConfig(kumoURL(), DefaultCaller))
	})
)

// Queues holds the URLs of a work queue and its dead-letter queue.
type Queues struct{ Work, DeadLetter string }

// CreateQueues creates a queue, and for its redrive policy NAME-dlq, which keeps
// messages for 14 days. MaxReceives defaults to 20.
func (c *Cloud) CreateQueues(work fakesqs.Queue) Queues {
	work.DeadLetter, work.MaxReceives = cmp.Or(work.DeadLetter, work.Name+"-dlq"), cmp.Or(work.MaxReceives, 20)
	deadLetter := c.SQS.CreateQueue(fakesqs.Queue{Name: work.DeadLetter, Retention: 14 * 24 * time.Hour})
	return Queues{Work: c.SQS.CreateQueue(work), DeadLetter: deadLetter}
}

// CreateTable creates a ledger table, with string keys pk and sk and a TTL on
// expires, and returns its unique name. The TTL follows real time, so items that
// have expired by the cloud's clock stay readable, as they can on AWS. A cloud
// that is set in the past gets no TTL, which would empty its table within 30 seconds.
func (c *Cloud) CreateTable(ctx context.Context, name string) (string, error) {
	name = c.UniqueName(name)
	_, err := tables().CreateTable(ctx, &dynamodb.CreateTableInput{
		TableName:   &name,
		BillingMode: types.BillingModePayPerRequest,
		AttributeDefinitions: []types.AttributeDefinition{
			{AttributeName: new("pk"), AttributeType: types.ScalarAttributeTypeS},
			{AttributeName: new("sk"), AttributeType: types.ScalarAttributeTypeS},
		},
		KeySchema: []types.KeySchemaElement{
			{AttributeName: new("pk"), KeyType: types.KeyTypeHash},
			{AttributeName: new("sk"), KeyType: types.KeyTypeRange},
		},
	})
	if err != nil {
		return "", fmt.Errorf("create table %s: %w", name, err)
	}
	c.onClose(func() error {
		_, err := tables().DeleteTable(context.WithoutCancel(ctx), &dynamodb.DeleteTableInput{TableName: &name})
		return err
	})
	if time.Since(c.Clock.Now()) > time.Hour {
		return name, nil
	}
	_, err = tables().UpdateTimeToLive(ctx, &dynamodb.UpdateTimeToLiveInput{
		TableName:               &name,
		TimeToLiveSpecification: &types.TimeToLiveSpecification{AttributeName: new("expires"), Enabled: new(true)},
	})
	if err != nil {
		return "", fmt.Errorf("set the TTL of %s: %w", name, err)
	}
	return name, nil
}

// Items returns every item in a table, expired or not.
func (c *Cloud) Items(ctx context.Context, table string) ([]map[string]types.AttributeValue, error) {
	var all []map[string]types.AttributeValue
	for pages := dynamodb.NewScanPaginator(tables(), &dynamodb.ScanInput{TableName: &table}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("scan %s: %w", table, err)
		}
		all = append(all, page.Items...)
	}
	return all, nil
}

// PutSecret creates or updates the secret UniqueName(name), and returns that ID.
func (c *Cloud) PutSecret(ctx context.Context, name, text string) (string, error) {
	id := c.UniqueName(name)
	_, err := secrets().PutSecretValue(ctx, &secretsmanager.PutSecretValueInput{SecretId: &id, SecretString: &text})
	if _, missing := errors.AsType[*secrettypes.ResourceNotFoundException](err); missing {
		_, err = secrets().CreateSecret(ctx, &secretsmanager.CreateSecretInput{Name: &id, SecretString: &text})
	}
	if err != nil {
		return "", fmt.Errorf("put secret %s: %w", id, err)
	}
	return id, nil
}
