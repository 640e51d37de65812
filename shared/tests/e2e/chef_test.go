//go:build e2e

package e2e

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"
)

func TestATerminatedInstanceLosesItsNodeAndClientAndItsNeighboursDoNot(t *testing.T) {
	t.Parallel()
	w := deploy(t, nil)
	server := w.startChef()
	dead, live, pet := w.launch(nil), w.launch(nil), w.launch(nil)
	deadNode := server.register(machine{name: "web-1", instance: dead.id})
	liveNode := server.register(machine{name: "web-2", instance: live.id})
	petNode := server.register(machine{name: "web-3", instance: pet.id, tags: []string{"sexton:keep"}})

	w.announce(dead.terminate())
	w.announce(pet.terminate())
	// A newer event that EC2 contradicts would be waited for.
	w.announce(w.backdated(live.termination(), 10*time.Minute))
	f := w.function(deregisterChef)
	f.drain()

	w.wantGone(deadNode...)
	w.wantIntact(slices.Concat(liveNode, petNode, []thing{
		chefClient{s: server, name: "sexton"}, chefClient{s: server, name: "chef-validator"},
	})...)
	if o := w.wantOutcome("web-1", "cleaned", "instance-gone"); o.Function != deregisterChef || o.InstanceID != dead.id ||
		o.NodeName != "web-1" {
		t.Errorf("the outcome is %+v", o)
	}
	w.wantOutcome("web-3", "kept", "keep-tag")
	w.wantOutcome(live.id, "kept", "instance-alive")
	w.wantNoDeadLetters(deregisterChef)
	if log := f.log(); strings.Contains(log, userData) || strings.Contains(log, "PRIVATE KEY") {
		t.Error("the log holds a key or a node's body")
	}
}

func TestAReplayedTerminationSparesTheReplacementThatTookTheName(t *testing.T) {
	t.Parallel()
	w := deploy(t, nil)
	server, f := w.startChef(), w.function(deregisterChef)
	named := tags{"sexton:chef-node": "db"}
	old := w.launch(named)
	oldNode := server.register(machine{name: "db", instance: old.id})
	event := old.terminate()
	w.announce(event)
	f.drain()
	w.wantGone(oldNode...)

	newNode := server.register(machine{name: "db", instance: w.launch(named).id})
	w.announce(event)
	f.drain()

	w.wantIntact(newNode...)
	w.wantOutcome("db", "kept", "other-instance")
}

func TestARefusalIsDeadLetteredAndTheSameEventFinishesOnceItIsFixed(t *testing.T) {
	t.Parallel()
	w := deploy(t, nil)
	server, f := w.startChef(), w.function(deregisterChef)
	dead := w.launch(nil)
	node := server.register(machine{name: "web-1", instance: dead.id})
	server.allowDeletes(false)

	event := dead.terminate()
	w.announce(event)
	f.drain()
	w.wantIntact(node...)
	if got := w.deadLetters(deregisterChef); len(got) != 1 || got[string(event)] != "forbidden" {
		t.Fatalf("the dead letters are %v", got)
	}

	server.allowDeletes(true)
	w.announce(event)
	f.drain()
	w.wantGone(node...)
}

func TestAMachineThatRegistersJustBeforeTheDeleteStillSignsWithItsOwnKey(t *testing.T) {
	t.Parallel()
	w := deploy(t, nil)
	server, dead := w.startChef(), w.launch(nil)
	old := server.register(machine{name: "web-1", instance: dead.id})
	registered := make(chan chefClient, 1)
	server.behindProxy(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodDelete && r.URL.Path == "/clients/web-1" && len(registered) == 0 {
			check(t, server.admin.Clients.Delete("web-1"))
			registered <- server.createClient("web-1", false)
		}
		return false
	})

	w.announce(dead.terminate())
	w.function(deregisterChef).drain()

	w.wantOutcome("web-1", "kept", "put-back")
	w.wantIntact(old...)
	if len(registered) == 0 || !(<-registered).signs() || old[1].(chefClient).signs() {
		t.Error("want the new machine's key to sign, and not the dead one's")
	}
}

func TestAProxys404ForAKeptNodeDoesNotCostItsClient(t *testing.T) {
	t.Parallel()
	w := deploy(t, nil)
	server, dead := w.startChef(), w.launch(nil)
	pet := server.register(machine{name: "web-" + dead.id, instance: dead.id, tags: []string{"sexton:keep"}})
	server.behindProxy(func(w http.ResponseWriter, r *http.Request) bool {
		lost := strings.HasPrefix(r.URL.Path, "/nodes/")
		if lost {
			http.NotFound(w, r)
		}
		return lost
	})

	dead.terminate()
	w.sexton("run "+dead.id+" --function chef --yes", 1, "bad-reply", "proxy")

	w.wantIntact(pet...)
}

func TestTheChefSweepRemovesOnlyLongSilentNodesOfThisAccountsAbsentInstances(t *testing.T) {
	t.Parallel()
	const days = 72 * time.Hour
	w := deploy(t, nil)
	server := w.startChef()
	stale := server.register(machine{name: "stale", instance: "i-0000000000000000a", silentFor: days})
	neighbours := slices.Concat(
		server.register(machine{name: "recent", instance: "i-0000000000000000b", silentFor: time.Hour}),
		server.register(machine{name: "foreign", instance: "i-0000000000000000c", silentFor: days, account: "999999999999"}),
		server.register(machine{
			name: "pet", instance: "i-0000000000000000d", silentFor: days, tags: []string{"sexton:keep"},
		}),
		server.register(machine{name: "quiet", instance: w.launch(nil).id, silentFor: days}),
	)

	w.function(deregisterChef).sweep()

	w.wantGone(stale...)
	w.wantIntact(neighbours...)
	w.wantNoDeadLetters(deregisterChef)
}

func (w *world) backdated(event []byte, by time.Duration) []byte {
	var e events.EventBridgeEvent
	check(w.t, json.Unmarshal(event, &e))
	e.Time = e.Time.Add(-by)
	return must(json.Marshal(e))(w.t)
}
