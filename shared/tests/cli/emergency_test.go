package cli_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleaners/drain"
	"github.com/sexton/sexton/shared/cleaners/filesystem"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cli/cmd/restore"
	"github.com/sexton/sexton/shared/cli/cmd/root"
	"github.com/sexton/sexton/shared/cli/cmd/status"
	"github.com/sexton/sexton/shared/cli/summary"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakecloudwatch"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeroute53"
	"github.com/sexton/sexton/shared/testkit/scene"
)

func TestRestoreSincePutsBackWhatWentInThatTimeAndNothingOlder(t *testing.T) {
	c, w := withRegistries(t)
	hasRecord := func(name string) bool { return len(w.Route53.Values("Z1", name)) > 0 }
	endHost(w, "old.example", "10.0.0.4")
	c.Clock.Advance(3 * time.Hour)
	endHost(w, "a.example", "10.0.0.5")
	endHost(w, "b.example", "10.0.0.6")

	c.run("restore", "--since", "2h").want(t, root.ExitUsage, "Restore 4 items?", "a.example/10.0.0.5/Z1").
		lacks(t, "old.example")
	w.Deregistered("a.example")
	c.run("restore", "--since", "2h", "--function", "chef", "--yes").want(t, 0)
	if w.Registered("a.example", "b.example"); hasRecord("a.example") {
		t.Error("--function chef restored a record")
	}
	c.run("restore", "--since", "2h", "--yes", "old.example").want(t, root.ExitFailure, "that went since")
	c.run("restore", "--since", "2h", "--yes").want(t, 0, "restored", "present")
	w.SweepFully()
	if w.Deregistered("old.example"); !hasRecord("a.example") || !hasRecord("b.example") || hasRecord("old.example") {
		t.Error("the records that are back are not those of a and b")
	}
	c.Clock.Advance(day)
	c.run("restore", "--since", "2h").want(t, 0, "Nothing that has a copy")
	c.run("restore").want(t, root.ExitUsage, "--since")
}

func TestRestoreSinceRebuildsASetAndGivesAReusedNameItsLastCopy(t *testing.T) {
	c, w := withRegistries(t)
	addresses := []string{"10.0.0.5", "10.0.0.6"}
	ids := []string{w.Start(fakeec2.Instance{PrivateIP: addresses[0]}), w.Start(fakeec2.Instance{PrivateIP: addresses[1]})}
	w.Route53.Put("Z1", fakeroute53.Record("pool.example", "A", addresses...))
	w.AddFileSystem(scene.Tags{"sexton:owned-by": ids[0]})
	for _, id := range ids {
		w.CloudWatch.PutAlarm(fakecloudwatch.CPUAlarm("cpu", id))
		w.Terminate(id)
		w.Settle()
		c.Clock.Advance(time.Minute)
	}

	restored := c.run("restore", "--since", "1d", "--yes", "--json").want(t, 0, "ClearEfs saves no copies")
	results := decode[restore.Report](t, restored).Results
	if len(results) != 3 || results[2].Name != "cpu" || results[2].Instance != ids[1] {
		t.Errorf("the results are %+v", results)
	}
	if got := w.Route53.Values("Z1", "pool.example"); !slices.Equal(slices.Sorted(slices.Values(got)), addresses) {
		t.Errorf("the set has %v", got)
	}
}

func TestRestoreSinceKeepsToTheScopeFlagsAndOutlastsAMemberThatRefuses(t *testing.T) {
	h := newHub(t, rig.Env{"AlarmsMode": "enforce", "SEXTON_ALARMS_GRACE": "0s"})
	hasAlarm := func(w scene.World) bool { _, there := w.CloudWatch.Alarm("cpu"); return there }
	for _, member := range []scene.World{h.home, h.a, h.b} {
		id := member.Start(fakeec2.Instance{})
		member.CloudWatch.PutAlarm(fakecloudwatch.CPUAlarm("cpu", id))
		member.Terminate(id)
	}
	h.home.Settle()

	h.run("restore", "--since", "1d", "--accounts", scene.AccountA, "--yes").want(t, 0, "This touches 1 account")
	if !hasAlarm(h.a) || hasAlarm(h.b) || hasAlarm(h.home) {
		t.Error("the alarm is not back in the one member alone")
	}
	h.Refuse(scene.AccountB)
	h.run("restore", "--since", "1d", "--yes").want(t, root.ExitFailure, "cpu ["+scene.MemberB.Path()+"]")
	if !hasAlarm(h.home) {
		t.Error("a member that refuses held back the rest")
	}
}

