// Package queue writes to a function's work queue and dead-letter queue.
package queue

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/fanout"
	"github.com/sexton/sexton/shared/clients/awsapi"
)

// MaxDelay is the longest that SQS holds a message back.
const MaxDelay = 15 * time.Minute

// The message attributes that say why a function dead-lettered a body.
const (
	ReasonAttribute  = "reason"
	DetailAttribute  = "detail"
	StatusAttribute  = "status"
	TargetAttribute  = "target"
	AccountAttribute = "account"
	RegionAttribute  = "region"
	// OrganizationAttribute holds the URL of the server or organization outside AWS that failed.
	OrganizationAttribute = "organization"
)

const (
	maxBatchEntries = 10
	// maxBatchBytes leaves room for attributes under the limit of 1 MiB.
	maxBatchBytes = 900 << 10
	maxAttribute  = 2000
)

// API is the part of SQS that a function uses.
type API interface {
	SendMessageBatch(context.Context, *sqs.SendMessageBatchInput,
		...func(*sqs.Options)) (*sqs.SendMessageBatchOutput, error)
	ChangeMessageVisibility(context.Context, *sqs.ChangeMessageVisibilityInput,
		...func(*sqs.Options)) (*sqs.ChangeMessageVisibilityOutput, error)
}

// Pair is a work queue and its dead-letter queue.
type Pair struct {
	API           API
	WorkURL       string
	DeadLetterURL string
	// Parallel is the number of calls made at once.
	Parallel int
}

// Message is one delivery from the work queue.
type Message struct {
	ID       string
	Receipt  string
	Body     string
	Receives int
}

// Delayed is a body to deliver later.
type Delayed struct {
	Body  string
	Delay time.Duration
}

// Dead is a body that a function has given up on.
type Dead struct {
	Scope   cleanup.Scope
	Body    string
	Target  cleanup.Ref
	Failure cleanup.Failure
}

// Send puts work on the queue, and returns an error for each entry.
func (p Pair) Send(ctx context.Context, work []Delayed) []error {
	entries := make([]types.SendMessageBatchRequestEntry, len(work))
	for i, w := range work {
		entries[i] = types.SendMessageBatchRequestEntry{MessageBody: &w.Body, DelaySeconds: seconds(min(w.Delay, MaxDelay))}
	}
	return p.send(ctx, p.WorkURL, entries)
}

// DeadLetter sends bodies unchanged to the dead-letter queue, each with its cause,
// and returns an error for each entry.
func (p Pair) DeadLetter(ctx context.Context, dead []Dead) []error {
	entries := make([]types.SendMessageBatchRequestEntry, len(dead))
	for i, d := range dead {
		attributes := map[string]types.MessageAttributeValue{}
		setAttribute(attributes, ReasonAttribute, string(d.Failure.Reason))
		setAttribute(attributes, DetailAttribute, d.Failure.Error())
		setAttribute(attributes, TargetAttribute, d.Target.ID)
		setAttribute(attributes, OrganizationAttribute, cmp.Or(d.Failure.Organization, d.Target.Organization))
		setAttribute(attributes, AccountAttribute, d.Scope.Account)
		setAttribute(attributes, RegionAttribute, d.Scope.Region)
		if d.Failure.Status != 0 {
			setAttribute(attributes, StatusAttribute, strconv.Itoa(d.Failure.Status))
		}
		entries[i] = types.SendMessageBatchRequestEntry{MessageBody: &d.Body, MessageAttributes: attributes}
	}
	return p.send(ctx, p.DeadLetterURL, entries)
}

// Backoff sets when a message that is being failed will be delivered again.
func (p Pair) Backoff(ctx context.Context, m Message, d time.Duration) error {
	_, err := p.API.ChangeMessageVisibility(ctx, &sqs.ChangeMessageVisibilityInput{
		QueueUrl: &p.WorkURL, ReceiptHandle: &m.Receipt, VisibilityTimeout: seconds(d),
	})
	return awsapi.Wrap(err, "back off message %s", m.ID)
}

func (p Pair) send(ctx context.Context, url string, entries []types.SendMessageBatchRequestEntry) []error {
	// A batch call can succeed and still fail entries, so each counts as failed
	// until SQS lists it as sent.
	errs := make([]error, len(entries))
	for i := range entries {
		entries[i].Id = aws.String(strconv.Itoa(i))
		errs[i] = &cleanup.Failure{Reason: cleanup.Unavailable, Err: fmt.Errorf("%s did not accept the message", url)}
	}
	fanout.Each(p.Parallel, batches(entries), func(batch []types.SendMessageBatchRequestEntry) error {
		out, err := p.API.SendMessageBatch(ctx, &sqs.SendMessageBatchInput{QueueUrl: &url, Entries: batch})
		for _, entry := range batch {
			i, _ := strconv.Atoi(*entry.Id) // set above
			accepted := func(e types.SendMessageBatchResultEntry) bool { return aws.ToString(e.Id) == *entry.Id }
			if err != nil || slices.ContainsFunc(out.Successful, accepted) {
				errs[i] = awsapi.Wrap(err, "send to %s", url)
			}
		}
		return nil
	})
	return errs
}

func batches(entries []types.SendMessageBatchRequestEntry) [][]types.SendMessageBatchRequestEntry {
	var all [][]types.SendMessageBatchRequestEntry
	for len(entries) > 0 {
		n, size := 1, len(*entries[0].MessageBody)
		for ; n < min(len(entries), maxBatchEntries); n++ {
			if size += len(*entries[n].MessageBody); size > maxBatchBytes {
				break
			}
		}
		all, entries = append(all, entries[:n]), entries[n:]
	}
	return all
}

// seconds rounds up, so that work does not wake just before its time.
func seconds(d time.Duration) int32 {
	return int32((max(d, 0) + time.Second - 1) / time.Second) //nolint:gosec // minutes at most
}

// setAttribute leaves out what SQS would refuse the whole message for: an
// empty value, or a control character.
func setAttribute(attributes map[string]types.MessageAttributeValue, name, value string) {
	value = strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, fmt.Sprintf("%.*s", maxAttribute, value))
	if value != "" {
		attributes[name] = types.MessageAttributeValue{DataType: aws.String("String"), StringValue: &value}
	}
}
