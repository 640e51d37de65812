package attachments_test

import (
	"testing"
	"time"

	scaling "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	metrics "github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"

	"github.com/sexton/sexton/shared/cleaners/attachments"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/launch"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
	"github.com/sexton/sexton/shared/testkit/scene"
)

func TestWhatIsMarkedGoesOnlyAfterTheGrace(t *testing.T) {
	w := newWorld(t)
	volume, eni := w.markedVolume(), w.addInterface(marked(nil))
	w.end(w.startWith(volume, eni))
	w.Expect(volume, cleanup.Waiting, cleanup.Grace)

	w.sweepAfter(grace - time.Hour)
	w.stay(volume, eni)
	w.wantSnapshots(volume, 0)

	w.sweepAfter(time.Hour)
	w.gone(volume, eni)
	if d := w.Expect(volume, cleanup.Cleaned, cleanup.InstanceGone); d.GiB != 8 {
		t.Errorf("its cleanup freed %d GiB", d.GiB)
	}
	w.NoDeadLetters()
}

func TestTagsThatKeep(t *testing.T) {
	w := withNoGrace(t)
	want := map[string]cleanup.Reason{}
	instance, control := w.Launch(nil), w.markedVolume()
	add := func(reason cleanup.Reason, all ...scene.Tags) {
		for _, tags := range all {
			for _, id := range []string{w.EC2.PutVolume(fakeec2.Volume{Tags: tags}), w.addInterface(tags)} {
				want[id] = reason
				w.EC2.Attach(id, instance)
			}
		}
	}
	add(cleanup.NotOurs, nil, scene.Tags{attachments.Tag: "false"}, scene.Tags{attachments.Tag: "yes"})
	add(cleanup.TagSpelling, scene.Tags{attachments.Tag: "true "}, scene.Tags{attachments.Tag + " ": "true"})
	add(cleanup.KeepTag, marked(scene.Tags{"Sexton:Keep": ""}))
	for _, key := range []string{
		"CSIVolumeName", "ebs.csi.aws.com/cluster", "kubernetes.io/created-for/pv/name", "KubernetesCluster",
		"k8s.io/etcd/main", "node.k8s.amazonaws.com/instance_id", "eks:cluster-name", "AmazonECSManaged",
		"aws:cloudformation:stack-id", "AWSElasticDisasterRecoveryManaged", "awsbackup-restore-test", "AWSRDSCustom",
	} {
		add(attachments.Managed, marked(scene.Tags{key: "x"}))
	}
	w.attach(instance, control)

	w.end(instance)
	w.sweepAfter(time.Hour)

	w.gone(control)
	for id, reason := range want {
		w.Force(attachments.Function, id)
		w.stay(id)
		w.wantSnapshots(id, 0)
		if got := w.Journal.Last(id); got.Reason != reason {
			t.Errorf("%s: %s (%s), want %s", id, got.Reason, got.Detail, reason)
		}
	}
}

func TestWhatAServiceManagesWithNoTagStays(t *testing.T) {
	w := withNoGrace(t)
	managed := []string{w.EC2.PutVolume(fakeec2.Volume{Tags: marked(nil), Managed: true})}
	for _, eni := range []fakeec2.NetworkInterface{{Managed: true}, {Type: "trunk"}, {Description: "aws-K8S-i-0123abcd"}} {
		eni.Standalone, eni.Tags = true, marked(nil)
		managed = append(managed, w.EC2.AddNetworkInterface(eni))
	}
	w.end(w.startWith(managed...))
	ofEMR, ofStack := w.markedVolume(), w.markedVolume()
	for volume, key := range map[string]string{
		ofEMR: "aws:elasticmapreduce:job-flow-id", ofStack: "aws:cloudformation:stack-id",
	} {
		instance := w.Launch(scene.Tags{key: "x"})
		w.attach(instance, volume)
		w.end(instance)
	}

	for _, id := range append(managed, ofEMR) {
		w.kept(id, attachments.Managed)
	}
	w.gone(ofStack)
}

func TestWhatNoInstanceIsKnownToHaveHadStaysEvenWhenForced(t *testing.T) {
	w := withNoGrace(t)
	volume, eni := w.markedVolume(), w.addInterface(marked(nil))
	w.sweepAfter(scene.Day)
	for _, id := range []string{volume, eni} {
		w.Force(attachments.Function, id)
		w.kept(id, cleanup.NoEvidence)
	}
}

