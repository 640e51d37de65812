package scan_test

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleaners/chefnode"
	"github.com/sexton/sexton/shared/cleaners/filesystem"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cli/scan"
	"github.com/sexton/sexton/shared/cli/terminal"
	"github.com/sexton/sexton/shared/clients/chefapi"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakechef"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
)

func TestAScanSendsAndWritesNothing(t *testing.T) {
	w := newWorld(t)
	w.oneOfEach()
	// Each of these gives a function something to remember.
	w.fileSystem(tags{"sexton:owned-by": w.EC2.Launch(fakeec2.Instance{})})
	w.EC2.AddImage(fakeec2.Image{SourceInstanceID: w.abandonedBuilder()})
	ended := w.EC2.Launch(fakeec2.Instance{Tags: tags{"sexton:chef-node": "db-1"}})
	w.Org.Bootstrap("db-1", ended)
	w.EC2.Terminate(ended)

	reads := regexp.MustCompile(`^(Describe|Get|BatchGet|List|Search|Query)`)
	for _, c := range []scan.Config{w.config(), w.withLedger()} {
		w.Gate.Reset()
		r := w.scanWith(c)
		equal(t, r.Count(scan.WouldClean), 3)
		equal(t, len(r.Gaps()), 0)
		for _, call := range w.Gate.Calls() {
			if !reads.MatchString(call.Action) || call.Unbounded {
				t.Errorf("the scan called %s %s, unbounded: %t", call.Service, call.Action, call.Unbounded)
			}
		}
		equal(t, w.Gate.Count(gate.DynamoDB, "") > 0, c.Settings[filesystem.Function].Table != "")
	}
}

func TestWhatWouldGoIsWhatASweepThenTakes(t *testing.T) {
	w := newWorld(t)
	w.oneOfEach()
	w.Org.Bootstrap("live", w.EC2.Launch(fakeec2.Instance{}))
	w.Org.PutNode(fakechef.Node{Name: "recent", InstanceID: w.absentID(), CheckedIn: w.ago(time.Hour)})
	w.Org.PutNode(fakechef.Node{
		Name: "pinned", InstanceID: w.absentID(), CheckedIn: w.ago(9 * day), Tags: []string{"sexton:keep"},
	})
	owner := w.EC2.Launch(fakeec2.Instance{})
	fs := w.fileSystem(tags{"sexton:owned-by": owner, "sexton:delete-data": "true"})
	w.Sweep(filesystem.Function)
	if err := w.Settle(t.Context()); err != nil {
		t.Fatal(err)
	}
	w.EC2.Terminate(owner)

	r := w.scanWith(w.withLedger())
	equal(t, r.want(fs, scan.Waiting, cleanup.Grace).Action, "wait, then look again; its data is deleted too")
	equal(t, r.want("web-1", scan.WouldClean, cleanup.InstanceGone).Action, "delete the client and the node")
	r.want("recent", scan.Kept, chefnode.CheckedIn)
	r.want("pinned", scan.Kept, cleanup.KeepTag)

	w.Sweep()
	if err := w.Settle(t.Context()); err != nil {
		t.Fatal(err)
	}
	var cleaned []string
	for _, report := range w.Journal.Reports() {
		if report.Outcome == cleanup.Cleaned {
			cleaned = append(cleaned, report.Target.ID)
		}
	}
	slices.Sort(cleaned)
	equal(t, fmt.Sprint(r.ids(scan.WouldClean, scan.Waiting)), fmt.Sprint(cleaned))
	equal(t, len(cleaned), 3)
}

func TestADeniedPartNamesItsPermissionAndTheRestGoOn(t *testing.T) {
	w := newWorld(t)
	w.oneOfEach()
	whole := w.scanWith(w.withLedger())
	actions := map[[2]string]string{}
	for _, call := range w.Gate.Calls() {
		if call.Caller == "operator" {
			actions[[2]string{call.Service, call.Action}] = call.Permission()
		}
	}
	if len(actions) < 12 {
		t.Fatalf("the scene makes too few kinds of call: %v", actions)
	}
	for action, permission := range actions {
		w.fail(action[0], action[1], gate.Deny)
		r := w.scanWith(w.withLedger())
		if n := len(r.Gaps()); n == 0 || n == len(r.Parts) {
			t.Errorf("without %s, %d of %d parts are gaps", permission, n, len(r.Parts))
		}
		for i, part := range r.Parts {
			switch {
			case part.Coverage == scan.Scanned && part.Tally() != whole.Parts[i].Tally():
				t.Errorf("without %s, %s reads as %s", permission, part.Name, part.Tally())
			case strings.Contains(part.Problem, "RequestID"):
				t.Errorf("the problem is not put plainly: %s", part.Problem)
			case part.Coverage != scan.Scanned && !slices.Contains(part.Needs, permission):
				t.Errorf("without %s, %s asks for %v: %s", permission, part.Name, part.Needs, part.Problem)
			}
		}
	}
}

