package function

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/aws/aws-lambda-go/events"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/engine/queue"
)

// Reply answers a bare event.
type Reply struct {
	Results []Result `json:"results"`
}

// Result is the outcome for one target.
type Result struct {
	Target  string          `json:"target"`
	Outcome cleanup.Outcome `json:"outcome"`
	Reason  cleanup.Reason  `json:"reason"`
	Detail  string          `json:"detail"`
	Steps   []string        `json:"steps"`
	cleanup.Scope
}

// CheckReply answers a request for health checks.
type CheckReply struct {
	Checks []cleanup.Health `json:"checks"`
}

// Invoke takes an SQS batch or one bare event. It implements lambda.Handler.
func (f *Function) Invoke(ctx context.Context, payload []byte) ([]byte, error) {
	defer f.finish(ctx)

	var batch events.SQSEvent
	if json.Unmarshal(payload, &batch) == nil && batch.Records != nil {
		return f.batch(ctx, batch)
	}
	if e, err := f.Engine.Address.Parse(payload); err == nil && e.Check {
		return json.Marshal(CheckReply{Checks: f.Check(ctx)})
	}
	return f.bare(ctx, payload)
}

func (f *Function) batch(ctx context.Context, batch events.SQSEvent) ([]byte, error) {
	messages := make([]queue.Message, len(batch.Records))
	for i, record := range batch.Records {
		if record.MessageId == "" {
			// SNS and S3 also send "Records". Failing the invocation hands the event back.
			return nil, fmt.Errorf("%s: record %d has no messageId, so this is not an SQS batch", cleanup.UnknownEvent, i+1)
		}
		receives, _ := strconv.Atoi(record.Attributes["ApproximateReceiveCount"]) // absent means the first
		messages[i] = queue.Message{
			ID: record.MessageId, Receipt: record.ReceiptHandle, Body: record.Body, Receives: receives,
		}
	}
	reply := events.SQSEventResponse{BatchItemFailures: []events.SQSBatchItemFailure{}}
	for _, id := range f.Router.Batch(ctx, messages) {
		reply.BatchItemFailures = append(reply.BatchItemFailures, events.SQSBatchItemFailure{ItemIdentifier: id})
	}
	return json.Marshal(reply)
}

func (f *Function) bare(ctx context.Context, payload []byte) ([]byte, error) {
	decisions, err := f.Router.Bare(ctx, payload)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", cleanup.Classify(err).Reason, err)
	}
	reply := Reply{Results: make([]Result, len(decisions))}
	for i, d := range decisions {
		reply.Results[i] = Result{
			Target: d.Target.ID, Outcome: d.Outcome, Reason: d.Reason, Detail: d.Detail, Steps: append([]string{}, d.Steps...),
			Scope: d.Scope,
		}
	}
	return json.Marshal(reply)
}

// Check runs the read-only health checks.
func (f *Function) Check(ctx context.Context) []cleanup.Health {
	_, err := f.Engine.Ledger.Pause(ctx, f.Engine.Address.Function)
	checks := []cleanup.Health{cleanup.Probe("ledger", err, "the function can read the ledger",
		"Check SEXTON_TABLE and the function's role. In a VPC, the function needs NAT or a DynamoDB endpoint.")}
	if checker, ok := f.Engine.Cleaner.(cleanup.Checker); ok {
		checks = append(checks, checker.Check(ctx)...)
	}
	return checks
}
