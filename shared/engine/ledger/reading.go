package ledger

import (
	"context"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/lists"
)

// Reading is all that a look needs of the ledger.
type Reading struct {
	Facts map[cleanup.FactKey]cleanup.Fact
	// Last has an entry for each target that was asked about.
	Last  map[cleanup.Ref]Row[LastDecision]
	Pause Row[Pause]
}

// Row is one item's value, which is zero if there is no item. An item that
// cannot be read has an error of its own, so that it spares the rest.
type Row[T any] struct {
	Value T
	Err   error
}

// Read gets facts, each target's last decision and the pause in one round trip.
func (s *Store) Read(
	ctx context.Context, function cleanup.Function, facts []cleanup.FactKey, targets []cleanup.Ref,
) (Reading, error) {
	pauseKey, countKey := s.pauseKey(function), s.hourKey(function)
	keys := append(lists.Map(facts, s.factKey), pauseKey, countKey)
	for _, target := range targets {
		keys = append(keys, s.lastDecisionKey(function, target))
	}
	items, err := s.fetch(ctx, keys)
	if err != nil {
		return Reading{}, err
	}
	s.counts.note(countKey, items[countKey].Rank)
	reading := Reading{
		Facts: s.factsIn(items, facts), Last: make(map[cleanup.Ref]Row[LastDecision], len(targets)),
		Pause: rowIn[Pause](items, pauseKey),
	}
	for _, target := range targets {
		reading.Last[target] = rowIn[LastDecision](items, s.lastDecisionKey(function, target))
	}
	return reading, nil
}

func rowIn[T any](items map[Key]Item, key Key) (row Row[T]) {
	if item, found := items[key]; found {
		row.Value, row.Err = unmarshal[T](item)
	}
	return row
}
