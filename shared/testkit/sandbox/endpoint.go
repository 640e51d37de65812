package sandbox

import (
	"fmt"
	"html"
	"net/http"

	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
	"github.com/sexton/sexton/shared/testkit/sandbox/wire"
)

// builtInServices is keyed by signing name, which only for CloudWatch is not the IAM prefix.
func (c *Cloud) builtInServices() map[string]http.Handler {
	return map[string]http.Handler{
		gate.EC2:            c.EC2.Handler(c.Gate),
		gate.EFS:            c.EFS.Handler(c.Gate),
		"monitoring":        c.CloudWatch.Handler(c.Gate),
		gate.SQS:            c.SQS.Handler(c.Gate),
		gate.EventBridge:    c.Events.Handler(c.Gate),
		gate.DynamoDB:       http.HandlerFunc(c.serveDynamoDB),
		gate.SecretsManager: http.HandlerFunc(c.serveSecrets),
		gate.STS:            http.HandlerFunc(c.serveSTS),
	}
}

func (c *Cloud) route(w http.ResponseWriter, r *http.Request) {
	_, name := wire.Signer(r)
	c.mu.Lock()
	handler, ok := c.services[name]
	c.mu.Unlock()
	if !ok {
		protocol, action, _ := wire.Inspect(r)
		wire.Service{Name: name, Protocol: protocol, Gate: c.Gate}.Fail(w,
			wire.Unsupportedf("the service %q, called for %s", name, action))
		return
	}
	handler.ServeHTTP(w, r)
}

const callerIdentity = `<GetCallerIdentityResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/">
<GetCallerIdentityResult><Arn>%s</Arn><UserId>%s</UserId><Account>%s</Account></GetCallerIdentityResult>
</GetCallerIdentityResponse>`

func (c *Cloud) serveSTS(w http.ResponseWriter, r *http.Request) {
	protocol, action, _ := wire.Inspect(r)
	service := wire.Service{Name: gate.STS, Protocol: protocol, Gate: c.Gate}
	if action != "GetCallerIdentity" {
		service.Fail(w, wire.Unsupportedf("the call %s", action))
		return
	}
	service.Guard(w, r, func() gate.Call { return gate.Call{Action: action} }, func(w http.ResponseWriter) {
		caller, _ := wire.Signer(r)
		caller = html.EscapeString(caller)
		wire.Write(w, http.StatusOK, "text/xml", fmt.Appendf(nil, callerIdentity, wire.CallerARN(caller), caller, Account))
	})
}
