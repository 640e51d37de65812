package packer_test

import (
	"testing"
	"time"

	scaling "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	batch "github.com/aws/aws-sdk-go-v2/service/batch/types"
	ecs "github.com/aws/aws-sdk-go-v2/service/ecs/types"
	ib "github.com/aws/aws-sdk-go-v2/service/imagebuilder/types"

	"github.com/sexton/sexton/shared/cleaners/builder"
	"github.com/sexton/sexton/shared/cleaners/builder/packer"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/scene"
)

func TestWhatLacksPackersFullSignatureSurvives(t *testing.T) {
	w := newWorld(t, on(nil))
	ids := []string{
		w.EC2.AddSecurityGroup(fakeec2.SecurityGroup{Name: w.PackerName(old), Description: "Ours", Tags: marked}),
	}
	for _, name := range []string{"packer_sg", w.PackerName(old) + "-2", "packer-fleet-launch-template-production"} {
		ids = append(ids,
			w.EC2.AddKeyPair(fakeec2.KeyPair{Name: name, Created: w.Ago(old), Tags: marked}),
			w.EC2.AddSecurityGroup(fakeec2.SecurityGroup{Name: name, Description: "Temporary group for Packer", Tags: marked}),
			w.EC2.PutLaunchTemplate(fakeec2.LaunchTemplate{Name: name, Created: w.Ago(old), Tags: marked}))
	}
	w.sweep()
	w.survive(cleanup.Nothing, cleanup.NotOurs, ids...)
}

func TestWhatIsNotMarkedOrIsKeptSurvives(t *testing.T) {
	w := newWorld(t, on(rig.Env{"SEXTON_BUILDER_NAMES": "Packer Builder"}))
	for _, c := range []struct {
		tags    scene.Tags
		outcome cleanup.Outcome
		reason  cleanup.Reason
	}{
		{scene.Tags{"Name": "Packer Builder"}, cleanup.Kept, packer.Unused},
		{scene.Tags{"sexton:builder": "true "}, cleanup.Kept, packer.Unused},
		{scene.Tags{"sexton:builder": "false"}, cleanup.Nothing, cleanup.NotOurs},
		//nolint:gocritic // the stray space is the case
		{scene.Tags{"sexton:builder": "true", " Sexton:Keep": ""}, cleanup.Kept, cleanup.KeepTag},
	} {
		b := w.killedBuild(old, c.tags)
		w.sweep()
		w.survive(c.outcome, c.reason, b.template.ID)
		// With no template to hold them, the other two stand on their own tags.
		b.template.Versions = nil
		w.EC2.PutLaunchTemplate(b.template)
		w.sweep()
		w.survive(c.outcome, c.reason, b.ids()...)
	}
}

func TestABuildThatHasYetToLaunchKeepsAllUntilTheMaximumAge(t *testing.T) {
	w := newWorld(t, on(nil))
	b := w.killedBuild(scene.Day-time.Minute, marked)
	w.sweep()
	w.survive(cleanup.Kept, packer.MayBeBuilding, b.ids()...)
	w.Clock.Advance(time.Minute)
	w.sweep()
	w.gone(b.ids()...)
}

func TestABuildThatRunsPastTheMaximumAgeKeepsAllUntilItsBuilderIsTerminated(t *testing.T) {
	w := newWorld(t, on(nil))
	b := w.killedBuild(old, marked)
	id := w.EC2.Launch(fakeec2.Instance{
		KeyName: b.key.Name, SecurityGroups: []string{b.group.ID}, Launched: w.Ago(old),
		Tags: scene.Tags{"sexton:builder": "true", "aws:ec2launchtemplate:id": b.template.ID},
	})
	w.sweep()
	w.InState(id, fakeec2.Stopped)
	w.survive(cleanup.Kept, packer.InUse, b.ids()...)
	for range 2 {
		w.Clock.Advance(scene.Day)
		w.sweep()
	}
	w.gone(b.ids()...)
}

// use makes something that refers to a build's resources, and returns those that must survive.
type use func(w world, b build) []string

