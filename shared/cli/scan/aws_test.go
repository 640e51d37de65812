package scan_test

import (
	"strings"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleaners/builder"
	"github.com/sexton/sexton/shared/cleaners/filesystem"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cli/scan"
	"github.com/sexton/sexton/shared/testkit/sandbox"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeefs"
)

func TestUnmarkedInstancesThatLookLikeBuildersAreReportedWithTheirSign(t *testing.T) {
	w := newWorld(t)
	provisioned := w.EC2.Launch(fakeec2.Instance{})
	w.EC2.AddImage(fakeec2.Image{Tags: tags{"from-instance": provisioned}})
	signs := map[string]string{
		provisioned: "From-Instance",
		w.EC2.Launch(fakeec2.Instance{KeyName: "packer_64f0", State: fakeec2.Stopped}): "key pair",
		w.EC2.Launch(fakeec2.Instance{Tags: tags{"Name": "Packer Builder"}}):           "Packer's name",
		w.EC2.Launch(fakeec2.Instance{Tags: tags{"CreatedBy": "EC2 Image Builder"}}):   "Image Builder",
		w.EC2.Launch(fakeec2.Instance{Tags: tags{"Sexton:Builder": "true"}}):           "Sexton:Builder",
		w.EC2.Launch(fakeec2.Instance{Tags: tags{"sexton:biulder": "true"}}):           "sexton:biulder",
		w.EC2.Launch(fakeec2.Instance{Tags: tags{"sexton-builder": "true"}}):           "sexton-builder",
		w.EC2.Launch(fakeec2.Instance{Tags: tags{"sexton:builder": "yes"}}):            `"yes"`,
	}
	w.EC2.AddImage(fakeec2.Image{
		SourceInstanceID: w.EC2.Launch(fakeec2.Instance{Tags: tags{"sexton:chef-node": "imaged-server"}}),
	})
	w.EC2.Launch(fakeec2.Instance{KeyName: "packer_1", Tags: tags{"sexton:keep": ""}})
	w.EC2.Launch(fakeec2.Instance{KeyName: "packer_2", Tags: tags{"sexton:builder": "false"}})
	w.EC2.Terminate(w.EC2.Launch(fakeec2.Instance{KeyName: "packer_3"}))

	r := w.scan()
	equal(t, r.Count(scan.Statuses()...), len(signs))
	equal(t, r.part("other instances").Healthy, 3)
	for id, sign := range signs {
		f := r.want(id, scan.Unproven, builder.NotMarked)
		if !strings.Contains(f.Detail, sign) {
			t.Errorf("%q does not mention %s", f.Detail, sign)
		}
		equal(t, f.Command,
			"aws ec2 create-tags --region "+sandbox.Region+" --resources "+id+" --tags Key=sexton:builder,Value=true")
	}
}

func TestEveryMarkedBuilderIsShownWithItsGuardsVerdict(t *testing.T) {
	w := newWorld(t)
	abandoned, protected := w.abandonedBuilder(), w.abandonedBuilder()
	w.EC2.Update(protected, func(in *fakeec2.Instance) { in.TerminationProtected = true })
	young := w.EC2.Launch(fakeec2.Instance{KeyName: "packer_1", Tags: tags{"sexton:builder": "true"}})

	r := w.scan()
	r.only(abandoned, protected, young)
	f := r.want(abandoned, scan.WouldClean, builder.Abandoned)
	equal(t, f.Action, "stop the instance")
	equal(t, r.Age(f), "3 days")
	r.want(protected, scan.Kept, builder.Protected)
	r.want(young, scan.Kept, builder.StillYoung)
}

func TestUnusedPackerKeyPairsAndGroupsAreListedAndNeverPlanned(t *testing.T) {
	w := newWorld(t)
	key := func(name string, age time.Duration) string {
		return w.EC2.AddKeyPair(fakeec2.KeyPair{Name: name, Created: w.ago(age)})
	}
	group := func(name string) string { return w.EC2.AddSecurityGroup(fakeec2.SecurityGroup{Name: name}) }
	leftKey, leftGroup := key("packer_left; echo", day), group("packer_left")
	w.EC2.Terminate(w.EC2.Launch(fakeec2.Instance{KeyName: "packer_left; echo", SecurityGroups: []string{leftGroup}}))
	key("packer_stopped", day)
	w.EC2.Launch(fakeec2.Instance{
		State: fakeec2.Stopped, KeyName: "packer_stopped",
		SecurityGroups: []string{group("packer_stopped")}, Tags: tags{"sexton:keep": ""},
	})
	w.EC2.AddNetworkInterface(fakeec2.NetworkInterface{SecurityGroups: []string{group("packer_balancer")}})
	key("packer_starting", time.Minute)
	key("deploy", day)
	group("default")

	r := w.scan()
	r.only(leftKey, leftGroup)
	equal(t, r.want(leftKey, scan.Leftover, scan.Unused).Command,
		"aws ec2 delete-key-pair --region "+sandbox.Region+" --key-pair-id "+leftKey)
	equal(t, r.want(leftGroup, scan.Leftover, scan.Unused).Command,
		"aws ec2 delete-security-group --region "+sandbox.Region+" --group-id "+leftGroup)
	equal(t, planOf(t, r.Report), "")
}

func TestOwnedResourcesThatASweepPassesOverAreShown(t *testing.T) {
	w := newWorld(t)
	owner := w.EC2.Launch(fakeec2.Instance{})
	shared := w.fileSystem(tags{"sexton:owned-by": owner + " " + w.absentID(), "Name": "shared"})
	neverSeen := w.fileSystem(tags{"sexton:owned-by": w.absentID()})
	w.EFS.AddAccessPoint(fakeefs.AccessPoint{FileSystemID: neverSeen, Tags: w.EFS.Tags(neverSeen)})
	garbled := w.fileSystem(tags{"sexton:owned-by": "the web team"})
	tenant := w.EFS.AddAccessPoint(fakeefs.AccessPoint{
		FileSystemID: w.fileSystem(nil), Tags: tags{"sexton:owned-by": owner},
	})

	r := w.scan()
	r.only(shared, neverSeen, garbled, tenant)
	equal(t, r.want(shared, scan.Kept, filesystem.OwnerAlive).Name, "shared")
	r.want(tenant, scan.Kept, filesystem.OwnerAlive)
	r.want(garbled, scan.Unproven, filesystem.OwnerUnreadable)
	equal(t, r.want(neverSeen, scan.Unproven, cleanup.NoEvidence).Command, "sexton run --force "+neverSeen)
}
