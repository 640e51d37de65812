package packer_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	ecs "github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/sexton/sexton/shared/cleaners/builder"
	"github.com/sexton/sexton/shared/cleaners/builder/packer"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cli/scan"
	"github.com/sexton/sexton/shared/clients/launch"
	"github.com/sexton/sexton/shared/engine/settings"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/samtemplate"
	"github.com/sexton/sexton/shared/testkit/sandbox"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
	"github.com/sexton/sexton/shared/testkit/scantest"
	"github.com/sexton/sexton/shared/testkit/scene"
)

var reads = packer.Rights().Read[0].Actions

func TestASweepRemovesAKilledBuildAndLogsWhatCanBeMadeAgain(t *testing.T) {
	w := newWorld(t, on(nil))
	b := w.killedBuild(old, marked)
	b.group.Admits = []string{"sg-0ba57102"}
	w.EC2.AddSecurityGroup(b.group)
	w.sweep()

	w.gone(b.ids()...)
	for _, id := range b.ids() {
		d := w.Expect(id, cleanup.Cleaned, packer.Leftover)
		scantest.Equal(t, d.Taken[0].Irreversible, id == b.template.ID)
	}
	w.Mentions(w.Journal.Log(), "ssh-ed25519 AAAA", b.key.Name, "sg-0ba57102", b.group.Description, b.template.Name)
	if strings.Contains(w.Journal.Log(), b.template.Versions[0].UserData) {
		t.Error("the log holds the template's user data")
	}
	w.Force(builder.Function, b.key.ID)
	w.Expect(b.key.ID, cleanup.Nothing, cleanup.AlreadyGone)
}

func TestByDefaultNothingIsReadOrDeleted(t *testing.T) {
	w := newWorld(t, nil)
	b := w.killedBuild(old, marked)
	w.sweep()
	w.survive(cleanup.Kept, packer.Off, b.ids()...)
	scantest.Equal(t, w.Gate.Count(gate.EC2, ""), w.Gate.Count(gate.EC2, "DescribeInstances"))
}

func TestADryRunDeletesNothing(t *testing.T) {
	w := newWorld(t, on(rig.Env{"SEXTON_MODE": "dry-run"}))
	b := w.killedBuild(old, marked)
	w.sweep()
	for _, id := range b.ids() {
		w.Expect(id, cleanup.WouldClean, packer.Leftover)
	}
	scantest.Equal(t, w.left(b.ids()...), 3)
}

func TestABacklogSharesTheCapAndHoldsUpNeitherABuilderNorItself(t *testing.T) {
	w := newWorld(t, on(rig.Env{"SEXTON_BUILDER_PER_HOUR": "4"}))
	var ids []string
	for range 3 {
		ids = append(ids, w.killedBuild(old, marked).ids()...)
	}
	w.sweep()
	scantest.Equal(t, w.left(ids...), 5)
	w.sweep()
	scantest.Equal(t, w.left(ids...), 5)

	for range 2 {
		w.EC2.AddFleet(fakeec2.Fleet{Template: w.killedBuild(old, marked).template.ID})
	}
	abandoned := w.AbandonedBuilder()
	for hour := 0; hour < 2 || w.left(ids...) > 0 && hour < 20; hour++ {
		w.Clock.Advance(time.Hour)
		if w.sweep(); hour == 1 {
			w.InState(abandoned, fakeec2.Stopped)
		}
	}
	w.gone(ids...)
}

func networkWith(groupID string) *ecs.NetworkConfiguration {
	return &ecs.NetworkConfiguration{AwsvpcConfiguration: &ecs.AwsVpcConfiguration{SecurityGroups: []string{groupID}}}
}

// useOtherServices gives ECS and Image Builder one setting of each kind, which name no leftover.
func (w world) useOtherServices() {
	w.ImageBuilder.PutInfrastructure("bake", "deploy")
	w.ImageBuilder.PutDistribution("publish")
	w.ECS.PutService("apps", "web", ecs.Service{Status: new("ACTIVE")})
}

