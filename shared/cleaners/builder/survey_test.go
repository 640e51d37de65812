package builder_test

import (
	"strings"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleaners/builder"
	"github.com/sexton/sexton/shared/cli/scan"
	"github.com/sexton/sexton/shared/testkit/sandbox"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/scantest"
	"github.com/sexton/sexton/shared/testkit/scene"
)

func TestUnmarkedInstancesThatLookLikeBuildersAreReportedWithTheirSign(t *testing.T) {
	w := scantest.New(t)
	provisioned := w.EC2.Launch(fakeec2.Instance{})
	w.EC2.AddImage(fakeec2.Image{Tags: scene.Tags{"from-instance": provisioned}})
	signs := map[string]string{
		provisioned: "From-Instance",
		w.EC2.Launch(fakeec2.Instance{KeyName: "packer_64f0", State: fakeec2.Stopped}):     "key pair",
		w.EC2.Launch(fakeec2.Instance{Tags: scene.Tags{"Name": "Packer Builder"}}):         "Packer's name",
		w.EC2.Launch(fakeec2.Instance{Tags: scene.Tags{"CreatedBy": "EC2 Image Builder"}}): "Image Builder",
		w.EC2.Launch(fakeec2.Instance{Tags: scene.Tags{"Sexton:Builder": "true"}}):         "Sexton:Builder",
		w.EC2.Launch(fakeec2.Instance{Tags: scene.Tags{"sexton:biulder": "true"}}):         "sexton:biulder",
		w.EC2.Launch(fakeec2.Instance{Tags: scene.Tags{"sexton-builder": "true"}}):         "sexton-builder",
	}
	w.EC2.AddImage(fakeec2.Image{
		SourceInstanceID: w.EC2.Launch(fakeec2.Instance{Tags: scene.Tags{"sexton:chef-node": "imaged-server"}}),
	})
	w.EC2.Launch(fakeec2.Instance{KeyName: "packer_1", Tags: scene.Tags{"sexton:keep": ""}})
	w.EC2.Launch(fakeec2.Instance{KeyName: "packer_2", Tags: scene.Tags{"sexton:builder": "false"}})
	w.Launch(scene.Tags{"sexton:builder": "no"})
	w.EC2.Terminate(w.EC2.Launch(fakeec2.Instance{KeyName: "packer_3"}))

	r := w.Scan()
	scantest.Equal(t, r.Count(scan.Statuses()...), len(signs))
	scantest.Equal(t, r.Part("other instances").Healthy, 4)
	for id, sign := range signs {
		f := r.Want(id, scan.Unproven, builder.NotMarked)
		if !strings.Contains(f.Detail, sign) {
			t.Errorf("%q does not mention %s", f.Detail, sign)
		}
		scantest.Equal(t, f.Command,
			"aws ec2 create-tags --region "+sandbox.Region+" --resources "+id+" --tags Key=sexton:builder,Value=true")
	}
}

func TestEveryMarkedBuilderIsShownWithItsGuardsVerdict(t *testing.T) {
	w := scantest.New(t)
	abandoned, protected := w.AbandonedBuilder(), w.AbandonedBuilder()
	w.EC2.Update(protected, func(in *fakeec2.Instance) { in.TerminationProtected = true })
	young := w.EC2.Launch(fakeec2.Instance{KeyName: "packer_1", Tags: scene.Tags{"sexton:builder": "true"}})

	r := w.Scan()
	r.Only(abandoned, protected, young)
	f := r.Want(abandoned, scan.WouldClean, builder.Abandoned)
	scantest.Equal(t, f.Action, "stop the instance and terminate the instance (cannot be undone)")
	scantest.Equal(t, r.Age(f), "3 days")
	r.Want(protected, scan.Kept, builder.Protected)
	r.Want(young, scan.Kept, builder.StillYoung)
}

func TestUnusedPackerKeyPairsAndGroupsAreListedAndNeverPlanned(t *testing.T) {
	w := scantest.New(t)
	key := func(name string, age time.Duration) string {
		return w.EC2.AddKeyPair(fakeec2.KeyPair{Name: name, Created: w.Ago(age)})
	}
	group := func(name string) string { return w.EC2.AddSecurityGroup(fakeec2.SecurityGroup{Name: name}) }
	leftKey, leftGroup := key("packer_left; echo", scene.Day), group("packer_left")
	w.EC2.Terminate(w.EC2.Launch(fakeec2.Instance{KeyName: "packer_left; echo", SecurityGroups: []string{leftGroup}}))
	key("packer_stopped", scene.Day)
	w.EC2.Launch(fakeec2.Instance{
		State: fakeec2.Stopped, KeyName: "packer_stopped",
		SecurityGroups: []string{group("packer_stopped")}, Tags: scene.Tags{"sexton:keep": ""},
	})
	w.EC2.AddNetworkInterface(fakeec2.NetworkInterface{SecurityGroups: []string{group("packer_balancer")}})
	key("packer_starting", time.Minute)
	key("deploy", scene.Day)
	group("default")

	r := w.Scan()
	r.Only(leftKey, leftGroup)
	scantest.Equal(t, r.Want(leftKey, scan.Leftover, builder.Unused).Command,
		"aws ec2 delete-key-pair --region "+sandbox.Region+" --key-pair-id "+leftKey)
	scantest.Equal(t, r.Want(leftGroup, scan.Leftover, builder.Unused).Command,
		"aws ec2 delete-security-group --region "+sandbox.Region+" --group-id "+leftGroup)
	scantest.Equal(t, r.Plan(), "")
}
