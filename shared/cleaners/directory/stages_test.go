package directory_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleaners/directory"
	"github.com/sexton/sexton/shared/cleaners/recorder"
	"github.com/sexton/sexton/shared/cleaners/registry"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakedirectory"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
	"github.com/sexton/sexton/shared/testkit/scene"
)

func TestAnAccountIsDisabledAfterItsGraceAndDeletedMuchLater(t *testing.T) {
	w := newWorld(t, nil)
	const flags = fakedirectory.Member | fakedirectory.NeverExpires
	w.joined("web-2")
	w.end(w.joinedAs("web-1", computer{Flags: flags}), w.stamped(computer{Name: "DB-1"}))
	if d := w.enabled("WEB-1", cleanup.Grace); d.Forcible() {
		t.Error("--force is suggested before the silence has been heard")
	}
	if lists := w.Gate.Count(fakedirectory.Service, "ListComputers"); lists > 0 {
		t.Errorf("the events listed a unit %d times", lists)
	}
	w.after(grace - time.Hour)
	w.enabled("DB-1", cleanup.Grace)

	w.Must(w.Configure(rig.Env{"SEXTON_MODE": "dry-run"}))
	w.after(time.Hour)
	want := "[disable computer WEB-1 delete computer WEB-1]"
	if d := w.Expect("WEB-1", cleanup.WouldClean, cleanup.InstanceGone); fmt.Sprint(d.Outlook) != want ||
		d.Outlook[0].Irreversible || !d.Outlook[1].Irreversible || !w.domain.Get("WEB-1").Enabled() {
		t.Errorf("a dry run shows %+v, and leaves %+v", d.Outlook, w.domain.Get("WEB-1"))
	}

	w.Must(w.Configure(rig.Env{"SEXTON_MODE": "enforce"}))
	w.after(time.Hour)
	w.disabled("WEB-1", "DB-1")
	w.Expect("WEB-1", cleanup.Waiting, cleanup.Grace)
	if got := w.domain.Get("WEB-1").Flags; got != flags|fakedirectory.Disabled {
		t.Errorf("its flags are %#x", got)
	}
	w.after(deleteAfter - time.Hour)
	w.disabled("WEB-1", "DB-1")
	w.after(time.Hour)
	w.deleted("WEB-1", "DB-1")
	if !w.domain.Get("WEB-2").Enabled() {
		t.Error("a live machine's account was touched")
	}
	w.NoDeadLetters()
}

func TestThePresentSettingDecidesTheDeleteLongAfterTheRosterHasForgotten(t *testing.T) {
	w := newWorld(t, rig.Env{"SEXTON_DIRECTORY_GRACE": "0s", "SEXTON_DIRECTORY_DELETE_AFTER": " Never "})
	ids := []string{w.joined("web-1"), w.joined("web-2")}
	w.end(ids...)
	w.Expect("WEB-1", cleanup.Kept, directory.StaysDisabled)
	for _, id := range ids {
		w.EC2.Forget(id)
	}
	for range 5 {
		w.after(30 * scene.Day)
	}
	w.disabled("WEB-1", "WEB-2")
	w.Must(w.restore("web-2"))

	w.Must(w.Configure(rig.Env{"SEXTON_DIRECTORY_DELETE_AFTER": "120d"}))
	w.after(time.Hour)
	w.deleted("WEB-1")
	if !w.domain.Get("WEB-2").Enabled() {
		t.Error("the restored account was touched")
	}
}

func TestAccountsThatWaitUseNoneOfASweepsBudget(t *testing.T) {
	w := newWorld(t, rig.Env{"SEXTON_DIRECTORY_PER_HOUR": "2"})
	w.end(w.joined("a-disabled-1"), w.joined("a-disabled-2"))
	w.after(grace)
	w.disabled("A-DISABLED-1", "A-DISABLED-2")
	w.after(time.Hour)
	w.Gate.Reset()
	w.after(time.Hour)
	if reads := w.Gate.Count(fakedirectory.Service, "ReadComputers"); reads > 0 {
		t.Errorf("a sweep read accounts that only wait for their delete, %d times", reads)
	}

	w.end(w.joined("z-due"))
	w.Clock.Advance(grace - scene.Day)
	w.end(w.joined("b-in-grace-1"), w.joined("b-in-grace-2"))
	w.after(2 * time.Hour)
	w.after(scene.Day)
	w.disabled("Z-DUE")
}

