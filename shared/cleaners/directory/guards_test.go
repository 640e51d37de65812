package directory_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleaners/directory"
	"github.com/sexton/sexton/shared/cleaners/proof/imaged"
	"github.com/sexton/sexton/shared/cleaners/recorder"
	"github.com/sexton/sexton/shared/cleaners/registry"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakedirectory"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
	"github.com/sexton/sexton/shared/testkit/scene"
)

func named(tag string) fakeec2.Instance { return fakeec2.Instance{Tags: scene.Tags{"Name": tag}} }

func TestANameThatComesLateIsRecordedAndAnnounced(t *testing.T) {
	w := newWorld(t, nil)
	id := w.boot("", fakeec2.Instance{})
	w.SSM.ReportHostName(id, "EC2AMAZ-4J7K2QP.WORKGROUP")
	w.after(time.Hour)
	w.domain.Join(computer{Name: "EC2AMAZ-4J7K2QP"})
	w.SSM.ReportHostName(id, "EC2AMAZ-4J7K2QP.corp.example")
	w.after(time.Hour)
	w.EC2.Forget(id)
	w.after(time.Hour)
	w.after(time.Hour)
	announced := false
	for _, event := range w.Events.Published() {
		announced = announced || strings.Contains(event.String(), `"hostNames":["EC2AMAZ-4J7K2QP.corp.example"`)
	}
	if !announced {
		t.Errorf("no event has the name: %v", w.Events.Published())
	}
	w.after(grace)
	w.disabled("EC2AMAZ-4J7K2QP")
}

func TestTheInventorySuppliesANameThatNoSweepSaw(t *testing.T) {
	w := newWorld(t, noGrace)
	id := w.boot("", fakeec2.Instance{})
	w.domain.Join(computer{Name: "BRIEF"})
	w.SSM.ReportHostName(id, "brief.corp.example")
	w.SSM.TakeInventory(id)
	w.end(id)
	w.after(time.Hour)
	w.disabled("BRIEF")
}

func TestAnAccountThatIsNotTheInstancesOwnStaysEnabled(t *testing.T) {
	w := newWorld(t, noGrace)
	w.domain.Join(computer{Name: "OLDER"})
	w.Clock.Advance(time.Hour)
	ids := []string{
		w.joined("older"), w.joined("control"), w.boot("", named("tagged")),
		w.boot("FILES.WORKGROUP", fakeec2.Instance{}), w.boot("child.eu.corp.example", fakeec2.Instance{}),
		w.boot("disjoint.ec2.internal", fakeec2.Instance{}), w.boot("renamed.corp.example", fakeec2.Instance{}),
		w.joinedAs("stamped", computer{Description: w.boot("", fakeec2.Instance{})}),
	}
	w.SSM.ReportHostName(ids[6], "other.corp.example")
	for _, name := range []string{"TAGGED", "FILES", "CHILD", "RENAMED"} {
		w.domain.Join(computer{Name: name})
	}
	w.domain.Join(computer{Name: "DISJOINT", DNSHostName: "Disjoint.ec2.internal"})
	w.after(time.Hour)
	w.end(ids...)
	w.after(time.Hour)

	w.enabledForGood("OLDER", registry.OtherInstance)
	w.enabledForGood("RENAMED", registry.OtherInstance)
	w.enabledForGood("FILES", cleanup.NoEvidence)
	w.enabledForGood("CHILD", cleanup.NoEvidence)
	for _, name := range []string{"TAGGED", "STAMPED"} {
		if w.Force(directory.Function, "computer:"+name); !w.domain.Get(name).Enabled() {
			t.Errorf("%s has been disabled", name)
		}
	}
	w.disabled("CONTROL", "DISJOINT")
}