func TestForceWaivesTheGraceButNotTheSnapshot(t *testing.T) {
	w := newWorld(t)
	volume := w.markedVolume()
	w.end(w.startWith(volume))
	w.Force(attachments.Function, volume)
	w.gone(volume)
	w.wantSnapshots(volume, 1)
}

func TestWhatALiveInstanceHasHadSinceGoesWithThatInstance(t *testing.T) {
	w := newWorld(t)
	volume, eni, control := w.markedVolume(), w.addInterface(marked(nil)), w.markedVolume()
	w.end(w.startWith(volume, eni, control))
	w.RunFor(time.Hour)
	live := w.startWith(volume, eni)
	w.EC2.Detach(volume, live)
	w.EC2.Detach(eni, live)

	w.sweepAfter(grace)
	w.kept(volume, cleanup.InstanceAlive)
	w.kept(eni, cleanup.InstanceAlive)
	w.gone(control)

	w.end(live)
	w.sweepAfter(grace - time.Hour)
	w.stay(volume, eni)
	w.sweepAfter(time.Hour)
	w.gone(volume, eni)
}

func TestAnAttachmentThatOnlyTheCleanerSawCounts(t *testing.T) {
	w := newWorld(t)
	eni, control := w.addInterface(marked(nil)), w.addInterface(marked(nil))
	w.end(w.startWith(eni, control))
	w.RunFor(time.Hour)
	live := w.Launch(nil)
	w.EC2.Attach(eni, live)
	w.SweepFully(attachments.Function)
	w.EC2.Detach(eni, live)

	w.sweepAfter(grace)

	w.kept(eni, cleanup.InstanceAlive)
	w.gone(control)
}

func (w world) publish(volumeID, name string, from, to time.Time) {
	w.CloudWatch.Publish(metrics.Metric{
		Namespace: new("AWS/EBS"), MetricName: &name,
		Dimensions: []metrics.Dimension{{Name: new("VolumeId"), Value: &volumeID}},
	}, from, to)
}

func TestAVolumeWhoseMetricsShowALaterAttachmentStays(t *testing.T) {
	for _, wait := range []time.Duration{grace, 20 * scene.Day, 70 * scene.Day} {
		t.Run(cleanup.Span(wait), func(t *testing.T) {
			w := newWorld(t)
			idle, busy, control := w.markedVolume(), w.markedVolume(), w.markedVolume()
			launched := w.Clock.Now()
			w.end(w.startWith(idle, busy, control))
			ended := w.Clock.Now()
			w.publish(control, "VolumeIdleTime", launched, ended.Add(2*time.Minute))
			w.publish(idle, "VolumeIdleTime", ended.Add(2*time.Hour), ended.Add(125*time.Minute))
			w.publish(busy, "VolumeWriteOps", ended.Add(2*time.Hour), ended.Add(125*time.Minute))

			w.sweepAfter(wait)
			w.Force(attachments.Function, busy)

			w.kept(idle, attachments.AttachedLater)
			w.kept(busy, attachments.AttachedLater)
			w.gone(control)
		})
	}
}

func TestAVolumeThatWasDetachedAndUsedElsewhereBeforeTheEndStays(t *testing.T) {
	w := withNoGrace(t)
	used, control := w.markedVolume(), w.markedVolume()
	launched := w.Clock.Now()
	instance := w.startWith(used, control)
	w.publish(control, "VolumeIdleTime", launched, w.Clock.Now())
	w.EC2.Detach(used, instance)
	w.EC2.Detach(control, instance)
	w.sweepAfter(time.Hour)
	w.publish(used, "VolumeWriteOps", w.Clock.Now().Add(20*time.Minute), w.Clock.Now().Add(30*time.Minute))
	w.RunFor(scene.Day)

	w.end(instance)

	w.kept(used, attachments.AttachedLater)
	w.gone(control)
}

