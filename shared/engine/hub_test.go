package engine_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleaners/builder"
	"github.com/sexton/sexton/shared/cleaners/chefnode"
	"github.com/sexton/sexton/shared/cleaners/filesystem"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
	"github.com/sexton/sexton/shared/testkit/scene"
)

var fourScopes = []cleanup.Scope{rig.Home, scene.HomeAbroad, scene.MemberA, scene.MemberB}

// tenant has a thing for each cleaner: a server with its node and file system, and a builder still at work.
type tenant struct {
	scene.World
	id, node, fileSystem string
	builder, image       string
}

func newTenant(w scene.World, scope cleanup.Scope) tenant {
	t := tenant{World: w.In(scope), node: "web-" + scope.Account + "-" + scope.Region}
	t.builder, t.image = t.Build(fakeec2.Instance{Tags: scene.Tags{builder.Tag: "true"}}, fakeec2.Image{State: "pending"})
	t.id = t.Server(t.node)
	t.fileSystem = t.AddFileSystem(scene.Tags{"sexton:owned-by": t.id})
	t.Clock.Advance(time.Minute)
	return t
}

// slander sends each function the event that would have it act, as from a scope.
func (t tenant) slander(from cleanup.Scope) {
	t.In(from).AnnounceTermination(t.id)
	t.In(from).AnnounceImage(t.image, "available")
}

func (t tenant) intact() {
	t.T.Helper()
	t.InState(t.builder, fakeec2.Running)
	t.Registered(t.node)
	t.Untouched(t.fileSystem)
}

func (t tenant) cleaned() {
	t.T.Helper()
	t.Deregistered(t.node)
	t.Cleared(t.fileSystem)
}

// finishBuild makes a builder whose image is ready, and announces nothing.
func finishBuild(w scene.World) (id, image string) {
	return w.Build(fakeec2.Instance{Tags: scene.Tags{builder.Tag: "true"}}, fakeec2.Image{})
}

func announceBuild(w scene.World) string {
	id, image := finishBuild(w)
	w.AnnounceImage(image, "available")
	return id
}

func expectLetters(w scene.World, from cleanup.Scope, reason cleanup.Reason) {
	w.T.Helper()
	for _, name := range []cleanup.Function{builder.Function, chefnode.Function, filesystem.Function} {
		dead := w.DeadLetters(name)
		if len(dead) != 1 {
			w.T.Fatalf("%s has the dead letters %+v, want one", name, dead)
		}
		if a := dead[0].Attributes; a["reason"] != string(reason) || a["account"] != from.Account ||
			a["region"] != from.Region {
			w.T.Errorf("%s's dead letter says %v, want %s from %s", name, a, reason, from.Path())
		}
	}
}

func TestAHubCleansInEachScopeAndSaysWhere(t *testing.T) {
	w := scene.NewHub(t, nil)
	var tenants []tenant
	scopeOf := map[string]cleanup.Scope{}
	for _, scope := range fourScopes {
		m := newTenant(w, scope)
		tenants = append(tenants, m)
		scopeOf[m.node], scopeOf[m.fileSystem], scopeOf[announceBuild(m.World)] = scope, scope, scope
	}
	for _, m := range tenants {
		m.Terminate(m.id)
	}
	w.Settle()
	w.NoDeadLetters()
	for _, m := range tenants {
		m.cleaned()
	}

	type record struct {
		Target string `json:"target"`
		cleanup.Scope
	}
	records := map[string][]record{}
	note := func(where string, text []byte) {
		var r record
		w.Must(json.Unmarshal(text, &r))
		records[where] = append(records[where], r)
	}
	for line := range strings.Lines(w.Journal.Log()) {
		note("the log", []byte(line))
	}
	for _, e := range w.Events.Published() {
		note("the outcome events", e.Detail)
	}
	for _, d := range w.History("") {
		records["the history"] = append(records["the history"], record{d.Target.ID, d.Scope})
	}
	for _, where := range []string{"the log", "the outcome events", "the history"} {
		for target, scope := range scopeOf {
			elsewhere := func(r record) bool { return r.Target == target && r.Scope != scope }
			if !slices.Contains(records[where], record{target, scope}) || slices.ContainsFunc(records[where], elsewhere) {
				t.Errorf("%s should put %s in %s, and only there", where, target, scope.Path())
			}
		}
	}
}

