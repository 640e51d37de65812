package ledger

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/lists"
	"github.com/sexton/sexton/shared/testkit/sandbox"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
)

var noon = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)

// fixture is an empty ledger, read on the day after noon.
type fixture struct {
	*Store
	t     *testing.T
	cloud *sandbox.Cloud
}

func newFixture(t *testing.T) fixture {
	t.Helper()
	cloud := sandbox.New(t, sandbox.Options{})
	name, err := cloud.CreateTable(t.Context(), "Ledger")
	if err != nil {
		t.Fatal(err)
	}
	now := func() time.Time { return noon.Add(day) }
	return fixture{New(Dynamo(cloud.AWSConfig(), name), sandbox.Account, sandbox.Region, now), t, cloud}
}

func decisionOn(id string, at time.Time, outcome cleanup.Outcome) cleanup.Decision {
	return cleanup.Decision{
		Time: at, Target: cleanup.Ref{ID: id}, Instance: "i-1", Owners: []string{"i-2"}, Outcome: outcome,
	}
}

// deletion records an intent, and the outcome that follows it.
func (f fixture) deletion(outcome cleanup.Decision, began time.Time) {
	f.t.Helper()
	intent := decisionOn(outcome.Target.ID, began, cleanup.Waiting)
	receipt, err := f.RecordIntent(f.t.Context(), intent, LastDecision{Serial: 1})
	if err == nil {
		err = f.RecordOutcome(f.t.Context(), receipt, outcome, LastDecision{Serial: 2})
	}
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f fixture) want(q Query, want ...string) {
	f.t.Helper()
	records, err := f.Decisions(f.t.Context(), q)
	got := lists.Map(records.Found, func(d cleanup.Decision) string { return d.Target.ID + " " + string(d.Outcome) })
	if err != nil || len(records.Unreadable) > 0 || !slices.Equal(got, want) {
		f.t.Errorf("%+v finds %q, want %q: %v %v", q, got, want, err, records.Unreadable)
	}
}

func TestAnOutcomeIsFoundAtItsOwnTimeUnderEveryID(t *testing.T) {
	t.Parallel()
	midnight := noon.Add(12 * time.Hour)
	for name, c := range map[string]struct {
		target       string
		began, ended time.Time
	}{
		"at once":        {"web", noon, noon.Add(time.Nanosecond)},
		"at the limit":   {"web", noon, noon.Add(maxOutcomeDelay)},
		"past the limit": {"web", noon, noon.Add(maxOutcomeDelay + time.Nanosecond)},
		"the next day":   {"web", midnight.Add(-time.Second), midnight},
		"a long name":    {strings.Repeat("T é", maxSortKey), noon, noon.Add(time.Second)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			f.deletion(decisionOn(c.target, c.ended, cleanup.Cleaned), c.began)
			intent, outcome := c.target+" waiting", c.target+" cleaned"
			for _, id := range []string{"", c.target, "i-1", "i-2"} {
				f.want(Query{ID: id, Since: c.began, Until: c.ended}, intent, outcome)
				f.want(Query{ID: id, Since: c.began, Until: c.ended.Add(-time.Nanosecond)}, intent)
				f.want(Query{ID: id, Since: c.ended}, outcome)
				f.want(Query{ID: id, Since: c.ended.Add(time.Nanosecond)})
			}
		})
	}
}

func TestOverlappingDeletionsAreReadInOrderOfTime(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.deletion(decisionOn("slow", noon.Add(3*time.Second), cleanup.Cleaned), noon)
	f.deletion(decisionOn("quick", noon.Add(time.Second), cleanup.Kept), noon.Add(time.Second))
	for _, id := range []string{"", "i-1"} {
		f.want(Query{ID: id, Since: noon}, "slow waiting", "quick waiting", "quick kept", "slow cleaned")
	}
}

func TestAnOutcomeIsFoundUnderAnIDThatItsIntentLacked(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	outcome := decisionOn("web", noon, cleanup.Cleaned)
	outcome.Instance = "i-3"
	f.deletion(outcome, noon)
	f.want(Query{ID: "i-3"}, "web cleaned")
	f.want(Query{ID: "i-1"}, "web waiting")
}

func TestAnIDsOutcomesAreReadInOneBatchWhoseFailureIsAnError(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for i := range 20 {
		f.deletion(decisionOn(fmt.Sprint("web-", i), noon, cleanup.Cleaned), noon)
	}
	f.cloud.Gate.Reset()
	history, err := f.History(t.Context(), "i-1", noon)
	if calls := f.cloud.Gate.Count(gate.DynamoDB, ""); err != nil || len(history) != 40 || calls != 2 {
		t.Errorf("%d decisions in %d calls: %v", len(history), calls, err)
	}

	f.table = withoutGet{f.table}
	if _, err := f.History(t.Context(), "i-1", noon); err == nil {
		t.Error("outcomes that could not be read were taken for none")
	}
}

type withoutGet struct{ Table }

func (withoutGet) Get(context.Context, []Key) ([]Item, error) { return nil, errors.New("denied") }

func TestADamagedOrNewerOutcomeIsReportedAndSparesItsIntent(t *testing.T) {
	t.Parallel()
	for want, damage := range map[string]func(*Item){
		"unexpected EOF": func(row *Item) { row.Data = row.Data[:len(row.Data)-1] },
		"it has format 3, and this release reads 2": func(row *Item) { row.Format++ },
	} {
		f := newFixture(t)
		f.deletion(decisionOn("web", noon, cleanup.Cleaned), noon)
		rows, err := f.table.Query(t.Context(), f.dayPartition(decisionIndex, noon), "")
		if err != nil {
			t.Fatal(err)
		}
		damage(&rows[1])
		if err := f.table.Put(t.Context(), rows); err != nil {
			t.Fatal(err)
		}
		for _, id := range []string{"", "web"} {
			history, err := f.History(t.Context(), id, noon)
			if len(history) != 1 || err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("the history of %q is %+v, with %v, want %q", id, history, err, want)
			}
		}
	}
}
