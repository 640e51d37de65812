package ledger

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
)

// Most deletions end moments after their intent is filed. Such an outcome gets one row, beside the intent's
// row in its day. A reader who finds the intent under an ID can work out that row's key.
const (
	outcomeSuffix = " outcome"
	// maxOutcomeDelay is how much later than its key says an outcome may be. Stored rows rely on it, so never lower it.
	maxOutcomeDelay = time.Minute
)

// Receipt shows that a decision has been filed whole. The zero value is for none.
type Receipt struct {
	time time.Time
	sort string
	ids  []string
}

// RecordOutcome is Record for a decision that may end the deletion which intent announced.
func (s *Store) RecordOutcome(ctx context.Context, intent Receipt, d cleanup.Decision, last LastDecision) error {
	if !intent.leadsTo(d) {
		return s.Record(ctx, d, last)
	}
	row := s.item(s.outcomeKey(intent.sort), s.retention, encodeDecision(d))
	row.Rank = d.Time.UnixNano()
	return s.putDecision(ctx, []Item{row}, d, last)
}

// leadsTo reports whether every query that should find d would come across the intent.
func (r Receipt) leadsTo(d cleanup.Decision) bool {
	delay := d.Time.Sub(r.time)
	return delay >= 0 && delay <= maxOutcomeDelay && d.Time.Truncate(day).Equal(r.time.Truncate(day)) &&
		slices.Equal(r.ids, idsOf(d))
}

func (s *Store) outcomeKey(intentSort string) Key {
	date, _, _ := strings.Cut(intentSort, "T")
	return Key{Partition: s.stackPartition(decisionIndex.byDay, date), Sort: intentSort + outcomeSuffix}
}

// outcomesOf fetches the outcomes that belong with an ID's rows.
func (s *Store) outcomesOf(ctx context.Context, rows []Item) ([]Item, error) {
	var keys []Key
	for _, row := range rows {
		if row.Format == compressedFormat {
			keys = append(keys, s.outcomeKey(row.Sort))
		}
	}
	if len(keys) == 0 {
		return nil, nil
	}
	return s.table.Get(ctx, keys)
}

// order is a history row's sort key, but with its record's own time. An outcome has that as its rank.
func order(row Item) string {
	if row.Rank == 0 {
		return row.Sort
	}
	_, rest, _ := strings.Cut(row.Sort, " ")
	return time.Unix(0, row.Rank).UTC().Format(sortableTime) + " " + rest
}
