package scene

import (
	"maps"
	"net/http/httptest"
	"testing"

	"github.com/sexton/sexton/shared/cleaners/consul"
	"github.com/sexton/sexton/shared/clients/consulapi"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeconsul"
)

// ConsulToken is the token that ServeConsul stores.
const ConsulToken = "6d0c1c1e-5d0b-4c7e-9d55-0123456789ab" //nolint:gosec // a dummy

// WithConsul returns settings that deploy the Consul function. ServeConsul gives it a server.
func WithConsul(env rig.Env) rig.Env {
	all := rig.Env{consul.SecretSetting.Variable: "sexton-consul"}
	maps.Copy(all, env)
	return all
}

// ServeConsul starts a datacenter with ACLs, and makes it the only one in the secret.
func ServeConsul(tb testing.TB, r *rig.Rig) (m *fakeconsul.Model, url string) {
	tb.Helper()
	m = fakeconsul.New()
	m.SetToken(ConsulToken, fakeconsul.FullToken())
	server := httptest.NewServer(m.Handler(r.Gate))
	tb.Cleanup(server.Close)
	text := consulapi.Secret.Encode(consulapi.Credentials{URL: server.URL, Token: ConsulToken})
	id, err := r.PutSecret(tb.Context(), "sexton-consul", string(text))
	if err == nil {
		err = r.Configure(rig.Env{consul.SecretSetting.Variable: id})
	}
	if err != nil {
		tb.Fatal(err)
	}
	return m, server.URL
}