func TestAnAccountThatAnotherHandHasChangedIsLeftForGood(t *testing.T) {
	w := newWorld(t, noGrace)
	ids := []string{w.joined("restored"), w.joined("enabled"), w.joined("twice"), w.joined("control")}
	theirs, relented := w.joined("theirs"), w.joined("relented")
	w.domain.SetEnabled("THEIRS", false)
	w.domain.SetEnabled("RELENTED", false)
	w.end(append(ids, theirs, relented)...)

	w.Must(w.restore("restored"))
	w.domain.SetEnabled("ENABLED", true)
	w.domain.SetEnabled("RELENTED", true)
	w.domain.SetEnabled("TWICE", true)
	w.domain.SetEnabled("TWICE", false)
	if err := w.restore("twice"); err == nil {
		t.Error("a restore has undone someone else's change")
	}
	w.after(deleteAfter)
	w.after(deleteAfter)
	for _, name := range []string{"RESTORED", "ENABLED", "RELENTED"} {
		w.enabled(name, registry.PutBackByHand)
	}
	for _, name := range []string{"THEIRS", "TWICE"} {
		w.Force(directory.Function, "computer:"+name)
		w.Expect(name, cleanup.Kept, directory.DisabledByOther)
		w.disabled(name)
	}
	w.deleted("CONTROL")
	if err := w.restore("control"); err == nil {
		t.Error("a deleted account is said to be restored")
	} else {
		w.Mentions(err.Error(), "new SID")
	}
}

func TestAnAccountEnabledAgainBetweenTwoLooksIsLeft(t *testing.T) {
	w := newWorld(t, nil)
	w.end(w.joined("wanted"), w.joined("control"))
	w.Clock.Advance(scene.Day)
	w.domain.SetEnabled("WANTED", false)
	w.domain.SetEnabled("WANTED", true)
	w.after(grace)
	w.enabled("WANTED", registry.PutBackByHand)
	w.disabled("CONTROL")
}

func TestForceNeverShortensTheWaitForTheDelete(t *testing.T) {
	w := newWorld(t, nil)
	w.end(w.joined("web-1"))
	w.Force(directory.Function, "computer:web-1")
	w.Force(directory.Function, "computer:WEB-1")
	w.disabled("WEB-1")
}

func TestAnAccountWithRecoveryKeysStaysDisabled(t *testing.T) {
	w := newWorld(t, noGrace)
	w.end(w.joinedAs("locked", computer{Children: []string{"key"}}), w.joined("late"), w.joined("control"))
	w.Before("DeleteComputer", func() { w.domain.Edit("LATE", func(c *computer) { c.Children = []string{"key"} }) })
	w.Must(w.Configure(rig.Env{"SEXTON_DIRECTORY_KEEP": "control"}))
	w.after(deleteAfter)
	for _, name := range []string{"LOCKED", "LATE"} {
		w.Expect(name, cleanup.Kept, directory.HasChildren)
		w.disabled(name)
	}
	w.Must(w.Configure(rig.Env{"SEXTON_DIRECTORY_KEEP": ""}))
	w.after(time.Hour)
	w.deleted("CONTROL")
}

func TestAnAccountStaysDisabledWhileItsMachineCouldComeBack(t *testing.T) {
	w := newWorld(t, noGrace)
	id := w.boot("backed-up.corp.example", fakeec2.Instance{RootVolume: "vol-0123456789abcdef0"})
	w.domain.Join(computer{Name: "BACKED-UP"})
	snapshot := w.EC2.SnapshotVolume("vol-0123456789abcdef0")
	w.end(id, w.joinedAs("mail", computer{Principals: []string{"exchangeMDB/MAIL"}}))
	w.after(deleteAfter)
	for _, name := range []string{"BACKED-UP", "MAIL"} {
		w.Expect(name, cleanup.Kept, directory.Recoverable)
		w.disabled(name)
	}
	w.EC2.RemoveSnapshot(snapshot)
	w.after(time.Hour)
	w.deleted("BACKED-UP")
}

