package ledger

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/fanout"
	"github.com/sexton/sexton/shared/cleanup/gzipped"
)

const (
	// sortableTime has a fixed width, so that sort keys are in order of time.
	sortableTime = "2006-01-02T15:04:05.000000000Z"
	day          = 24 * time.Hour
	// daysAtOnce bounds both the calls in flight and the rows in memory.
	daysAtOnce = 8
)

// index names the partitions that hold one type of record.
type index struct{ byID, byDay string }

// Acts have partitions of their own, so that a CLI that knows only decisions cannot take one for a decision.
var (
	decisionIndex = index{byID: "history", byDay: "day"}
	actIndex      = index{byID: "acts", byDay: "acts-day"}
)

// file makes a record's items: one under its day, and one under each ID.
func (s *Store) file(in index, at time.Time, ids []string, sort string, data []byte) []Item {
	items := []Item{s.item(Key{Partition: s.dayPartition(in, at), Sort: sort}, s.retention, data)}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		if id != "" {
			items = append(items, s.item(Key{Partition: s.stackPartition(in.byID, id), Sort: sort}, s.retention, data))
		}
	}
	return items
}

func (s *Store) dayPartition(in index, t time.Time) string {
	return s.stackPartition(in.byDay, t.UTC().Format(time.DateOnly))
}

// Query selects records.
type Query struct {
	// ID is that of a target or an instance. Empty means all.
	ID string
	// Since and Until are both included. A zero Until sets no bound.
	Since, Until time.Time
}

// Records are in order of time.
type Records[T any] struct {
	Found []T
	// Unreadable says what is wrong with each row that was left out.
	Unreadable []error
}

// Decisions returns what was decided.
func (s *Store) Decisions(ctx context.Context, q Query) (records Records[cleanup.Decision], err error) {
	records.Unreadable, err = s.EachDecision(ctx, q, records.add)
	return records, err
}

// EachDecision is Decisions for more than should be held at once. It visits them in order of time.
func (s *Store) EachDecision(ctx context.Context, q Query, visit func(cleanup.Decision)) (unreadable []error, _ error) {
	return each(ctx, s, decisionIndex, q, func(d cleanup.Decision) {
		d.Scope = cmp.Or(d.Scope, s.home)
		visit(d)
	})
}

// Acts returns what people did.
func (s *Store) Acts(ctx context.Context, q Query) (records Records[Act], err error) {
	records.Unreadable, err = each(ctx, s, actIndex, q, records.add)
	return records, err
}

func (r *Records[T]) add(record T) { r.Found = append(r.Found, record) }

// History is Decisions for a caller that must not miss one: an unreadable row is an error.
func (s *Store) History(ctx context.Context, id string, since time.Time) ([]cleanup.Decision, error) {
	records, err := s.Decisions(ctx, Query{ID: id, Since: since})
	return records.Found, errors.Join(append(records.Unreadable, err)...)
}

func each[T any](ctx context.Context, s *Store, in index, q Query, visit func(T)) (unreadable []error, _ error) {
	from, end := q.Since.UTC().Format(sortableTime), q.Until.Add(time.Nanosecond).UTC().Format(sortableTime)
	for days := range slices.Chunk(s.partitions(in, q), daysAtOnce) {
		items, err := fanout.Concat(daysAtOnce, days, func(partition string) ([]Item, error) {
			return s.historyRows(ctx, partition, q)
		})
		if err != nil {
			return nil, err
		}
		for _, item := range items {
			if at := order(item); s.expired(item) || at < from || !q.Until.IsZero() && at >= end {
				continue
			}
			if record, err := unmarshalRecord[T](item); err != nil {
				unreadable = append(unreadable, err)
			} else {
				visit(record)
			}
		}
	}
	return unreadable, nil
}

// historyRows returns a partition's rows in order of time. It begins early, since an outcome has its intent's key.
func (s *Store) historyRows(ctx context.Context, partition string, q Query) ([]Item, error) {
	rows, err := s.table.Query(ctx, partition, q.Since.Add(-maxOutcomeDelay).UTC().Format(sortableTime))
	if err == nil && q.ID != "" {
		var outcomes []Item
		outcomes, err = s.outcomesOf(ctx, rows)
		rows = append(rows, outcomes...)
	}
	slices.SortFunc(rows, func(a, b Item) int { return cmp.Compare(order(a), order(b)) })
	return rows, err
}

// unmarshalRecord reads a row of the history, in either format.
func unmarshalRecord[T any](item Item) (record T, err error) {
	if item.Format < compressedFormat {
		return unmarshal[T](item)
	}
	if err := item.readableAs(compressedFormat); err != nil {
		return record, err
	}
	if item.Data, err = gzipped.Decompress(item.Data); err != nil {
		return record, item.unreadable(err)
	}
	item.Format = format
	return unmarshal[T](item)
}

func (s *Store) partitions(in index, q Query) []string {
	if q.ID != "" {
		return []string{s.stackPartition(in.byID, q.ID)}
	}
	// Rows keep the expiry that they were written with, so some outlive a retention that was shortened.
	first, last := s.now().Add(-s.factLifetime()), s.now()
	if q.Since.After(first) {
		first = q.Since
	}
	if !q.Until.IsZero() && q.Until.Before(last) {
		last = q.Until
	}
	var partitions []string
	for t := first.Truncate(day); !t.After(last); t = t.Add(day) {
		partitions = append(partitions, s.dayPartition(in, t))
	}
	return partitions
}
