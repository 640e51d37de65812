package sandbox

import (
	"net/http"

	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
	"github.com/sexton/sexton/shared/testkit/sandbox/wire"
)

// route gives a request to the scope of its credentials' account and its signing region.
func (c *Cloud) route(w http.ResponseWriter, r *http.Request) {
	signer := wire.SignerOf(r)
	services := c.In(signer.Scope).services
	c.mu.Lock()
	handler, modelled := services[signer.Service]
	c.mu.Unlock()
	refusal := c.Accounts.Authenticate(signer)
	if modelled && refusal == nil {
		handler.ServeHTTP(w, r)
		return
	}
	protocol, action, _ := wire.Inspect(r)
	if signer.Service == gate.EC2 {
		protocol = wire.EC2Query
	}
	if refusal == nil {
		refusal = wire.Unsupportedf("the service %q in %s/%s, called for %s",
			signer.Service, signer.Account, signer.Region, action)
	}
	wire.Service{Name: signer.Service, Protocol: protocol, Gate: c.Gate}.Fail(w, refusal)
}
