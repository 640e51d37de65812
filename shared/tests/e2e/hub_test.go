//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/sexton/sexton/shared/testkit/samtemplate"
)

const (
	memberTemplate = "infra/member.yaml"
	otherRegion    = "eu-west-1"
)

// deployHub makes a hub of two accounts in two regions. It returns the home, and the three further scopes.
func deployHub(t *testing.T) (hub *world, further []*world) {
	t.Helper()
	member := nextAccount()
	hub = deploy(t, parameters{"Accounts": member, "Regions": otherRegion, "EnforceIn": "all"})
	values := parameters{
		"HubAccount": hub.account, "HubRegion": region,
		"BuilderMode": "enforce", "ChefMode": "enforce", "EfsMode": "enforce",
	}
	text := must(os.ReadFile(filepath.Join(suite.root, memberTemplate)))(t)
	deploying.Lock()
	defer deploying.Unlock()
	further = []*world{
		newScope(t, hub.account, otherRegion), newScope(t, member, region), newScope(t, member, otherRegion),
	}
	for _, w := range further {
		w.declared = must(samtemplate.ResolveIn(w.account, w.region, text, values))(t)
		w.createStack(suite.member, values)
		w.createSubnets()
	}
	return hub, further
}

// forward takes an event to the bus that the deployed rule names. moto would drop its account and region.
func (w *world) forward(hub *world, event []byte) {
	w.t.Helper()
	if !w.declared.Rules["Forward"].Pattern.Matches(event) {
		w.t.Fatalf("%s is not forwarded", event)
	}
	for _, target := range must(w.bus.ListTargetsByRule(w.t.Context(),
		&eventbridge.ListTargetsByRuleInput{Rule: aws.String("sexton-Forward")}))(w.t).Targets {
		hub.announceOn(strings.TrimPrefix(*target.Arn, "arn:aws:events:"+hub.region+":"+hub.account+":event-bus/"), event)
	}
}

func TestAHubCleansAcrossAccountsAndRegionsAndSparesWhatLives(t *testing.T) {
	t.Parallel()
	hub, further := deployHub(t)
	chef := hub.startChef()
	var gone, intact []thing
	for _, w := range further {
		must(w.sqs.GetQueueUrl(t.Context(), &sqs.GetQueueUrlInput{QueueName: aws.String("sexton-ForwardDeadLetters")}))(t)
		belongings := func(i instance) []thing {
			return slices.Concat(w.fileSystem(tags{ownedBy: i.id, deleteData: "true"}).whole(),
				chef.register(machine{name: "web-" + i.id[2:], instance: i.id, account: w.account, region: w.region}))
		}
		builder, dead, live := w.launch(marked), w.launch(nil), w.launch(nil)
		gone = slices.Concat(gone, belongings(dead), []thing{builder})
		intact = slices.Concat(intact, belongings(live), []thing{live})

		w.forward(hub, builder.image())
		w.forward(hub, dead.terminate())
		// The home's EC2 has never heard of the live instance.
		hub.announce(instance{hub, live.id}.termination())
	}
	for _, id := range []string{terminateBuilder, deregisterChef, clearEfs} {
		hub.function(id).drain()
		hub.wantNoDeadLetters(id)
	}

	hub.wantGone(gone...)
	hub.wantIntact(intact...)
	for i, w := range further {
		if _, has := w.physical["OperatorRole"]; has != (i == 1) {
			t.Errorf("%s in %s has the named roles: %t", w.account, w.region, has)
		}
	}
}

func TestAHubsSweepReachesEveryScope(t *testing.T) {
	t.Parallel()
	hub, further := deployHub(t)
	var finished, building []thing
	for _, w := range append(further, hub) {
		builder := w.launch(marked)
		builder.image()
		finished, building = append(finished, builder), append(building, w.launch(marked))
	}

	hub.function(terminateBuilder).sweep()

	hub.wantGone(finished...)
	hub.wantIntact(building...)
}
