package puppet_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleaners/puppet"
	"github.com/sexton/sexton/shared/cleaners/recorder"
	"github.com/sexton/sexton/shared/cleaners/registry"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/puppetapi"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/sandbox"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakepuppet"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
	"github.com/sexton/sexton/shared/testkit/scene"
)

// The model can stand in for the client, as it does in the simulation.
var _ puppetapi.API = (*fakepuppet.Model)(nil)

type certificate = fakepuppet.Certificate

var noGrace = rig.Env{"SEXTON_PUPPET_GRACE": "0s"}

type world struct {
	scene.World
	ca *rig.Puppet
}

func newWorld(t *testing.T, env rig.Env) world {
	t.Helper()
	t.Parallel()
	cloud := sandbox.New(t, sandbox.Options{Frozen: true})
	ca := rig.StartPuppet(t, cloud)
	cleaners := cleanup.Catalog{recorder.Spec, puppet.Spec}
	return world{scene.World{Rig: rig.NewOf(t, cloud, cleaners, ca.With(env)), T: t}, ca}
}

func (w world) edit(change func(*fakepuppet.Credentials)) {
	entry := w.ca.Credentials(fakepuppet.Self)
	change(&entry)
	w.ca.Save(entry.JSON())
}

// boot starts an instance with a Name tag and, a minute later, returns.
func (w world) boot(name string) string {
	id := w.Start(fakeec2.Instance{Tags: scene.Tags{"Name": name}})
	w.Clock.Advance(time.Minute)
	return id
}

// enrol signs a certificate, and its agent runs for a minute.
func (w world) enrol(name string, c certificate) {
	w.ca.Sign(name, c)
	w.ca.Run(name)
	w.Clock.Advance(time.Minute)
}

// agent is a machine whose certificate has its pp_instance_id, and named one that only its name ties.
func (w world) agent(name string) string {
	id := w.boot(name)
	w.enrol(name, certificate{Instance: id})
	return id
}

func (w world) named(name string) string {
	id := w.boot(name)
	w.enrolOn(name, id)
	return id
}

// enrolOn is enrol for a certificate that holds no ID, on an instance.
func (w world) enrolOn(name, id string) {
	w.ca.Sign(name, certificate{})
	w.ca.RunOn(name, id)
	w.Clock.Advance(time.Minute)
}

func (w world) end(id string) {
	w.Terminate(id)
	w.Settle()
}

// anotherNodeRuns shows, a minute from now, that PuppetDB still hears from the fleet.
func (w world) anotherNodeRuns() {
	w.Clock.Advance(time.Minute)
	w.ca.Run("bystander")
}

// keptForGood is kept, with no command to force it, and after force too.
func (w world) keptForGood(name string, reason cleanup.Reason) {
	w.T.Helper()
	if d := w.Expect(name, cleanup.Kept, reason); d.Forcible() {
		w.T.Errorf("%s: --force is suggested, although %s", name, d.Detail)
	}
	w.force(name)
	w.Expect(name, cleanup.Kept, reason)
	if certificate, _ := w.ca.Has(name); !certificate {
		w.T.Errorf("%s has lost its certificate", name)
	}
}

func (w world) has(name string, certificate, node bool) {
	w.T.Helper()
	if c, n := w.ca.Has(name); c != certificate || n != node {
		w.T.Errorf("%s: certificate %t and node %t, want %t and %t (%s)", name, c, n, certificate, node,
			w.Journal.Last(name).Detail)
	}
}

func (w world) cleaned(name string) {
	w.T.Helper()
	w.has(name, false, false)
	w.Expect(name, cleanup.Cleaned, cleanup.InstanceGone)
	w.NoDeadLetters()
}

func (w world) kept(name string, reason cleanup.Reason) {
	w.T.Helper()
	w.has(name, true, true)
	w.Expect(name, cleanup.Kept, reason)
}

func (w world) force(name string) { w.T.Helper(); w.Force(puppet.Function, "certificate:"+name) }

func TestACertificateThatHoldsTheIDIsRevokedAfterTheGraceAndItsNodeDeactivated(t *testing.T) {
	w := newWorld(t, nil)
	id, other := w.boot("db"), w.agent("web-2")
	w.enrol("db."+id, certificate{})
	w.enrol("7c9e6679", certificate{Instance: id})
	w.enrol("spare."+other, certificate{})

	w.Terminate(id)
	w.RunFor(59 * time.Minute)
	w.has("7c9e6679", true, true)
	w.RunFor(time.Minute)

	w.cleaned("db." + id)
	w.cleaned("7c9e6679")
	w.has("web-2", true, true)
	w.has("spare."+other, true, true)
	if taken := w.Journal.Last("7c9e6679").Taken; len(taken) != 2 || !taken[0].Irreversible || taken[1].Irreversible {
		t.Errorf("the steps were %+v, want only the revocation to be irreversible", taken)
	}
}

func TestACertificateWithOnlyTheInstancesNameGoesOnceAnotherNodeHasRunAfterTheGrace(t *testing.T) {
	const name = "ip-10-0-0-7.corp.example"
	w := newWorld(t, nil)
	id := w.Start(fakeec2.Instance{PrivateDNSName: "ip-10-0-0-7.ec2.internal"})
	w.enrolOn(name, id)

	w.Terminate(id)
	w.RunFor(58 * time.Minute)
	w.anotherNodeRuns()
	w.RunFor(10 * time.Minute)
	w.has(name, true, true)

	w.anotherNodeRuns()
	w.Settle()
	w.cleaned(name)
}

