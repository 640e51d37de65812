package sandbox

import (
	"net/http"

	"github.com/sexton/sexton/shared/testkit/sandbox/fakeautoscaling"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakebatch"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakecloudformation"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakecloudtrail"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakecloudwatch"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeecs"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeefs"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeeks"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeelb"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeevents"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeiam"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeimagebuilder"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakelightsail"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeresolver"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeroute53"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakesqs"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakessm"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
	"github.com/sexton/sexton/shared/testkit/sandbox/internal/ids"
)

// Home is the scope in which Sexton is deployed.
var Home = ids.Home

// Models are the services of one account in one region.
type Models struct {
	Scope      gate.Scope
	EC2        *fakeec2.Model
	EFS        *fakeefs.Model
	CloudWatch *fakecloudwatch.Model
	Events     *fakeevents.Model
	Route53    *fakeroute53.Model
	Lightsail  *fakelightsail.Model
	Resolver   *fakeresolver.Model
	Rules      *Wiring

	AutoScaling  *fakeautoscaling.Model
	SSM          *fakessm.Model
	ELB          *fakeelb.Model
	ECS          *fakeecs.Model
	EKS          *fakeeks.Model
	Batch        *fakebatch.Model
	ImageBuilder *fakeimagebuilder.Model
	CloudTrail   *fakecloudtrail.Model
	// CloudFormation knows who owns a resource. Sexton's own stack is in Stacks.
	CloudFormation *fakecloudformation.Model
	// ScopeSQS holds the scope's own queues. Cloud.SQS is always the home's.
	ScopeSQS *fakesqs.Model

	// services is keyed by signing name, which only for CloudWatch is not the IAM prefix.
	services map[string]http.Handler
}

// newModels is where a service joins the sandbox: a field, and a handler. A global service, such as
// Route 53, signs for us-east-1, so the model that an account has in that region is its only one in use.
func (c *Cloud) newModels(scope gate.Scope) *Models {
	now := c.Clock.Now
	m := &Models{
		Scope:      scope,
		EC2:        fakeec2.NewIn(scope, now),
		EFS:        fakeefs.NewIn(scope, now),
		CloudWatch: fakecloudwatch.NewIn(scope, now),
		Events:     fakeevents.NewIn(scope, now),
		Route53:    fakeroute53.New(now),
		Rules:      newWiring(scope),
		ScopeSQS:   fakesqs.NewIn(scope, now, c.URL),
	}
	m.AutoScaling = fakeautoscaling.New(now, m.EC2.Terminate)
	m.SSM = fakessm.New(now, func(id string) (bool, map[string]string) {
		in, _ := m.EC2.Instance(id)
		return in.State == fakeec2.Running, in.Tags
	})
	m.services = map[string]http.Handler{
		gate.AutoScaling:   m.AutoScaling.Handler(scope, c.Gate),
		gate.SSM:           m.SSM.Handler(scope, c.Gate),
		gate.EC2:           m.EC2.Handler(c.Gate),
		gate.EFS:           m.EFS.Handler(c.Gate),
		"monitoring":       m.CloudWatch.Handler(c.Gate),
		gate.EventBridge:   m.Rules.handler(m.Events, c.Gate),
		gate.Route53:       m.Route53.Handler(c.Gate),
		gate.SQS:           m.ScopeSQS.Handler(c.Gate),
		gate.STS:           c.Accounts.STS(c.Gate),
		gate.Organizations: c.Accounts.Organizations(scope.Account, c.Gate),
	}
	m.CloudWatch.Running = func(id string) bool {
		in, _ := m.EC2.Instance(id)
		return in.State == fakeec2.Running
	}
	m.CloudFormation = &fakecloudformation.Model{}
	m.services[fakecloudformation.Service] = m.CloudFormation.Handler(c.Gate)
	m.ELB, m.EKS = fakeelb.New(scope), fakeeks.New(scope)
	m.services[gate.ELB], m.services[gate.EKS] = m.ELB.Handler(c.Gate), m.EKS.Handler(c.Gate)
	m.Batch, m.ImageBuilder = &fakebatch.Model{}, fakeimagebuilder.New(scope)
	m.services[gate.Batch], m.services[gate.ImageBuilder] = m.Batch.Handler(c.Gate), m.ImageBuilder.Handler(c.Gate)
	m.ECS = fakeecs.New(scope)
	m.services[gate.ECS] = m.ECS.Handler(c.Gate)
	m.services[fakeiam.Service] = fakeiam.New(scope, m.ImageBuilder, m.ECS).Handler(c.Gate)
	m.CloudTrail = fakecloudtrail.New(now)
	m.services[fakecloudtrail.Service] = m.CloudTrail.Handler(c.Gate)
	m.Lightsail = &fakelightsail.Model{}
	m.services[fakelightsail.Service] = m.Lightsail.Handler(c.Gate)
	m.Resolver = fakeresolver.New()
	m.services[fakeresolver.Resolver] = m.Resolver.ResolverHandler(c.Gate)
	m.services[fakeresolver.Profiles] = m.Resolver.ProfilesHandler(c.Gate)
	m.services[fakeresolver.Shares] = m.Resolver.SharesHandler(c.Gate)
	if scope == Home {
		m.services[gate.DynamoDB] = c.tables.Handler(c.Gate)
		m.services[gate.SecretsManager] = c.secrets.Handler(c.Gate)
	}
	return m
}

// In returns the same cloud, with the models of another scope. They are made on first use.
func (c *Cloud) In(scope gate.Scope) *Cloud {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.scopes[scope] == nil {
		c.scopes[scope] = c.newModels(scope)
	}
	return &Cloud{Models: c.scopes[scope], Common: c.Common}
}