func TestAPauseSaysThatItHoldsDrainsAndStatusShowsItsReason(t *testing.T) {
	t.Parallel()
	c := newCLI(t, rig.Env{"SEXTON_DRAIN_DOCUMENTS": "sexton-stop"})
	const reason = "INC-7: 100% of nodes are vanishing"
	c.run("pause", "--function", "chef").want(t, 0).lacks(t, "drain")
	paused := c.run("pause", "--reason", reason).want(t, 0, "holds drains")
	c.run("status").want(t, 0, reason)
	c.run("history").want(t, 0, reason)
	c.run("resume").want(t, root.ExitUsage, reason)

	c.paste(regexp.MustCompile(`sexton resume .*`).FindString(paused.stderr), "--yes").want(t, 0)
	for _, f := range decode[status.Report](t, c.run("status", "--json")).Functions {
		if (f.Pause.Reason == reason) == (f.Function == drain.Function) {
			t.Errorf("after the printed command, %s has the pause %+v", f.Function, f.Pause)
		}
	}
	c.run("pause", "--reason", "\x1b[2J"+strings.Repeat("é", 100_000)).want(t, 0)
	c.run("status").want(t, 0, `\x1b[2Jéé`).lacks(t, strings.Repeat("é", 500))
}

func TestABadSettingStopsOnlyTheCommandsThatCouldDelete(t *testing.T) {
	for variable, value := range map[string]string{
		"SEXTON_EFS_GRACE": "soonish", "SEXTON_MODE": "yes", "SEXTON_REGIONS": "Mars", "SEXTON_ACCOUNT": "ours",
	} {
		t.Run(variable, func(t *testing.T) {
			t.Parallel()
			c := newCLI(t, nil)
			w := scene.World{Rig: c.Rig, T: t}
			w.Terminate(w.Server("web-1"))
			w.Settle()
			c.Functions[filesystem.Function].Env[variable] = value
			c.AsStack(c.stacks, "sexton")

			for _, sexton := range []func(...string) ran{c.run, c.bare} {
				sexton("pause").want(t, 0, "ClearEfs is paused", "DeregisterChef is paused")
				sexton("status").want(t, 0, "cannot start, paused", "enforce, paused", variable+` is "`+value)
				sexton("resume", "--yes").want(t, 0, "ClearEfs is resumed")
				sexton("doctor").want(t, root.ExitFailure, variable+` is "`+value, "chef-rights", " 1 failed")
				sexton("history").want(t, 0, "web-1")
				sexton("report").want(t, 0, "DeregisterChef")
				sexton("plan").want(t, root.ExitFailure, variable)
				sexton("run", "web-1", "--yes").want(t, root.ExitFailure, variable)
			}
			c.run("restore", "--since", "1d", "--yes").want(t, 0)
			w.Registered("web-1")
		})
	}
}

func TestStatusShowsNoCapForAFunctionThatHasNone(t *testing.T) {
	c, _ := withRegistries(t)
	c.run("status").want(t, 0, "RecordInstance").lacks(t, " 0/0", "has used")
}

func TestNoCommandCallsABuilderCleanedThatWasOnlyStopped(t *testing.T) {
	t.Parallel()
	c := newCLI(t, nil)
	w := scene.World{Rig: c.Rig, T: t}
	id, plan := oldBuilder(w), c.file("plan.jsonl", nil)
	c.run("plan", "--out", plan).want(t, 0)
	c.run("run", "--plan", plan, "--yes").want(t, 0, " stopped ").lacks(t, "cleaned")
	w.InState(id, fakeec2.Stopped)

	lastDay := decode[status.Report](t, c.run("status", "--json")).Functions[0].LastDay
	if lastDay[cleanup.Cleaned] != 0 || lastDay[summary.Stopped] != 1 {
		t.Errorf("status counts %v", lastDay)
	}
	counts := func() summary.Counts { return decode[summary.Report](t, c.run("report", "--json")).Counts }
	if got := counts(); got != (summary.Counts{Stopped: 1}) {
		t.Errorf("the report counts %+v", got)
	}
	c.Clock.Advance(20 * day)
	w.SweepFully()
	if got := counts(); got != (summary.Counts{Cleaned: 1}) {
		t.Errorf("once it is %s, the report counts %+v", c.EC2.State(id), got)
	}
}
