package sandbox

import (
	"cmp"
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/sexton/sexton/shared/testkit/sandbox/fakedynamodb"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakesqs"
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

// UniqueName returns name with a suffix, as CloudFormation names a resource. It is the same in every
// cloud, so that tests whose settings are alike can share a resolved template.
func (c *Cloud) UniqueName(name string) string { return name + "-1" }

// CreateTable creates a ledger table called UniqueName(name), and returns that name.
func (c *Cloud) CreateTable(_ context.Context, name string) (string, error) {
	name = c.UniqueName(name)
	return name, c.tables.CreateTable(name)
}

// Items returns every item in a table, expired or not.
func (c *Cloud) Items(_ context.Context, table string) ([]map[string]types.AttributeValue, error) {
	return c.tables.Items(table)
}

// ThrottlePartitions makes DynamoDB's batches leave out the items whose partition key has that text. "" ends that.
func (c *Cloud) ThrottlePartitions(text string) { c.tables.ThrottleBatchWrites(text) }

// TableUnits is what DynamoDB would charge for the calls so far, to all tables.
func (c *Cloud) TableUnits() fakedynamodb.Units { return c.tables.Used() }

// PutSecret creates or updates the secret UniqueName(name), and returns that ID.
func (c *Cloud) PutSecret(_ context.Context, name, text string) (string, error) {
	id := c.UniqueName(name)
	return id, c.secrets.Put(id, text)
}
