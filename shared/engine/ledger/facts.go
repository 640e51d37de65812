package ledger

import (
	"context"

	"github.com/sexton/sexton/shared/cleanup"
)

func (s *Store) factKey(key cleanup.FactKey) Key {
	return Key{Partition: s.partition("fact", key.Subject), Sort: key.Name}
}

func fact(subject string, item Item) cleanup.Fact {
	return cleanup.Fact{
		FactKey: cleanup.FactKey{Subject: subject, Name: item.Sort},
		Value:   item.Data, Rank: item.Rank, Expires: item.Expires,
	}
}

// Get implements cleanup.Facts.
func (s *Store) Get(
	ctx context.Context, keys []cleanup.FactKey, _ ...cleanup.Ref,
) (map[cleanup.FactKey]cleanup.Fact, error) {
	rows := make([]Key, len(keys))
	for i, key := range keys {
		rows[i] = s.factKey(key)
	}
	items, err := s.get(ctx, rows...)
	facts := make(map[cleanup.FactKey]cleanup.Fact, len(items))
	for i, key := range keys {
		if item, found := items[rows[i]]; found {
			facts[key] = fact(key.Subject, item)
		}
	}
	return facts, err
}

// All implements cleanup.Facts.
func (s *Store) All(ctx context.Context, subject string) ([]cleanup.Fact, error) {
	items, err := s.current(s.table.Query(ctx, s.partition("fact", subject), ""))
	facts := make([]cleanup.Fact, len(items))
	for i, item := range items {
		facts[i] = fact(subject, item)
	}
	return facts, err
}

// Put implements cleanup.Facts.
func (s *Store) Put(ctx context.Context, f cleanup.Fact) (bool, error) {
	item := s.item(s.factKey(f.FactKey), s.factLifetime(), f.Value)
	item.Rank = f.Rank
	return s.table.Raise(ctx, s.now(), item)
}
