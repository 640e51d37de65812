package consul_test

import (
	"testing"

	"github.com/hashicorp/consul/api"

	"github.com/sexton/sexton/shared/cleaners/registry"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
)

// A failover moves an address with no event, so the roster does not know, and no gossip speaks for such a node.
func TestANodeWithNoAgentSurvivesWhileItsAddressIsInUse(t *testing.T) {
	const elastic = "203.0.113.5"
	for title, c := range map[string]struct {
		address  string
		takeOver func(world)
	}{
		"by a standby":     {address, func(w world) { w.EC2.Launch(fakeec2.Instance{SecondaryIPs: []string{address}}) }},
		"as an Elastic IP": {elastic, func(w world) { w.EC2.Allocate(elastic) }},
	} {
		t.Run(title, func(t *testing.T) {
			w := newWorld(t, nil)
			id := w.Start(fakeec2.Instance{PrivateIP: address, PublicIP: elastic, Tags: web.Tags})
			w.Must(w.consul.Register(t.Context(), &api.CatalogRegistration{Node: name, Address: c.address}))
			c.takeOver(w)

			w.end(id)

			w.survives(name)
			w.Expect(name, cleanup.Kept, registry.OtherInstance)
		})
	}
}
