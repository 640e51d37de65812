package puppetapi_test

import (
	"crypto/rand"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/puppetapi"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakepuppet"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
)

const instanceID = "i-0123456789abcdef0"

// authority is the sandbox's or a real one.
type authority interface {
	Sign(name, instanceID string) (serial string)
	Revoked(serial string) bool
	Secret(name string) string
}

type model struct{ *fakepuppet.Server }

func (m model) Sign(name, id string) string {
	return m.Server.Sign(name, fakepuppet.Certificate{Instance: id})
}

func (m model) Secret(name string) string { return m.Credentials(name).JSON() }

func newModel(t *testing.T) (model, *gate.Gate) {
	t.Helper()
	g := gate.New(time.Now)
	m := model{fakepuppet.New(time.Now).Listen(g)}
	t.Cleanup(m.Close)
	return m, g
}

func open(t *testing.T, secret string) *puppetapi.Client {
	t.Helper()
	entries, err := puppetapi.Secret.Parse([]byte(secret))
	check(t, err)
	client, err := puppetapi.Open(entries[0])
	check(t, err)
	return client
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func never(string) bool { return false }

func TestTheModelKeepsTheContract(t *testing.T) {
	m, _ := newModel(t)
	contract(t, m, fakepuppet.Host)
}

// contract is all that Sexton believes about an authority. host is the name on the server's own certificate.
func contract(t *testing.T, ca authority, host string) {
	t.Helper()
	ctx, client := t.Context(), open(t, ca.Secret("sexton"))
	name := "web-" + strings.ToLower(rand.Text())
	began := time.Now().Truncate(time.Second)
	serial, bystander := ca.Sign(name, instanceID), ca.Sign(name+".plain", "")
	check(t, client.Check(ctx, began))

	c, err := client.Certificate(ctx, name)
	check(t, err)
	if signed := c.NotBefore.Add(24 * time.Hour); signed.Before(began) || signed.After(time.Now()) {
		t.Errorf("it is valid from %s, which is not a day before its signing at %s", c.NotBefore, began)
	}
	if c.Serial != serial || c.Instance != instanceID || c.Privileged || !slices.Equal(c.AltNames, []string{name}) {
		t.Errorf("an agent's certificate is %+v", c)
	}
	if c, err := client.Certificate(ctx, host); err != nil || len(c.AltNames) < 2 {
		t.Errorf("the server's certificate is %+v (%v), want one with another name", c, err)
	}
	names, err := client.Certnames(ctx, never)
	if id, listed := names[name+".plain"]; err != nil || names[name] != instanceID || !listed || id != "" {
		t.Errorf("the names are %v (%v)", names, err)
	}

	stranger := open(t, ca.Secret("stranger"))
	for _, err := range []error{stranger.Probe(ctx), stranger.Clean(ctx, name)} {
		if err == nil || cleanup.Classify(err).Reason != cleanup.Forbidden || ca.Revoked(serial) {
			t.Errorf("a certificate with no rule got %v", err)
		}
	}

	for range 2 { // the second finds nothing, and succeeds all the same
		check(t, client.Clean(ctx, name))
	}
	if c, err := client.Certificate(ctx, name); c != nil || err != nil || !ca.Revoked(serial) || ca.Revoked(bystander) {
		t.Errorf("once cleaned it is %+v (%v), revoked: %t, and its neighbour: %t",
			c, err, ca.Revoked(serial), ca.Revoked(bystander))
	}

	next := ca.Sign(name, "i-0fedcba9876543210")
	if names, err := client.Certnames(ctx, never); err != nil || names[name] != "i-0fedcba9876543210" || ca.Revoked(next) {
		t.Errorf("the name's next certificate is listed as that of %s (%v)", names[name], err)
	}
}
