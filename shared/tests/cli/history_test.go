package cli_test

import (
	"strings"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleaners/chefnode"
	"github.com/sexton/sexton/shared/cleaners/filesystem"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cli/cmd/history"
	"github.com/sexton/sexton/shared/cli/cmd/root"
	"github.com/sexton/sexton/shared/cli/cmd/status"
	"github.com/sexton/sexton/shared/engine/ledger"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/sandbox"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeefs"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
)

const operatorARN = "arn:aws:iam::123456789012:user/operator"

func TestHistoryHasEveryActByAPersonWithItsCaller(t *testing.T) {
	c := newCLI(t, nil)
	t.Chdir(t.TempDir())
	id := c.refuse("web-1")
	c.Org.Deny()
	for _, line := range []string{
		"pause --function efs", "resume", "dlq drop --all --out saved", "dlq replay --file saved", "run web-1",
		"chef restore web-1",
	} {
		c.Clock.Advance(time.Minute)
		c.run(append(strings.Fields(line), "--yes")...).want(t, 0)
	}

	for line, want := range map[string]string{
		"": "pause resume drop replay restore", "web-1": "drop replay restore", id: "drop replay restore",
		"--function efs": "pause resume", "--outcome failed": "", "--since 210s --until 150s": "drop",
	} {
		var got []string
		for _, act := range decode[history.Report](t, c.run(strings.Fields("history --json "+line)...).want(t, 0)).Acts {
			if got = append(got, string(act.Verb)); act.Caller != operatorARN {
				t.Errorf("the caller of %s is %q", act.Verb, act.Caller)
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("history %s has %q, want %q", line, got, want)
		}
	}
	c.run("history").want(t, 0, "paused", "user/operator", "1 letter (forbidden), saved in saved")
	c.run("history", "web-1").want(t, 0, "node web-1 in acme: restored\n  By "+operatorARN)
}

func TestALetterIsNotDroppedUnlessThatCanBeRecorded(t *testing.T) {
	c := newCLI(t, nil)
	t.Chdir(t.TempDir())
	c.buryMany(2)
	deny := func(action string) {
		c.Gate.SetFaults(func(call gate.Call) gate.Fault { return map[string]gate.Fault{action: gate.Deny}[call.Action] })
	}
	deny("BatchWriteItem")
	c.run("dlq", "drop", "--all", "--yes").want(t, root.ExitFailure, "could not be recorded")
	deny("SendMessageBatch")
	c.run("dlq", "replay", "--all", "--yes").want(t, root.ExitFailure)
	c.wantQueues(0, 2)
	c.run("history").want(t, 0, "stopped after 0 of 2 letters")
}

func TestARowSaysWhatWasDoneToWhatNameAndWhy(t *testing.T) {
	c := newCLI(t, nil)
	owner := c.EC2.Launch(fakeec2.Instance{})
	fs := c.EFS.AddFileSystem(fakeefs.FileSystem{Tags: map[string]string{
		"sexton:owned-by": owner, "sexton:delete-data": "true", "Name": "scratch",
	}})
	c.Terminate(owner)
	c.Org.Bootstrap("lost-1", numberedID(7))
	c.settleQueues()
	c.Clock.Advance(time.Hour)
	c.run("run", "lost-1", "--force", "--yes").want(t, 0)

	table := c.run("history").want(t, 0).stdout
	for target, wants := range map[string][]string{
		fs + " (scratch)": {"cleaned", "deleted file-system " + fs + ": ", owner},
		"lost-1":          {"forced", "user/operator with --force", "deleted client lost-1, deleted node lost-1: "},
	} {
		rows := strings.Split(table[:strings.LastIndex(table, target)+len(target)], "\n")
		last := strings.Split(table, "\n")[len(rows)-1]
		for _, want := range wants {
			if !strings.Contains(last, want) || strings.Contains(last, "it is gone") {
				t.Errorf("the last row of %s lacks %q:\n%s", target, want, table)
			}
		}
	}
	c.run("history", owner).want(t, 0, fs+" (scratch): cleaned")
}

// record writes a decision as a function would.
func (c *cli) record(d cleanup.Decision) {
	c.t.Helper()
	c.Clock.Advance(time.Second)
	d.Time = c.Clock.Now()
	if err := c.Functions[d.Function].Engine.Ledger.Record(c.t.Context(), d, ledger.LastDecision{}); err != nil {
		c.t.Fatal(err)
	}
}

func TestABuilderThatWasOnlyStoppedIsNotShownAsCleaned(t *testing.T) {
	c := newCLI(t, nil)
	id := c.EC2.Launch(fakeec2.Instance{Tags: map[string]string{"sexton:builder": "true"}})
	c.Clock.Advance(3 * day)
	c.run("run", id, "--function", "builder", "--yes")

	if r := c.run("history").want(t, 0, "stopped instance "+id); strings.Contains(r.stdout, "cleaned") {
		t.Errorf("the builder is %s, and history says:\n%s", c.EC2.State(id), r.stdout)
	}
}

func TestStatusCountsATargetOnceHoweverItWasReached(t *testing.T) {
	c := newCLI(t, nil)
	node := cleanup.Ref{Kind: "node", ID: "web-1", Organization: "https://chef/organizations/acme"}
	for _, d := range []cleanup.Decision{
		{Target: cleanup.Ref{Kind: cleanup.Instance, ID: numberedID(1)}, Outcome: cleanup.Failed},
		{Target: cleanup.Ref{Kind: "node", ID: "web-1"}, Outcome: cleanup.Failed},
		{Target: node, Outcome: cleanup.Waiting},
		{Target: node, Instance: numberedID(1), Outcome: cleanup.Cleaned},
	} {
		d.Function = chefnode.Function
		c.record(d)
	}
	counts := decode[status.Report](t, c.run("status", "--json").want(t, 0)).Functions[1].LastDay
	if counts[cleanup.Cleaned] != 1 || counts[cleanup.Failed]+counts[cleanup.Waiting] != 0 {
		t.Errorf("got %v", counts)
	}
}

func TestHistoryIsKeptForTheRetentionAndEvidenceForNinetyDaysAtLeast(t *testing.T) {
	for days, want := range map[string]struct{ history, facts time.Duration }{
		"7": {7 * day, 90 * day}, "400": {400 * day, 400 * day},
	} {
		c := newCLI(t, rig.Env{"SEXTON_LEDGER_RETENTION_DAYS": days})
		store, key := c.Functions[filesystem.Function].Engine.Ledger, cleanup.FactKey{Subject: "fs-1", Name: "seen"}
		c.record(cleanup.Decision{Function: filesystem.Function, Target: cleanup.Ref{ID: "web-1"}, Outcome: cleanup.Kept})
		if _, err := store.Put(t.Context(), cleanup.NewFact(key, 0, true)); err != nil {
			t.Fatal(err)
		}
		if facts, err := store.All(t.Context(), "fs-1"); err != nil || facts[0].Expires.Sub(c.Clock.Now()) != want.facts {
			t.Errorf("with %s days, got %+v, %v", days, facts, err)
		}

		c.Clock.Advance(want.history - time.Hour)
		if r := c.run("history", "web-1", "--since", days+"d").want(t, 0, "kept"); r.stderr != "" {
			t.Errorf("it warned: %s", r.stderr)
		}
		c.Clock.Advance(2 * time.Hour)
		c.run("history", "web-1", "--since", "500d").want(t, 0, "No such decision", "the ledger keeps "+days+" days")
	}
}

func TestUntilADateTakesInThatWholeDay(t *testing.T) {
	c := newCLI(t, nil)
	date := c.Clock.Now().UTC().Format(time.DateOnly)
	for _, name := range []string{"then", "later"} {
		c.record(cleanup.Decision{Function: chefnode.Function, Target: cleanup.Ref{ID: name}, Outcome: cleanup.Kept})
		c.Clock.Advance(day)
	}
	found := decode[history.Report](t, c.run("history", "--until", date, "--json").want(t, 0)).Decisions
	if len(found) != 1 || found[0].Target.ID != "then" {
		t.Errorf("got %+v", found)
	}
	c.run("history", "--since", "1d", "--until", "2d").want(t, root.ExitUsage, "before --since")
}

func TestAnUnreadableRowHidesNoOther(t *testing.T) {
	c := newCLI(t, nil)
	c.record(cleanup.Decision{Function: chefnode.Function, Target: cleanup.Ref{ID: "web-1"}, Outcome: cleanup.Kept})
	date := c.Clock.Now().UTC().Format(time.DateOnly)
	partition := sandbox.Account + "/" + sandbox.Region + "/day/" + date
	if err := ledger.Dynamo(c.AWSConfig(), c.Table).Put(t.Context(), []ledger.Item{
		{Key: ledger.Key{Partition: partition, Sort: date + " torn"}, Format: 1, Data: []byte("{")},
		{Key: ledger.Key{Partition: partition, Sort: date + " newer"}, Format: 3, Data: []byte("{}")},
	}); err != nil {
		t.Fatal(err)
	}
	c.run("history").want(t, root.ExitFailure, "web-1", "leaves out 2 rows")
	c.run("status").want(t, root.ExitFailure, "LAST DAY", "leaves out 2 rows")
}
