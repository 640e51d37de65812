// Package fakesqs models standard SQS queues, and Lambda's polling of them, on
// an injected clock. Methods named after API calls have the SDK's signatures.
// The others take a queue's URL or name, and panic if there is no such queue.
package fakesqs

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/sexton/sexton/shared/testkit/sandbox/internal/ids"
)

// Model is one region of SQS. It is safe for concurrent use.
type Model struct {
	now      func() time.Time
	endpoint string
	ids      ids.Sequence

	mu        sync.Mutex
	queues    map[string]*queue
	sent      uint64
	failEntry func(Entry) bool
}

// Queue is a queue's settings. Visibility defaults to 30 seconds and Retention to 4 days.
type Queue struct {
	Name                  string
	Visibility, Retention time.Duration
	// DeadLetter names the queue that takes a message after MaxReceives receives.
	DeadLetter  string
	MaxReceives int
}

// Message is a message as it stands in a queue.
type Message struct {
	ID, Body string
	// Attributes holds the text of each message attribute.
	Attributes      map[string]string
	Sent, VisibleAt time.Time
	Receives        int
}

// Entry is one entry of a batch call. Body is that of the message concerned.
type Entry struct{ Action, Queue, ID, Body string }

// New returns a region with no queues. Queue URLs start with endpoint.
func New(now func() time.Time, endpoint string) *Model {
	return &Model{now: now, endpoint: endpoint, ids: ids.In(ids.Home), queues: map[string]*queue{}}
}

// CreateQueue adds an empty queue and returns its URL.
func (m *Model) CreateQueue(settings Queue) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	settings.Visibility = cmp.Or(settings.Visibility, 30*time.Second)
	settings.Retention = cmp.Or(settings.Retention, 4*24*time.Hour)
	q := &queue{Queue: settings, created: m.now(), byID: map[string]*message{}}
	if settings.DeadLetter != "" {
		q.deadLetter = m.mustQueue(settings.DeadLetter)
	}
	m.queues[settings.Name] = q
	return m.url(settings.Name)
}

func (m *Model) url(name string) string { return m.endpoint + "/" + m.ids.Account + "/" + name }

// ARN returns the ARN for the URL or name of a queue at home.
func ARN(queue string) string { return ids.ARN("sqs", path.Base(queue)) }

// FailEntries fails each batch entry that fail picks, with no effect, inside a
// successful reply. Fail must not call the model. Nil removes it.
func (m *Model) FailEntries(fail func(Entry) bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.failEntry = fail
}

// Send queues a body, as EventBridge would, and returns the message's ID.
func (m *Model) Send(queue, body string) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.enqueue(m.mustQueue(queue), &message{body: body}, 0)
}

func (m *Model) enqueue(q *queue, msg *message, delay time.Duration) string {
	m.sent++
	msg.order, msg.id, msg.sent = m.sent, ids.UUID(m.sent), m.now()
	msg.visibleAt = msg.sent.Add(delay)
	q.add(msg)
	return msg.id
}

// Messages returns all that a queue holds, delayed and in flight too, oldest first.
func (m *Model) Messages(queue string) []Message {
	m.mu.Lock()
	defer m.mu.Unlock()
	q := m.mustQueue(queue)
	q.expire(m.now())
	var all []Message
	for _, msg := range slices.SortedFunc(maps.Values(q.byID), func(a, b *message) int {
		return cmp.Compare(a.order, b.order)
	}) {
		texts := map[string]string{}
		for name, value := range msg.attributes {
			texts[name] = string(valueOf(value))
		}
		all = append(all, Message{msg.id, msg.body, texts, msg.sent, msg.visibleAt, msg.receives})
	}
	return all
}

// Len returns the number of messages that a queue holds, visible or not.
func (m *Model) Len(queue string) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	q := m.mustQueue(queue)
	q.expire(m.now())
	return len(q.byID)
}

// NextVisible returns the earliest time at which one of the queues has a
// visible message. That may be in the past. It reports false if all are empty.
func (m *Model) NextVisible(queues ...string) (at time.Time, ok bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, queue := range queues {
		if next := m.mustQueue(queue).next(m.now()); next != nil && (!ok || next.visibleAt.Before(at)) {
			at, ok = next.visibleAt, true
		}
	}
	return at, ok
}

func (m *Model) mustQueue(queue string) *queue {
	q, ok := m.queues[path.Base(queue)]
	if !ok {
		panic("fakesqs: no queue " + queue)
	}
	return q
}

// receive takes up to limit visible messages, of maxBytes in all, and hides them.
func (m *Model) receive(q *queue, limit, maxBytes int, visibility time.Duration) []*message {
	now := m.now()
	var taken []*message
	for len(taken) < limit {
		msg := q.next(now)
		if msg == nil || msg.visibleAt.After(now) || len(msg.body) > maxBytes {
			break
		}
		q.remove(msg)
		if q.deadLetter != nil && msg.receives >= q.MaxReceives {
			// The time of sending stays, so retention keeps running.
			msg.source = ARN(q.Name)
			q.deadLetter.add(msg)
			continue
		}
		maxBytes -= len(msg.body)
		taken = append(taken, msg)
	}
	for _, msg := range taken {
		msg.receives++
		msg.firstReceived, msg.received, msg.visibleAt = cmp.Or(msg.firstReceived, now), now, now.Add(visibility)
		q.add(msg)
	}
	return taken
}
