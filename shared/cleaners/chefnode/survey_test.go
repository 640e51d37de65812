package chefnode_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleaners/chefnode"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cli/scan"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakechef"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/scantest"
	"github.com/sexton/sexton/shared/testkit/scene"
)

func force(w *scantest.World, target string) string {
	return "sexton run --force " + target + " --function chef --organization " + w.Chef.Credentials()[0].URL
}

func TestNoCommandIsOfferedForANameThatShowsLifeOrIsTheServersOwn(t *testing.T) {
	w := scantest.New(t)
	long := w.Ago(30 * scene.Day)
	stopped := w.EC2.Launch(fakeec2.Instance{State: fakeec2.Stopped, Tags: scene.Tags{"Name": "Parked"}})
	w.Register(fakechef.Node{Name: "parked", CheckedIn: long})
	w.Register(fakechef.Node{Name: "converged", Hostname: "converged", Automatic: map[string]any{"platform": "ubuntu"}})
	w.Register(fakechef.Node{Name: "pinned", CheckedIn: long, Tags: []string{"sexton:keep"}})
	w.Org.PutClient(fakechef.Client{Name: "chef-webui"})
	w.Org.PutClient(fakechef.Client{Name: "booting"})
	booting := w.Launch(scene.Tags{"Name": "booting"})

	r := w.Scan()
	r.Only("parked", "converged", "pinned", "booting")
	var details string
	for _, g := range r.Groups {
		for _, f := range g.Findings {
			scantest.Equal(t, f.Command, "")
			details += f.Detail + "\n"
		}
	}
	w.Mentions(details, stopped, booting, "no ohai_time", "sexton:keep")
}

func TestHealthyNodesAreCountedWithoutBeingRead(t *testing.T) {
	w := scantest.New(t)
	for i := range 40 {
		w.Org.Bootstrap(fmt.Sprint("web-", i), w.EC2.Launch(fakeec2.Instance{}))
	}
	r := w.Scan()
	r.Only()
	scantest.Equal(t, r.Part("Chef nodes in acme").Healthy, 40)
	scantest.Equal(t, w.NodeReads("web-"), 0)
}

func TestEveryNodeIsAccountedForPastTheSearchWindow(t *testing.T) {
	w := scantest.New(t)
	const foreign, untied = 10050, 20
	for i := range foreign {
		w.Org.PutNode(fakechef.Node{Name: fmt.Sprint("far-", i), InstanceID: w.AbsentID(), Account: "999999999999"})
	}
	for i := range untied {
		w.Org.PutNode(fakechef.Node{Name: fmt.Sprint("rack-", i), CheckedIn: w.Ago(9 * scene.Day)})
	}
	w.StaleNode(w.Org, "web-1")

	r := w.Scan()
	scantest.Equal(t, r.Part("Chef nodes in acme").Findings, foreign+untied+1)
	scantest.Equal(t, r.Age(r.Want("rack-19", scan.Unproven, chefnode.NoInstanceID)), "9 days")
	r.Want("web-1", scan.WouldClean, cleanup.InstanceGone)
	scantest.Equal(t, w.NodeReads("far-"), 0)
}

func TestNodesThatCannotBeProvenDeadAreReported(t *testing.T) {
	w := scantest.New(t)
	long := w.Ago(30 * scene.Day)
	w.Org.PutNode(fakechef.Node{Name: "null-ec2", CheckedIn: long, Automatic: map[string]any{"ec2": nil}})
	w.Org.PutNode(fakechef.Node{Name: "-never-ran"})
	w.Org.PutNode(fakechef.Node{Name: "on-premises", CheckedIn: w.Ago(time.Minute)})
	w.Org.PutNode(fakechef.Node{Name: "theirs", InstanceID: w.AbsentID(), Account: "999999999999", CheckedIn: long})
	w.Org.PutNode(fakechef.Node{Name: "overseas", InstanceID: w.AbsentID(), Region: "ap-south-2", CheckedIn: long})
	w.Org.PutNode(fakechef.Node{
		Name: "old-ohai", CheckedIn: long, Automatic: map[string]any{"ec2": map[string]any{"instance_id": w.AbsentID()}},
	})
	w.Org.PutNode(fakechef.Node{Name: "app-" + w.EC2.Launch(fakeec2.Instance{})})
	w.EC2.Launch(fakeec2.Instance{Tags: scene.Tags{"sexton:chef-node": "tagged"}})
	w.Org.PutNode(fakechef.Node{Name: "tagged"})

	r := w.Scan()
	r.Only("null-ec2", "-never-ran", "on-premises", "theirs", "overseas", "old-ohai")
	scantest.Equal(t, r.Want("null-ec2", scan.Unproven, chefnode.NoInstanceID).Since, long.UTC())
	scantest.Equal(t, r.Want("-never-ran", scan.Unproven, chefnode.NoInstanceID).Command, force(w, "node:-never-ran"))
	scantest.Equal(t, r.Want("on-premises", scan.Unproven, chefnode.NoInstanceID).Command, "")
	r.Want("theirs", scan.Unproven, chefnode.OtherAccount)
	r.Want("overseas", scan.Unproven, chefnode.OtherAccount)
	r.Want("old-ohai", scan.Unproven, cleanup.NoEvidence)
}

func TestTheClientOfADeadBootstrapIsReportedUnlessSomethingTiesIt(t *testing.T) {
	w := scantest.New(t)
	ended, booting := w.EC2.Launch(fakeec2.Instance{}), w.EC2.Launch(fakeec2.Instance{
		Tags: scene.Tags{"sexton:chef-node": "booting"},
	})
	w.EC2.Terminate(ended)
	for _, name := range []string{"half-made", "web-" + ended, "web-" + booting, "booting"} {
		w.Org.PutClient(fakechef.Client{Name: name})
	}
	w.Org.PutClient(fakechef.Client{Name: "bootstrap", Validator: true})

	r := w.Scan()
	r.Only("half-made", "web-"+ended)
	scantest.Equal(t, r.Want("half-made", scan.Unproven, chefnode.NoNode).Command, force(w, "client:half-made"))
	scantest.Equal(t, r.Want("web-"+ended, scan.WouldClean, cleanup.InstanceGone).Action, "delete the client")
}

