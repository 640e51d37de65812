package ledger

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
)

const (
	// maxSteps keeps a file system's thousands of steps out of an item. The log has them all.
	maxSteps = 50
	// sortableTime has a fixed width, so that sort keys are in order of time.
	sortableTime = "2006-01-02T15:04:05.000000000Z"
	day          = 24 * time.Hour
)

// LastDecision sums up what was last recorded about a target, so that a decision
// is written only when it differs.
type LastDecision struct {
	Instance string          `json:"instance,omitempty"`
	Outcome  cleanup.Outcome `json:"outcome"`
	Reason   cleanup.Reason  `json:"reason"`
	// Intent identifies a deletion that was announced and is not known to be over.
	Intent string `json:"intent,omitempty"`
	// Proof is the reason that was given for it.
	Proof cleanup.Reason `json:"proof,omitempty"`
	// Serial orders decisions made in the same instant.
	Serial int `json:"serial"`
}

func (s *Store) lastDecisionKey(function cleanup.Function, target cleanup.Ref) Key {
	return Key{
		Partition: s.partition("standing", target.ID),
		Sort:      fmt.Sprintf("%s %s %s", function, target.Kind, target.Organization),
	}
}

// LastDecisions returns the last decision about each target that has one.
func (s *Store) LastDecisions(
	ctx context.Context, function cleanup.Function, targets []cleanup.Ref,
) (map[cleanup.Ref]LastDecision, error) {
	keys := make([]Key, len(targets))
	for i, target := range targets {
		keys[i] = s.lastDecisionKey(function, target)
	}
	items, err := s.get(ctx, keys...)
	if err != nil {
		return nil, err
	}
	lasts := make(map[cleanup.Ref]LastDecision, len(items))
	for i, target := range targets {
		if item, found := items[keys[i]]; found {
			if lasts[target], err = unmarshal[LastDecision](item); err != nil {
				return nil, err
			}
		}
	}
	return lasts, nil
}

// Record files a decision under its target, its instance and its day.
func (s *Store) Record(ctx context.Context, d cleanup.Decision, last LastDecision) error {
	if extra := len(d.Steps) - maxSteps; extra > 0 {
		d.Steps = append(slices.Clone(d.Steps[:maxSteps]), fmt.Sprintf("and %d more, listed in the function's log", extra))
	}
	d.Taken, d.Outlook = ends(d.Taken), ends(d.Outlook)
	partitions := []string{s.partition("history", d.Target.ID), s.dayPartition(d.Time)}
	if d.Instance != "" && d.Instance != d.Target.ID {
		partitions = append(partitions, s.partition("history", d.Instance))
	}
	sort := fmt.Sprintf("%s %06d %s %s %s",
		d.Time.UTC().Format(sortableTime), last.Serial, d.Function, d.Target.ID, d.Target.Organization)
	data := marshal(d)
	var items []Item
	for _, partition := range partitions {
		items = append(items, s.item(Key{Partition: partition, Sort: sort}, cleanup.Retention, data))
	}
	items = append(items, s.item(s.lastDecisionKey(d.Function, d.Target), cleanup.Retention, marshal(last)))
	return s.table.Put(ctx, items)
}

// ends keeps the first changes and the last, which is the gravest.
func ends(changes []cleanup.Change) []cleanup.Change {
	if len(changes) <= maxSteps {
		return changes
	}
	return append(slices.Clone(changes[:maxSteps-1]), changes[len(changes)-1])
}

func (s *Store) dayPartition(t time.Time) string {
	return s.partition("day", t.UTC().Format(time.DateOnly))
}

// History returns the decisions since a time, oldest first: those about one
// target or instance, or with an empty id, all of them.
func (s *Store) History(ctx context.Context, id string, since time.Time) ([]cleanup.Decision, error) {
	if oldest := s.now().Add(-cleanup.Retention); since.Before(oldest) {
		since = oldest
	}
	partitions := []string{s.partition("history", id)}
	if id == "" {
		partitions = nil
		for t := since.Truncate(day); !t.After(s.now()); t = t.Add(day) {
			partitions = append(partitions, s.dayPartition(t))
		}
	}
	var decisions []cleanup.Decision
	for _, partition := range partitions {
		items, err := s.current(s.table.Query(ctx, partition, since.UTC().Format(sortableTime)))
		if err != nil {
			return nil, err
		}
		for _, item := range items {
			d, err := unmarshal[cleanup.Decision](item)
			if err != nil {
				return nil, err
			}
			decisions = append(decisions, d)
		}
	}
	return decisions, nil
}