func TestAMentionOfAnInstanceIsNoStamp(t *testing.T) {
	w := newWorld(t, noGrace)
	w.domain.Join(computer{Name: "STANDBY"})
	w.domain.Join(computer{Name: "REUSED"})
	w.Clock.Advance(time.Hour)
	unnamed, builder := w.boot("", fakeec2.Instance{}), w.joined("builder")
	w.domain.Edit("STANDBY", func(c *computer) { c.Description = "Migrated from " + unnamed })
	w.domain.Edit("REUSED", func(c *computer) { c.Description = "EC2 InstanceId=" + unnamed })
	w.domain.Join(computer{Name: "MADE-BY-IT", Description: builder})
	w.domain.Join(computer{Name: "DESCRIBED", Description: "The shop's web server (" + unnamed + ")"})
	w.end(unnamed, builder)
	w.enabledForGood("STANDBY", registry.OtherInstance)
	w.enabledForGood("MADE-BY-IT", registry.OtherInstance)
	w.disabled("REUSED", "DESCRIBED", "BUILDER")
}

func TestANameDoesNotTieAnAccountThatAnotherMachineMade(t *testing.T) {
	w := newWorld(t, noGrace)
	outsiders, renamed := w.boot("payments-worker-01.corp.example", fakeec2.Instance{}), w.joined("old-name")
	w.domain.Join(computer{Name: "PAYMENTS-WORKER", DNSHostName: "payments-worker-02.corp.example"})
	w.domain.Join(computer{Name: "FILES"})
	rejoiner := w.boot("reporting-worker-02.corp.example", fakeec2.Instance{})
	maker := w.joinedAs("reporting-worker-01", computer{DNSHostName: "reporting-worker-01.corp.example"})
	w.Clock.Advance(30 * scene.Day)
	w.SSM.ReportHostName(renamed, "files.corp.example")
	w.after(time.Hour)
	w.end(outsiders, renamed, maker)
	w.enabledForGood("PAYMENTS-WORKER", registry.OtherInstance)
	w.enabledForGood("FILES", registry.OtherInstance)
	w.enabled("REPORTING-WORKE", registry.NameClaimed)
	w.end(rejoiner)
	w.disabled("REPORTING-WORKE")
}

func TestALogonStillCountsOnceItsControllerHasBeenReplaced(t *testing.T) {
	w := newWorld(t, nil)
	w.end(w.joined("shared"))
	w.Clock.Advance(3 * scene.Day)
	w.domain.LogOn("SHARED", "DC2")
	w.after(grace)
	w.domain.Edit("SHARED", func(c *computer) { c.Logons = nil })
	w.after(time.Hour)
	w.enabled("SHARED", directory.UsedSince)
}

func TestALogonCountsThoughItsControllerIsReplacedWithinTheGrace(t *testing.T) {
	w := newWorld(t, nil)
	w.end(w.joined("shared"), w.joined("unused"))
	w.Clock.Advance(3 * scene.Day)
	w.domain.LogOn("SHARED", "DC2")
	w.after(time.Hour)
	w.domain.Edit("SHARED", func(c *computer) { c.Logons = nil })
	w.after(grace)
	w.enabled("SHARED", directory.UsedSince)
	w.disabled("UNUSED")
}

func TestALiveNamesakeKeepsTheAccount(t *testing.T) {
	for how, namesake := range map[string]func(w world){
		"it reports the name": func(w world) { w.joined("payments-worker-02") },
		"the roster has not heard of it": func(w world) {
			w.SSM.ReportHostName(w.EC2.Launch(fakeec2.Instance{}), "payments-worker-02.corp.example")
		},
		"it has the Name tag": func(w world) { w.EC2.Launch(named("Payments-Worker-02")) },
		"it is stopped":       func(w world) { w.EC2.Stop(w.joined("payments-worker-02")) },
		"it stopped before any sweep saw its name": func(w world) {
			id := w.boot("", fakeec2.Instance{})
			w.SSM.ReportHostName(id, "payments-worker-02.corp.example")
			w.SSM.TakeInventory(id)
			w.EC2.Stop(id)
			w.after(time.Hour)
		},
	} {
		t.Run(how, func(t *testing.T) {
			w := newWorld(t, noGrace)
			first := w.joined("payments-worker-01")
			namesake(w)
			w.end(first, w.joined("reporting-worker-01"))
			w.enabled("PAYMENTS-WORKER", registry.NameClaimed)
			if w.Force(directory.Function, first); !w.domain.Get("PAYMENTS-WORKER").Enabled() {
				t.Error("--force has disabled a live machine's account")
			}
			w.disabled("REPORTING-WORKE")
		})
	}
}

