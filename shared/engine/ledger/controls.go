package ledger

import (
	"context"
	"errors"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
)

const (
	countLifetime = 2 * time.Hour
	spendAttempts = 10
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

func (s *Store) hourKey(function cleanup.Function) Key {
	return Key{Partition: s.partition("hour", string(function), s.now().UTC().Format("2006-01-02T15")), Sort: "count"}
}

// Spent is how many targets have counted against this clock hour's cap.
func (s *Store) Spent(ctx context.Context, function cleanup.Function) (int, error) {
	key := s.hourKey(function)
	items, err := s.get(ctx, key)
	return int(items[key].Rank), err
}

// Room is what the hourly cap has for a target.
type Room int

// The answers of Spend.
const (
	NoRoom Room = iota
	HasRoom
	// LastRoom means that this target has filled the cap.
	LastRoom
)

// Spend counts a target against this clock hour's cap, once however often it is tried.
func (s *Store) Spend(ctx context.Context, function cleanup.Function, target cleanup.Ref, perHour int) (Room, error) {
	s.spending.Lock()
	defer s.spending.Unlock()
	for range spendAttempts {
		countKey := s.hourKey(function)
		markKey := Key{Partition: countKey.Partition, Sort: "target " + target.ID + " " + target.Organization}
		items, err := s.get(ctx, countKey, markKey)
		if err != nil {
			return NoRoom, err
		}
		if _, counted := items[markKey]; counted {
			return HasRoom, nil
		}
		// The count is the item's rank, so only one writer can take each number.
		count := s.item(countKey, countLifetime, nil)
		if count.Rank = items[countKey].Rank + 1; count.Rank > int64(perHour) {
			return NoRoom, nil
		}
		switch raised, err := s.table.Raise(ctx, s.now(), count, s.item(markKey, countLifetime, nil)); {
		case err != nil:
			return NoRoom, err
		case raised && count.Rank == int64(perHour):
			return LastRoom, nil
		case raised:
			return HasRoom, nil
		}
	}
	return NoRoom, &cleanup.Failure{
		Reason: cleanup.Throttled, Err: errors.New("other invocations kept changing the hourly count"),
	}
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
