package rig

import (
	"testing"

	"github.com/sexton/sexton/shared/cleaners/puppet"
	"github.com/sexton/sexton/shared/testkit/sandbox"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakepuppet"
)

// Puppet is a Puppet server, with the secret that lists it.
type Puppet struct {
	*fakepuppet.Server
	Secret string

	tb    testing.TB
	cloud *sandbox.Cloud
}

// StartPuppet starts a server for the length of a test, and stores Sexton's credentials for it.
func StartPuppet(tb testing.TB, cloud *sandbox.Cloud) *Puppet {
	tb.Helper()
	p := &Puppet{Server: fakepuppet.New(cloud.Clock.Now).Listen(cloud.Gate), tb: tb, cloud: cloud}
	tb.Cleanup(p.Close)
	p.Save(p.Credentials(fakepuppet.Self).JSON())
	return p
}

// Save replaces the text of the secret.
func (p *Puppet) Save(text string) {
	p.tb.Helper()
	var err error
	if p.Secret, err = p.cloud.PutSecret(p.tb.Context(), "sexton-puppet", text); err != nil {
		p.tb.Fatal(err)
	}
}

// With adds the setting that deploys the function.
func (p *Puppet) With(env Env) Env { return with(env, puppet.SecretSetting.Variable, p.Secret) }
