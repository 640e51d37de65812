package ledger

import (
	"context"
	"fmt"
	"slices"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/gzipped"
)

// maxSteps keeps a file system's thousands of steps out of an item. The log has them all.
const maxSteps = 50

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

// Record files a decision under its day, its target, its instance and its owners.
func (s *Store) Record(ctx context.Context, d cleanup.Decision, last LastDecision) error {
	_, err := s.RecordIntent(ctx, d, last)
	return err
}

// RecordIntent is Record, with a receipt for RecordOutcome.
func (s *Store) RecordIntent(ctx context.Context, d cleanup.Decision, last LastDecision) (Receipt, error) {
	sort := fmt.Sprintf("%s %06d %s %s %s",
		d.Time.UTC().Format(sortableTime), last.Serial, d.Function, d.Target.ID, d.Target.Organization)
	if s.scope != s.home {
		sort += " " + s.scope.Path()
	}
	ids := idsOf(d)
	if err := s.putDecision(ctx, s.file(decisionIndex, d.Time, ids, sort, encodeDecision(d)), d, last); err != nil {
		return Receipt{}, err
	}
	return Receipt{time: d.Time, sort: sort, ids: ids}, nil
}

func idsOf(d cleanup.Decision) []string {
	return append([]string{d.Target.ID, d.Instance}, d.Owners...)
}

// putDecision writes a decision's rows of the history, and what it changes in the other lists.
func (s *Store) putDecision(ctx context.Context, history []Item, d cleanup.Decision, last LastDecision) error {
	for i := range history {
		history[i].Format = compressedFormat
	}
	lastRow := s.lastDecisionRow(d.Function, d.Target, last)
	return s.table.Put(ctx, slices.Concat(history, []Item{lastRow}, s.unfinishedChange(d)))
}

func (s *Store) lastDecisionRow(function cleanup.Function, target cleanup.Ref, last LastDecision) Item {
	// A verdict that still holds is recorded again once its row has expired. An intent is evidence.
	lasts := s.retention
	if last.Intent != "" {
		lasts = s.factLifetime()
	}
	return s.item(s.lastDecisionKey(function, target), lasts, marshal(last))
}

// Retract follows a record that failed with ErrPartlyWritten. It makes previous the target's last decision
// again, since a retry would otherwise take d for recorded, and leave its history with rows missing.
func (s *Store) Retract(ctx context.Context, d cleanup.Decision, previous LastDecision) error {
	rows := []Item{s.lastDecisionRow(d.Function, d.Target, previous)}
	if d.Outcome == cleanup.Cleaned && previous.Intent != "" {
		rows = append(rows, s.unfinishedRow(d))
	}
	return s.table.Put(ctx, rows)
}

// encodeDecision compresses, since DynamoDB charges a write for each KB and the guards' findings fill more than one.
func encodeDecision(d cleanup.Decision) []byte {
	if extra := len(d.Steps) - maxSteps; extra > 0 {
		d.Steps = append(slices.Clone(d.Steps[:maxSteps]), fmt.Sprintf("and %d more, listed in the function's log", extra))
	}
	d.Taken, d.Outlook = ends(d.Taken), ends(d.Outlook)
	// Each owner gets a copy, so a copy that listed a whole fleet would cost the square of its size.
	d.Owners = d.Owners[:min(len(d.Owners), maxSteps)]
	return gzipped.Compress(marshal(d))
}

// ends keeps the first changes and the last, which is the gravest.
func ends(changes []cleanup.Change) []cleanup.Change {
	if len(changes) <= maxSteps {
		return changes
	}
	return append(slices.Clone(changes[:maxSteps-1]), changes[len(changes)-1])
}
