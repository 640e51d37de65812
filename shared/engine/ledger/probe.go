package ledger

import (
	"context"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
)

// Probe makes each kind of call that a function needs besides Get. The one row that it writes has already expired.
func (s *Store) Probe(ctx context.Context, function cleanup.Function) error {
	row := s.item(Key{Partition: s.partition("probe"), Sort: string(function)}, -time.Second, nil)
	if _, err := s.table.Query(ctx, row.Partition, ""); err != nil {
		return err
	}
	if err := s.table.Put(ctx, []Item{row}); err != nil {
		return err
	}
	_, err := s.table.Raise(ctx, s.now(), row)
	return err
}
