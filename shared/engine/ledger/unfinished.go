package ledger

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/lists"
)

// unfinishedLifetime is as long as a dead letter can wait for its replay.
const unfinishedLifetime = 14 * day

// Unfinished is a deletion that was announced, and has not been seen to end. Once its target
// is gone no listing shows it, so only this list can lead another look there.
type Unfinished struct {
	Target   cleanup.Ref `json:"target"`
	Instance string      `json:"instance,omitempty"`
}

func (s *Store) unfinishedKey(function cleanup.Function, target cleanup.Ref) Key {
	return Key{
		Partition: s.partition("unfinished", string(function)),
		Sort:      fmt.Sprintf("%s %s %s", target.Kind, target.ID, target.Organization),
	}
}

// unfinishedChange is what a decision changes in the list, if anything.
func (s *Store) unfinishedChange(d cleanup.Decision) []Item {
	switch {
	case d.Outcome == cleanup.Waiting && d.Reason == cleanup.Deleting:
		return []Item{s.unfinishedRow(d)}
	case d.Outcome == cleanup.Cleaned:
		return []Item{removal(s.unfinishedKey(d.Function, d.Target), s.now())}
	}
	return nil
}

func (s *Store) unfinishedRow(d cleanup.Decision) Item {
	deletion := Unfinished{Target: d.Target, Instance: d.Instance}
	return s.item(s.unfinishedKey(d.Function, d.Target), unfinishedLifetime, marshal(deletion))
}

func removal(key Key, now time.Time) Item { return Item{Key: key, Expires: now, Remove: true} }

// Unfinished lists a function's unfinished deletions. It leaves out an unreadable row, on which no proof rests.
func (s *Store) Unfinished(ctx context.Context, function cleanup.Function) ([]Unfinished, error) {
	items, err := s.table.Query(ctx, s.unfinishedKey(function, cleanup.Ref{}).Partition, "")
	var all []Unfinished
	for _, item := range slices.DeleteFunc(items, s.expired) {
		if deletion, err := unmarshal[Unfinished](item); err == nil && deletion.Target.ID != "" {
			all = append(all, deletion)
		}
	}
	return all, err
}

// Forget takes deletions off the list.
func (s *Store) Forget(ctx context.Context, function cleanup.Function, deletions []Unfinished) error {
	if len(deletions) == 0 {
		return nil
	}
	return s.table.Put(ctx, lists.Map(deletions, func(u Unfinished) Item {
		return removal(s.unfinishedKey(function, u.Target), s.now())
	}))
}
