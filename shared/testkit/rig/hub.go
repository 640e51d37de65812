package rig

import (
	"context"
	"strings"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/engine"
	"github.com/sexton/sexton/shared/testkit/sandbox"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakesqs"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
	"github.com/sexton/sexton/shared/testkit/sandbox/wire"
)

// Home is where the rig's stack is.
var Home = cleanup.Scope(sandbox.Home)

// HubBus is the ARN of the bus of a hub whose stack is called sexton.
var HubBus = sandbox.Home.ARN("events", "event-bus/sexton-hub")

const deadLetterRetention = 14 * 24 * time.Hour

// In returns the same deployment, with the models of another scope. Its events come from there.
func (r *Rig) In(scope cleanup.Scope) *Rig {
	other := *r
	other.Cloud = r.Cloud.In(gate.Scope(scope))
	return &other
}

// Engine returns a function's engine for the rig's scope.
func (r *Rig) Engine(ctx context.Context, name cleanup.Function) (*engine.Engine, error) {
	return r.Functions[name].Router.In(ctx, cleanup.Scope(r.Scope))
}

// Cover is that of the functions' present settings.
func (r *Rig) Cover() cleanup.Cover { return r.Functions[r.Catalog[0].Function].Router.Scopes.Cover() }

// Join puts an account in the organization, and deploys the member template in each of the hub's
// regions. The member follows the hub's settings, but for those in own.
func (r *Rig) Join(account string, own ...Env) {
	r.Accounts.Add(account)
	r.members.Store(account, own)
	cover := r.Cover()
	for _, region := range append([]string{Home.Region}, cover.Regions...) {
		if scope := (cleanup.Scope{Account: account, Region: region}); scope != Home {
			in := r.In(scope)
			in.ScopeSQS.CreateQueue(fakesqs.Queue{Name: cover.ForwardDeadLetters(), Retention: deadLetterRetention})
			in.Rules.PutRule(cover.ForwardRule(), sandbox.Rule{Targets: []string{HubBus}})
		}
	}
	if account == Home.Account {
		return
	}
	for _, name := range append(r.Catalog.Functions(), cleanup.OperatorRole) {
		r.Accounts.PutRole(account, cover.Role(name), func(s wire.Signer) bool {
			return s.Account == Home.Account && strings.EqualFold(s.Caller, string(name))
		})
	}
}

// Refuse deletes an account's roles. Sessions that have begun go on.
func (r *Rig) Refuse(account string) {
	for _, name := range append(r.Catalog.Functions(), cleanup.OperatorRole) {
		r.Accounts.PutRole(account, r.Cover().Role(name), nil)
	}
}
