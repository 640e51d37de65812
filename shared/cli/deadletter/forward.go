package deadletter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/awsapi"
	"github.com/sexton/sexton/shared/engine/event"
	"github.com/sexton/sexton/shared/engine/queue"
)

const (
	// Forward stands in for the function of a letter that never reached the hub, and so is for any of them.
	Forward cleanup.Function = "Forward"
	// NotForwarded is the reason of such a letter.
	NotForwarded cleanup.Reason = "not-forwarded"
)

// OpenForwards finds a member's queue of the events that it could not forward, and measures it.
// A replay gives each to those of the functions that take it.
func OpenForwards(
	ctx context.Context, scopes cleanup.Scopes, scope cleanup.Scope, functions []*Queue,
) (*Queue, Depth, error) {
	api, name := sqs.NewFromConfig(scopes.Config(scope)), scopes.Cover().ForwardDeadLetters()
	out, err := api.GetQueueUrl(ctx, &sqs.GetQueueUrlInput{QueueName: &name})
	if err != nil {
		return nil, Depth{}, awsapi.Wrap(err, "find the queue %s", name)
	}
	q := &Queue{
		Address: event.Address{Spec: cleanup.Spec{Function: Forward}, Scope: scope},
		api:     api, pair: queue.Pair{API: api, DeadLetterURL: aws.ToString(out.QueueUrl)}, onward: functions,
	}
	depth, err := q.measure(ctx, q.pair.DeadLetterURL)
	return q, depth, err
}

// Holds reports whether the letter is one of this queue's.
func (q *Queue) Holds(l Letter) bool {
	return l.Function == q.Address.Function && (l.Function != Forward || l.Scope == q.Address.Scope)
}

// Takers returns the functions that would work on a forward. They take it
// only as an event of the scope that held it, so that no member speaks for another.
func Takers(l Letter, functions []*Queue) (takers []*Queue, resource string, err error) {
	err = errors.New("no function takes it")
	for _, q := range functions {
		address := q.Address
		address.Scope = l.Scope
		e, refusal := address.Parse([]byte(l.Body))
		switch resource = cmp.Or(resource, e.Work.ID); {
		case refusal == nil && e.Work.State != "":
			if err = nil; e.Ignored == "" {
				takers = append(takers, q)
			}
		case refusal != nil && err != nil && cleanup.Classify(refusal).Reason != cleanup.UnknownEvent:
			err = refusal
		}
	}
	return takers, resource, err
}

func (q *Queue) asForward(l Letter) Letter {
	l.Scope, l.Sender, l.Reason = q.Address.Scope, EventBridge, NotForwarded
	_, l.Resource, _ = Takers(l, q.onward) // a replay says what is wrong
	return l
}

func (q *Queue) forward(ctx context.Context, letters []Letter) []error {
	errs := make([]error, len(letters))
	takers := make([][]*Queue, len(letters))
	for i, l := range letters {
		if takers[i], _, errs[i] = Takers(l, q.onward); errs[i] != nil {
			errs[i] = fmt.Errorf("%s can only be dropped: %w", l.ID, errs[i])
		}
	}
	for _, function := range q.onward {
		var places []int
		var batch []Letter
		for i, l := range letters {
			if slices.Contains(takers[i], function) {
				places, batch = append(places, i), append(batch, l)
			}
		}
		for n, err := range function.send(ctx, batch) {
			errs[places[n]] = cmp.Or(errs[places[n]], err)
		}
	}
	return errs
}
