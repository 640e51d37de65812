package registry

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
)

// oneSubject is a ledger that holds the facts of a single subject.
type oneSubject struct {
	cleanup.Facts
	facts map[string]cleanup.Fact
}

func (s oneSubject) AllShared(context.Context, string) ([]cleanup.Fact, error) {
	return slices.Collect(maps.Values(s.facts)), nil
}

func (s oneSubject) Put(_ context.Context, fact cleanup.Fact) (bool, error) {
	s.facts[fact.Name] = fact
	return true, nil
}

func TestEachEntryKeepsItsDateAsAListingGrowsPastOneItemAndShrinks(t *testing.T) {
	ledger, c := oneSubject{facts: map[string]cleanup.Fact{}}, &Cleaner[Entry]{}
	c.Options.Limits.Parallel = 1
	entry := func(n int) fingerprint { return fingerprintOf(cleanup.Ref{ID: strconv.Itoa(n)}) }
	hour := func(n int) time.Time { return time.Date(2026, 3, 1, n, 0, 0, 0, time.UTC) }
	for n, size := range []int{10, 40_000, 40_001, 20} {
		l := placeListing{Place: "zone", Began: hour(n)}
		for i := range size {
			l.Entries = append(l.Entries, entry(i))
		}
		if err := c.remember(t.Context(), ledger, listing{l}, l.Began); err != nil {
			t.Fatal(err)
		}
	}
	for name, fact := range ledger.facts {
		if len(fact.Value) > maxCopy {
			t.Errorf("%s takes %d bytes, more than the ledger holds", name, len(fact.Value))
		}
	}
	stored, err := c.readListings(t.Context(), ledger, "zone")
	if err != nil {
		t.Fatal(err)
	}
	for n, want := range map[int]time.Time{9: time.UnixMilli(0), 10: hour(0), 19: hour(0), 20: hour(3), 40_000: hour(3)} {
		if got := stored.lastAbsent(entry(n)); !got.Equal(want) {
			t.Errorf("entry %d was last absent at %s, want %s", n, got, want)
		}
	}
}

func TestADamagedListingCountsAsOneThatLackedEveryEntry(t *testing.T) {
	damaged := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	ledger := oneSubject{facts: map[string]cleanup.Fact{"part 1 of 1": {Value: []byte("{"), Rank: damaged.UnixMilli()}}}
	c := &Cleaner[Entry]{Env: cleanup.Env{Now: time.Now}}
	c.Options.Limits.Parallel = 1
	next := listing{{Place: "zone", Began: damaged.Add(time.Hour), Entries: []fingerprint{7}}}
	if err := c.remember(t.Context(), ledger, next, time.Time{}); err != nil {
		t.Fatal(err)
	}
	stored, err := c.readListings(t.Context(), ledger, "zone")
	if err != nil || !stored.lastAbsent(7).Equal(damaged) || !stored.listedAfter(damaged) {
		t.Errorf("the entry was last absent at %s, want %s, in a sound listing: %v", stored.lastAbsent(7), damaged, err)
	}
}
