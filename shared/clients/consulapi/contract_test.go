package consulapi_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/consulapi"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeconsul"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
)

// datacenter is a Consul whose ACLs deny by default.
type datacenter struct {
	url   string
	token func(fakeconsul.Token) string
	join  func(name string) (kill func())
}

func model(t *testing.T) (*fakeconsul.Model, datacenter) {
	m := fakeconsul.New()
	server := httptest.NewServer(m.Handler(gate.New(time.Now)))
	t.Cleanup(server.Close)
	token := func(policy fakeconsul.Token) string {
		id := rand.Text()
		m.SetToken(id, policy)
		return id
	}
	return m, datacenter{server.URL, token, func(name string) func() {
		m.Join(fakeconsul.Agent{Name: name, Address: "127.0.0.1"})
		return func() { m.SetStatus(name, fakeconsul.Failed) }
	}}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func wantFailure(t *testing.T, what string, err error, reason cleanup.Reason) {
	t.Helper()
	if err == nil || cleanup.Classify(err).Reason != reason {
		t.Errorf("%s: %v, want %s", what, err, reason)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never came true that %s", what)
		}
	}
}

func (d datacenter) open(t *testing.T, change func(*fakeconsul.Token)) consulapi.API {
	policy := fakeconsul.FullToken()
	change(&policy)
	return must(consulapi.Open(consulapi.Credentials{URL: d.url, Token: d.token(policy)}))(t)
}

func TestTheModelKeepsTheContract(t *testing.T) {
	m, d := model(t)
	m.FilterQuietly()
	contract(t, d)
}

// contract is what Sexton relies on Consul for.
func contract(t *testing.T, d datacenter) {
	ctx, consul, kill := t.Context(), d.open(t, func(*fakeconsul.Token) {}), d.join("web-1")
	swap := func(t *testing.T, verb api.NodeOp, node api.Node, want bool) {
		t.Helper()
		if done := must(consul.Swap(ctx, verb, node))(t); done != want {
			t.Errorf("%s at index %d: %t", verb, node.ModifyIndex, done)
		}
	}
	member := func(t *testing.T, name string) *api.AgentMember {
		members := must(consul.Members(ctx))(t)
		if i := slices.IndexFunc(members, func(m *api.AgentMember) bool { return m.Name == name }); i >= 0 {
			return members[i]
		}
		return nil
	}

	t.Run("a server shows in gossip and in the catalog", func(t *testing.T) {
		server := must(consul.Node(ctx, fakeconsul.ServerName))(t)
		if m := member(t, fakeconsul.ServerName); !m.IsConsulServer() || m.Tags["id"] != server.Node.ID ||
			server.Services["consul"] == nil || member(t, "web-1").IsConsulServer() {
			t.Errorf("%+v, %+v", m, server)
		}
	})
	t.Run("a swap needs the node's own index", func(t *testing.T) {
		bare := api.Node{Node: "DB 1?x/%41", Address: "10.0.0.5", Meta: map[string]string{"a": "b"}}
		swap(t, api.NodeCAS, bare, true)
		swap(t, api.NodeCAS, bare, false)
		made := *must(consul.Node(ctx, strings.ToLower(bare.Node)))(t).Node
		must(0, consul.Register(ctx, &api.CatalogRegistration{
			Node: bare.Node, Address: bare.Address, SkipNodeUpdate: true, Service: &api.AgentService{Service: "db"},
			Checks: api.HealthChecks{{CheckID: "up", Name: "up", ServiceID: "db", Status: api.HealthPassing}},
		}))(t)
		now := must(consul.Node(ctx, bare.Node))(t)
		if now.Node.ModifyIndex != made.ModifyIndex || now.Services["db"].ModifyIndex <= made.ModifyIndex ||
			now.Node.Meta["a"] != "b" || len(must(consul.Checks(ctx, bare.Node))(t)) != 1 {
			t.Errorf("with a service it is %+v", now)
		}
		swap(t, api.NodeDeleteCAS, api.Node{Node: bare.Node, ModifyIndex: made.ModifyIndex - 1}, false)
		swap(t, api.NodeDeleteCAS, api.Node{Node: bare.Node, ModifyIndex: made.ModifyIndex}, true)
		swap(t, api.NodeDeleteCAS, api.Node{Node: bare.Node, ModifyIndex: made.ModifyIndex}, false)
		if left := must(consul.Node(ctx, bare.Node))(t); left != nil {
			t.Errorf("%+v is left", left)
		}
	})
	t.Run("a token that misses anything is blind", func(t *testing.T) {
		for name, change := range map[string]func(*fakeconsul.Token){
			"no nodes":    func(p *fakeconsul.Token) { p.Nodes = nil },
			"some nodes":  func(p *fakeconsul.Token) { p.Nodes = map[string]string{"consul": "write"} },
			"all but one": func(p *fakeconsul.Token) { p.Nodes["web"] = "deny" },
			"no services": func(p *fakeconsul.Token) { p.Services = nil },
		} {
			partial := d.open(t, change)
			_, err := partial.Nodes(ctx)
			wantFailure(t, name+", listing", err, consulapi.BlindToken)
			_, err = partial.Node(ctx, "web-1")
			wantFailure(t, name+", reading", err, consulapi.BlindToken)
		}
		for token, reason := range map[string]cleanup.Reason{
			"": consulapi.BlindToken, "11111111-2222-3333-4444-555555555555": cleanup.Unauthorized,
		} {
			_, err := must(consulapi.Open(consulapi.Credentials{URL: d.url, Token: token}))(t).Nodes(ctx)
			wantFailure(t, "token "+token, err, reason)
		}
	})
	t.Run("a token that only reads is forbidden", func(t *testing.T) {
		reader := d.open(t, func(p *fakeconsul.Token) { p.Nodes[""], p.Operator = "read", "read" })
		if missing := must(reader.Lacks(ctx))(t); len(missing) != 2 || len(must(consul.Lacks(ctx))(t)) != 0 {
			t.Errorf("it lacks %q", missing)
		}
		must(reader.Nodes(ctx))(t)
		wantFailure(t, "force-leave", reader.ForceLeave(ctx, "web-1"), cleanup.Forbidden)
		_, err := reader.Swap(ctx, api.NodeDeleteCAS, api.Node{Node: "web-1", ModifyIndex: 1})
		wantFailure(t, "delete", err, cleanup.Forbidden)
	})
	t.Run("a live agent outlasts a force-leave", func(t *testing.T) {
		d.join("web-2")
		before := must(consul.Node(ctx, "web-2"))(t).Node
		// Gossip can lose the request or the agent's denial. The member then stays "leaving" until it is asked again.
		var asked time.Time
		eventually(t, "it is a member again", func() bool {
			if time.Since(asked) > 10*time.Second {
				must(0, consul.ForceLeave(ctx, "web-2"))(t)
				asked = time.Now()
			}
			return member(t, "web-2").Status == fakeconsul.Alive
		})
		if after := must(consul.Node(ctx, "web-2"))(t); after == nil || after.Node.CreateIndex != before.CreateIndex {
			t.Errorf("its node left the catalog, and is now %+v", after)
		}
	})
	t.Run("the leader removes the node of a failed agent that is forced to leave", func(t *testing.T) {
		kill()
		checks := must(consul.Checks(ctx, "web-1"))(t)
		if m := member(t, "web-1"); m.Status != fakeconsul.Failed || checks[0].CheckID != "serfHealth" ||
			checks[0].Status != api.HealthCritical {
			t.Errorf("%+v, %+v", m, checks[0])
		}
		must(0, consul.ForceLeave(ctx, "web-1"))(t)
		eventually(t, "its node is gone", func() bool { return must(consul.Node(ctx, "web-1"))(t) == nil })
		if m := member(t, "web-1"); m.Status != fakeconsul.Left {
			t.Errorf("the member is %+v", m)
		}
		must(0, consul.ForceLeave(ctx, "web-1"))(t)
		err := consul.ForceLeave(ctx, "stranger")
		wantFailure(t, "an unknown member", err, cleanup.Unavailable)
		if !strings.Contains(fmt.Sprint(err), "does not know that member") {
			t.Errorf("an unknown member: %v", err)
		}
	})
}