func TestANamesakeInAnotherAccountKeepsTheAccount(t *testing.T) {
	w := newWorld(t, rig.Env{"SEXTON_ACCOUNTS": scene.AccountB, "SEXTON_ENFORCE_IN": "all"})
	w.Join(scene.AccountB)
	member := w.in(scene.MemberB)
	shared, abroad := w.joined("shared"), member.joined("abroad")
	member.joined("shared")
	w.end(shared)
	w.Mentions(w.enabled("SHARED", registry.NameClaimed).Detail, scene.AccountB)
	member.end(abroad)
	w.end(w.joined("unanswered"))

	w.Clock.Advance(grace)
	w.Breaking("DescribeInstanceInformation", gate.Throttle)
	w.SweepFully(directory.Function)
	if !w.domain.Get("UNANSWERED").Enabled() {
		t.Error("an account was disabled with no word from Systems Manager")
	}
	w.StopBreaking()

	w.SweepFully(recorder.Function)
	w.Gate.Reset()
	w.SweepFully(directory.Function)
	w.disabled("ABROAD", "UNANSWERED")
	if !w.domain.Get("SHARED").Enabled() {
		t.Error("the shared account has been disabled")
	}
}

func TestAnAccountThatIsStillUsedStaysEnabled(t *testing.T) {
	w := newWorld(t, nil)
	uses := map[string]func(name string){
		"AT-FIRST":   func(name string) { w.domain.LogOn(name, "DC1") },
		"AT-SECOND":  func(name string) { w.domain.LogOn(name, "DC2") },
		"REPLICATED": func(name string) { w.domain.Edit(name, func(c *computer) { c.ReplicatedLogon = w.Clock.Now() }) },
		"REJOINED":   func(name string) { w.domain.Join(computer{Name: name}) },
	}
	var ids []string
	for _, name := range slices.Sorted(maps.Keys(uses)) {
		ids = append(ids, w.stamped(computer{Name: name}))
	}
	w.end(append(ids, w.joined("fast-clock"))...)
	w.domain.Edit("FAST-CLOCK", func(c *computer) { c.PasswordSet = w.Clock.Now().Add(4 * time.Minute) })
	w.Clock.Advance(7 * scene.Day)
	for name, use := range uses {
		use(name)
	}
	w.after(scene.Day)
	for name := range uses {
		w.enabledForGood(name, directory.UsedSince)
	}
	w.disabled("FAST-CLOCK")
}

func TestAStampOfAnUnknownInstanceCanBeForcedOnlyAfterAWeekOfSilence(t *testing.T) {
	w := newWorld(t, noGrace)
	w.domain.Join(computer{Name: "ELSEWHERE", Description: "i-0aaaaaaaaaaaaaaaa"})
	w.domain.Join(computer{Name: "LONG-GONE", Description: "i-0bbbbbbbbbbbbbbbb"})
	w.Clock.Advance(2 * scene.Day)
	w.domain.LogOn("ELSEWHERE", "DC2")
	w.Clock.Advance(7 * scene.Day)
	for name, want := range map[string]bool{"ELSEWHERE": false, "LONG-GONE": true} {
		forcible := w.Preview(directory.Function, "computer:"+name).Forcible()
		if w.Force(directory.Function, "computer:"+name); forcible != want || w.domain.Get(name).Enabled() == want {
			t.Errorf("%s: --force is suggested: %t; it leaves %+v", name, forcible, w.domain.Get(name))
		}
	}
}

