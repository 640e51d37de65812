package stretch_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/stretch"
)

type ledger struct {
	cleanup.Facts
	rows map[cleanup.FactKey]cleanup.Fact
}

func (l ledger) Get(context.Context, []cleanup.FactKey, ...cleanup.Ref) (map[cleanup.FactKey]cleanup.Fact, error) {
	return l.rows, nil
}

func (l ledger) Put(_ context.Context, fact cleanup.Fact) (bool, error) {
	if len(fact.Value) > 380<<10 {
		return false, errors.New("too large for an item")
	}
	l.rows[fact.FactKey] = fact
	return true, nil
}

func newLedger() ledger { return ledger{rows: map[cleanup.FactKey]cleanup.Fact{}} }

func cold() *stretch.Store[int, string] { return &stretch.Store[int, string]{Now: time.Now} }

var results = []string{"small", strings.Repeat("large", 200_000), ""}

// saveAll saves each result with the store that it is given.
func saveAll(t *testing.T, facts cleanup.Facts, store func() *stretch.Store[int, string]) (at stretch.Progress[int]) {
	t.Helper()
	cursor := ""
	for _, result := range results {
		s := store()
		at = s.Begin(cursor)
		if err := s.Save(t.Context(), facts, &at, result); err != nil {
			t.Fatal(err)
		}
		cursor = at.Cursor()
	}
	return at
}

func TestStretchesOfAnySizeComeBackInOrderOrNotAtAll(t *testing.T) {
	facts := newLedger()
	at := saveAll(t, facts, cold)
	if got, err := cold().Finish(t.Context(), facts, at); err != nil || !slices.Equal(got, results) {
		t.Errorf("%d other results (%v)", len(got), err)
	}
	for key, row := range facts.rows {
		facts.rows[key] = cleanup.Fact{Err: cleanup.ErrUnreadable}
		if got, err := cold().Finish(t.Context(), facts, at); !errors.Is(err, stretch.ErrLost) || got != nil {
			t.Errorf("without %s there are %d results (%v)", key.Subject, len(got), err)
		}
		facts.rows[key] = row
	}
}

func TestAPreviewFinishesThoughItsLedgerForgets(t *testing.T) {
	facts, warm := cleanup.ReadOnly(newLedger()), cold()
	at := saveAll(t, facts, func() *stretch.Store[int, string] { return warm })
	if got, err := warm.Finish(t.Context(), facts, at); err != nil || !slices.Equal(got, results) {
		t.Errorf("%d other results (%v)", len(got), err)
	}
}

func TestTheNextHoursSweepBeginsAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cursor := saveAll(t, newLedger(), cold).Cursor()
		time.Sleep(time.Hour)
		if cold().Begin(cursor).Resumed() || cold().Begin("{").Resumed() {
			t.Error("an old or unreadable cursor was resumed")
		}
	})
}

func TestAStretchEndsAfterAMinuteOrHalfOfTheTimeThatIsLeft(t *testing.T) {
	for left, want := range map[time.Duration]time.Duration{time.Hour: time.Minute, 20 * time.Second: 10 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), left)
			defer cancel()
			began := time.Now()
			for more := stretch.Timer(ctx, time.Now); more(); {
				time.Sleep(time.Second)
			}
			if took := time.Since(began); took != want {
				t.Errorf("with %s left, it took %s", left, took)
			}
		})
	}
}