func TestOtherServicesAreNotAskedAboutWhatEC2ShowsInUse(t *testing.T) {
	w := newWorld(t, on(nil))
	b := w.killedBuild(old, marked)
	w.EC2.Launch(fakeec2.Instance{KeyName: b.key.Name})
	scantest.Equal(t, w.Preview(builder.Function, b.key.ID).Reason, packer.InUse)
	scantest.Equal(t, w.Gate.Count(gate.Batch, "")+w.Gate.Count(gate.ImageBuilder, ""), 0)
}

func TestABatchListsEachKindOnce(t *testing.T) {
	w := newWorld(t, on(nil))
	w.useOtherServices()
	var work []cleanup.Work
	for range 5 {
		for i, id := range w.killedBuild(old, marked).ids() {
			work = append(work, cleanup.Work{Ref: cleanup.Ref{Kind: launch.Kinds[i].Kind, ID: id}, Origin: cleanup.FromSweep})
		}
	}
	for _, result := range w.Functions[builder.Function].Engine.Preview(t.Context(), work) {
		scantest.Equal(t, result.Decisions[0].Outcome, cleanup.WouldClean)
	}
	for _, read := range reads {
		service, action, _ := strings.Cut(read, ":")
		want := 1
		if action == "DescribeInstances" {
			want = 2 // by key pair, and by template
		}
		if got := w.Gate.Count(service, action); got != want {
			t.Errorf("%d calls of %s, want %d", got, read, want)
		}
	}
}

func TestARefusedOrBlankReadFailsTheLookAndTheHealthCheck(t *testing.T) {
	w := newWorld(t, on(nil))
	w.useOtherServices()
	b := w.killedBuild(old, marked)
	health := func() cleanup.Health {
		checks := w.Functions[builder.Function].Engine.Cleaner.Check(t.Context())
		return checks[len(checks)-1]
	}
	scantest.Equal(t, health().State, cleanup.Healthy)
	for _, read := range reads {
		service, action, _ := strings.Cut(read, ":")
		id := b.group.ID
		if action == "DescribeKeyPairs" {
			id = b.key.ID
		}
		w.Fail(service, action, gate.Deny)
		d := w.Preview(builder.Function, id)
		scantest.Equal(t, d.Reason, cleanup.Forbidden)
		w.Mentions(d.Detail, read)
		w.Mentions(health().Detail, read)
	}
	w.Fail(gate.AutoScaling, "DescribeAutoScalingGroups", gate.Blank)
	scantest.Equal(t, w.Preview(builder.Function, b.template.ID).Reason, cleanup.BadReply)
}

func TestADeniedImageBuilderKeepsALeftoverUnlessTheAccountNeverUsedIt(t *testing.T) {
	w := newWorld(t, on(nil))
	b := w.killedBuild(old, marked)
	w.Fail(gate.ImageBuilder, "ListInfrastructureConfigurations", gate.Deny)
	scantest.Equal(t, w.Preview(builder.Function, b.key.ID).Outcome, cleanup.WouldClean)

	w.ImageBuilder.PutInfrastructure("bake", b.key.Name)
	scantest.Equal(t, w.Preview(builder.Function, b.key.ID).Reason, cleanup.Forbidden)
}

func TestADeniedECSKeepsOnlyAGroupAndOnlyIfTheAccountHasUsedIt(t *testing.T) {
	w := newWorld(t, on(nil))
	b := w.killedBuild(old, marked)
	w.Fail(gate.ECS, "ListClusters", gate.Deny)
	scantest.Equal(t, w.Preview(builder.Function, b.group.ID).Outcome, cleanup.WouldClean)

	w.ECS.PutService("apps", "web", ecs.Service{Status: new("ACTIVE"), NetworkConfiguration: networkWith(b.group.ID)})
	scantest.Equal(t, w.Preview(builder.Function, b.group.ID).Reason, cleanup.Forbidden)
	scantest.Equal(t, w.Preview(builder.Function, b.key.ID).Outcome, cleanup.WouldClean)
}

