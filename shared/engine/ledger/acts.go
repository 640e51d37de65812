package ledger

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
)

// Verb is what a person did.
type Verb string

// The verbs.
const (
	Restored Verb = "restore"
	Paused   Verb = "pause"
	Resumed  Verb = "resume"
	Replayed Verb = "replay"
	Dropped  Verb = "drop"
)

// Act is a change that a person made through the CLI, other than a cleanup.
type Act struct {
	// Time is set by the ledger.
	Time     time.Time        `json:"time"`
	Function cleanup.Function `json:"function"`
	Verb     Verb             `json:"act"`
	Caller   string           `json:"caller"`
	// Target is zero for an act on a whole function.
	Target cleanup.Ref `json:"target,omitzero"`
	// Related holds the IDs of other resources whose history should show the act, such as the target's instance.
	Related []string `json:"related,omitempty"`
	Detail  string   `json:"detail"`
}

// RecordActs files each act under its day, its target and its related resources.
func (s *Store) RecordActs(ctx context.Context, acts ...Act) error {
	var items []Item
	for _, act := range acts {
		items = append(items, s.actItems(act)...)
	}
	return s.table.Put(ctx, items)
}

func (s *Store) actItems(act Act) []Item {
	act.Time = s.now().UTC()
	// Two acts of one instant are both kept.
	sort := act.Time.Format(sortableTime) + " " + rand.Text()
	return s.file(actIndex, act.Time, append([]string{act.Target.ID}, act.Related...), sort, marshal(act))
}