func TestAMultiAttachVolumeWaitsForEveryInstanceThatHadIt(t *testing.T) {
	w := newWorld(t)
	volume := w.EC2.PutVolume(fakeec2.Volume{Tags: marked(nil), Type: "io2", IOPS: 100, MultiAttach: true})
	first, second := w.startWith(volume), w.startWith(volume)
	w.EC2.Detach(volume, first)
	w.end(second)

	w.sweepAfter(grace)
	w.kept(volume, cleanup.InstanceAlive)

	w.end(first)
	w.sweepAfter(grace)
	w.gone(volume)
}

func TestWhatPredatesItsInstanceStaysWhileTheGroupExists(t *testing.T) {
	w := newWorld(t)
	w.AutoScaling.PutGroup(scaling.AutoScalingGroup{AutoScalingGroupName: new("etcd")})
	older, eni := w.markedVolume(), w.addInterface(marked(nil))
	w.Clock.Advance(time.Hour)
	instance := w.Launch(scene.Tags{launch.GroupTag: "etcd"})
	madeAtLaunch := w.markedVolume()
	w.attach(instance, older, eni, madeAtLaunch)
	w.end(instance)

	w.sweepAfter(grace)
	w.gone(madeAtLaunch)
	// By the last of these, the roster has forgotten the instance and what it had.
	for range 5 {
		w.sweepAfter(40 * scene.Day)
		w.kept(older, attachments.GroupExists)
		w.kept(eni, attachments.GroupExists)
	}

	w.AutoScaling.DeleteGroup("etcd")
	w.sweepAfter(time.Hour)
	w.gone(older, eni)
}

func TestAGroupKeepsWhatItWouldHandOnHoweverThatCameAbout(t *testing.T) {
	w := newWorld(t)
	template := w.EC2.PutLaunchTemplate(fakeec2.LaunchTemplate{})
	w.AutoScaling.PutGroup(scaling.AutoScalingGroup{AutoScalingGroupName: new("etcd")})
	w.AutoScaling.PutGroup(scaling.AutoScalingGroup{
		AutoScalingGroupName: new("zk-green"),
		LaunchTemplate:       &scaling.LaunchTemplateSpecification{LaunchTemplateId: &template},
	})
	rescued, ofReplacedGroup, ofDeletedGroup := w.addInterface(marked(nil)), w.markedVolume(), w.markedVolume()
	w.Clock.Advance(time.Hour)
	first := w.Launch(scene.Tags{launch.GroupTag: "etcd"})
	blue := w.Launch(scene.Tags{launch.GroupTag: "zk-blue", launch.TemplateTag: template})
	old := w.Launch(scene.Tags{launch.GroupTag: "old", launch.TemplateTag: "lt-0123abcd"})
	w.Clock.Advance(time.Minute)
	madeByUserData := w.markedVolume()
	w.attach(first, madeByUserData, rescued)
	w.attach(blue, ofReplacedGroup)
	w.attach(old, ofDeletedGroup)
	w.EC2.Detach(rescued, first)
	for _, id := range []string{w.startWith(rescued), first, blue, old} {
		w.end(id)
	}

	for range 3 {
		w.sweepAfter(40 * scene.Day)
	}

	for _, id := range []string{madeByUserData, rescued, ofReplacedGroup} {
		w.kept(id, attachments.GroupExists)
	}
	w.gone(ofDeletedGroup)
}

func TestAnInterfaceStaysWhileASpotRequestWouldLaunchWithIt(t *testing.T) {
	w := withNoGrace(t)
	wanted, control := w.addInterface(marked(nil)), w.addInterface(marked(nil))
	persistent := w.EC2.Launch(fakeec2.Instance{Spot: fakeec2.Persistent})
	oneTime := w.EC2.Launch(fakeec2.Instance{Spot: fakeec2.OneTime})
	w.attach(persistent, wanted)
	w.attach(oneTime, control)

	w.end(persistent)
	w.end(oneTime)

	w.kept(wanted, attachments.Referenced)
	w.gone(control)
}

