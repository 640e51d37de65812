package fakesqs

import (
	"cmp"
	"container/heap"
	"slices"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/sexton/sexton/shared/testkit/sandbox/internal/ids"
)

type queue struct {
	Queue
	created    time.Time
	deadLetter *queue
	byID       map[string]*message
	byTime     timeline
	// oldest is no later than any message's sending, so expire can mostly skip its scan.
	oldest time.Time
}

type message struct {
	id, body, trace, source                  string
	attributes                               map[string]types.MessageAttributeValue
	sent, visibleAt, firstReceived, received time.Time
	receives                                 int
	order                                    uint64
	position                                 int
}

func (q *queue) add(msg *message) {
	if q.oldest.IsZero() || msg.sent.Before(q.oldest) {
		q.oldest = msg.sent
	}
	q.byID[msg.id] = msg
	heap.Push(&q.byTime, msg)
}

func (q *queue) remove(msg *message) {
	delete(q.byID, msg.id)
	heap.Remove(&q.byTime, msg.position)
}

func (q *queue) hideUntil(msg *message, t time.Time) {
	msg.visibleAt = t
	heap.Fix(&q.byTime, msg.position)
}

// next returns the message that is, or will be, visible first.
func (q *queue) next(now time.Time) *message {
	q.expire(now)
	if len(q.byTime) == 0 {
		return nil
	}
	return q.byTime[0]
}

func (q *queue) expire(now time.Time) {
	if now.Sub(q.oldest) < q.Retention {
		return
	}
	q.oldest = now
	for _, msg := range slices.Clone(q.byTime) {
		if now.Sub(msg.sent) >= q.Retention {
			q.remove(msg)
		} else if msg.sent.Before(q.oldest) {
			q.oldest = msg.sent
		}
	}
}

// handle is the receipt handle of the message's latest receive.
func (msg *message) handle() string { return msg.id + "#" + strconv.Itoa(msg.receives) }

func (msg *message) systemAttributes() map[string]string {
	all := map[string]string{
		"SenderId":                         ids.Account,
		"SentTimestamp":                    strconv.FormatInt(msg.sent.UnixMilli(), 10),
		"ApproximateReceiveCount":          strconv.Itoa(msg.receives),
		"ApproximateFirstReceiveTimestamp": strconv.FormatInt(msg.firstReceived.UnixMilli(), 10),
	}
	if msg.trace != "" {
		all["AWSTraceHeader"] = msg.trace
	}
	if msg.source != "" {
		all["DeadLetterQueueSourceArn"] = msg.source
	}
	return all
}

// timeline is a heap of messages by the time at which they become visible.
type timeline []*message

func (t *timeline) Len() int { return len(*t) }

func (t *timeline) Less(i, j int) bool {
	a, b := (*t)[i], (*t)[j]
	return cmp.Or(a.visibleAt.Compare(b.visibleAt), cmp.Compare(a.order, b.order)) < 0
}

func (t *timeline) Swap(i, j int) {
	all := *t
	all[i], all[j] = all[j], all[i]
	all[i].position, all[j].position = i, j
}

func (t *timeline) Push(x any) {
	msg := x.(*message)
	msg.position = len(*t)
	*t = append(*t, msg)
}

func (t *timeline) Pop() any {
	last := len(*t) - 1
	msg := (*t)[last]
	(*t)[last], *t = nil, (*t)[:last]
	return msg
}
