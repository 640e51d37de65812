package puppet_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleaners/puppet"
	"github.com/sexton/sexton/shared/cleaners/registry"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/puppetapi"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakepuppet"
)

// With allow-duplicate-certs the CA shows only a name's newest certificate, and revokes them all.
func TestANameThatAnotherMachineRunsUnderIsNotRevoked(t *testing.T) {
	w := newWorld(t, nil)
	live, dead := w.boot("a"), w.boot("b")
	w.enrol("worker", certificate{Instance: dead})
	w.ca.StoreFacts("worker", fakepuppet.Facts{Instance: live})

	w.end(dead)
	w.force("worker")

	w.kept("worker", puppet.RanSince)
}

func TestAPredecessorsRunWithNoEC2FactsDoesNotKeepACertificate(t *testing.T) {
	w := newWorld(t, nil)
	w.ca.StoreFacts("worker", fakepuppet.Facts{Instance: "i-0123456789abcdef0"})
	dead := w.boot("b")
	w.ca.Sign("worker", certificate{Instance: dead})

	w.end(dead)

	w.cleaned("worker")
}

func TestAMovedKeyThatFirstRunsDuringTheGraceStays(t *testing.T) {
	w := newWorld(t, nil)
	moved, unused := w.agent("moved"), w.agent("unused")
	w.Terminate(moved)
	w.Terminate(unused)
	w.RunFor(20 * time.Minute)
	w.Expect("moved", cleanup.Waiting, cleanup.Grace)

	w.ca.RunOn("moved", "")
	w.Settle()

	w.keptForGood("moved", puppet.RanSince)
	w.cleaned("unused")
}

func TestAUseThatWasSeenInTheGraceOfADryRunKeepsACertificateAfterPuppetDBHasPurgedIt(t *testing.T) {
	w := newWorld(t, rig.Env{"PuppetMode": "dry-run"})
	stopped := w.boot("stopped")
	w.EC2.Stop(stopped)
	ids := []string{
		w.agent("ran-late"), w.agent("ran-elsewhere"), w.agent("compiler"), w.agent("unused"), w.boot("build-1"),
		w.agent("database"),
	}
	w.enrol("build-1.office.example", certificate{})
	w.ca.RunOn("ran-elsewhere", stopped)
	w.ca.StoreFacts("client", fakepuppet.Facts{Compiler: "compiler"})
	w.ca.StoreCatalog("database", "puppetdb", "running")
	w.Clock.Advance(time.Minute)
	for _, id := range ids {
		w.Terminate(id)
	}
	w.RunFor(10 * time.Minute)
	w.ca.RunOn("ran-late", "")
	w.RunFor(20 * time.Minute)

	reasons := map[string]cleanup.Reason{
		"ran-late": puppet.RanSince, "compiler": puppet.Infrastructure, "database": puppet.Infrastructure,
		"ran-elsewhere": registry.OtherInstance, "build-1.office.example": registry.OtherInstance,
	}
	for name := range reasons {
		w.ca.Purge(name)
	}
	w.ca.Purge("client")
	w.ca.Purge("unused")
	w.Settle()
	w.Must(w.Configure(rig.Env{"PuppetMode": "enforce"}))
	w.anotherNodeRuns()
	w.SweepFully()

	for name, reason := range reasons {
		w.keptForGood(name, reason)
	}
	w.cleaned("unused")
}

func TestLastFactsFromAnotherInstanceKeepACertificateThoughItsNodeIsInactive(t *testing.T) {
	w := newWorld(t, nil)
	moved, unused, stopped := w.agent("moved"), w.agent("unused"), w.boot("stopped")
	w.ca.RunOn("moved", stopped)
	w.EC2.Stop(stopped)
	w.Clock.Advance(time.Minute)
	w.Must(w.ca.Deactivate(t.Context(), "moved", w.Clock.Now()))

	w.Terminate(unused)
	w.end(moved)

	w.keptForGood("moved", registry.OtherInstance)
	w.cleaned("unused")
}

func TestANameAloneStaysUntilPuppetDBHearsFromAnotherNode(t *testing.T) {
	w := newWorld(t, nil)
	id := w.named("web-1")
	w.Terminate(id)
	w.Clock.Advance(time.Minute)
	w.ca.RunOn("web-1", id) // its own last run, stored late, proves nothing

	w.Settle()
	w.SweepFully()
	w.keptForGood("web-1", puppet.PuppetDBSilent)
	w.NoDeadLetters()

	w.anotherNodeRuns()
	w.SweepFully()
	w.cleaned("web-1")
}

func TestAPuppetDBHostOrAnIdleCompilerIsKnownByItsCatalog(t *testing.T) {
	w := newWorld(t, noGrace)
	for name, service := range map[string]string{"database": "puppetdb", "idle": "puppetserver", "web": "nginx"} {
		id := w.agent(name)
		w.ca.StoreCatalog(name, service, "running")
		w.Terminate(id)
	}
	w.Settle()
	w.keptForGood("database", puppet.Infrastructure)
	w.keptForGood("idle", puppet.Infrastructure)
	w.cleaned("web")
}

func TestABatchIsAskedAboutInGroupsAndOnlyItsCompilerStays(t *testing.T) {
	w := newWorld(t, noGrace)
	var names, ids []string
	for i := range puppetapi.NamesInQuery + 2 {
		names = append(names, fmt.Sprint("web-", i))
		ids = append(ids, w.agent(names[i]))
	}
	compiler := names[len(names)-1]
	w.ca.StoreFacts("client", fakepuppet.Facts{Compiler: compiler})
	for _, id := range ids {
		w.Terminate(id)
	}
	w.Gate.Reset()

	w.Settle()

	w.kept(compiler, puppet.Infrastructure)
	for _, name := range names[:len(names)-1] {
		w.cleaned(name)
	}
	// Two groups, and then each of the two in the compiler's. Facts are read for the listing, and for each plan.
	served, facts := w.Gate.Count("", "ServedBy"), w.Gate.Count("", "Inventory")
	if served != 2+2 || facts != 1+len(ids) {
		t.Errorf("%d questions about compilers, and %d about facts", served, facts)
	}
}
