package scan_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleaners/chefnode"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cli/scan"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakechef"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
)

func TestHealthyNodesAreCountedWithoutBeingRead(t *testing.T) {
	w := newWorld(t)
	for i := range 40 {
		w.Org.Bootstrap(fmt.Sprint("web-", i), w.EC2.Launch(fakeec2.Instance{}))
	}
	r := w.scan()
	r.only()
	equal(t, r.part("Chef nodes in acme").Healthy, 40)
	equal(t, w.Gate.Count(gate.Chef, "GetNode"), 0)
}

func TestEveryNodeIsAccountedForPastTheSearchWindow(t *testing.T) {
	w := newWorld(t)
	const foreign, untied = 10050, 20
	for i := range foreign {
		w.Org.PutNode(fakechef.Node{Name: fmt.Sprint("far-", i), InstanceID: w.absentID(), Account: "999999999999"})
	}
	for i := range untied {
		w.Org.PutNode(fakechef.Node{Name: fmt.Sprint("rack-", i), CheckedIn: w.ago(9 * day)})
	}
	w.staleNode(w.Org, "web-1")

	r := w.scan()
	equal(t, r.part("Chef nodes in acme").Findings, foreign+untied+1)
	equal(t, r.Age(r.want("rack-19", scan.Unproven, scan.NoInstanceID)), "9 days")
	r.want("web-1", scan.WouldClean, cleanup.InstanceGone)
	if reads := w.Gate.Count(gate.Chef, "GetNode"); reads > untied+1 {
		t.Errorf("%d nodes were read one by one", reads)
	}
}

func TestNodesThatCannotBeProvenDeadAreReported(t *testing.T) {
	w := newWorld(t)
	long := w.ago(30 * day)
	w.Org.PutNode(fakechef.Node{Name: "null-ec2", CheckedIn: long, Automatic: map[string]any{"ec2": nil}})
	w.Org.PutNode(fakechef.Node{Name: "-never-ran"})
	w.Org.PutNode(fakechef.Node{Name: "on-premises", CheckedIn: w.ago(time.Minute)})
	w.Org.PutNode(fakechef.Node{Name: "theirs", InstanceID: w.absentID(), Account: "999999999999", CheckedIn: long})
	w.Org.PutNode(fakechef.Node{Name: "overseas", InstanceID: w.absentID(), Region: "ap-south-2", CheckedIn: long})
	w.Org.PutNode(fakechef.Node{
		Name: "old-ohai", CheckedIn: long, Automatic: map[string]any{"ec2": map[string]any{"instance_id": w.absentID()}},
	})
	w.Org.PutNode(fakechef.Node{Name: "app-" + w.EC2.Launch(fakeec2.Instance{})})
	w.EC2.Launch(fakeec2.Instance{Tags: tags{"sexton:chef-node": "tagged"}})
	w.Org.PutNode(fakechef.Node{Name: "tagged"})

	r := w.scan()
	r.only("null-ec2", "-never-ran", "on-premises", "theirs", "overseas", "old-ohai")
	equal(t, r.want("null-ec2", scan.Unproven, scan.NoInstanceID).Since, long.UTC())
	equal(t, r.want("-never-ran", scan.Unproven, scan.NoInstanceID).Command, "sexton run --force node:-never-ran")
	equal(t, r.want("on-premises", scan.Unproven, scan.NoInstanceID).Command, "")
	r.want("theirs", scan.Unproven, chefnode.OtherAccount)
	r.want("overseas", scan.Unproven, chefnode.OtherAccount)
	r.want("old-ohai", scan.Unproven, cleanup.NoEvidence)
}

func TestTheClientOfADeadBootstrapIsReportedUnlessSomethingTiesIt(t *testing.T) {
	w := newWorld(t)
	ended, booting := w.EC2.Launch(fakeec2.Instance{}), w.EC2.Launch(fakeec2.Instance{
		Tags: tags{"sexton:chef-node": "booting"},
	})
	w.EC2.Terminate(ended)
	for _, name := range []string{"half-made", "web-" + ended, "web-" + booting, "booting"} {
		w.Org.PutClient(fakechef.Client{Name: name})
	}
	w.Org.PutClient(fakechef.Client{Name: "bootstrap", Validator: true})

	r := w.scan()
	r.only("half-made", "web-"+ended)
	equal(t, r.want("half-made", scan.Unproven, chefnode.NoNode).Command, "sexton run --force client:half-made")
	equal(t, r.want("web-"+ended, scan.WouldClean, cleanup.InstanceGone).Action, "delete the client")
}

func TestAnEmptySearchIndexIsExposedAndNotReadAsNodesWithNoInstance(t *testing.T) {
	w := newWorld(t)
	w.staleNode(w.Org, "web-1")
	w.Org.EmptyIndex()
	r := w.scan()
	r.only()
	part := r.part("Chef nodes in acme")
	equal(t, part.Coverage, scan.NotScanned)
	equal(t, strings.Contains(part.Problem, "chef-server-ctl reindex"), true)
}

func TestANodeThatTheIndexHasNotReachedIsJudgedByItsOwnRecord(t *testing.T) {
	w := newWorld(t)
	w.Org.Bootstrap("old", w.EC2.Launch(fakeec2.Instance{}))
	w.Org.SetIndexLag(time.Minute)
	w.Org.Bootstrap("new", w.EC2.Launch(fakeec2.Instance{}))
	r := w.scan()
	r.only()
	equal(t, r.part("Chef nodes in acme").Healthy, 2)
}

func TestDeadClientsInVaultsAreReportedWithTheCommandThatPrunesThem(t *testing.T) {
	w := newWorld(t)
	w.Org.Bootstrap("live", w.EC2.Launch(fakeec2.Instance{}))
	w.vault("db",
		`{"id":"db_keys","admins":["ana"],"clients":["live","gone-2","gone-1"],"search_query":"role:db","ana":"k",`+
			`"live":"k"}`)
	w.vault("-tls", `{"id":"-tls_keys","admins":["ana"],"clients":["gone-1"],"search_query":[],"mode":"sparse"}`)
	for _, name := range []string{"ana", "live", "gone-1", "dropped"} {
		w.Org.PutDataBagItem("secrets", "-tls_key_"+name, fmt.Sprintf(`{"id":"-tls_key_%s","%[1]s":"k"}`, name))
	}
	w.Org.PutDataBagItem("secrets", "-tls_key_sizes", `{"id":"-tls_key_sizes","rsa":4096}`)
	w.vault("tidy", `{"id":"tidy_keys","admins":["ana"],"clients":["live"]}`)
	w.vault("ssh", `{"id":"ssh_keys","clients":"not a vault"}`)

	r := w.scan()
	r.only("secrets/db", "secrets/-tls", "secrets/-tls_key_dropped")
	equal(t, r.part("vault items in acme").Healthy, 1)
	db := r.want("secrets/db", scan.Leftover, scan.MissingClients)
	server := " --server-url " + db.Organization
	equal(t, db.Detail, "it has keys for 2 missing clients: gone-1, gone-2")
	equal(t, db.Command, "knife vault refresh --clean-unknown-clients --mode client"+server+" secrets db")
	equal(t, r.want("secrets/-tls", scan.Leftover, scan.MissingClients).Command,
		"knife vault rotate keys --clean-unknown-clients --mode client"+server+" -- secrets -tls")
	equal(t, r.want("secrets/-tls_key_dropped", scan.Leftover, scan.MissingClients).Command,
		"knife data bag delete"+server+" -- secrets -tls_key_dropped")
}
