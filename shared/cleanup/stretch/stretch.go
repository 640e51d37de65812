// Package stretch lets a sweep list in stretches, any of which may fall to another invocation. What each finds is
// saved in the ledger until the last, since a sweep's targets must come in order, and a service's pages do not.
// Most listings take one stretch, and save nothing.
package stretch

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/lists"
)

const (
	longest = time.Minute
	// resumeWithin is as long as the engine lets a sweep last. An older cursor is an earlier sweep's.
	resumeWithin = 55 * time.Minute
	// lifetime outlasts the sweep, and the work that it queues.
	lifetime = 3 * time.Hour
	// pieceSize keeps a piece of a stretch's result within one ledger item, in base64.
	pieceSize = 250 << 10
)

// ErrLost means that a saved stretch is missing or unreadable.
var ErrLost = cleanup.Permanent(cleanup.BadReply,
	"part of the sweep's listing is missing from the ledger, so its targets are left to the next sweep")

// Timer begins a stretch, and returns what says whether to list another page.
// It leaves half of the invocation's remaining time for the last page, and for saving.
func Timer(ctx context.Context, now func() time.Time) (more func() bool) {
	return TimerUpTo(ctx, now, longest)
}

// TimerUpTo is Timer for a stretch of another length.
func TimerUpTo(ctx context.Context, now func() time.Time, length time.Duration) (more func() bool) {
	end := now().Add(length)
	deadline, limited := ctx.Deadline()
	reserve := time.Until(deadline) / 2
	return func() bool { return now().Before(end) && (!limited || time.Until(deadline) > reserve) }
}

// Progress is a sweep's cursor. P is a position in its listing, whose zero value is the start. It is stored as JSON.
type Progress[P any] struct {
	Began time.Time `json:"began"`
	Next  P         `json:"next"`
	// Saved names the pieces of each stretch so far. A name is a hash, so sweeps that overlap cannot mix theirs up.
	Saved [][]string `json:"saved"`
}

// Resumed reports whether any stretch has been saved.
func (p Progress[P]) Resumed() bool { return len(p.Saved) > 0 }

// Cursor is the text that Store.Begin reads.
func (p Progress[P]) Cursor() string { return string(cleanup.NewFact(cleanup.FactKey{}, 0, p).Value) }

// Store keeps the stretches of one function's sweeps. R is the result of one, and is stored as JSON.
type Store[P, R any] struct {
	Function cleanup.Function
	// Shared is set where one scope lists for all of a hub's.
	Shared bool
	Now    func() time.Time

	// own has the pieces that this process has saved in the sweep under way, since a preview's ledger forgets them.
	own sync.Map
}

// Begin reads a cursor. One that is unreadable or old is the start.
func (s *Store[P, R]) Begin(cursor string) (at Progress[P]) {
	if json.Unmarshal([]byte(cursor), &at) != nil || s.Now().Sub(at.Began) >= resumeWithin {
		s.own.Clear()
		return Progress[P]{Began: s.Now().UTC()}
	}
	return at
}

func (s *Store[P, R]) key(name string) cleanup.FactKey {
	return cleanup.FactKey{Subject: "sweep " + string(s.Function) + " " + name, Name: "stretch", Shared: s.Shared}
}

// Save stores a stretch's result, and adds it to the progress.
func (s *Store[P, R]) Save(ctx context.Context, facts cleanup.Facts, at *Progress[P], result R) error {
	var names []string
	for piece := range slices.Chunk(cleanup.NewFact(cleanup.FactKey{}, 0, result).Value, pieceSize) {
		sum := sha256.Sum256(piece)
		name := hex.EncodeToString(sum[:8])
		fact := cleanup.NewFact(s.key(name), s.Now().UnixMilli(), piece)
		fact.Lifetime = lifetime
		if _, err := facts.Put(ctx, fact); err != nil {
			return err
		}
		s.own.Store(name, piece)
		names = append(names, name)
	}
	at.Saved = append(at.Saved, names)
	return nil
}

// Finish returns the results of all of a sweep's stretches, in order, or ErrLost.
func (s *Store[P, R]) Finish(ctx context.Context, facts cleanup.Facts, at Progress[P]) ([]R, error) {
	defer s.own.Clear()
	return s.load(ctx, facts, at.Saved)
}

// AsLast is the fact by which Last finds a finished sweep.
func (s *Store[P, R]) AsLast(at Progress[P]) cleanup.Fact {
	fact := cleanup.NewFact(s.key("last"), s.Now().UnixMilli(), at.Saved)
	fact.Lifetime = lifetime - resumeWithin
	return fact
}

// Last returns the results of the last sweep that was saved with AsLast, or none if the ledger lacks any of them.
func (s *Store[P, R]) Last(ctx context.Context, facts cleanup.Facts) ([]R, error) {
	known, err := facts.Get(ctx, []cleanup.FactKey{s.key("last")})
	if err != nil {
		return nil, err
	}
	saved, _ := cleanup.FactIn[[][]string](known, s.key("last")) // an unreadable one names none
	results, err := s.load(ctx, facts, saved)
	if errors.Is(err, ErrLost) {
		return nil, nil
	}
	return results, err
}

func (s *Store[P, R]) load(ctx context.Context, facts cleanup.Facts, saved [][]string) ([]R, error) {
	results := make([]R, len(saved))
	for i, names := range saved {
		known, err := facts.Get(ctx, lists.Map(names, s.key))
		if err != nil {
			return nil, err
		}
		var text []byte
		for _, name := range names {
			own, _ := s.own.Load(name)
			piece, _ := own.([]byte)
			if piece == nil {
				piece, _ = cleanup.FactIn[[]byte](known, s.key(name))
			}
			if piece == nil {
				return nil, ErrLost
			}
			text = append(text, piece...)
		}
		if json.Unmarshal(text, &results[i]) != nil {
			return nil, ErrLost
		}
	}
	return results, nil
}