func TestAMachineThatCameBackSinceTheRostersSweepStopsTheDelete(t *testing.T) {
	w := newWorld(t, rig.Env{"SEXTON_DIRECTORY_GRACE": "0s", "SEXTON_ACCOUNTS": scene.AccountB})
	w.Join(scene.AccountB)
	w.end(w.joined("recovered"), w.joined("control"))
	w.Clock.Advance(deleteAfter)
	w.SweepFully(recorder.Function)
	member := w.In(scene.MemberB)
	member.SSM.ReportHostName(member.EC2.Launch(fakeec2.Instance{}), "recovered.corp.example")
	w.SweepFully(directory.Function)
	w.Expect("RECOVERED", cleanup.Kept, registry.NameClaimed)
	w.deleted("CONTROL")
}

func TestEveryGuardIsAskedAgainBeforeTheDelete(t *testing.T) {
	w := newWorld(t, noGrace)
	w.end(w.joined("protected"), w.joined("moved"), w.stamped(computer{Name: "REJOINED"}), w.joined("remade"))
	w.Clock.Advance(scene.Day)
	w.domain.Edit("PROTECTED", func(c *computer) { c.Protected = true })
	w.domain.Edit("MOVED", func(c *computer) { c.Unit = fakedirectory.Desktops })
	w.domain.Join(computer{Name: "REJOINED"})
	w.domain.Remove("REMADE")
	w.domain.Join(computer{Name: "REMADE", Flags: fakedirectory.Member | fakedirectory.Disabled})
	w.after(deleteAfter)
	w.Expect("PROTECTED", cleanup.Kept, directory.Protected)
	w.Expect("REMADE", cleanup.Kept, registry.OtherInstance)
	w.enabled("REJOINED", directory.UsedSince)
	w.disabled("PROTECTED", "MOVED", "REMADE")
}

func TestALogonAfterThePlanKeepsTheAccount(t *testing.T) {
	w := newWorld(t, nil)
	w.end(w.joined("web-1"))
	w.Clock.Advance(grace)
	w.Gate.SetBefore(func(c gate.Call) {
		// The cap is counted once the plan is made.
		if c.Action == "TransactWriteItems" {
			w.domain.LogOn("WEB-1", "DC2")
		}
	})
	w.SweepFully(directory.Function)
	w.enabled("WEB-1", directory.UsedSince)
}

func TestLostRepliesStillEndInADeleteThatTheHistoryShows(t *testing.T) {
	w := newWorld(t, noGrace)
	loseReply := func(action string) {
		w.Gate.SetFaults(func(c gate.Call) gate.Fault {
			if c.Action == action && w.Gate.Count(c.Service, action) == 0 {
				return gate.FailAfter
			}
			return gate.None
		})
	}
	id := w.joined("web-1")
	loseReply("SetFlags")
	w.end(id)
	w.Expect("WEB-1", cleanup.Waiting, cleanup.Grace)
	loseReply("DeleteComputer")
	w.after(deleteAfter)
	w.deleted("WEB-1")
	if lost := w.Gate.Fired()[gate.FailAfter]; lost != 2 {
		t.Errorf("%d replies were lost", lost)
	}
	w.NoDeadLetters()
}

func TestARefusedChangeDoesNotMakeSomeoneElsesSextons(t *testing.T) {
	w := newWorld(t, noGrace)
	id := w.joined("web-1")
	w.Breaking("SetFlags", gate.Deny)
	w.end(id)
	w.deadLetters(1, cleanup.Forbidden, "delegate")
	w.StopBreaking()
	w.domain.SetEnabled("WEB-1", false)
	w.after(deleteAfter)
	w.Expect("WEB-1", cleanup.Kept, directory.DisabledByOther)
}

func TestADisabledAccountThatSomeoneElseDeletesIsNotCalledCleaned(t *testing.T) {
	w := newWorld(t, noGrace)
	w.end(w.joined("web-1"))
	w.domain.Remove("WEB-1")
	w.after(scene.Day)
	history, err := w.Functions[directory.Function].Engine.Ledger.History(t.Context(), "WEB-1", time.Time{})
	w.Must(err)
	cleaned := func(d cleanup.Decision) bool { return d.Outcome == cleanup.Cleaned }
	if len(history) == 0 || slices.ContainsFunc(history, cleaned) {
		t.Errorf("the history is %+v", history)
	}
}
