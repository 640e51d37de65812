package builder_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleaners/builder"
	"github.com/sexton/sexton/shared/cleaners/builder/packer"
	"github.com/sexton/sexton/shared/cleanup"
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
		w.EC2.Launch(fakeec2.Instance{KeyName: w.PackerName(0), State: fakeec2.Stopped}):   "key pair",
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

func TestNoCommandMarksAnInstanceThatIsProtectedOrMayBeALastingServer(t *testing.T) {
	w := scantest.New(t)
	packers := func(in fakeec2.Instance) string {
		in.KeyName = w.PackerName(scene.Day)
		return w.EC2.Launch(in)
	}
	why := map[string]string{
		packers(fakeec2.Instance{TerminationProtected: true}):                           "protection",
		packers(fakeec2.Instance{Tags: scene.Tags{"aws:autoscaling:groupName": "web"}}): "Auto Scaling group web",
		packers(fakeec2.Instance{Tags: scene.Tags{"sexton:builder": "yes"}}):            `"yes"`,
		w.EC2.Launch(fakeec2.Instance{KeyName: "packer_deploy"}):                        "may be a permanent one",
	}
	for _, no := range []scene.Tags{
		{"sexton:builder": "no"}, {"sexton:builder": ""}, {"Sexton-Builder": "false"}, {" SEXTON:keep": ""},
	} {
		packers(fakeec2.Instance{Tags: no})
	}

	r := w.Scan()
	r.Only(slices.Collect(maps.Keys(why))...)
	for id, text := range why {
		f := r.Want(id, scan.Unproven, builder.NotMarked)
		w.Mentions(f.Detail, text)
		scantest.Equal(t, f.Command, "")
	}
}

func TestPackersLeftoversAreListedUnderEitherOfItsNamesAndNeverPlanned(t *testing.T) {
	w := scantest.New(t)
	const age = 3 * scene.Day
	var all []string
	commands := map[string]string{}
	for _, prefix := range []string{"packer_", "packer "} {
		group := w.PackerGroup(age)
		group.Name, group.ID = strings.Replace(group.Name, "packer_", prefix, 1), fmt.Sprintf("sg-%08x", len(all))
		group.Admits = []string{group.ID}
		w.EC2.AddSecurityGroup(group)
		key := w.EC2.AddKeyPair(fakeec2.KeyPair{Name: group.Name, Created: w.Ago(age)})
		w.EC2.Terminate(w.EC2.Launch(fakeec2.Instance{KeyName: group.Name, SecurityGroups: []string{group.ID}}))
		commands[key] = "aws ec2 delete-key-pair --region " + sandbox.Region + " --key-pair-id " + key
		commands[group.ID] = "aws ec2 delete-security-group --region " + sandbox.Region + " --group-id " + group.ID
		all = append(all, key, group.ID)
	}

	r := w.Scan()
	r.Only(all...)
	for id, command := range commands {
		f := r.Want(id, scan.Leftover, packer.Unused)
		scantest.Equal(t, f.Command, command)
		scantest.Equal(t, r.Age(f), "3 days")
	}
	scantest.Equal(t, r.Plan(), "")
}

func TestOnlyPackersFullSignatureMakesALeftover(t *testing.T) {
	w := scantest.New(t)
	for _, name := range []string{"packer_sg", "packer", w.PackerName(9*scene.Day) + "-shared"} {
		w.EC2.AddSecurityGroup(fakeec2.SecurityGroup{Name: name, Description: "Temporary group for Packer"})
		w.EC2.AddKeyPair(fakeec2.KeyPair{Name: name, Created: w.Ago(9 * scene.Day)})
	}
	w.EC2.AddSecurityGroup(fakeec2.SecurityGroup{Name: w.PackerName(9 * scene.Day), Description: "Ours, for builds"})
	w.Scan().Only()
}

func TestNoCommandDeletesAKeyPairOrGroupThatIsKeptYoungOrInUse(t *testing.T) {
	w := scantest.New(t)
	const old = 9 * scene.Day
	key := func(age time.Duration) string {
		name := w.PackerName(old)
		w.EC2.AddKeyPair(fakeec2.KeyPair{Name: name, Created: w.Ago(age)})
		return name
	}
	groups := func(age time.Duration) []string { return []string{w.EC2.AddSecurityGroup(w.PackerGroup(age))} }
	// What is in use comes after a full page of each listing.
	idle := groups(time.Hour)
	for range 200 {
		w.EC2.AddSecurityGroup(fakeec2.SecurityGroup{Name: "other"})
		w.EC2.AddNetworkInterface(fakeec2.NetworkInterface{SecurityGroups: idle})
	}
	key(23 * time.Hour)
	groups(23 * time.Hour)
	no := scene.Tags{"sexton:builder": "false"}
	w.EC2.Launch(fakeec2.Instance{State: fakeec2.Stopped, KeyName: key(old), SecurityGroups: groups(old), Tags: no})
	w.EC2.Launch(fakeec2.Instance{Managed: true, KeyName: key(old), SecurityGroups: groups(old), Tags: no})
	w.EC2.AddNetworkInterface(fakeec2.NetworkInterface{SecurityGroups: groups(old)})
	w.EC2.AddSecurityGroup(fakeec2.SecurityGroup{Name: "database", Admits: groups(old)})
	w.EC2.AddLaunchTemplate(append(make([]fakeec2.TemplateVersion, 200),
		fakeec2.TemplateVersion{KeyName: key(old), Groups: groups(old), InterfaceGroups: groups(old)},
		fakeec2.TemplateVersion{KeyName: "latest"})...)
	group := w.PackerGroup(old)
	group.Tags = scene.Tags{"Sexton:Keep": ""}
	kept := []string{
		w.EC2.AddSecurityGroup(group),
		w.EC2.AddKeyPair(fakeec2.KeyPair{Name: group.Name, Created: w.Ago(old), Tags: group.Tags}),
	}

	r := w.Scan()
	r.Only(kept...)
	scantest.Equal(t, len(r.Gaps()), 0)
	for _, id := range kept {
		scantest.Equal(t, r.Want(id, scan.Kept, cleanup.KeepTag).Command, "")
	}
}