func byName(b build) *scaling.LaunchTemplateSpecification {
	return &scaling.LaunchTemplateSpecification{LaunchTemplateName: &b.template.Name}
}

func scaledBy(group func(build) scaling.AutoScalingGroup) use {
	return func(w world, b build) []string {
		g := group(b)
		g.AutoScalingGroupName = &b.key.ID
		w.AutoScaling.PutGroup(g)
		return b.ids()
	}
}

func mixed(template scaling.LaunchTemplate) scaling.AutoScalingGroup {
	return scaling.AutoScalingGroup{MixedInstancesPolicy: &scaling.MixedInstancesPolicy{LaunchTemplate: &template}}
}

func inFleet(fleet func(build) fakeec2.Fleet) use {
	return func(w world, b build) []string { w.EC2.AddFleet(fleet(b)); return b.ids() }
}

// onKeyAndGroup is a use that leaves the build's own template free to go.
func onKeyAndGroup(add func(w world, key, groupID, groupName string)) use {
	return func(w world, b build) []string {
		add(w, b.key.Name, b.group.ID, b.group.Name)
		return []string{b.key.ID, b.group.ID}
	}
}

func onGroup(add func(w world, group fakeec2.SecurityGroup)) use {
	return func(w world, b build) []string { add(w, b.group); return []string{b.group.ID} }
}

func inBatch(template func(build) batch.LaunchTemplateSpecification) use {
	return func(w world, b build) []string {
		w.Batch.PutEnvironment(b.key.ID, batch.CEStatusInvalid, batch.ComputeResource{LaunchTemplate: new(template(b))})
		return b.ids()
	}
}

func inECS(service func(*ecs.NetworkConfiguration) ecs.Service) use {
	return onGroup(func(w world, group fakeec2.SecurityGroup) {
		made := service(networkWith(group.ID))
		made.Status = new("ACTIVE")
		w.ECS.PutService("apps", group.ID, made)
	})
}

