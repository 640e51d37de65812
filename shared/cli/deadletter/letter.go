// Package deadletter reads, replays and drops dead letters. A letter leaves its
// queue only after it is safe somewhere else, so a kill at any point loses nothing.
package deadletter

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/engine/event"
	"github.com/sexton/sexton/shared/engine/queue"
)

// Undelivered is the reason of an event that EventBridge could not put on the work queue.
const Undelivered cleanup.Reason = "undelivered"

// Sender is what put a letter in the queue. Each has its own format.
type Sender string

// The senders.
const (
	Function          Sender = "function"
	EventBridge       Sender = "eventbridge"
	LambdaAsync       Sender = "lambda-async"
	LambdaDestination Sender = "lambda-destination"
	RedrivePolicy     Sender = "redrive-policy"
)

// Letter is a dead letter that has been understood as far as it can be.
type Letter struct {
	ID       string           `json:"id"`
	Function cleanup.Function `json:"function"`
	Sender   Sender           `json:"sender"`
	// Scope is the one that the body claims, or for a forward, the one that holds it.
	cleanup.Scope
	// Resource is the ID that the event names, and Instance the instance behind it.
	Resource string `json:"resource,omitempty"`
	Instance string `json:"instance,omitempty"`
	// Target is what failed, and Organization the URL of the server that holds it, if that is outside AWS.
	Target       string         `json:"target,omitempty"`
	Organization string         `json:"organization,omitempty"`
	Reason       cleanup.Reason `json:"reason"`
	Detail       string         `json:"detail"`
	// Status is the HTTP status of the server that refused, if one did.
	Status  int       `json:"status,omitempty"`
	Sent    time.Time `json:"sent,omitzero"`
	Expires time.Time `json:"expires,omitzero"`
	// Body is the message, unchanged.
	Body string `json:"body"`
}

// Names reports whether id is the letter's own, or that of a resource it is about.
func (l Letter) Names(id string) bool {
	return id != "" && slices.Contains([]string{l.ID, l.Resource, l.Instance, l.Target}, id)
}

// work is the body to put on the work queue: unwrapped, and with a new deadline.
func (l Letter) work() string {
	if wrapper, ok := unwrap(l.Body); ok {
		return event.Renew(string(wrapper.RequestPayload))
	}
	return event.Renew(l.Body)
}

// parse never fails: a letter that cannot be understood must still be listed.
func parse(address event.Address, body string, attributes map[string]string) Letter {
	l, _, _ := read(address, body, attributes)
	return l
}

// read also returns what the function would make of the letter's work.
func read(address event.Address, body string, attributes map[string]string) (Letter, event.Event, error) {
	l := Letter{Function: address.Function, Body: body}
	switch wrapper, wrapped := unwrap(body); {
	case attributes[queue.ReasonAttribute] != "":
		l.Sender, l.Reason = Function, cleanup.Reason(attributes[queue.ReasonAttribute])
		l.Detail, l.Target = attributes[queue.DetailAttribute], attributes[queue.TargetAttribute]
		l.Status, _ = strconv.Atoi(attributes[queue.StatusAttribute]) // absent if no server answered
	case attributes["RULE_ARN"] != "" || attributes["ERROR_CODE"] != "":
		l.Sender, l.Reason = EventBridge, Undelivered
		l.Detail = strings.Trim(attributes["ERROR_CODE"]+": "+attributes["ERROR_MESSAGE"], ": ")
	case attributes["RequestID"] != "" || attributes["ErrorMessage"] != "":
		status, _ := strconv.Atoi(attributes["ErrorCode"]) // as above
		l.Sender = LambdaAsync
		l.blameLambda(address.Spec, status, attributes["ErrorMessage"])
	case wrapped:
		l.Sender = LambdaDestination
		l.blameLambda(address.Spec, wrapper.ResponseContext.StatusCode, wrapper.message())
	default:
		l.Sender, l.Reason = RedrivePolicy, cleanup.Crashed
		l.Detail = "the function never answered for this message; its log may say why"
	}
	// An event that cannot be used may still name its resource.
	work := []byte(l.work())
	if claimed := event.ScopeOf(work); claimed.Plausible() {
		l.Scope = claimed
	}
	e, err := address.Parse(work)
	l.Resource, l.Instance = e.Work.ID, e.Work.Instance
	l.Organization = cmp.Or(attributes[queue.OrganizationAttribute], e.Work.Organization)
	return l, e, err
}

func (l *Letter) blameLambda(spec cleanup.Spec, status int, message string) {
	l.Reason, l.Detail = cleanup.Crashed, message
	code, rest, found := strings.Cut(message, ": ")
	if help, _ := (cleanup.Catalog{spec}).Reason(cleanup.Reason(code)); found && help.Outcome == cleanup.Failed {
		l.Reason, l.Detail = cleanup.Reason(code), rest
	} else if status == http.StatusTooManyRequests {
		l.Reason = cleanup.Throttled
	}
	// Lambda says 200 for every invocation that ran, however it ended.
	if status != http.StatusOK {
		l.Status = status
	}
}

// destinationRecord is what Lambda sends to an on-failure destination.
type destinationRecord struct {
	RequestContext  *struct{ Condition string }
	RequestPayload  json.RawMessage
	ResponseContext struct{ StatusCode int }
	ResponsePayload json.RawMessage
}

func unwrap(body string) (destinationRecord, bool) {
	var record destinationRecord
	if !strings.Contains(body, `"requestPayload"`) {
		return record, false // without the cost of a parse
	}
	err := json.Unmarshal([]byte(body), &record)
	return record, err == nil && record.RequestContext != nil && len(record.RequestPayload) > 0
}

func (r destinationRecord) message() string {
	var failure struct{ ErrorMessage string }
	_ = json.Unmarshal(r.ResponsePayload, &failure) // a function that never ran left no payload
	return cmp.Or(failure.ErrorMessage, r.RequestContext.Condition)
}
