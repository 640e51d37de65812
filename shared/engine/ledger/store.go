package ledger

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/lists"
)

// Items outlive upgrades, so every version ever written must be read.
const (
	// format is the version of every item but a decision.
	format = 1
	// compressedFormat is that of a decision. Its JSON is gzipped, and its outcome may be filed only under its day.
	compressedFormat = 2
)

// Store is the ledger as one scope sees it. Facts, last decisions and sweep
// positions are the scope's own. History, the pause and the cap are the stack's.
type Store struct {
	table       Table
	home, scope cleanup.Scope
	now         func() time.Time
	// retention is how long decisions and acts are kept.
	retention time.Duration
	counts    *counts
}

// New returns the ledger kept in table. With a nil table it is always empty,
// and refuses writes.
func New(table Table, account, region string, now func() time.Time) *Store {
	if table == nil {
		table = noTable{}
	}
	home := cleanup.Scope{Account: account, Region: region}
	return &Store{table: table, home: home, scope: home, now: now, retention: cleanup.Retention, counts: &counts{}}
}

// Keeping sets how long the ledger keeps what it writes. Zero leaves the default.
func (s *Store) Keeping(retention time.Duration) *Store {
	s.retention = cmp.Or(retention, cleanup.Retention)
	return s
}

// factLifetime follows the retention upwards only, since the cleaners' proofs rest on facts.
func (s *Store) factLifetime() time.Duration { return max(s.retention, cleanup.Retention) }

// In returns the same ledger as another scope sees it.
func (s *Store) In(scope cleanup.Scope) *Store {
	other := *s
	other.scope = scope
	return &other
}

func (s *Store) partition(parts ...string) string {
	return s.scope.Path() + "/" + strings.Join(parts, "/")
}

func (s *Store) stackPartition(parts ...string) string { return s.In(s.home).partition(parts...) }

// item makes a row that lasts for the given time, or for ever if that is zero.
func (s *Store) item(key Key, lasts time.Duration, data []byte) Item {
	item := Item{Key: key, Format: format, Data: data}
	if lasts != 0 {
		item.Expires = s.now().Add(lasts)
	}
	return item
}

// get is fetch for a caller that can do nothing unless every item is readable.
func (s *Store) get(ctx context.Context, keys ...Key) (map[Key]Item, error) {
	items, err := s.fetch(ctx, keys)
	for _, item := range items {
		err = cmp.Or(err, item.readable())
	}
	return items, err
}

// fetch returns those of the items that exist and have not expired.
func (s *Store) fetch(ctx context.Context, keys []Key) (map[Key]Item, error) {
	if len(keys) == 0 {
		return map[Key]Item{}, nil
	}
	// DynamoDB refuses a batch that names a key twice.
	items, err := s.table.Get(ctx, lists.Distinct(keys))
	byKey := make(map[Key]Item, len(items))
	for _, item := range items {
		if !s.expired(item) {
			byKey[item.Key] = item
		}
	}
	return byKey, err
}

// expired is needed because DynamoDB deletes expired items days late.
func (s *Store) expired(item Item) bool {
	return !item.Expires.IsZero() && !item.Expires.After(s.now())
}

// readable refuses an item that this release cannot be sure to read right.
func (item Item) readable() error { return item.readableAs(format) }

func (item Item) readableAs(version int) error {
	switch {
	case item.Format != version:
		return item.unreadable(fmt.Errorf("it has format %d, and this release reads %d", item.Format, version))
	case item.Damaged != "":
		return item.unreadable(fmt.Errorf("its attribute %s is missing or has the wrong type", item.Damaged))
	}
	return nil
}

func (item Item) unreadable(why error) error {
	return cleanup.Permanent(cleanup.BadReply,
		"ledger item %s %s is %w: %w", item.Partition, item.Sort, cleanup.ErrUnreadable, why)
}

func marshal[T any](value T) []byte {
	return cleanup.NewFact(cleanup.FactKey{}, 0, value).Value
}

func unmarshal[T any](item Item) (T, error) {
	var value T
	if err := item.readable(); err != nil {
		return value, err
	}
	if err := json.Unmarshal(item.Data, &value); err != nil {
		return value, item.unreadable(err)
	}
	return value, nil
}

// read returns one item's value, or the zero value if there is none.
func read[T any](ctx context.Context, s *Store, key Key) (T, error) {
	items, err := s.fetch(ctx, []Key{key})
	row := rowIn[T](items, key)
	return row.Value, cmp.Or(err, row.Err)
}

type noTable struct{}

var errNoTable = cleanup.Permanent(cleanup.Rejected, "there is no ledger: SEXTON_TABLE is not set")

func (noTable) Get(context.Context, []Key) ([]Item, error)              { return nil, nil }
func (noTable) Query(context.Context, string, string) ([]Item, error)   { return nil, nil }
func (noTable) Put(context.Context, []Item) error                       { return errNoTable }
func (noTable) Raise(context.Context, time.Time, ...Item) (bool, error) { return false, errNoTable }

func (noTable) QuerySome(context.Context, string, string, int) ([]Item, error) { return nil, nil }