func TestAMissingChefRightIsNeverAnEmptyList(t *testing.T) {
	w := newWorld(t)
	w.oneOfEach()
	for right, labels := range map[fakechef.Right][]string{
		fakechef.ReadNodes:   {"Chef nodes in acme", "Chef clients with no node in acme"},
		fakechef.ReadClients: {"Chef nodes in acme", "Chef clients with no node in acme", "vault items in acme"},
		fakechef.ReadData:    {"vault items in acme"},
	} {
		w.Org.Deny(right)
		r := w.scan()
		equal(t, len(r.Gaps()), len(labels))
		for _, label := range labels {
			part := r.part(label)
			equal(t, part.Coverage, scan.NotScanned)
			if object := strings.Fields(string(right))[0]; !strings.Contains(fmt.Sprint(part.Needs), object) {
				t.Errorf("without %s, %s asks for %v", right, label, part.Needs)
			}
		}
	}
}

func TestAServiceThatIsDownSparesTheOthers(t *testing.T) {
	w := newWorld(t)
	w.oneOfEach()
	w.fail(gate.Chef, "", gate.FailBefore)
	r := w.scan()
	equal(t, len(r.Gaps()), 3)
	equal(t, r.part("Chef nodes in acme").Coverage, scan.NotScanned)
	equal(t, len(r.part("Chef nodes in acme").Needs), 0)
	equal(t, r.Count(scan.WouldClean), 1)
}

func TestOneOrganizationsTroubleSparesAnother(t *testing.T) {
	w := newWorld(t)
	w.staleNode(w.Org, "web-1")
	w.staleNode(w.Chef.Org("zenith"), "web-2")
	w.Org.Deny(fakechef.ReadNodes)
	r := w.scan()
	r.only("web-2")
	equal(t, r.part("Chef nodes in zenith").Coverage, scan.Scanned)
}

func TestAFailingServerIsNotAskedAboutEveryNode(t *testing.T) {
	w := newWorld(t)
	for i := range 250 {
		w.staleNode(w.Org, fmt.Sprint("web-", i))
	}
	w.fail(gate.Chef, "GetNode", gate.FailBefore)
	part := w.scan().part("Chef nodes in acme")
	equal(t, part.Coverage, scan.NotScanned)
	equal(t, strings.HasPrefix(part.Problem, "250 of 250 could not be read"), true)
	equal(t, w.Gate.Count(gate.Chef, "GetNode"), 100)
}

func TestOneUnreadableNodeLeavesItsPartPartial(t *testing.T) {
	w := newWorld(t)
	w.staleNode(w.Org, "web-1")
	w.staleNode(w.Org, "web-2")
	w.Gate.SetAuthorizer(func(c gate.Call) bool { return c.Resource != "acme/nodes/web-1" })
	r := w.scan()
	r.want("web-1", scan.Failed, cleanup.Forbidden)
	r.want("web-2", scan.WouldClean, cleanup.InstanceGone)
	equal(t, r.part("Chef nodes in acme").Coverage, scan.Partial)
}

func TestChefWithNoKeyIsSkippedAndWithAnUnreadableOneIsAGap(t *testing.T) {
	w := newWorld(t)
	c := w.config()
	c.Chef = nil
	r := w.scanWith(c)
	equal(t, r.part("Chef").Coverage, scan.Skipped)
	equal(t, len(r.Gaps()), 0)

	c.Chef = chefapi.FromSecret(c.AWS, w.Secret, c.Now)
	w.fail(gate.SecretsManager, "", gate.Deny)
	equal(t, fmt.Sprint(w.scanWith(c).Gaps()[0].Needs), "[secretsmanager:GetSecretValue]")
}

func TestAnInterruptedScanGivesNoReport(t *testing.T) {
	w := newWorld(t)
	w.oneOfEach()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	w.Gate.SetBefore(func(c gate.Call) {
		if c.Action == "GetNode" {
			cancel()
		}
	})
	if _, err := scan.Run(ctx, w.config()); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the cancellation", err)
	}
}

func TestAShellReadsEachWordOfACommandBackUnchanged(t *testing.T) {
	words := []string{
		"plain", "", "two words", "it's", "$HOME", "`echo x`", "a;b&c|d", "*", "~", "#", "line\nbreak", `back\slash"`,
	}
	out, err := exec.CommandContext(t.Context(), "sh", "-c", `printf '[%s]' `+terminal.Command(words...)).Output()
	if err != nil {
		t.Fatal(err)
	}
	equal(t, string(out), "["+strings.Join(words, "][")+"]")
}