func TestARefusedDeleteIsAFailureWithItsCause(t *testing.T) {
	w := newWorld(t, on(nil))
	b := w.killedBuild(old, marked)
	w.Breaking("DeleteKeyPair", gate.Deny)
	w.sweep()
	w.Mentions(w.Expect(b.key.ID, cleanup.Failed, cleanup.Forbidden).Detail, "ec2:DeleteKeyPair")
	w.gone(b.group.ID, b.template.ID)
}

func TestARefusedListingIsAFailureThatHoldsUpNoBuilder(t *testing.T) {
	w := newWorld(t, on(nil))
	abandoned := w.AbandonedBuilder()
	w.Breaking("DescribeKeyPairs", gate.Deny)
	w.sweep()
	w.InState(abandoned, fakeec2.Stopped)
	w.Mentions(w.Journal.Log(), `"forbidden"`, "ec2:DescribeKeyPairs")
}

func TestAHubClearsOnlyTheMembersThatAllowIt(t *testing.T) {
	hub := scene.NewHub(t, on(nil))
	hub.Join(scene.AccountB, rig.Env{"SEXTON_BUILDER_LEFTOVERS": "off"})
	a, b := world{&scantest.World{World: hub.In(scene.MemberA)}}, world{&scantest.World{World: hub.In(scene.MemberB)}}
	inA, inB := a.killedBuild(old, marked), b.killedBuild(old, marked)
	hub.SweepFully(builder.Function)
	a.gone(inA.ids()...)
	scantest.Equal(t, b.left(inB.ids()...), 3)
	hub.Mentions(hub.Journal.Log(), `"forbidden"`)
}

func TestIAMAllowsOnlyMarkedDeletesAndOnlyWithTheSetting(t *testing.T) {
	t.Parallel()
	for _, parameters := range []map[string]string{
		{"BuilderMode": "enforce"}, {"BuilderLeftovers": "on"}, {"BuilderMode": "enforce", "BuilderLeftovers": "on"},
	} {
		policies := policiesOf(t, parameters)
		for action, resource := range map[string]string{
			"ec2:DeleteKeyPair": "key-pair/packer_1", "ec2:DeleteSecurityGroup": "security-group/sg-1",
			"ec2:DeleteLaunchTemplate": "launch-template/lt-1",
		} {
			for i, tags := range []map[string]string{
				{"aws:ResourceTag/sexton:builder": "true"}, {}, {"aws:ResourceTag/sexton:builder": "false"},
				{"aws:ResourceTag/sexton:builder": "true", "aws:ResourceTag/sexton:keep": ""},
			} {
				request := samtemplate.Request{Action: action, Resource: sandbox.Home.ARN("ec2", resource), Context: tags}
				for name, policy := range policies {
					if want := i == 0 && len(parameters) == 2; policy.Allows(request) != want {
						t.Errorf("with %v, %s allows %s on %v: %t", parameters, name, action, tags, !want)
					}
				}
			}
		}
	}
}

func TestAScanPlansWhatTheSweepWouldTakeAndGivesCommandsForTheRest(t *testing.T) {
	w := newWorld(t, nil)
	ours, unmarked := w.killedBuild(old, marked), w.killedBuild(old, nil)
	w.killedBuild(old, scene.Tags{"sexton:builder": "false"})
	w.killedBuild(time.Hour, marked)
	all := append(ours.ids(), unmarked.template.ID)

	r := w.Scan()
	scantest.Equal(t, slices.Equal(r.IDs(scan.Leftover), slices.Sorted(slices.Values(all))), true)
	scantest.Equal(t, r.Plan(), "")

	config := w.Config()
	config.Settings[builder.Function] = settings.Settings{Values: cleanup.Values(on(nil))}
	r = w.ScanWith(config)
	r.Only(all...)
	w.Mentions(r.Plan(), ours.ids()...)
	scantest.Equal(t, r.Want(ours.template.ID, scan.WouldClean, packer.Leftover).Action,
		"delete the launch template (cannot be undone)")
	scantest.Equal(t, r.Want(unmarked.template.ID, scan.Leftover, packer.Unused).Command,
		"aws ec2 delete-launch-template --region "+sandbox.Region+" --launch-template-id "+unmarked.template.ID)
}
