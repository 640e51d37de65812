package puppetapi_test

import (
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/puppetapi"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakepuppet"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
)

func TestNoAnswerOfAProxyIsTakenForPuppets(t *testing.T) {
	m, _ := newModel(t)
	for _, answer := range []struct {
		status int
		body   string
	}{
		{200, ""}, {200, "{}"}, {200, "null"}, {200, `[{"name":"web-1","state":"signed","fingerprint":"AB"}`},
		{204, ""}, {302, ""}, {404, "Could not find certificate web-1"}, {404, `{"error":"not found"}`},
	} {
		proxy := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Location", m.URL+r.URL.Path)
			w.WriteHeader(answer.status)
			_, _ = io.WriteString(w, answer.body) // a 204 takes none
		}))
		t.Cleanup(proxy.Close)
		entry := m.Credentials(fakepuppet.Self)
		entry.URL, entry.PuppetDB = proxy.URL, proxy.URL
		entry.CA += string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: proxy.Certificate().Raw}))
		ctx, client := t.Context(), open(t, entry.JSON())

		_, listErr := client.Certnames(ctx, never, map[string]string{})
		_, readErr := client.Certificate(ctx, "web-1")
		_, nodeErr := client.Node(ctx, "web-1")
		_, revocationsErr := client.Revocations(ctx)
		_, heardErr := client.LastHeard(ctx)
		_, servedErr := client.ServedBy(ctx, "web-1")
		_, serversErr := client.Servers(ctx)
		for call, err := range map[string]error{
			"list": listErr, "read": readErr, "node": nodeErr,
			"revocations": revocationsErr, "heard": heardErr, "served": servedErr, "servers": serversErr,
			"clean": client.Clean(ctx, "web-1"), "deactivate": client.Deactivate(ctx, "web-1", time.Now()),
		} {
			if err == nil || cleanup.Classify(err).Reason == cleanup.UntrustedCertificate {
				t.Errorf("%s, answered with %v, gave %v", call, answer, err)
			}
		}
	}
}

func TestAListingThatIsCutShortFailsAndTheNextGoesOnFromThere(t *testing.T) {
	m, g := newModel(t)
	for i := range 10 {
		m.Sign(fmt.Sprint("web-", i), instanceID)
	}
	client := open(t, m.Secret(fakepuppet.Self))
	read := map[string]string{}
	g.SetFaults(func(c gate.Call) gate.Fault { return map[string]gate.Fault{"web-7": gate.FailBefore}[c.Resource] })
	if names, err := client.Certnames(t.Context(), never, read); err == nil || names["web-1"] != instanceID {
		t.Errorf("with one unread, the names are %v (%v)", names, err)
	}

	g.SetFaults(nil)
	g.Reset()
	names, err := client.Certnames(t.Context(), never, read)
	if reads := g.Count(fakepuppet.Service, "GetCertificate"); err != nil || names["web-7"] != instanceID || reads != 1 {
		t.Errorf("after %d more reads, the names are %v (%v)", reads, names, err)
	}
}

func TestABadEntryIsRefusedByItsFieldAndAMangledOneIsTaken(t *testing.T) {
	m, _ := newModel(t)
	other, _ := newModel(t)
	good := m.Credentials(fakepuppet.Self)
	for want, spoil := range map[string]func(*fakepuppet.Credentials){
		`"url" must be like https`:       func(c *fakepuppet.Credentials) { c.URL = "http://127.0.0.1:8140" },
		`"puppetdb" must be like https`:  func(c *fakepuppet.Credentials) { c.PuppetDB = "puppetdb" },
		`"cert" must be the text of the`: func(c *fakepuppet.Credentials) { c.Cert = "" },
		`"ca" must be the text`:          func(c *fakepuppet.Credentials) { c.CA = "ca.pem" },
		`"key" must be the text`:         func(c *fakepuppet.Credentials) { c.Key = c.Cert },
		`"key" is not the key of`:        func(c *fakepuppet.Credentials) { c.Key = other.Credentials("x").Key },
		`"key" has a passphrase`: func(c *fakepuppet.Credentials) {
			c.Key = strings.ReplaceAll(c.Key, "PRIVATE", "ENCRYPTED PRIVATE")
		},
	} {
		entry := good
		spoil(&entry)
		if _, err := puppetapi.Secret.Parse([]byte(entry.JSON())); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	good.Key, good.Cert = strings.ReplaceAll(good.Key, "\n", " "), strings.ReplaceAll(good.Cert, "\n", `\n`)
	client := open(t, good.JSON())
	check(t, client.Check(t.Context(), time.Now()))
	if err := client.Check(t.Context(), time.Now().AddDate(5, 0, -7)); err == nil {
		t.Error("a certificate with a week left passes the check")
	}
}