func TestAnInterfaceThatSomethingNamesStays(t *testing.T) {
	w := withNoGrace(t)
	add := func() string { return w.addInterface(marked(nil)) }
	withAddress, routed, templated, control := add(), add(), add(), add()
	w.EC2.Allocate("198.51.100.7")
	w.EC2.Associate("198.51.100.7", withAddress)
	w.EC2.AddRoute(fakeec2.DefaultVPC, "0.0.0.0/0", routed)
	w.EC2.AddLaunchTemplate([]fakeec2.TemplateVersion{{}, {Interface: templated}, {}}...)

	w.end(w.startWith(withAddress, routed, templated, control))

	for _, id := range []string{withAddress, routed, templated} {
		w.kept(id, attachments.Referenced)
	}
	w.gone(control)
}

func TestADeniedReadKeepsAndNamesTheCall(t *testing.T) {
	for action, isVolume := range map[string]bool{
		"GetMetricData": true, "DescribeVolumes": true, "DescribeSnapshots": true, "DescribeAutoScalingGroups": true,
		"DescribeRouteTables": false, "DescribeLaunchTemplates": false, "LookupEvents": false,
	} {
		t.Run(action, func(t *testing.T) {
			w := newWorld(t)
			id := w.addInterface(marked(nil))
			if isVolume {
				id = w.markedVolume()
			}
			w.Clock.Advance(time.Hour)
			instance := w.Launch(scene.Tags{launch.GroupTag: "deleted"})
			w.attach(instance, id)
			w.end(instance)
			w.Breaking(action, gate.Deny)

			w.sweepAfter(grace)
			w.kept(id, cleanup.Forbidden)
			w.Mentions(w.Journal.Log(), action)

			w.StopBreaking()
			w.sweepAfter(time.Hour)
			w.gone(id)
		})
	}
}

func TestMetricsThatAreNotWholeProveNothing(t *testing.T) {
	w := newWorld(t)
	volume := w.markedVolume()
	w.end(w.startWith(volume))
	w.CloudWatch.SetMetricStatus(metrics.StatusCodeInternalError)
	w.sweepAfter(grace)
	w.kept(volume, cleanup.Unavailable)
}

func TestAnEventOfOneInstanceDoesNotEndAnother(t *testing.T) {
	w := withNoGrace(t)
	volume := w.markedVolume()
	first := w.startWith(volume)
	w.EC2.Detach(volume, first)
	second := w.startWith(volume)
	w.EC2.Detach(volume, second)
	w.EC2.ShutDown(second)
	w.Terminate(first)
	w.Drain()

	w.EC2.Forget(second)
	w.RunFor(10 * time.Minute)

	w.kept(volume, cleanup.NoEvidence)
}

func TestAHubClearsOnlyWhereItEnforces(t *testing.T) {
	hub := scene.NewHub(t, enforcing(rig.Env{"SEXTON_ATTACHMENTS_GRACE": "1h", "SEXTON_ENFORCE_IN": scene.AccountA}))
	enforced, watched := world{hub.In(scene.MemberA)}, world{hub.In(scene.MemberB)}
	goes, stays := enforced.markedVolume(), watched.markedVolume()
	enforced.EC2.Terminate(enforced.startWith(goes))
	watched.EC2.Terminate(watched.startWith(stays))

	world{hub}.sweepAfter(0)
	world{hub}.sweepAfter(2 * time.Hour)

	enforced.gone(goes)
	enforced.wantSnapshots(goes, 1)
	watched.stay(stays)
	watched.wantSnapshots(stays, 0)
	hub.NoDeadLetters()
}

func TestWhatWaitsUsesNoneOfASweepsBudget(t *testing.T) {
	w := world{scene.New(t, enforcing(rig.Env{"SEXTON_ATTACHMENTS_PER_HOUR": "1"}))}
	waiting := []string{w.addInterface(marked(nil)), w.addInterface(marked(nil))}
	due := w.markedVolume()
	w.end(w.startWith(due))
	w.RunFor(grace)
	w.end(w.startWith(waiting...))

	w.sweepAfter(0)

	w.gone(due)
	w.stay(waiting...)
}

func TestTheHealthCheckNamesADeniedRead(t *testing.T) {
	w := newWorld(t)
	w.Breaking("DescribeSnapshotAttribute", gate.Deny)
	for _, check := range w.Functions[attachments.Function].Engine.Cleaner.Check(t.Context()) {
		if (check.State == cleanup.Healthy) == (check.Name == "snapshots") {
			t.Errorf("%s is %s: %s", check.Name, check.State, check.Detail)
		}
	}
}
