package rig

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sexton/sexton/shared/cleaners/builder"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/instance"
	"github.com/sexton/sexton/shared/engine/function"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakesqs"
)

// maxRounds turns work that never stops into an error.
const maxRounds = 5000

// Send queues a body for a function, as its rule would.
func (r *Rig) Send(name cleanup.Function, body string) {
	r.SQS.Send(r.Functions[name].Work, body)
}

// Terminate ends an instance and announces it.
func (r *Rig) Terminate(instanceID string) {
	r.EC2.Terminate(instanceID)
	r.AnnounceTermination(instanceID)
}

// AnnounceTermination queues a termination event, dated now, for each function that takes one.
func (r *Rig) AnnounceTermination(instanceID string) { r.AnnounceState(instanceID, "terminated") }

// AnnounceState queues an instance's state change, dated now, for each function whose rule passes it.
func (r *Rig) AnnounceState(instanceID, state string) {
	event := r.Events.InstanceState(instanceID, state).String()
	for _, name := range r.Names() {
		if slices.ContainsFunc(r.Functions[name].Spec.Triggers, func(t cleanup.Trigger) bool {
			return t.DetailType == instance.Entering().DetailType && slices.Contains(t.States, state)
		}) {
			r.Send(name, event)
		}
	}
}

// AnnounceImage queues an image's state change, dated now.
func (r *Rig) AnnounceImage(imageID, state string) {
	r.Send(builder.Function, r.Events.ImageState(imageID, state).String())
}

// Sweep queues the Scheduled Event for the named functions, or for all.
func (r *Rig) Sweep(names ...cleanup.Function) {
	if len(names) == 0 {
		names = r.Names()
	}
	for _, name := range names {
		r.Send(name, r.Events.Scheduled().String())
	}
}

// Invoke calls a function directly with one bare event.
func (r *Rig) Invoke(ctx context.Context, name cleanup.Function, event []byte) ([]function.Result, error) {
	payload, err := r.Functions[name].invoke(ctx, event)
	if err != nil {
		return nil, err
	}
	var reply function.Reply
	if err := json.Unmarshal(payload, &reply); err != nil {
		return nil, err
	}
	return reply.Results, nil
}

func (d *Deployed) invoke(ctx context.Context, payload []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, d.Spec.Lambda.Timeout)
	defer cancel()
	return d.Invoke(ctx, payload)
}

// Deliver gives a function one batch from its queue, if anything is due.
func (r *Rig) Deliver(ctx context.Context, name cleanup.Function) (fakesqs.Delivery, error) {
	d := r.Functions[name]
	return r.SQS.Deliver(ctx, d.Work, d.Spec.Lambda.Batch, d.invoke)
}

// Drain delivers all that is due now, and leaves the clock alone.
func (r *Rig) Drain(ctx context.Context) error { return r.RunFor(ctx, 0) }

// RunFor moves the clock on by d, and delivers each message when it falls due.
func (r *Rig) RunFor(ctx context.Context, d time.Duration) error {
	end := r.Clock.Now().Add(d)
	err := r.runUntil(ctx, end)
	r.Clock.AdvanceTo(end)
	return err
}

// Settle moves the clock on, only as far as it must, until the work queues are empty.
func (r *Rig) Settle(ctx context.Context) error {
	if err := r.runUntil(ctx, r.Clock.Now().Add(48*time.Hour)); err != nil {
		return err
	}
	if _, waiting := r.nextDue(); waiting {
		return errors.New("work is still queued after 48 hours")
	}
	return nil
}

func (r *Rig) nextDue() (time.Time, bool) {
	var queues []string
	for _, d := range r.Functions {
		queues = append(queues, d.Work)
	}
	return r.SQS.NextVisible(queues...)
}

func (r *Rig) runUntil(ctx context.Context, end time.Time) error {
	for range maxRounds {
		due, waiting := r.nextDue()
		if !waiting || due.After(end) && due.After(r.Clock.Now()) {
			return nil
		}
		r.Clock.AdvanceTo(due)
		for _, name := range r.Names() {
			if _, err := r.Deliver(ctx, name); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
	}
	return fmt.Errorf("work is still queued after %d rounds", maxRounds)
}

// DeadLetters returns what lies in a function's dead-letter queue.
func (r *Rig) DeadLetters(name cleanup.Function) []fakesqs.Message {
	return r.SQS.Messages(r.Functions[name].DeadLetter)
}
