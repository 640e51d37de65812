// Package fakeevents models EventBridge: it records what is published, and
// builds the events that AWS itself sends. It routes nothing.
package fakeevents

import (
	"cmp"
	"context"
	"encoding/json"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge/types"

	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
	"github.com/sexton/sexton/shared/testkit/sandbox/internal/ids"
	"github.com/sexton/sexton/shared/testkit/sandbox/wire"
)

const maxEntries = 10

// Model is one region of EventBridge. It is safe for concurrent use.
type Model struct {
	now func() time.Time
	ids ids.Sequence

	mu        sync.Mutex
	issued    uint64
	published []Event
}

// New returns a model on which nothing has been published.
func New(now func() time.Time) *Model { return &Model{now: now, ids: ids.In(ids.Home)} }

// Published returns the events that PutEvents accepted, oldest first.
func (m *Model) Published() []Event {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.published)
}

// Operations returns the calls that the model serves, so that a caller can add its own.
func (m *Model) Operations() map[string]wire.Operation {
	bus := func(in *eventbridge.PutEventsInput) gate.Call {
		name := "default"
		if len(in.Entries) > 0 {
			name = path.Base(cmp.Or(aws.ToString(in.Entries[0].EventBusName), name))
		}
		return gate.Call{Resource: m.ids.ARN("events", "event-bus/"+name)}
	}
	return map[string]wire.Operation{"PutEvents": wire.Op(m.PutEvents, bus)}
}

// PutEvents records the entries. A bad one fails alone, in a successful reply.
func (m *Model) PutEvents(
	_ context.Context, in *eventbridge.PutEventsInput, _ ...func(*eventbridge.Options),
) (*eventbridge.PutEventsOutput, error) {
	if len(in.Entries) == 0 || len(in.Entries) > maxEntries {
		return nil, wire.Errorf("ValidationException", "Value at 'entries' must have length from 1 to %d", maxEntries)
	}
	out := &eventbridge.PutEventsOutput{}
	for _, entry := range in.Entries {
		if code, message := refuse(entry); code != "" {
			out.FailedEntryCount++
			out.Entries = append(out.Entries, types.PutEventsResultEntry{ErrorCode: &code, ErrorMessage: &message})
			continue
		}
		e := m.event(*entry.Source, *entry.DetailType, json.RawMessage(*entry.Detail), entry.Resources...)
		e.Time = cmp.Or(aws.ToTime(entry.Time), e.Time)
		m.mu.Lock()
		m.published = append(m.published, e)
		m.mu.Unlock()
		out.Entries = append(out.Entries, types.PutEventsResultEntry{EventId: &e.ID})
	}
	return out, nil
}

func refuse(entry types.PutEventsRequestEntry) (code, message string) {
	var object map[string]json.RawMessage
	switch {
	case aws.ToString(entry.Source) == "" || aws.ToString(entry.DetailType) == "" || entry.Detail == nil:
		return "InvalidArgument", "Source, DetailType and Detail are required."
	case strings.HasPrefix(*entry.Source, "aws."):
		return "NotAuthorizedForSourceException", "Not authorized for the source."
	case json.Unmarshal([]byte(*entry.Detail), &object) != nil:
		return "MalformedDetail", "Detail is malformed."
	}
	return "", ""
}
