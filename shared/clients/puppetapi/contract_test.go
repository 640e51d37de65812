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
	StoreFacts(name string, facts fakepuppet.Facts)
	StoreCatalog(name, service, ensure string)
	StoreReport(name string, ended time.Time)
	Purge(name string)
	Deactivated(name string) time.Time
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
	dbContract(t, m)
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
	names, err := client.Certnames(ctx, never, map[string]string{})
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

	list, err := client.Revocations(ctx)
	if err != nil || !list.Serials[serial] || list.Serials[bystander] || list.Written.Before(began.Add(-time.Minute)) {
		t.Errorf("once %s is cleaned, the revocations are %+v (%v)", serial, list, err)
	}

	next := ca.Sign(name, "i-0fedcba9876543210")
	names, err = client.Certnames(ctx, never, map[string]string{})
	if err != nil || names[name] != "i-0fedcba9876543210" || ca.Revoked(next) {
		t.Errorf("the name's next certificate is listed as that of %s (%v)", names[name], err)
	}
}

func serversContract(t *testing.T, db authority, prefix string) {
	t.Helper()
	client := open(t, db.Secret("sexton"))
	catalogs := map[string]struct{ service, ensure, want string }{
		".db":      {"puppetdb", "running", "puppetdb"},
		".retired": {"pe-puppetserver", "", "pe-puppetserver"},
		".stopped": {"puppetserver", "stopped", ""},
		".agent":   {"puppet", "running", ""},
	}
	for suffix, c := range catalogs {
		db.StoreCatalog(prefix+suffix, c.service, c.ensure)
	}
	time.Sleep(2 * time.Millisecond)
	check(t, client.Deactivate(t.Context(), prefix+".retired", time.Now()))
	servers, err := client.Servers(t.Context())
	check(t, err)
	for suffix, c := range catalogs {
		if got := servers[prefix+suffix]; got != c.want {
			t.Errorf("%s runs %q, want %q", suffix, got, c.want)
		}
	}
}

// dbContract is all that Sexton believes about PuppetDB.
func dbContract(t *testing.T, db authority) {
	t.Helper()
	const ranOn = "i-0fedcba9876543210"
	ctx, client := t.Context(), open(t, db.Secret("sexton"))
	name := "web-" + strings.ToLower(rand.Text())
	compiler, plain := name+".compiler", name+".plain"
	// now is later than all that has been stored, and earlier than all that will be.
	now := func() time.Time {
		time.Sleep(2 * time.Millisecond)
		defer time.Sleep(2 * time.Millisecond)
		return time.Now().Truncate(time.Millisecond)
	}
	want := func(when, name string, wanted puppetapi.Node) {
		t.Helper()
		node, err := client.Node(ctx, name)
		if err != nil || node == nil {
			t.Fatalf("%s, the node is %v (%v)", when, node, err)
		}
		if wanted.LastRun.IsZero() || wanted.LastRun.Equal(node.LastRun) {
			wanted.LastRun = node.LastRun
		}
		if *node != wanted {
			t.Errorf("%s, the node is %+v, want %+v", when, *node, wanted)
		}
		activity, err := client.Activity(ctx, name)
		if err != nil || activity == nil || activity.Active != node.Active || !activity.LastRun.Equal(node.LastRun) {
			t.Errorf("%s, its activity is %+v (%v), and the node is %+v", when, activity, err, *node)
		}
	}

	began, facts := now(), fakepuppet.Facts{Instance: instanceID, RanOn: ranOn, Compiler: compiler}
	db.StoreFacts(name, facts)
	db.StoreFacts(plain, fakepuppet.Facts{Compiler: plain})
	want("with no EC2 facts", plain, puppetapi.Node{Active: true})
	if heard, err := client.LastHeard(ctx); err != nil || !heard.After(began) || heard.After(now()) {
		t.Errorf("it last heard at %s (%v), and facts were stored after %s", heard, err, began)
	}
	for server, served := range map[string]string{compiler: name, plain: "", name: ""} {
		if found, err := client.ServedBy(ctx, server); err != nil || found != served {
			t.Errorf("%s has served %q (%v), want %q", server, found, err, served)
		}
	}
	longest := slices.Repeat([]string{strings.Repeat("n", 253)}, puppetapi.NamesInQuery-1)
	for served, servers := range map[string][]string{name: append(longest, compiler), "": {plain, name}} {
		if found, err := client.ServedBy(ctx, servers...); err != nil || found != served {
			t.Errorf("%v have served %q (%v), want %q", servers, found, err, served)
		}
	}

	serversContract(t, db, name)

	ended, beforePassedOn := now(), now()
	db.StoreReport(name, ended)
	check(t, client.Deactivate(ctx, name, beforePassedOn))
	running := puppetapi.Node{Active: true, Instance: instanceID, RanOn: ranOn, LastRun: ended}
	want("after a command that is older than the report's passing on", name, running)
	if names, err := client.Certnames(ctx, never, map[string]string{}); err != nil || names[name] != instanceID {
		t.Errorf("an active node with no certificate is listed as that of %q (%v)", names[name], err)
	}

	asOf := now()
	check(t, client.Deactivate(ctx, name, asOf))
	want("once deactivated", name, puppetapi.Node{Instance: instanceID, RanOn: ranOn, LastRun: ended})
	names, err := client.Certnames(ctx, never, map[string]string{})
	if _, listed := names[name]; err != nil || listed || !db.Deactivated(name).Equal(asOf) {
		t.Errorf("it is deactivated as of %s, want %s; listed: %t (%v)", db.Deactivated(name), asOf, listed, err)
	}

	db.StoreFacts(name, facts)
	running.LastRun = time.Time{}
	want("after a later run", name, running)

	check(t, client.Deactivate(ctx, name, now().Add(time.Hour)))
	db.StoreFacts(name, facts)
	running.Active = false
	want("after a run, when it was deactivated as of the future", name, running)

	db.Purge(name)
	if node, err := client.Node(ctx, name); node != nil || err != nil {
		t.Errorf("once purged, the node is %+v (%v)", node, err)
	}
	check(t, client.Deactivate(ctx, name, now()))
	want("after a command for an unknown name", name, puppetapi.Node{})
}
