package simulation

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/sexton/sexton/shared/engine/ledger"
	"github.com/sexton/sexton/shared/tests/simulation/truth"
)

// maxItem is DynamoDB's limit.
const maxItem = 400 << 10

const (
	snapshotPrefix = "snapshot "
	saveSnapshot   = "Raise a snapshot"
	saveEvidence   = "Raise an owner's evidence"
)

// rows is a table's content, by partition and sort key. Expired items stay, as
// they do for days in DynamoDB.
type rows map[string]map[string]ledger.Item

func (r rows) put(item ledger.Item) {
	if r[item.Partition] == nil {
		r[item.Partition] = map[string]ledger.Item{}
	}
	r[item.Partition][item.Sort] = item
}

// table is the ledger's table as one invocation reaches it.
type table struct{ *invocation }

func (t table) Get(ctx context.Context, keys []ledger.Key) (items []ledger.Item, err error) {
	err = t.classified(ctx, reading("ledger", "Get"), func(truth.Call) error {
		for _, key := range keys {
			if item, found := t.rows[key.Partition][key.Sort]; found {
				items = append(items, item)
			}
		}
		return nil
	})
	return unless(err, items)
}

func (t table) Query(ctx context.Context, partition, from string) (items []ledger.Item, err error) {
	err = t.classified(ctx, reading("ledger", "Query"), func(truth.Call) error {
		for _, item := range t.rows[partition] {
			if item.Sort >= from {
				items = append(items, item)
			}
		}
		slices.SortFunc(items, func(a, b ledger.Item) int { return strings.Compare(a.Sort, b.Sort) })
		return nil
	})
	return unless(err, items)
}

func (t table) QuerySome(ctx context.Context, partition, from string, limit int) ([]ledger.Item, error) {
	items, err := t.Query(ctx, partition, from)
	return items[:min(len(items), limit)], err
}

func (t table) Put(ctx context.Context, items []ledger.Item) error {
	return t.classified(ctx, operation{service: "ledger", name: "Put"}, func(d truth.Call) error {
		for _, item := range items {
			// A batch write is not atomic.
			if d.Answered || t.chance(70) {
				t.rows.put(item)
			}
		}
		return nil
	})
}

func (t table) Raise(ctx context.Context, at time.Time, items ...ledger.Item) (raised bool, err error) {
	op := operation{service: "ledger", name: "Raise"}
	switch name := items[0].Sort; {
	case strings.HasPrefix(name, snapshotPrefix):
		op.name = saveSnapshot
	case strings.HasPrefix(name, "alive "):
		op.name = saveEvidence
	}
	err = t.classified(ctx, op, func(truth.Call) error {
		for _, item := range items {
			if len(item.Data) > maxItem {
				return errors.New("the item is too large")
			}
			if old, found := t.rows[item.Partition][item.Sort]; found && old.Rank >= item.Rank &&
				(old.Expires.IsZero() || old.Expires.After(at)) {
				return nil
			}
		}
		for _, item := range items {
			t.rows.put(item)
			t.noteSnapshot(item)
			if item.Sort == "clearing" {
				t.fileSystemOf[path.Base(item.Partition)].BeginsClearing()
			}
		}
		raised = true
		return nil
	})
	return unless(err, raised)
}

// noteSnapshot tells the checker which key a stored snapshot would restore.
func (w *world) noteSnapshot(item ledger.Item) {
	name, isSnapshot := strings.CutPrefix(item.Sort, snapshotPrefix)
	if !isSnapshot {
		return
	}
	var snapshot struct{ PublicKey string }
	if err := w.unpack(item, &snapshot); err != nil {
		w.truth.Violate("the %s is unreadable: %v", item.Sort, err)
	}
	for _, r := range w.truth.Registrations {
		if r.Organization+" "+r.Name == name {
			r.Snapshots = append(r.Snapshots, w.keys[snapshot.PublicKey])
		}
	}
}

// unpack reads a row's gzipped JSON without the product's help.
func (w *world) unpack(item ledger.Item, into any) error {
	if err := w.unzip.Reset(bytes.NewReader(item.Data)); err != nil {
		return err
	}
	return json.NewDecoder(&w.unzip).Decode(into)
}

// unless hides the reply of a call that failed.
func unless[T any](err error, reply T) (T, error) {
	if err != nil {
		var none T
		return none, err
	}
	return reply, nil
}

// recordedTargets lists, in order, the targets whose own history says that they were to be deleted.
func (w *world) recordedTargets() []string {
	var targets []string
	for partition, items := range w.rows {
		for _, item := range items {
			var decision struct {
				Target struct{ ID string }
				Steps  []string
			}
			if strings.Contains(partition, "/history/") && w.unpack(item, &decision) == nil &&
				len(decision.Steps) > 0 && strings.HasSuffix(partition, decision.Target.ID) {
				targets = append(targets, decision.Target.ID)
			}
		}
	}
	slices.Sort(targets)
	return slices.Compact(targets)
}

// lastingRows counts the items that outlive a day. The others are hourly counts.
func (w *world) lastingRows() int {
	n := 0
	for _, items := range w.rows {
		for _, item := range items {
			if item.Expires.IsZero() || time.Until(item.Expires) > day {
				n++
			}
		}
	}
	return n
}