func TestAnEmptySearchIndexIsExposedAndNotReadAsNodesWithNoInstance(t *testing.T) {
	w := scantest.New(t)
	w.StaleNode(w.Org, "web-1")
	w.Org.EmptyIndex()
	r := w.Scan()
	r.Only()
	part := r.Part("Chef nodes in acme")
	scantest.Equal(t, part.Coverage, scan.NotScanned)
	scantest.Equal(t, strings.Contains(part.Problem, "chef-server-ctl reindex"), true)
}

func TestANodeThatTheIndexHasNotReachedIsJudgedByItsOwnRecord(t *testing.T) {
	w := scantest.New(t)
	w.Org.Bootstrap("old", w.EC2.Launch(fakeec2.Instance{}))
	w.Org.SetIndexLag(time.Minute)
	w.Org.Bootstrap("new", w.EC2.Launch(fakeec2.Instance{}))
	r := w.Scan()
	r.Only()
	scantest.Equal(t, r.Part("Chef nodes in acme").Healthy, 2)
}

func TestDeadClientsInVaultsAreReportedWithTheCommandThatPrunesThem(t *testing.T) {
	w := scantest.New(t)
	w.Org.Bootstrap("live", w.EC2.Launch(fakeec2.Instance{}))
	w.Vault("db",
		`{"id":"db_keys","admins":["ana"],"clients":["live","gone-2","gone-1"],"search_query":"role:db","ana":"k",`+
			`"live":"k"}`)
	w.Vault("-tls", `{"id":"-tls_keys","admins":["ana"],"clients":["gone-1"],"search_query":[],"mode":"sparse"}`)
	for _, name := range []string{"ana", "live", "gone-1", "dropped"} {
		w.Org.PutDataBagItem("secrets", "-tls_key_"+name, fmt.Sprintf(`{"id":"-tls_key_%s","%[1]s":"k"}`, name))
	}
	w.Org.PutDataBagItem("secrets", "-tls_key_sizes", `{"id":"-tls_key_sizes","rsa":4096}`)
	w.Vault("tidy", `{"id":"tidy_keys","admins":["ana"],"clients":["live"]}`)
	w.Vault("ssh", `{"id":"ssh_keys","clients":"not a vault"}`)

	r := w.Scan()
	r.Only("secrets/db", "secrets/-tls", "secrets/-tls_key_dropped")
	scantest.Equal(t, r.Part("vault items in acme").Healthy, 1)
	db := r.Want("secrets/db", scan.Leftover, chefnode.MissingClients)
	server := " --server-url " + db.Organization
	scantest.Equal(t, db.Detail, "it has keys for missing clients: gone-1, gone-2")
	scantest.Equal(t, db.Command, "knife vault remove secrets db -C gone-1,gone-2 --mode client"+server)
	scantest.Equal(t, r.Want("secrets/-tls", scan.Leftover, chefnode.MissingClients).Command,
		"knife vault remove -C gone-1 --mode client"+server+" -- secrets -tls")
	scantest.Equal(t, r.Want("secrets/-tls_key_dropped", scan.Leftover, chefnode.MissingClients).Command,
		"knife data bag delete"+server+" -- secrets -tls_key_dropped")
}

func TestAVaultsCommandNamesNoLiveClientEvenOneThatJoinsDuringTheScan(t *testing.T) {
	w := scantest.New(t)
	w.Server("live-1")
	w.Server("live-2")
	w.Vault("db", `{"id":"db_keys","admins":[],"clients":["live-1","dead","live-2","x,live-1","joining"]}`)
	w.Before("GetDataBagItem", func() { w.Server("joining") })
	command := w.Scan().Want("secrets/db", scan.Leftover, chefnode.MissingClients).Command
	w.Mentions(command, " -C dead --mode")
}

func TestOnlyTheNodesOfOtherAccountsThatCheckInAreLeftToACount(t *testing.T) {
	w := scantest.New(t)
	for name, age := range map[string]time.Duration{"far-1": time.Minute, "far-2": time.Hour, "silent": 9 * scene.Day} {
		w.Org.PutNode(fakechef.Node{Name: name, InstanceID: w.AbsentID(), Account: "999999999999", CheckedIn: w.Ago(age)})
	}
	r := w.Scan()
	r.Only("far-1", "far-2", "silent")
	var elsewhere string
	r.Report, elsewhere = r.ForPeople()
	r.Only("silent")
	w.Mentions(elsewhere, "2 Chef nodes")
	scantest.Equal(t, r.Part("Chef nodes in acme").Tally(), "1 finding, 0 healthy, 2 elsewhere")
}

func TestANodeThatADryRunTiedByItsTagIsShownAsASweepWouldTakeIt(t *testing.T) {
	w := scantest.New(t)
	w.Must(w.Configure(rig.Env{"SEXTON_MODE": "dry-run"}))
	id := w.Launch(scene.Tags{"sexton:chef-node": "db-1"})
	w.Register(fakechef.Node{Name: "db-1", CheckedIn: w.Ago(time.Minute)})
	w.Terminate(id)
	w.Settle()
	w.EC2.Forget(id)
	scantest.Equal(t, w.ScanWith(w.WithLedger()).Want("db-1", scan.WouldClean, cleanup.InstanceGone).Instance, id)
}
