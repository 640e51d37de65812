package awsapi

import (
	"time"

	"github.com/sexton/sexton/shared/cleanup"
)

// readLag is how long after an event AWS's reads may still show what came before it.
const readLag = 5 * time.Minute

// Lagging reports whether a read that contradicts the work's event may only be behind.
func Lagging(w cleanup.Work, now time.Time) bool {
	announced := w.EventTime
	if !w.Received.IsZero() && w.Received.Before(announced) {
		// An event dated in the future must not wait for ever.
		announced = w.Received
	}
	return !announced.IsZero() && now.Before(announced.Add(readLag))
}

// Contradicted is the verdict on a read that contradicts the work's event: a
// wait while the read may only be behind, and after that the settled verdict.
// saw completes the sentence "EC2 still shows".
func Contradicted(w cleanup.Work, now time.Time, saw string, settled cleanup.Verdict) cleanup.Verdict {
	if Lagging(w, now) {
		return cleanup.Wait(w.Poll(now), cleanup.SecondLook, "EC2 still shows %s, and may be behind its own event", saw)
	}
	return settled
}
