//go:build e2e

package e2e

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	bustypes "github.com/aws/aws-sdk-go-v2/service/eventbridge/types"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	sqstypes "github.com/aws/aws-sdk-go-v2/service/sqs/types"
)

// event is an EventBridge event from this account, as of now.
func (w *world) event(source, detailType string, detail map[string]string) []byte {
	if detail == nil {
		detail = map[string]string{}
	}
	return must(json.Marshal(events.EventBridgeEvent{
		Version: "0", ID: rand.Text(), Source: source, DetailType: detailType, AccountID: w.account, Region: w.region,
		Time: time.Now().UTC().Truncate(time.Second), Resources: []string{}, Detail: must(json.Marshal(detail))(w.t),
	}))(w.t)
}

// announce gives an event to every rule that matches it. moto raises no EC2 events of its own,
// and its PutEvents drops the account, without which a function rightly refuses an event.
func (w *world) announce(event []byte) {
	w.t.Helper()
	w.announceOn("default", event)
}

func (w *world) announceOn(bus string, event []byte) {
	w.t.Helper()
	for id, rule := range w.declared.Rules {
		ruleBus := cmp.Or(w.declared.Resources[rule.Bus].Properties["Name"], "default")
		if ruleBus == bus && rule.Pattern != nil && rule.Pattern.Matches(event) {
			w.fire(bus, w.physical[id], event)
		}
	}
}

// fire sends an event to the targets of a deployed rule, if it is enabled.
func (w *world) fire(bus, rule string, event []byte) {
	w.t.Helper()
	if must(w.bus.DescribeRule(w.t.Context(), &eventbridge.DescribeRuleInput{Name: &rule, EventBusName: &bus}))(
		w.t).State != bustypes.RuleStateEnabled {
		return
	}
	for _, target := range must(w.bus.ListTargetsByRule(w.t.Context(),
		&eventbridge.ListTargetsByRuleInput{Rule: &rule, EventBusName: &bus}))(w.t).Targets {
		name := (*target.Arn)[strings.LastIndex(*target.Arn, ":")+1:]
		w.send(*must(w.sqs.GetQueueUrl(w.t.Context(), &sqs.GetQueueUrlInput{QueueName: &name}))(w.t).QueueUrl, string(event))
	}
}

// outcome is the detail of a `Sexton Outcome` event.
type outcome struct {
	Function, Outcome, Reason, Target, InstanceID, NodeName string
}

func (w *world) subscribeToOutcomes() {
	w.t.Helper()
	ctx, name := w.t.Context(), aws.String("outcomes")
	w.outcomeQueue = *must(w.sqs.CreateQueue(ctx, &sqs.CreateQueueInput{QueueName: name}))(w.t).QueueUrl
	must(w.bus.PutRule(ctx, &eventbridge.PutRuleInput{
		Name: name, EventPattern: aws.String(`{"source":["sexton"],"detail-type":["Sexton Outcome"]}`),
	}))(w.t)
	must(w.bus.PutTargets(ctx, &eventbridge.PutTargetsInput{
		Rule: name, Targets: []bustypes.Target{{Id: name, Arn: aws.String(w.queueARN(w.outcomeQueue))}},
	}))(w.t)
}

// wantOutcome returns the published outcome, such as "kept", that has this target and reason.
// It waits, because a function does not stay for a busy moto to finish routing its events.
func (w *world) wantOutcome(target, result, reason string) outcome {
	w.t.Helper()
	wanted := func(o outcome) bool { return o.Target == target && o.Outcome == result && o.Reason == reason }
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(pollInterval) {
		for _, message := range w.receive(w.outcomeQueue, w.depth(w.outcomeQueue)) {
			var event struct{ Detail outcome }
			check(w.t, json.Unmarshal([]byte(*message.Body), &event))
			w.published = append(w.published, event.Detail)
		}
		if i := slices.IndexFunc(w.published, wanted); i >= 0 {
			return w.published[i]
		}
	}
	w.t.Fatalf("nothing says that %s was %s (%s) among %+v", target, result, reason, w.published)
	return outcome{}
}

// deadLetters returns the reason for each body in a function's dead-letter queue, and leaves them there.
func (w *world) deadLetters(id string) map[string]string {
	w.t.Helper()
	queue, reasons := w.physical[id+"DeadLetters"], map[string]string{}
	for _, message := range w.receive(queue, w.depth(queue)) {
		reasons[*message.Body] = aws.ToString(message.MessageAttributes["reason"].StringValue)
		must(w.sqs.ChangeMessageVisibility(w.t.Context(), &sqs.ChangeMessageVisibilityInput{
			QueueUrl: &queue, ReceiptHandle: message.ReceiptHandle,
		}))(w.t)
	}
	return reasons
}

func (w *world) wantNoDeadLetters(id string) {
	w.t.Helper()
	if dead := w.deadLetters(id); len(dead) > 0 {
		w.t.Errorf("%s dead-lettered %v", id, dead)
	}
}

func (w *world) send(queue, body string) {
	w.t.Helper()
	must(w.sqs.SendMessage(w.t.Context(), &sqs.SendMessageInput{QueueUrl: &queue, MessageBody: &body}))(w.t)
}

// receive takes the visible messages, up to a limit, and hides them for the rest of the test.
func (w *world) receive(queue string, limit int) []sqstypes.Message {
	w.t.Helper()
	var messages []sqstypes.Message
	for len(messages) < limit {
		page := must(w.sqs.ReceiveMessage(w.t.Context(), &sqs.ReceiveMessageInput{
			QueueUrl: &queue, MaxNumberOfMessages: int32(min(10, limit-len(messages))), VisibilityTimeout: 3600,
			MessageAttributeNames:       []string{"All"},
			MessageSystemAttributeNames: []sqstypes.MessageSystemAttributeName{sqstypes.MessageSystemAttributeNameAll},
		}))(w.t).Messages
		if len(page) == 0 {
			break
		}
		messages = append(messages, page...)
	}
	return messages
}

// depth counts a queue's messages, whether visible, delayed or in flight.
func (w *world) depth(queue string) int {
	w.t.Helper()
	total := 0
	for name, value := range w.queueAttributes(queue) {
		if strings.HasPrefix(name, "ApproximateNumberOfMessages") {
			total += must(strconv.Atoi(value))(w.t)
		}
	}
	return total
}

func (w *world) queueARN(queue string) string { return w.queueAttributes(queue)["QueueArn"] }

func (w *world) queueAttributes(queue string) map[string]string {
	w.t.Helper()
	return must(w.sqs.GetQueueAttributes(w.t.Context(), &sqs.GetQueueAttributesInput{
		QueueUrl: &queue, AttributeNames: []sqstypes.QueueAttributeName{sqstypes.QueueAttributeNameAll},
	}))(w.t).Attributes
}
