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

	ecs "github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/sexton/sexton/shared/cleaners/chefnode"
	"github.com/sexton/sexton/shared/cleaners/filesystem"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cli/scan"
	"github.com/sexton/sexton/shared/cli/terminal"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakechef"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
	"github.com/sexton/sexton/shared/testkit/scantest"
	"github.com/sexton/sexton/shared/testkit/scene"
)

func TestAScanSendsAndWritesNothing(t *testing.T) {
	w := scantest.New(t)
	w.OneOfEach()
	// Each of these gives a function something to remember.
	w.FileSystem(scene.Tags{"sexton:owned-by": w.EC2.Launch(fakeec2.Instance{})})
	w.EC2.AddImage(fakeec2.Image{SourceInstanceID: w.AbandonedBuilder()})
	ended := w.EC2.Launch(fakeec2.Instance{Tags: scene.Tags{"sexton:chef-node": "db-1"}})
	w.Org.Bootstrap("db-1", ended)
	w.EC2.Terminate(ended)

	reads := regexp.MustCompile(`^(Describe|Get|BatchGet|List|Search|Query)`)
	for _, c := range []scan.Config{w.Config(), w.WithLedger()} {
		w.Gate.Reset()
		r := w.ScanWith(c)
		scantest.Equal(t, r.Count(scan.WouldClean), 3)
		scantest.Equal(t, len(r.Gaps()), 0)
		for _, call := range w.Gate.Calls() {
			if !reads.MatchString(call.Action) || call.Service == gate.EC2 && call.Unbounded {
				t.Errorf("the scan called %s %s, unbounded: %t", call.Service, call.Action, call.Unbounded)
			}
		}
		scantest.Equal(t, w.Gate.Count(gate.DynamoDB, "") > 0, c.Settings[filesystem.Function].Table != "")
	}
}

func TestWhatWouldGoIsWhatASweepThenTakes(t *testing.T) {
	w := scantest.New(t)
	w.OneOfEach()
	w.Org.Bootstrap("live", w.EC2.Launch(fakeec2.Instance{}))
	w.Org.PutNode(fakechef.Node{Name: "recent", InstanceID: w.AbsentID(), CheckedIn: w.Ago(time.Hour)})
	w.Org.PutNode(fakechef.Node{
		Name: "pinned", InstanceID: w.AbsentID(), CheckedIn: w.Ago(9 * scene.Day), Tags: []string{"sexton:keep"},
	})
	owner := w.EC2.Launch(fakeec2.Instance{})
	fs := w.FileSystem(scene.Tags{"sexton:owned-by": owner, "sexton:delete-data": "true"})
	w.Sweep(filesystem.Function)
	w.Settle()
	w.EC2.Terminate(owner)

	r := w.ScanWith(w.WithLedger())
	scantest.Equal(t, r.Want(fs, scan.Waiting, cleanup.Grace).Action,
		"wait, then delete the mount target and the file system (cannot be undone)")
	scantest.Equal(t, r.Want("web-1", scan.WouldClean, cleanup.InstanceGone).Action, "delete the client and the node")
	r.Want("recent", scan.Kept, chefnode.CheckedIn)
	r.Want("pinned", scan.Kept, cleanup.KeepTag)

	w.Sweep()
	w.Settle()
	var cleaned []string
	for _, report := range w.Journal.Reports() {
		if report.Outcome == cleanup.Cleaned {
			cleaned = append(cleaned, report.Target.ID)
		}
	}
	slices.Sort(cleaned)
	scantest.Equal(t, fmt.Sprint(r.IDs(scan.WouldClean, scan.Waiting)), fmt.Sprint(cleaned))
	scantest.Equal(t, len(cleaned), 3)
}

