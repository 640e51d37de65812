package chefnode_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sexton/sexton/shared/cleaners/chefnode"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakechef"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/scene"
)

func named(name string) fakeec2.Instance { return fakeec2.Instance{Tags: scene.Tags{"Name": name}} }

// preview judges a name as a scan does.
func preview(w scene.World, name string) cleanup.Decision {
	w.T.Helper()
	ref, err := cleanup.ParseRef(name, w.Catalog.Kinds()...)
	w.Must(err)
	work := []cleanup.Work{{Ref: ref, Origin: cleanup.FromSweep}}
	result := w.Functions[chefnode.Function].Engine.Preview(w.T.Context(), work)[0]
	w.Must(result.Err)
	return result.Decisions[0]
}

func TestLiveInstanceClaimsANameInAnyCaseAndWithOrWithoutADomain(t *testing.T) {
	claims := map[string]fakeec2.Instance{
		"ip-172-31-0-21.corp.example": {PrivateDNSName: "ip-172-31-0-21.ec2.internal"},
		"IP-AC1F0019":                 {PrivateDNSName: "ip-172-31-0-25.ec2.internal"},
		"ip-172-31-0-26":              named("Ip-aC1f001A.ad.example"),
		"ip-172-31-0-27.corp.example": {PrivateDNSName: "i-0aaaaaaaaaaaaaaa1.ec2.internal",
			PrivateIP: "172.31.0.27"},
		"ec2-54-1-2-3.compute-1.amazonaws.com": {PublicDNSName: "ec2-54-1-2-3.compute-1.amazonaws.com"},
		"web-prod-1":                           named("Web-Prod-1"),
		"JENKINS":                              named("jEnKiNs\t"),
		"db":                                   named("DB.example.com."),
		"cache.example.com":                    named("Cache"),
		"Queue.Example.com":                    {Tags: scene.Tags{nameTag: "queuE.example.COM"}},
		"managed":                              {Tags: scene.Tags{"Name": "Managed"}, Managed: true},
		"stopped":                              {Tags: scene.Tags{"Name": "sTopped"}, State: fakeec2.Stopped},
		strings.Repeat("long", 63) + "est":     named(strings.Repeat("LONG", 63) + "eST"),
	}
	// The more names share a query, the fewer of their letters it can spell out.
	for _, others := range []int{0, 37} {
		t.Run(fmt.Sprint(others, " others"), func(t *testing.T) {
			w := scene.New(t, nil)
			for i := range others {
				w.Terminate(w.Server(fmt.Sprint("other-", i)))
			}
			claimants := map[string]string{}
			for name, live := range claims {
				claimants[name] = w.EC2.Launch(live)
				w.Terminate(w.Server(name))
				if others == 0 {
					w.Drain()
				}
			}
			w.Drain()
			for name, id := range claimants {
				w.Registered(name)
				w.Mentions(w.Expect(name, cleanup.Waiting, chefnode.NameClaimed).Detail, id)
			}
		})
	}
}

func TestNameThatOnlyResemblesALiveInstancesIsNotClaimed(t *testing.T) {
	w := scene.New(t, nil)
	alike := map[string]fakeec2.Instance{
		"web-1":               named("web-10"),
		"app-2":               named("api-2"),
		"db.prod.example.com": named("db.test.example.com"),
		"ip-172-31-0-2":       {PrivateDNSName: "ip-172-31-0-21.ec2.internal"},
	}
	for name, live := range alike {
		w.EC2.Launch(live)
		w.Terminate(w.Server(name))
	}
	w.Drain()
	for name := range alike {
		w.Deregistered(name)
	}
}

func TestForceIsSuggestedOnlyWhereNothingShowsLife(t *testing.T) {
	w := scene.New(t, nil)
	long := w.Clock.Now().Add(-30 * scene.Day)
	w.Register(fakechef.Node{Name: "silent", CheckedIn: long})
	w.Register(fakechef.Node{Name: "never-ran"})
	w.Org.PutClient(fakechef.Client{Name: "orphan"})
	w.Register(fakechef.Node{Name: "checking-in", CheckedIn: w.Clock.Now()})
	w.Register(fakechef.Node{Name: "no-time", Hostname: "no-time"})
	w.Register(fakechef.Node{Name: "parked", CheckedIn: long})
	w.Org.PutClient(fakechef.Client{Name: "chef-webui"})
	w.Org.PutClient(fakechef.Client{Name: "booting"})
	parked, booting := w.Launch(scene.Tags{"Name": "Parked"}), w.Launch(scene.Tags{nameTag: "booting"})
	w.EC2.Stop(parked)

	for name, want := range map[string]bool{
		"silent": true, "never-ran": true, "client:orphan": true,
		"checking-in": false, "no-time": false, "parked": false, "client:chef-webui": false, "client:booting": false,
	} {
		if d := preview(w, name); d.Outcome != cleanup.Kept || d.Forcible() != want || strings.Contains(d.Detail, "force") {
			t.Errorf("%s: %s (%s), forcible %t, want kept and %t", name, d.Outcome, d.Detail, d.Forcible(), want)
		}
	}
	w.Mentions(preview(w, "parked").Detail, "stopped instance "+parked)
	w.Mentions(preview(w, "client:booting").Detail, "running instance "+booting)
	if w.Force(chefnode.Function, "client:chef-webui"); !w.Org.HasClient("chef-webui") {
		t.Error("force took the server's own client")
	}
}
