package acceptance

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleaners/chefnode"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/chefapi"
	"github.com/sexton/sexton/shared/engine/settings"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/sandbox"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakechef"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
)

// editSecret saves the secret as one entry with no brackets.
func (w world) editSecret(edit func(*fakechef.Credentials)) {
	w.t.Helper()
	entry := w.Chef.Credentials()[0]
	edit(&entry)
	text, err := json.Marshal(entry)
	w.must(err)
	w.must(w.SaveSecret(w.t.Context(), string(text)))
}

func TestCertificateInCAIsTrustedAndItsAbsenceNamesTheSetting(t *testing.T) {
	for name, security := range map[string]fakechef.Security{"private CA": fakechef.PrivateCA, "Common Name only": fakechef.SelfSigned} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := world{Rig: rig.NewIn(t, sandbox.New(t, sandbox.Options{Frozen: true, ChefSecurity: security}), nil), t: t}
			w.editSecret(func(c *fakechef.Credentials) { c.CA = "" })
			w.Terminate(w.server("web-1"))
			w.drain()
			w.registered("web-1")
			w.mentions(w.chefDeadLetter(cleanup.UntrustedCertificate), `"ca"`, "SEXTON_CHEF_SECRET")

			w.editSecret(func(*fakechef.Credentials) {})
			w.replayChef()
			w.deregistered("web-1")
		})
	}
}

func TestAnotherServersCertificateIsNotTrusted(t *testing.T) {
	w := newWorld(t, nil)
	other := sandbox.New(t, sandbox.Options{ChefSecurity: fakechef.SelfSigned})
	w.editSecret(func(c *fakechef.Credentials) { c.CA = other.Chef.CA })
	w.Terminate(w.server("web-1"))
	w.drain()
	w.chefDeadLetter(cleanup.UntrustedCertificate)
}

func TestWrongKeyIsDeadLetteredWithItsLikelyCauses(t *testing.T) {
	w := newWorld(t, nil)
	w.Org.RotateKey(fakechef.Admin)
	w.Terminate(w.server("web-1"))
	w.drain()
	w.mentions(w.chefDeadLetter(cleanup.Unauthorized), w.Chef.URL, "client sexton", "key", "clock skew")
}

func TestSecretIsCachedAndReadAgainOnceAfterARotation(t *testing.T) {
	w := newWorld(t, nil)
	terminate := func(from int) {
		for i := range 20 {
			w.Terminate(w.server(fmt.Sprint("web-", from+i)))
		}
		w.drain()
	}
	reads := func() int { return w.Gate.Count(gate.SecretsManager, "GetSecretValue") }
	terminate(0)
	terminate(20)
	if reads() != 1 || w.Chef.Connections() > 32 {
		t.Errorf("two batches took %d reads of the secret and %d connections", reads(), w.Chef.Connections())
	}
	w.Org.RotateKey(fakechef.Admin)
	w.must(w.SaveSecret(t.Context(), w.Chef.Secret()))
	terminate(40)
	if left := w.Org.NodeNames(); len(left) > 0 || reads() != 2 {
		t.Errorf("after the rotation: nodes %v and %d reads, want none and 2", left, reads())
	}
}

func TestWrongURLIsNeverReadAsGone(t *testing.T) {
	w := newWorld(t, nil)
	w.editSecret(func(c *fakechef.Credentials) { c.URL = w.Chef.URL + "/organizations/acne" })
	w.Terminate(w.server("web-1"))
	w.settle()
	w.mentions(w.chefDeadLetter(cleanup.WrongOrganization), "url")
}

func TestUntidySecretWorksLikeATidyOne(t *testing.T) {
	w := newWorld(t, nil)
	w.editSecret(func(c *fakechef.Credentials) {
		c.URL = " " + strings.TrimRight(c.URL, "/") + "// "
		c.Key, c.CA = " "+strings.ReplaceAll(c.Key, "\n", `\n`), strings.ReplaceAll(c.CA, "\n", "\r\n")
	})
	w.Terminate(w.server("web-1"))
	w.drain()
	w.deregistered("web-1")
}

func TestBadSecretIsNamedAndNothingIsLost(t *testing.T) {
	w := newWorld(t, nil)
	w.editSecret(func(c *fakechef.Credentials) { c.Key = "/etc/chef/sexton.pem" })
	w.Terminate(w.server("web-1"))
	w.drain()
	w.mentions(w.chefDeadLetter(cleanup.BadSecret), "SEXTON_CHEF_SECRET", `"key"`)
}

func TestHungRequestTimesOutAloneAndIsRetried(t *testing.T) {
	w := newWorld(t, nil)
	s, err := settings.Parse(func(key string) string { return w.Functions[chef].Env[key] })
	w.must(err)
	directory := &chefapi.Directory{
		Read: func(context.Context) ([]byte, error) { return []byte(w.Chef.Secret()), nil }, Now: w.Clock.Now, Timeout: 5 * time.Second,
	}
	w.Functions[chef].Engine.Cleaner = chefnode.NewWith(directory, w.AWSConfigFor(string(chef)), s, w.Clock.Now)
	w.Gate.SetFaults(func(c gate.Call) gate.Fault {
		if c.Resource == "acme/nodes/slow" {
			return gate.Hang
		}
		return gate.None
	})
	w.Terminate(w.server("slow"))
	w.Terminate(w.server("quick"))
	w.drain()
	w.deregistered("quick")
	w.registered("slow")
	w.expect("slow", cleanup.Failed, cleanup.Timeout)

	w.mend()
	w.settle()
	w.deregistered("slow")
}