var uses = map[string]use{
	"an ECS service with no task": inECS(func(network *ecs.NetworkConfiguration) ecs.Service {
		return ecs.Service{NetworkConfiguration: network}
	}),
	"an ECS service's earlier deployment": inECS(func(network *ecs.NetworkConfiguration) ecs.Service {
		return ecs.Service{Deployments: []ecs.Deployment{{}, {NetworkConfiguration: network}}}
	}),
	"an ECS task set": inECS(func(network *ecs.NetworkConfiguration) ecs.Service {
		return ecs.Service{TaskSets: []ecs.TaskSet{{NetworkConfiguration: network}}}
	}),
	"nothing but a deleted ECS service": func(w world, b build) []string {
		deleted := ecs.Service{Status: new("INACTIVE"), NetworkConfiguration: networkWith(b.group.ID)}
		w.ECS.PutService("apps", "deleted", deleted)
		w.ECS.PutService("apps", "long-deleted", ecs.Service{})
		return nil
	},
	"a Batch environment": onKeyAndGroup(func(w world, key, group, _ string) {
		w.Batch.PutEnvironment("jobs", batch.CEStatusValid,
			batch.ComputeResource{Ec2KeyPair: &key, SecurityGroupIds: []string{group}})
	}),
	"a Batch environment's template": inBatch(func(b build) batch.LaunchTemplateSpecification {
		return batch.LaunchTemplateSpecification{LaunchTemplateId: &b.template.ID}
	}),
	"a Batch environment's override": inBatch(func(b build) batch.LaunchTemplateSpecification {
		return batch.LaunchTemplateSpecification{
			Overrides: []batch.LaunchTemplateSpecificationOverride{{LaunchTemplateName: &b.template.Name}},
		}
	}),
	"nothing but a deleted Batch environment": func(w world, b build) []string {
		w.Batch.PutEnvironment("deleted", batch.CEStatusDeleted, batch.ComputeResource{Ec2KeyPair: &b.key.Name})
		return nil
	},
	"an infrastructure configuration": onKeyAndGroup(func(w world, key, group, _ string) {
		w.ImageBuilder.PutInfrastructure("bake", key, group)
	}),
	"a distribution configuration": func(w world, b build) []string {
		w.ImageBuilder.PutDistribution("publish", ib.Distribution{
			LaunchTemplateConfigurations: []ib.LaunchTemplateConfiguration{{LaunchTemplateId: &b.template.ID}},
		})
		return b.ids()
	},
	"a stopped, managed instance": onKeyAndGroup(func(w world, key, group, _ string) {
		w.EC2.Launch(fakeec2.Instance{State: fakeec2.Stopped, Managed: true, KeyName: key, SecurityGroups: []string{group}})
	}),
	"an instance from the template": func(w world, b build) []string {
		w.Launch(scene.Tags{"aws:ec2launchtemplate:id": b.template.ID})
		return b.ids()
	},
	"a managed interface": onGroup(func(w world, g fakeec2.SecurityGroup) {
		w.EC2.AddNetworkInterface(fakeec2.NetworkInterface{Managed: true, SecurityGroups: []string{g.ID}})
	}),
	"an inbound rule": onGroup(func(w world, g fakeec2.SecurityGroup) {
		w.EC2.AddSecurityGroup(fakeec2.SecurityGroup{Name: "db", Admits: []string{g.ID}})
	}),
	"an outbound rule": onGroup(func(w world, g fakeec2.SecurityGroup) {
		w.EC2.AddSecurityGroup(fakeec2.SecurityGroup{Name: "ci", Reaches: []string{g.ID}})
	}),
	"a rule in a peered VPC": onGroup(func(w world, g fakeec2.SecurityGroup) {
		g.PeerVPCs = []string{"vpc-0a1b2c3d"}
		w.EC2.AddSecurityGroup(g)
	}),
	"a template's only version": onKeyAndGroup(func(w world, key, _, group string) {
		w.EC2.AddLaunchTemplate(fakeec2.TemplateVersion{KeyName: key, GroupNames: []string{group}})
	}),
	"a template's older version": onKeyAndGroup(func(w world, key, group, _ string) {
		w.EC2.AddLaunchTemplate(fakeec2.TemplateVersion{}, fakeec2.TemplateVersion{KeyName: key, Groups: []string{group}},
			fakeec2.TemplateVersion{})
	}),
	"an unmarked template of Packer's": onKeyAndGroup(func(w world, key, group, _ string) {
		w.EC2.PutLaunchTemplate(fakeec2.LaunchTemplate{
			Name: "packer-fleet-launch-template-abcdefg", Created: w.Ago(old),
			Versions: []fakeec2.TemplateVersion{{KeyName: key, InterfaceGroups: []string{group}}},
		})
	}),
	"a launch configuration": onKeyAndGroup(func(w world, key, group, _ string) {
		w.AutoScaling.PutLaunchConfiguration(scaling.LaunchConfiguration{
			LaunchConfigurationName: new("web"), KeyName: &key, SecurityGroups: []string{group},
		})
	}),
	"an open Spot request": onKeyAndGroup(func(w world, key, group, _ string) {
		w.EC2.Terminate(w.EC2.Launch(fakeec2.Instance{
			Spot: fakeec2.Persistent, KeyName: key, SecurityGroups: []string{group},
		}))
	}),
	"a Spot Fleet's specification": onKeyAndGroup(func(w world, key, group, _ string) {
		w.EC2.AddFleet(fakeec2.Fleet{
			Spot: true, Launch: &fakeec2.TemplateVersion{KeyName: key, InterfaceGroups: []string{group}},
		})
	}),
	"a Spot Fleet": inFleet(func(b build) fakeec2.Fleet { return fakeec2.Fleet{Spot: true, Template: b.template.Name} }),
	"an EC2 Fleet": inFleet(func(b build) fakeec2.Fleet { return fakeec2.Fleet{Template: b.template.ID} }),
	"an empty Auto Scaling group": scaledBy(func(b build) scaling.AutoScalingGroup {
		return scaling.AutoScalingGroup{
			LaunchTemplate: &scaling.LaunchTemplateSpecification{LaunchTemplateId: &b.template.ID},
		}
	}),
	"a mixed policy": scaledBy(func(b build) scaling.AutoScalingGroup {
		return mixed(scaling.LaunchTemplate{LaunchTemplateSpecification: byName(b)})
	}),
	"a mixed policy's override": scaledBy(func(b build) scaling.AutoScalingGroup {
		return mixed(scaling.LaunchTemplate{
			Overrides: []scaling.LaunchTemplateOverrides{{LaunchTemplateSpecification: byName(b)}},
		})
	}),
}

