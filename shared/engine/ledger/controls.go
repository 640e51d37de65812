package ledger

import (
	"context"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
)

// Pause is an operator's order to stop deleting.
type Pause struct {
	Paused bool      `json:"paused"`
	By     string    `json:"by"`
	At     time.Time `json:"at"`
}

func (s *Store) controlKey(function cleanup.Function, name string) Key {
	return Key{Partition: s.partition("control", string(function)), Sort: name}
}

// Pause reads whether the function is paused.
func (s *Store) Pause(ctx context.Context, function cleanup.Function) (Pause, error) {
	return read[Pause](ctx, s, s.controlKey(function, "pause"))
}

// SetPause pauses or resumes the function, and records who did.
func (s *Store) SetPause(ctx context.Context, function cleanup.Function, paused bool, by string) error {
	pause := Pause{Paused: paused, By: by, At: s.now().UTC()}
	act := Act{Function: function, Verb: Resumed, Caller: by, Detail: "let deletes go on"}
	if paused {
		act.Verb, act.Detail = Paused, "stopped all deletes"
	}
	return s.table.Put(ctx, append(s.actItems(act), s.item(s.controlKey(function, "pause"), 0, marshal(pause))))
}

// Place is a point in a sweep's listing: a page, and the last target taken from it.
type Place struct {
	Cursor string `json:"cursor,omitempty"`
	After  string `json:"after,omitempty"`
}

// Position is how far a function's sweep has come.
type Position struct {
	Place
	// Started is when the sweep under way began, and zero between sweeps.
	Started time.Time `json:"started,omitzero"`
	// Budget is how many more capped targets that sweep may queue.
	Budget int `json:"budget,omitempty"`
	// WrapTo is the last target of the sweep before. A sweep that reaches the
	// end of the listing wraps round, and goes on as far as this.
	WrapTo  string `json:"wrapTo,omitempty"`
	Wrapped bool   `json:"wrapped,omitempty"`
}

// Position reads the sweep's position.
func (s *Store) Position(ctx context.Context, function cleanup.Function) (Position, error) {
	return read[Position](ctx, s, s.controlKey(function, "sweep"))
}

// SetPosition saves the sweep's position. Overlapping sweeps may move it back,
// which only repeats some looks.
func (s *Store) SetPosition(ctx context.Context, function cleanup.Function, position Position) error {
	return s.table.Put(ctx, []Item{s.item(s.controlKey(function, "sweep"), cleanup.Retention, marshal(position))})
}