func TestACloneKeepsTheAccountUnlessItHasOneOfItsOwn(t *testing.T) {
	w := newWorld(t, nil)
	w.domain.Join(computer{Name: "IP-10-0-0-9"})
	imageOf := func(id string) fakeec2.Instance {
		return fakeec2.Instance{ImageID: w.EC2.AddImage(fakeec2.Image{SourceInstanceID: id})}
	}
	cloned, sysprepped := w.joined("cloned"), w.joined("sysprepped")
	// This clone has a new host name, under which an earlier machine left an account.
	w.boot("ip-10-0-0-9.corp.example", imageOf(cloned))
	w.boot("fresh.corp.example", imageOf(sysprepped))
	w.domain.Join(computer{Name: "FRESH"})
	w.end(cloned, sysprepped)
	w.after(grace)
	w.enabledForGood("CLONED", imaged.KeyInImage)
	w.disabled("SYSPREPPED")
}

func TestSomeAccountsAreNeverTouched(t *testing.T) {
	w := newWorld(t, rig.Env{
		"SEXTON_DIRECTORY_GRACE": "0s", "SEXTON_DIRECTORY_KEEP": " sql-* , Vault$,payments-worker-01.corp.example,*-09",
	})
	const member = fakedirectory.Member
	accounts := map[cleanup.Reason][]computer{
		directory.NotAMember: {
			{Name: "DC3", Flags: fakedirectory.Controller}, {Name: "RODC", Flags: member | fakedirectory.ReadOnlyController},
		},
		directory.ClusterName:   {{Name: "CLUSTER", Principals: []string{"HOST/cluster", "MSClusterVirtualServer/cluster"}}},
		directory.SharedService: {{Name: "SSO", Principals: []string{"HOST/sso", "HTTP/login.corp.example"}}},
		directory.Protected:     {{Name: "PRECIOUS", Protected: true}},
		cleanup.KeepTag: {
			{Name: "SQL-1"}, {Name: "VAULT"}, {Name: "PAYMENTS-WORKER"},
			{Name: "REPORTING-WORKE", DNSHostName: "reporting-worker-09.corp.example"},
		},
	}
	unlisted := []computer{
		{Name: "DESKTOP", Unit: fakedirectory.Desktops}, {Name: "SERVICE", Category: "ms-DS-Managed-Service-Account"},
	}
	ids := []string{w.stamped(computer{Name: "CONTROL", Principals: []string{
		"HOST/CONTROL", "MSSQLSvc/control.corp.example:1433", "E3514235/0f7f6c1e-5d0b-4c7e-9d55-0123456789ab/corp.example",
	}})}
	for _, c := range append(slices.Concat(slices.Collect(maps.Values(accounts))...), unlisted...) {
		ids = append(ids, w.stamped(c))
	}
	w.end(ids...)
	for reason, same := range accounts {
		for _, c := range same {
			w.enabledForGood(c.Name, reason)
		}
	}
	for _, c := range unlisted {
		if w.Force(directory.Function, "computer:"+c.Name); !w.domain.Get(c.Name).Enabled() {
			t.Errorf("%s has been disabled", c.Name)
		}
	}
	w.disabled("CONTROL")
}

func TestAnAccountMovedOutOfTheUnitsDuringItsGraceIsKept(t *testing.T) {
	w := newWorld(t, rig.Env{"SEXTON_DIRECTORY_GRACE": "10m"})
	w.Terminate(w.joined("moved"))
	w.Drain()
	w.domain.Edit("MOVED", func(c *computer) { c.Unit = fakedirectory.Desktops })
	w.Settle()
	w.enabled("MOVED", directory.OutsideUnits)
}

func TestAKeepPatternThatCouldMatchNothingIsRefused(t *testing.T) {
	for _, pattern := range []string{
		`CORP\WEB-1`, "CN=WEB-1", "web 1", "*.corp.example", "*-a-name-of-many-letters", "web?",
	} {
		env := map[string]string{"SEXTON_DIRECTORY_KEEP": "sql-1," + pattern}
		getenv := func(name string) string { return env[name] }
		if _, err := cleanup.ReadValues(getenv, directory.Spec.Settings...); err == nil {
			t.Errorf("%q is taken", pattern)
		}
	}
}
