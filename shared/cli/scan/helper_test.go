package scan_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/sexton/sexton/shared/cleaners/catalog"
	"github.com/sexton/sexton/shared/cleaners/filesystem"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cli/scan"
	"github.com/sexton/sexton/shared/clients/chefapi"
	"github.com/sexton/sexton/shared/engine/settings"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/sandbox"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakechef"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeefs"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
)

const day = 24 * time.Hour

type tags = map[string]string

// world is an account to scan as a newcomer would: default settings and no ledger.
type world struct {
	*rig.Rig
	t      *testing.T
	absent int
}

func newWorld(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	return &world{Rig: rig.New(t, nil), t: t}
}

func (w *world) ago(d time.Duration) time.Time { return w.Clock.Now().Add(-d) }

// absentID is a new instance ID that EC2 has never heard of.
func (w *world) absentID() string {
	w.absent++
	return fmt.Sprintf("i-%08xdead0beef", uint32(w.absent)*2654435761)
}

// staleNode adds a node and client whose instance EC2 has forgotten.
func (w *world) staleNode(org *fakechef.Org, name string) {
	org.PutClient(fakechef.Client{Name: name})
	org.PutNode(fakechef.Node{Name: name, Hostname: name, InstanceID: w.absentID(), CheckedIn: w.ago(40 * day)})
}

func (w *world) abandonedBuilder() string {
	return w.EC2.Launch(fakeec2.Instance{Launched: w.ago(3 * day), Tags: tags{"sexton:builder": "true"}})
}

func (w *world) fileSystem(fsTags tags) string {
	id := w.EFS.AddFileSystem(fakeefs.FileSystem{Created: w.ago(day), Tags: fsTags})
	w.EFS.AddMountTarget(fakeefs.MountTarget{FileSystemID: id})
	return id
}

// oneOfEach gives every part something to find.
func (w *world) oneOfEach() {
	w.abandonedBuilder()
	w.EC2.Launch(fakeec2.Instance{KeyName: "packer_1"})
	w.EC2.AddKeyPair(fakeec2.KeyPair{Name: "packer_2", Created: w.ago(day)})
	w.EC2.AddSecurityGroup(fakeec2.SecurityGroup{Name: "packer_2"})
	w.fileSystem(tags{"sexton:owned-by": w.absentID()})
	w.staleNode(w.Org, "web-1")
	w.Org.PutClient(fakechef.Client{Name: "orphan"})
	w.vault("db", `{"id":"db_keys","admins":[],"clients":["gone"]}`)
}

func (w *world) vault(item, keys string) {
	w.Org.PutDataBagItem("secrets", item, `{"id":"`+item+`"}`)
	w.Org.PutDataBagItem("secrets", item+"_keys", keys)
}

func (w *world) config() scan.Config {
	c := scan.Config{
		AWS: w.AWSConfigFor(rig.Operator), Account: sandbox.Account, Now: w.Clock.Now,
		Settings: map[cleanup.Function]settings.Settings{},
		Chef: &chefapi.Directory{Read: func(context.Context) ([]byte, error) {
			return []byte(w.Chef.Secret()), nil
		}, Now: w.Clock.Now},
	}
	c.AWS.Retryer = func() aws.Retryer { return aws.NopRetryer{} }
	return c
}

// withLedger is the config of an operator who has the stack.
func (w *world) withLedger() scan.Config {
	c := w.config()
	for _, name := range catalog.All.Functions() {
		c.Settings[name] = settings.Settings{Table: w.Table}
	}
	return c
}

func (w *world) scan() result { return w.scanWith(w.config()) }

func (w *world) scanWith(c scan.Config) result {
	w.t.Helper()
	r, err := scan.Run(w.t.Context(), c)
	if err != nil {
		w.t.Fatal(err)
	}
	return result{Report: r, t: w.t}
}

func (w *world) fail(service, action string, fault gate.Fault) {
	w.Gate.SetFaults(func(c gate.Call) gate.Fault {
		if c.Service == service && (action == "" || c.Action == action) {
			return fault
		}
		return gate.None
	})
}

type result struct {
	scan.Report
	t *testing.T
}

// ids lists the findings with any of the statuses, sorted.
func (r result) ids(statuses ...scan.Status) []string {
	var ids []string
	for _, g := range r.Groups {
		for _, f := range g.Findings {
			if slices.Contains(statuses, g.Status) {
				ids = append(ids, f.ID)
			}
		}
	}
	slices.Sort(ids)
	return ids
}

// only checks that these are all of the findings.
func (r result) only(ids ...string) {
	r.t.Helper()
	if got := r.ids(scan.Statuses()...); !slices.Equal(got, slices.Sorted(slices.Values(ids))) {
		r.t.Errorf("the findings are %v, want %v", got, ids)
	}
}

func (r result) want(id string, status scan.Status, reason cleanup.Reason) scan.Finding {
	r.t.Helper()
	for _, g := range r.Groups {
		for _, f := range g.Findings {
			if f.ID != id {
				continue
			}
			if g.Status != status || g.Reason != reason {
				r.t.Errorf("%s is %s (%s), want %s (%s): %s", id, g.Status, g.Reason, status, reason, f.Detail)
			}
			if (status == scan.Unproven || status == scan.Leftover) && g.Advice == "" && reason != filesystem.OwnerUnreadable {
				r.t.Errorf("%s comes with no advice", id)
			}
			return f
		}
	}
	r.t.Fatalf("%s is not among the findings: %+v", id, r.Report)
	return scan.Finding{}
}

func (r result) part(label string) scan.Part {
	r.t.Helper()
	i := slices.IndexFunc(r.Parts, func(p scan.Part) bool { return p.Label() == label })
	if i < 0 {
		r.t.Fatalf("there is no part %q in %+v", label, r.Parts)
	}
	return r.Parts[i]
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}
