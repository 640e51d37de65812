// Package ledger keeps what Sexton must not forget: decisions, the cleaners'
// facts, hourly counts, the pause and each sweep's position.
package ledger

import (
	"context"
	"errors"
	"time"
)

// Key names an item.
type Key struct {
	Partition string
	Sort      string
}

// Item is one row of the table.
type Item struct {
	Key
	Format int
	Rank   int64
	// Expires is zero for an item that stays.
	Expires time.Time
	Data    []byte
	// Damaged names an attribute that a row which was read lacks, or has with the wrong type.
	Damaged string
	// Remove makes Put delete the row.
	Remove bool
}

// Table is the storage under a Store. Reads are consistent, and may return
// items that have expired.
type Table interface {
	Get(ctx context.Context, keys []Key) ([]Item, error)
	// Query returns a partition's items whose sort key is not below from, in order.
	Query(ctx context.Context, partition, from string) ([]Item, error)
	// QuerySome is Query, but stops early once it has limit items or more.
	QuerySome(ctx context.Context, partition, from string, limit int) ([]Item, error)
	// Put may write only some of the items: see ErrPartlyWritten.
	Put(ctx context.Context, items []Item) error
	// Raise writes all of the items or none, and reports which. It writes none
	// if any would replace an unexpired item of equal or higher rank.
	Raise(ctx context.Context, now time.Time, items ...Item) (bool, error)
}

// ErrPartlyWritten means that a write failed after DynamoDB had taken some of its rows.
// That happens when one partition is throttled.
var ErrPartlyWritten = errors.New("only some of the rows were written")