func TestWhatAnythingUsesSurvivesAndOnlyThat(t *testing.T) {
	w := newWorld(t, on(nil))
	// Every group, configuration, cluster and service that matters comes after a full page.
	w.ECS.PutService("first", "web", ecs.Service{Status: new("ACTIVE")})
	w.ECS.PutService("second", "web", ecs.Service{Status: new("ACTIVE")})
	for range 100 {
		name := w.AbsentID()
		w.AutoScaling.PutGroup(scaling.AutoScalingGroup{AutoScalingGroupName: &name})
		w.AutoScaling.PutLaunchConfiguration(scaling.LaunchConfiguration{LaunchConfigurationName: &name})
		w.ECS.PutService("apps", name, ecs.Service{Status: new("ACTIVE")})
	}
	builds, used := map[string]build{}, map[string][]string{}
	for name, use := range uses {
		builds[name] = w.killedBuild(old, marked)
		used[name] = use(w, builds[name])
	}
	w.sweep()
	for name, b := range builds {
		if left := w.left(b.ids()...); left != len(used[name]) || w.left(used[name]...) != left {
			t.Errorf("%s: %d of %v are left, want %v", name, left, b.ids(), used[name])
		}
		for _, id := range used[name] {
			w.Mentions(w.Expect(id, cleanup.Kept, packer.InUse).Detail, " uses it")
		}
	}
	// Alone in its batch, a key pair or group must still learn that its template is in use.
	w.survive(cleanup.Kept, packer.InUse, used["an instance from the template"]...)
}

func TestWhatHasEndedHoldsNothing(t *testing.T) {
	w := newWorld(t, on(nil))
	b := w.killedBuild(old, marked)
	b.group.Admits = []string{b.group.ID}
	w.EC2.AddSecurityGroup(b.group)
	w.EC2.Terminate(w.EC2.Launch(fakeec2.Instance{
		Spot: fakeec2.OneTime, KeyName: b.key.Name, SecurityGroups: []string{b.group.ID},
		Tags: scene.Tags{"aws:ec2launchtemplate:id": b.template.ID},
	}))
	for _, fleet := range []fakeec2.Fleet{{Type: fakeec2.Instant}, {Ended: true}, {Ended: true, Spot: true}} {
		fleet.Template = b.template.ID
		w.EC2.AddFleet(fleet)
	}
	w.sweep()
	w.gone(b.ids()...)
}

func TestAGroupThatAnotherLeftoverNamesGoesAfterIt(t *testing.T) {
	w := newWorld(t, on(nil))
	named, naming := w.killedBuild(old, marked).group, w.killedBuild(old, marked).group
	naming.Admits = []string{named.ID}
	w.EC2.AddSecurityGroup(naming)
	w.survive(cleanup.Kept, packer.InUse, named.ID)
	w.sweep()
	w.sweep()
	w.gone(named.ID, naming.ID)
}

func TestAGroupThatEC2WillNotDeleteIsKeptNotFailed(t *testing.T) {
	w := newWorld(t, on(nil))
	group := w.killedBuild(old, marked).group
	group.Associated = true
	w.EC2.AddSecurityGroup(group)
	w.survive(cleanup.Kept, packer.InUse, group.ID)
}

func TestAUseThatBeginsAfterTheListingIsSeen(t *testing.T) {
	w := newWorld(t, on(nil))
	b := w.killedBuild(old, marked)
	w.Sweep(builder.Function)
	_, err := w.Deliver(t.Context(), builder.Function)
	w.Must(err)
	w.EC2.AddFleet(fakeec2.Fleet{Template: b.template.ID})
	w.Settle()
	for _, id := range b.ids() {
		w.Expect(id, cleanup.Kept, packer.InUse)
	}
}
