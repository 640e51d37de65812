//go:build e2e && puppet

package e2e

import (
	"crypto/rand"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"github.com/sexton/sexton/shared/testkit/realpuppet"
)

func TestARealPuppetServerLosesTheDeadsCertificatesAndKeepsTheRest(t *testing.T) {
	const deregisterPuppet, recordInstance = "DeregisterPuppet", "RecordInstance"
	ca := realpuppet.Find(t)
	w := deploy(t, parameters{"ChefSecret": "", "PuppetSecret": "sexton/puppet", "PuppetMode": "enforce"})
	must(secretsmanager.NewFromConfig(w.config).CreateSecret(t.Context(), &secretsmanager.CreateSecretInput{
		Name: new("sexton/puppet"), SecretString: new(ca.Secret("sexton")),
	}))(t)
	host := "web-" + strings.ToLower(rand.Text())
	dead, missed, live := w.launch(tags{"Name": host}), w.launch(nil), w.launch(nil)
	roster, f := w.function(recordInstance), w.function(deregisterPuppet)
	roster.sweep()
	serials := map[string]string{}
	for name, id := range map[string]string{
		"a." + dead.id: "", "b-" + host: dead.id, host: "", "c-" + host: missed.id, "d-" + host: live.id,
	} {
		serials[name] = ca.Sign(name, id)
	}
	want := func(gone bool, names ...string) {
		t.Helper()
		for _, name := range names {
			if has, revoked := ca.Has(name), ca.Revoked(serials[name]); has == gone || revoked != gone {
				t.Errorf("%s: there %t, revoked %t", name, has, revoked)
			}
		}
	}
	for _, c := range f.invoke([]byte(`{"source":"sexton","detail-type":"Sexton Check"}`)).Checks {
		if c.State == "failed" {
			t.Errorf("a check fails: %+v", c)
		}
	}

	w.announce(dead.terminate())
	roster.drain()
	f.drain()
	want(true, "a."+dead.id, "b-"+host)
	want(false, host, "c-"+host)

	missed.terminate()
	roster.sweep()
	f.sweep()
	want(true, "c-"+host)

	w.sexton("plan certificate:"+host, 0, "there is no PuppetDB")
	w.sexton("run --yes --force certificate:"+host, 0)
	want(true, host)
	want(false, "d-"+host)
	w.wantNoDeadLetters(deregisterPuppet)
}
