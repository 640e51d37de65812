package drain

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/sexton/sexton/shared/cleanup"
)

// The statuses of a step, besides those that Run Command gives.
const (
	notRun    = "not run"
	sending   = "sending"
	succeeded = "Success"
)

// run is one pass through an instance's steps. The ledger holds it from the first
// claim on, and every message about the instance follows the same one.
type run struct {
	Instance string    `json:"instance"`
	Deadline time.Time `json:"deadline"`
	// Asked is when an operator began it. Such a run is that operator's alone.
	Asked time.Time `json:"asked,omitzero"`
	// Replays counts the runs before it, and Letter is when the work that began it was given up.
	Replays  int       `json:"replays,omitempty"`
	Letter   time.Time `json:"letter,omitzero"`
	Continue bool      `json:"continue,omitempty"`

	Steps []cleanup.Job `json:"steps"`
	// At is the index of the step in hand, which has been claimed Tries times, last at Sent.
	At    int       `json:"at"`
	Tries int       `json:"tries,omitempty"`
	Sent  time.Time `json:"sent,omitzero"`
	// Refused means that the last try is known not to have been taken, and ForGood that another would not be.
	Refused bool `json:"refused,omitempty"`
	ForGood bool `json:"forGood,omitempty"`

	// Failure says what went wrong first. Ended is set once no step is left to run.
	Failure string    `json:"failure,omitempty"`
	Ended   time.Time `json:"ended,omitzero"`
}

func documentsOf(tags cleanup.Tags) []string {
	return strings.FieldsFunc(tags[Tag], func(r rune) bool { return unicode.IsSpace(r) || r == ',' })
}

// plan gives a new run the steps that the instance's tags name.
func (r *run) plan(tags cleanup.Tags) {
	onFailure, _ := tags.Fold(OnFailureTag)
	r.Continue = strings.EqualFold(onFailure, "continue")
	for _, document := range documentsOf(tags) {
		r.Steps = append(r.Steps, cleanup.Job{Name: document, Status: notRun})
	}
}

func (r *run) begun() bool   { return len(r.Steps) > 0 }
func (r *run) over() bool    { return !r.Ended.IsZero() }
func (r *run) aborted() bool { return r.Failure != "" && !r.Continue }

// inFlight reports whether the step in hand may have reached Run Command.
func (r *run) inFlight() bool { return !r.over() && r.Tries > 0 && !r.Refused }

func (r *run) key() cleanup.FactKey {
	if r.Asked.IsZero() {
		return cleanup.FactKey{Subject: r.Instance, Name: "drain"}
	}
	return cleanup.FactKey{Subject: r.Instance, Name: "drain by hand " + r.Asked.Format(time.RFC3339Nano)}
}

// comment is how the command of the step in hand is known again, since SendCommand takes no token.
func (r *run) comment() string {
	if r.Asked.IsZero() {
		return fmt.Sprintf("Sexton drain, run %d, step %d", r.Replays+1, r.At+1)
	}
	return fmt.Sprintf("Sexton drain at %s, step %d", r.Asked.Format(time.RFC3339Nano), r.At+1)
}

// fact ranks the run by how far it has come. Looks that would claim the same try
// get the same rank, whatever they read, and so only one of them can.
func (r *run) fact() cleanup.Fact {
	const (
		// A tag's 256 characters cannot name this many steps.
		stepRanks = 1_000
		tryRanks  = 1_000_000
	)
	step, try := r.At, 2*r.Tries
	if r.over() {
		step, try = stepRanks-1, 0
	} else if r.Refused || r.Steps[r.At].ID != "" {
		try++
	}
	return cleanup.NewFact(r.key(), (int64(r.Replays)*stepRanks+int64(step))*tryRanks+int64(try), *r)
}

// claimed is the run as it stands once the step in hand is about to be sent.
func (r *run) claimed(now time.Time) run {
	next := *r
	next.Steps = slices.Clone(r.Steps)
	next.Steps[r.At].Status, next.Tries, next.Sent, next.Refused = sending, r.Tries+1, now, false
	return next
}

// finishStep closes the step in hand, and ends the run if that was its last.
func (r *run) finishStep(status string, now time.Time) {
	r.Steps[r.At].Status = status
	if status != succeeded && r.Failure == "" {
		r.Failure = fmt.Sprintf("step %d, %s", r.At+1, r.Steps[r.At])
	}
	r.At, r.Tries, r.Sent, r.Refused, r.ForGood = r.At+1, 0, time.Time{}, false, false
	if r.At == len(r.Steps) || r.aborted() {
		r.Ended = now
	}
}

// cutShort ends the run before its steps have.
func (r *run) cutShort(why string, now time.Time) {
	status := notRun
	if r.inFlight() {
		status, r.Steps[r.At].Took = "unfinished", now.Sub(r.Sent).Round(time.Second)
	}
	r.finishStep(status+", since "+why, now)
	r.Ended = now
}