func TestADeniedPartNamesItsPermissionAndTheRestGoOn(t *testing.T) {
	w := scantest.New(t)
	w.OneOfEach()
	// An account that never used one of these needs no answer from it.
	w.ImageBuilder.PutInfrastructure("bake", "deploy")
	w.ECS.PutService("apps", "web", ecs.Service{Status: new("ACTIVE")})
	whole := w.ScanWith(w.WithLedger())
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
		w.Fail(action[0], action[1], gate.Deny)
		r := w.ScanWith(w.WithLedger())
		// A part that is not set up stays skipped, whatever is denied.
		setUp := slices.DeleteFunc(r.Parts, func(p scan.Part) bool { return p.Coverage == scan.Skipped && p.Reason == "" })
		unread := slices.DeleteFunc(slices.Clone(setUp), func(p scan.Part) bool { return p.Coverage == scan.Scanned })
		if n := len(unread); n == 0 || n == len(setUp) {
			t.Errorf("without %s, %d of %d parts were not read", permission, n, len(setUp))
		}
		for _, part := range setUp {
			switch {
			case part.Coverage == scan.Scanned && part.Tally() != whole.Part(part.Label()).Tally():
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
	w := scantest.New(t)
	w.OneOfEach()
	for right, labels := range map[fakechef.Right][]string{
		fakechef.ReadNodes:   {"Chef nodes in acme", "Chef clients with no node in acme"},
		fakechef.ReadClients: {"Chef nodes in acme", "Chef clients with no node in acme", "vault items in acme"},
		fakechef.ReadData:    {"vault items in acme"},
	} {
		w.Org.Deny(right)
		r := w.Scan()
		scantest.Equal(t, len(r.Gaps()), len(labels))
		for _, label := range labels {
			part := r.Part(label)
			scantest.Equal(t, part.Coverage, scan.NotScanned)
			if object := strings.Fields(string(right))[0]; !strings.Contains(fmt.Sprint(part.Needs), object) {
				t.Errorf("without %s, %s asks for %v", right, label, part.Needs)
			}
		}
	}
}

func TestAServiceThatIsDownSparesTheOthers(t *testing.T) {
	w := scantest.New(t)
	w.OneOfEach()
	w.Fail(gate.Chef, "", gate.FailBefore)
	r := w.Scan()
	scantest.Equal(t, len(r.Gaps()), 3)
	scantest.Equal(t, r.Part("Chef nodes in acme").Coverage, scan.NotScanned)
	scantest.Equal(t, len(r.Part("Chef nodes in acme").Needs), 0)
	scantest.Equal(t, r.Count(scan.WouldClean), 1)
}

func TestOneOrganizationsTroubleSparesAnother(t *testing.T) {
	w := scantest.New(t)
	w.StaleNode(w.Org, "web-1")
	w.StaleNode(w.Chef.Org("zenith"), "web-2")
	w.Must(w.SaveSecret(t.Context(), w.Chef.Secret()))
	w.Org.Deny(fakechef.ReadNodes)
	r := w.Scan()
	r.Only("web-2")
	scantest.Equal(t, r.Part("Chef nodes in zenith").Coverage, scan.Scanned)
}

func TestAFailingServerIsNotAskedAboutEveryNode(t *testing.T) {
	w := scantest.New(t)
	for i := range 250 {
		w.StaleNode(w.Org, fmt.Sprint("web-", i))
	}
	w.Fail(gate.Chef, "GetNode", gate.FailBefore)
	part := w.Scan().Part("Chef nodes in acme")
	scantest.Equal(t, part.Coverage, scan.NotScanned)
	scantest.Equal(t, strings.HasPrefix(part.Problem, "250 of 250 could not be read"), true)
	scantest.Equal(t, w.NodeReads("web-"), 100)
}

func TestOneUnreadableNodeLeavesItsPartPartial(t *testing.T) {
	w := scantest.New(t)
	w.StaleNode(w.Org, "web-1")
	w.StaleNode(w.Org, "web-2")
	w.Gate.SetAuthorizer(func(c gate.Call) bool { return c.Resource != "acme/nodes/web-1" })
	r := w.Scan()
	r.Want("web-1", scan.Failed, cleanup.Forbidden)
	r.Want("web-2", scan.WouldClean, cleanup.InstanceGone)
	scantest.Equal(t, r.Part("Chef nodes in acme").Coverage, scan.Partial)
}

func TestChefWithNoKeyIsSkippedAndWithAnUnreadableOneIsAGap(t *testing.T) {
	w := scantest.New(t)
	c := w.Config()
	c.Settings = nil
	r := w.ScanWith(c)
	scantest.Equal(t, r.Part("Chef").Coverage, scan.Skipped)
	scantest.Equal(t, len(r.Gaps()), 0)

	w.Fail(gate.SecretsManager, "", gate.Deny)
	scantest.Equal(t, fmt.Sprint(w.Scan().Gaps()[0].Needs), "[secretsmanager:GetSecretValue]")
}

func TestAnInterruptedScanGivesNoReport(t *testing.T) {
	w := scantest.New(t)
	w.OneOfEach()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	w.Gate.SetBefore(func(c gate.Call) {
		if c.Action == "GetNode" {
			cancel()
		}
	})
	if _, err := scan.Run(ctx, w.Config()); !errors.Is(err, context.Canceled) {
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
	scantest.Equal(t, string(out), "["+strings.Join(words, "][")+"]")
}