func TestALiveMemberInstanceSurvivesAFalseEventFromAnyScope(t *testing.T) {
	for name, from := range map[string]cleanup.Scope{
		"its own":         scene.MemberA,
		"the home":        rig.Home,
		"another account": {Account: scene.AccountB, Region: scene.MemberA.Region},
		"another region":  {Account: scene.AccountA, Region: rig.Home.Region},
	} {
		t.Run(name, func(t *testing.T) {
			w := scene.NewHub(t, nil)
			m := newTenant(w, scene.MemberA)
			m.slander(from)
			w.Drain()
			w.Clock.Advance(2 * time.Hour)
			w.Drain()
			m.intact()
		})
	}
}

func TestAnEventFromOutsideTheCoverIsDeadLetteredUnasked(t *testing.T) {
	for reason, from := range map[cleanup.Reason]cleanup.Scope{
		cleanup.WrongAccount: {Account: "999999999999", Region: scene.OtherRegion},
		cleanup.WrongRegion:  {Account: scene.AccountA, Region: "ap-south-1"},
	} {
		t.Run(string(reason), func(t *testing.T) {
			w := scene.NewHub(t, nil)
			m := newTenant(w, scene.MemberA)
			m.slander(from)
			w.Settle()
			m.intact()
			expectLetters(w, from, reason)
			if n := w.Gate.Count(gate.STS, "") + w.Gate.Count(gate.EC2, ""); n > 0 {
				t.Errorf("%d calls went to STS or EC2", n)
			}
		})
	}
}

func TestAnAccountThatCannotBeAskedFailsAloneAndIsNeverEmpty(t *testing.T) {
	for name, c := range map[string]struct {
		accounts string
		shut     func(scene.World)
		reason   cleanup.Reason
	}{
		"a refused role":      {shut: func(w scene.World) { w.Refuse(scene.AccountA) }, reason: cleanup.Forbidden},
		"a suspended account": {shut: func(w scene.World) { w.Accounts.Suspend(scene.AccountA) }, reason: cleanup.Forbidden},
		"one that the organization lists as suspended": {
			accounts: "organization", shut: func(w scene.World) { w.Accounts.Suspend(scene.AccountA) },
			reason: cleanup.WrongAccount,
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := scene.NewHub(t, rig.Env{"SEXTON_ACCOUNTS": cmp.Or(c.accounts, scene.AccountA+","+scene.AccountB)})
			live, dead := newTenant(w, scene.MemberA), newTenant(w, scene.MemberB)
			c.shut(w)
			live.slander(scene.MemberA)
			dead.Terminate(dead.id)
			w.Settle()
			dead.cleaned()
			expectLetters(w, scene.MemberA, c.reason)

			// By now the node has been silent for longer than any grace.
			w.Clock.Advance(8 * scene.Day)
			swept, _ := finishBuild(dead.World)
			w.Clock.Advance(time.Hour)
			w.Sweep()
			w.Drain()
			w.Clock.Advance(10 * time.Minute)
			w.Drain()
			live.intact()
			dead.InState(swept, fakeec2.Terminated)
		})
	}
}

func TestAnAccountSuspendedWithinASessionIsNeverEmpty(t *testing.T) {
	w := scene.NewHub(t, nil)
	m := newTenant(w, scene.MemberA)
	w.Sweep()
	w.Drain()
	w.Accounts.Suspend(scene.AccountA)
	m.slander(scene.MemberA)
	w.Settle()
	m.intact()
	expectLetters(w, scene.MemberA, cleanup.Rejected)
}

func TestAnAccountThatJoinsTheOrganizationIsCoveredAtItsFirstEvent(t *testing.T) {
	w := scene.NewHub(t, rig.Env{"SEXTON_ACCOUNTS": "organization", "SEXTON_BUILDER_GRACE": "0s"})
	w.Accounts.GiveEmptyPages()
	for i := range 25 {
		w.Accounts.Add(fmt.Sprintf("%012d", i))
	}
	announceBuild(w.In(scene.MemberA))
	w.Drain()

	late := w.In(cleanup.Scope{Account: "333333333333", Region: scene.OtherRegion})
	w.Join(late.Scope.Account)
	id := announceBuild(late)
	w.Drain()
	late.InState(id, fakeec2.Terminated)
}

func TestNoAnswerFromOrganizationsIsNoVerdictOnAnAccount(t *testing.T) {
	w := scene.NewHub(t, rig.Env{"SEXTON_ACCOUNTS": "organization", "SEXTON_BUILDER_GRACE": "0s"})
	m := w.In(scene.MemberA)
	w.Breaking("ListAccounts", gate.Blank)
	id := announceBuild(m)
	w.Drain()
	m.InState(id, fakeec2.Running)
	w.StopBreaking()
	w.Settle()
	m.InState(id, fakeec2.Terminated)
	w.NoDeadLetters()
}