func TestNoConsulVariableTakesEffect(t *testing.T) {
	_, d := model(t)
	full := d.token(fakeconsul.FullToken())
	decoy := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("the decoy was called")
	}))
	defer decoy.Close()
	for name, value := range map[string]string{
		"HTTP_ADDR": decoy.URL, "HTTP_TOKEN": full, "HTTP_TOKEN_FILE": t.TempDir(), "HTTP_SSL": "true",
		"HTTP_SSL_VERIFY": "false", "CACERT": t.TempDir(), "NAMESPACE": "other", "PARTITION": "other",
	} {
		t.Setenv("CONSUL_"+name, value)
	}
	list := func(url, token string) error {
		_, err := must(consulapi.Open(consulapi.Credentials{URL: url, Token: token}))(t).Nodes(t.Context())
		return err
	}
	must(0, list(d.url, full))(t)
	wantFailure(t, "with no token", list(d.url, ""), consulapi.BlindToken)
	untrusted := httptest.NewTLSServer(decoy.Config.Handler)
	defer untrusted.Close()
	wantFailure(t, "with no ca", list(untrusted.URL, full), cleanup.UntrustedCertificate)
	if _, err := consulapi.Open(consulapi.Credentials{Token: full}); err == nil {
		t.Error("an empty URL was taken for the default address")
	}
}

func TestOnlyConsulSaysThatANodeIsGone(t *testing.T) {
	for body, status := range map[string]int{"null": 200, "": 200, "<html>": 200, "[]": 200, "no": 404, "moved": 307} {
		proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/elsewhere" {
				t.Error("the token followed a redirect")
			}
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(status)
			_, _ = w.Write([]byte(body))
		}))
		consul := must(consulapi.Open(consulapi.Credentials{URL: proxy.URL, Token: "t"}))(t)
		_, readErr := consul.Node(t.Context(), "web-1")
		if _, listErr := consul.Nodes(t.Context()); readErr == nil || listErr == nil {
			t.Errorf("%d %q: %v, %v", status, body, readErr, listErr)
		}
		proxy.Close()
	}
}