func TestARetryTellsPuppetDBOnceTheCertificateHasGone(t *testing.T) {
	for name, tie := range map[string]func(world) string{
		"by its name": func(w world) string { return w.named("web-1") },
		"by pp_instance_id": func(w world) string {
			id := w.boot("other")
			w.enrol("web-1", certificate{Instance: id})
			return id
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, nil)
			w.Terminate(tie(w))
			w.Breaking("Deactivate", gate.FailBefore)
			w.RunFor(time.Hour)
			w.anotherNodeRuns()
			w.RunFor(time.Minute)
			w.has("web-1", false, true)

			w.StopBreaking()
			w.Settle()
			w.cleaned("web-1")
		})
	}
}

func TestNoFaultOfTheServerIsTakenForNothingToDo(t *testing.T) {
	for _, action := range []string{"ListCertificates", "GetCertificate", "Clean", "Inventory",
		"GetPuppetNode", "ServedBy", "Servers", "LastHeard", "GetRevocations", "Deactivate"} {
		t.Run(action, func(t *testing.T) {
			w := newWorld(t, noGrace)
			for i, fault := range []gate.Fault{gate.FailBefore, gate.Blank, gate.LoginPage} {
				name := fmt.Sprint("web-", i)
				w.Terminate(w.named(name))
				w.anotherNodeRuns()
				w.Breaking(action, fault)
				w.Drain()
				if w.SQS.Len(w.Functions[puppet.Function].Work) == 0 {
					t.Errorf("after %s, the event is not waiting for a retry", fault)
				}
				w.StopBreaking()
				w.Settle()
				w.cleaned(name)
			}
		})
	}
}

func TestWhatOnlyAPersonCanFixIsADeadLetterWithItsCauseAndFailsDoctor(t *testing.T) {
	for name, c := range map[string]struct {
		spoil  func(world)
		reason cleanup.Reason
		cause  string
	}{
		"not JSON": {func(w world) { w.ca.Save("{") }, cleanup.BadSecret, "not valid JSON"},
		"a path for a key": {func(w world) {
			w.edit(func(c *fakepuppet.Credentials) { c.Key = "/etc/sexton.pem" })
		}, cleanup.BadSecret, `"key"`},
		"a certificate with no rule": {func(w world) {
			w.ca.Save(w.ca.Credentials("intern").JSON())
		}, cleanup.Forbidden, "auth.conf must admit intern"},
		"no right to clean":      {func(w world) { w.Breaking("Clean", gate.Deny) }, cleanup.Forbidden, "/clean"},
		"not on PuppetDB's list": {func(w world) { w.Breaking("Inventory", gate.Deny) }, cleanup.Forbidden, "allowlist"},
		"an unknown authority": {func(w world) {
			w.edit(func(c *fakepuppet.Credentials) { c.CA = "" })
		}, cleanup.UntrustedCertificate, `"ca"`},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, nil)
			c.spoil(w)
			w.end(w.agent("web-1"))

			w.has("web-1", true, true)
			dead := w.DeadLetters(puppet.Function)
			if len(dead) == 0 || dead[0].Attributes["reason"] != string(c.reason) {
				t.Fatalf("the dead letters are %+v, want the reason %s", dead, c.reason)
			}
			w.Mentions(dead[0].Attributes["detail"], c.cause)
			if !slices.ContainsFunc(w.Functions[puppet.Function].Check(t.Context()), func(h cleanup.Health) bool {
				return h.State == cleanup.Unhealthy && strings.Contains(h.Detail, c.cause)
			}) {
				t.Error("no check fails with that cause")
			}
		})
	}
}

func TestABatchListsTheCertificatesOnceAndTheNextReadsNoneOfTheRestAgain(t *testing.T) {
	w := newWorld(t, noGrace)
	for i := range 20 {
		w.ca.Sign(fmt.Sprint("bystander-", i), certificate{})
	}
	// The first batch also reads the bystanders, the server's and Sexton's. Each reads its own to judge and to revoke.
	for _, wantReads := range []int{22 + 2*10, 2 * 10} {
		ids := make([]string, 10)
		for i := range ids {
			ids[i] = w.Launch(nil)
			w.ca.Sign(ids[i], certificate{})
			w.Terminate(ids[i])
		}
		w.Gate.Reset()
		w.Drain()

		count := func(action string) int { return w.Gate.Count(fakepuppet.Service, action) }
		if count("ListCertificates") != 1 || count("Inventory") != 1 || count("GetCertificate") != wantReads {
			t.Errorf("%d listings, %d inventories and %d reads, want 1, 1 and %d",
				count("ListCertificates"), count("Inventory"), count("GetCertificate"), wantReads)
		}
		for _, id := range ids {
			w.has(id, false, false)
		}
	}
}

func TestAHubSweepsItsOneServerOnceAndSparesANameThatLivesInAnotherAccount(t *testing.T) {
	w := newWorld(t, rig.Env{
		"SEXTON_ACCOUNTS": scene.AccountA + "," + scene.AccountB, "SEXTON_REGIONS": scene.OtherRegion,
		"SEXTON_ENFORCE_IN": "all", "PuppetMode": "dry-run",
	})
	w.Join(scene.AccountA)
	w.Join(scene.AccountB)
	a, b := world{w.In(scene.MemberA), w.ca}, world{w.In(scene.MemberB), w.ca}
	a.end(a.agent("web-1"))
	b.boot("web-2")
	a.end(a.agent("web-2"))

	w.Must(w.Configure(rig.Env{"PuppetMode": "enforce"}))
	w.Gate.Reset()
	w.SweepFully(puppet.Function)

	w.cleaned("web-1")
	w.kept("web-2", registry.NameClaimed)
	if n := w.Gate.Count(fakepuppet.Service, "ListCertificates"); n != 1 {
		t.Errorf("the sweep listed the server %d times", n)
	}
	b.end(b.agent("web-3"))
	w.cleaned("web-3")
}
