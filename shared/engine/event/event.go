// Package event reads what arrives at a function: EventBridge events, and the
// messages in which Sexton's own work waits.
package event

import (
	"bytes"
	"encoding/json"
	"slices"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
)

// MaxSize is the largest event that is read. A real one is under 1 KiB.
const MaxSize = 256 << 10

const (
	instanceChange = "EC2 Instance State-change Notification"
	imageChange    = "EC2 AMI State Change"
	scheduled      = "Scheduled Event"
	healthCheck    = "Sexton Check"
)

// CheckRequest is the event that asks a function for its health checks.
const CheckRequest = `{"source":"sexton","detail-type":"` + healthCheck + `"}`

// Address is the function that an event is meant for.
type Address struct {
	Function cleanup.Function `json:"function"`
	Account  string           `json:"account"`
	Region   string           `json:"region"`
}

// Event is a body that has been understood.
type Event struct {
	Work cleanup.Work
	// Ignored holds the state of a well-formed event that calls for no work.
	Ignored string
	// Check is set for a request for health checks.
	Check bool
}

// envelope has the keys of an EventBridge event and of a work message.
type envelope struct {
	Version    *int            `json:"sexton"`
	Source     string          `json:"source"`
	DetailType string          `json:"detail-type"`
	Account    string          `json:"account"`
	Region     string          `json:"region"`
	Time       string          `json:"time"`
	Detail     json.RawMessage `json:"detail"`
}

// Parse reads a body that was delivered to this address. Every error is a
// permanent failure. With an error, the Event still names the resource if the
// body did.
func (a Address) Parse(body []byte) (Event, error) {
	env, body, err := open(body)
	if err != nil {
		return Event{}, err
	}
	if env.Version != nil {
		work, err := a.parseWork(*env.Version, body)
		return Event{Work: work}, err
	}
	switch env.DetailType {
	case healthCheck:
		return Event{Check: true}, nil
	case scheduled:
		sweep := Event{Work: cleanup.Work{Ref: a.sweepRef(), Origin: cleanup.FromSweep}}
		if env.Account == "" {
			// A sweep takes nothing on the event's word, so a hand-written one may leave this out.
			return sweep, nil
		}
		return sweep, a.owns(env.Account, env.Region)
	case instanceChange, imageChange:
		return a.parseChange(env)
	case "":
		return Event{}, cleanup.Permanent(cleanup.UnknownEvent, "not an EventBridge event: it has no detail-type")
	}
	return Event{}, cleanup.Permanent(cleanup.UnknownEvent, "unknown event type %.80q", env.DetailType)
}

// sweepRef names the sweep of the function at this address.
func (a Address) sweepRef() cleanup.Ref {
	return cleanup.Ref{Kind: cleanup.Sweep, ID: string(a.Function)}
}

func open(body []byte) (envelope, []byte, error) {
	if len(body) > MaxSize {
		return envelope{}, nil, cleanup.Permanent(cleanup.UnreadableEvent, "the event has %d bytes, and the limit is %d", len(body), MaxSize)
	}
	body = bytes.TrimPrefix(body, []byte("\ufeff"))
	var env envelope
	if err := json.Unmarshal(body, &env); err != nil {
		return envelope{}, nil, cleanup.Permanent(cleanup.UnreadableEvent, "the body is not a JSON event: %w", err)
	}
	return env, body, nil
}

func (a Address) parseChange(env envelope) (Event, error) {
	// Go matches keys in any case, so State serves both "state" and "State".
	var detail struct {
		InstanceID string `json:"instance-id"`
		ImageID    string `json:"ImageId"`
		State      string `json:"state"`
	}
	if err := json.Unmarshal(env.Detail, &detail); err != nil {
		return Event{}, cleanup.Permanent(cleanup.UnreadableEvent, "the event's detail is missing or unreadable: %w", err)
	}
	ref := cleanup.Ref{Kind: cleanup.Instance, ID: detail.InstanceID}
	if env.DetailType == imageChange {
		ref = cleanup.Ref{Kind: cleanup.Image, ID: detail.ImageID}
	}
	if err := ref.Validate(); err != nil {
		return Event{}, cleanup.Permanent(cleanup.MalformedID, "%w", err)
	}
	e := Event{Work: cleanup.Work{Ref: ref, Origin: cleanup.FromEvent}}

	sub := subscriptions[a.Function]
	if env.Source != "aws.ec2" || env.DetailType != sub.detailType {
		return e, cleanup.Permanent(cleanup.UnknownEvent, "%s does not take %q from %.40q", a.Function, env.DetailType, env.Source)
	}
	if err := a.owns(env.Account, env.Region); err != nil {
		return e, err
	}
	var err error
	if e.Work.EventTime, err = time.Parse(time.RFC3339, env.Time); err != nil || e.Work.EventTime.IsZero() {
		return e, cleanup.Permanent(cleanup.UnreadableEvent, "the event's time %.40q is not like 2026-01-31T12:00:00Z", env.Time)
	}
	if !slices.Contains(knownStates[env.DetailType], detail.State) {
		return e, cleanup.Permanent(cleanup.UnreadableEvent, "%.40q is not a state of an %s", detail.State, ref.Kind)
	}
	if !slices.Contains(sub.states, detail.State) {
		e.Ignored = detail.State
	}
	return e, nil
}

// owns refuses a foreign event, whose resource would read here as long gone.
func (a Address) owns(account, region string) error {
	if account != a.Account {
		return cleanup.Permanent(cleanup.WrongAccount, "the event is from account %.20q, and this stack covers %s", account, a.Account)
	}
	if region != a.Region {
		return cleanup.Permanent(cleanup.WrongRegion, "the event is from region %.30q, and this stack covers %s", region, a.Region)
	}
	return nil
}

type subscription struct {
	detailType string
	states     []string
	// kinds are the resources that the function's work can name.
	kinds []cleanup.Kind
}

var subscriptions = map[cleanup.Function]subscription{
	cleanup.TerminateBuilder: {imageChange, []string{"available", "failed"},
		[]cleanup.Kind{cleanup.Image, cleanup.Instance}},
	cleanup.DeregisterChef: {instanceChange, []string{"terminated", "shutting-down"},
		[]cleanup.Kind{cleanup.Instance, cleanup.Node, cleanup.Client}},
	cleanup.ClearEfs: {instanceChange, []string{"terminated"},
		[]cleanup.Kind{cleanup.Instance, cleanup.FileSystem, cleanup.AccessPoint}},
}

var knownStates = map[string][]string{
	instanceChange: {"pending", "running", "stopping", "stopped", "shutting-down", "terminated"},
	imageChange:    {"pending", "available", "failed", "deregistered", "disabled", "invalid", "transient", "error"},
}

// Takes reports whether the function can work on this kind of resource.
func Takes(function cleanup.Function, kind cleanup.Kind) bool {
	return slices.Contains(subscriptions[function].kinds, kind)
}
