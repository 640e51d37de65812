package builder_test

import (
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleaners/builder"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/scene"
)

func marked() scene.Tags { return scene.Tags{"sexton:builder": "true"} }

func TestBuilderGoesAfterTheGraceAndNotBefore(t *testing.T) {
	w := scene.New(t, nil)
	id, image := w.Build(fakeec2.Instance{Tags: marked()}, fakeec2.Image{})
	w.AnnounceImage(image, "available")
	w.RunFor(4 * time.Minute)
	w.InState(id, fakeec2.Running)
	w.Expect(id, cleanup.Waiting, cleanup.Grace)

	w.RunFor(time.Minute)
	w.InState(id, fakeec2.Terminated)
	w.Expect(id, cleanup.Cleaned, builder.ImageAvailable)

	w.AnnounceImage(image, "available")
	w.Settle()
	w.Expect(id, cleanup.Nothing, cleanup.AlreadyGone)
}

func TestGuardedBuildersSurviveEventsSweepsAndForce(t *testing.T) {
	with := func(key, value string) scene.Tags { return scene.Tags{"sexton:builder": "true", key: value} }
	for name, c := range map[string]struct {
		spec    fakeec2.Instance
		outcome cleanup.Outcome
		reason  cleanup.Reason
	}{
		"live server": {fakeec2.Instance{Tags: scene.Tags{"Name": "db-1"}}, cleanup.Nothing, cleanup.NotOurs},
		"builder=false": {fakeec2.Instance{Tags: scene.Tags{"sexton:builder": "false", "Name": "Packer Builder"}},
			cleanup.Nothing, cleanup.NotOurs},
		"keep":                 {fakeec2.Instance{Tags: with("sexton:keep", "false")}, cleanup.Kept, cleanup.KeepTag},
		"keep in another case": {fakeec2.Instance{Tags: with("Sexton:KEEP ", "")}, cleanup.Kept, cleanup.KeepTag},
		"Auto Scaling": {fakeec2.Instance{Tags: with("aws:autoscaling:groupName", "ci")}, cleanup.Kept,
			builder.WouldBeReplaced},
		"persistent Spot": {fakeec2.Instance{Tags: marked(), Spot: fakeec2.Persistent}, cleanup.Kept,
			builder.WouldBeReplaced},
		"termination protection": {fakeec2.Instance{Tags: marked(), TerminationProtected: true}, cleanup.Kept,
			builder.Protected},
		"stop protection": {fakeec2.Instance{Tags: marked(), StopProtected: true}, cleanup.Kept, builder.Protected},
		"a value IAM refuses": {fakeec2.Instance{Tags: scene.Tags{"sexton:builder": " true"}}, cleanup.Kept,
			cleanup.TagSpelling},
		"a name IAM refuses": {fakeec2.Instance{Tags: scene.Tags{"Name": "Packer Builder "}}, cleanup.Kept,
			cleanup.TagSpelling},
	} {
		t.Run(name, func(t *testing.T) {
			w := scene.New(t, rig.Env{"SEXTON_BUILDER_NAMES": "Packer Builder"})
			id, image := w.Build(c.spec, fakeec2.Image{})
			w.AnnounceImage(image, "available")
			w.Settle()
			w.Expect(id, c.outcome, c.reason)
			w.Clock.Advance(3 * scene.Day)
			w.SweepFully(builder.Function)
			w.Force(builder.Function, id)
			w.InState(id, fakeec2.Running)
			w.NoDeadLetters()
		})
	}
}

func TestEveryWayToMarkABuilderWorks(t *testing.T) {
	w := scene.New(t, rig.Env{"SEXTON_BUILDER_NAMES": "Packer Builder,image-*-tmp"})
	var ids []string
	for _, spec := range []fakeec2.Instance{
		{Tags: scene.Tags{"sexton:builder": "True"}}, {Tags: scene.Tags{"Name": "Packer Builder"}},
		{Tags: scene.Tags{"Name": "image-web-tmp"}},
		{ID: "i-0123abcd", Tags: marked()}, {Tags: marked(), Spot: fakeec2.OneTime},
	} {
		id, image := w.Build(spec, fakeec2.Image{})
		w.AnnounceImage(image, "available")
		ids = append(ids, id)
	}
	w.Settle()
	for _, id := range ids {
		w.InState(id, fakeec2.Terminated)
	}
}

func TestFromInstanceTagFindsTheSourceAndAnUnmarkedOneIsReported(t *testing.T) {
	w := scene.New(t, nil)
	ours, leak := w.Launch(marked()), w.Launch(nil)
	w.AnnounceImage(w.EC2.AddImage(fakeec2.Image{Tags: scene.Tags{"from-instance": ours}}), "available")
	w.AnnounceImage(w.EC2.AddImage(fakeec2.Image{Tags: scene.Tags{"From-Instance": leak}}), "available")
	w.Settle()
	w.InState(ours, fakeec2.Terminated)
	w.InState(leak, fakeec2.Running)
	w.Mentions(w.Expect(leak, cleanup.Kept, builder.NotMarked).Detail, "sexton:builder=true")
}

func TestImagesThatProveNothingLeaveTheBuilder(t *testing.T) {
	for name, c := range map[string]struct {
		image  fakeec2.Image
		reason cleanup.Reason
	}{
		"failed, whatever the event says": {fakeec2.Image{State: fakeec2.ImageFailed}, builder.ImageFailed},
		"AWS Backup": {fakeec2.Image{
			Tags: scene.Tags{"aws:backup:source-resource": "x"},
		}, builder.BackupImage},
		"Data Lifecycle Manager": {fakeec2.Image{
			Tags: scene.Tags{"aws:dlm:lifecycle-policy-id": "x"},
		}, builder.BackupImage},
	} {
		t.Run(name, func(t *testing.T) {
			w := scene.New(t, nil)
			id, image := w.Build(fakeec2.Instance{Tags: marked()}, c.image)
			w.AnnounceImage(image, "available")
			w.Settle()
			w.Expect(id, cleanup.Kept, c.reason)
			w.SweepFully(builder.Function)
			w.InState(id, fakeec2.Running)
		})
	}
}

func TestAnotherAccountsImageLeavesTheBuilder(t *testing.T) {
	w := scene.New(t, nil)
	id, image := w.Build(fakeec2.Instance{Tags: marked()}, fakeec2.Image{Owner: "999999999999"})
	w.AnnounceImage(image, "available")
	w.Settle()
	w.InState(id, fakeec2.Running)
	w.Expect(image, cleanup.Nothing, cleanup.AlreadyGone)
	w.NoDeadLetters()
}

func TestBuilderStartedAgainSurvives(t *testing.T) {
	w := scene.New(t, nil)
	id, image := w.Build(fakeec2.Instance{Tags: marked()}, fakeec2.Image{})
	w.EC2.Stop(id)
	w.Clock.Advance(time.Hour)
	w.EC2.Start(id)
	w.AnnounceImage(image, "available")
	w.Settle()
	w.Clock.Advance(3 * scene.Day)
	// a copy, with its tags
	w.AnnounceImage(w.EC2.AddImage(fakeec2.Image{Tags: scene.Tags{"From-Instance": id}}), "available")
	w.SweepFully(builder.Function)
	w.InState(id, fakeec2.Running)
	w.Expect(id, cleanup.Kept, builder.Restarted)
}

func TestBuilderWaitsForItsOtherImageAndStaysIfThatFails(t *testing.T) {
	w := scene.New(t, nil)
	id, first := w.Build(fakeec2.Instance{Tags: marked()}, fakeec2.Image{})
	w.Clock.Advance(time.Minute)
	second := w.EC2.AddImage(fakeec2.Image{SourceInstanceID: id, State: fakeec2.ImagePending})
	w.AnnounceImage(first, "available")
	w.RunFor(time.Hour)
	w.Expect(id, cleanup.Waiting, builder.ImagePending)

	w.EC2.SetImageState(second, fakeec2.ImageFailed)
	w.Settle()
	w.Expect(id, cleanup.Kept, builder.ImageFailed)
	w.InState(id, fakeec2.Running)
}

func TestImageThatReadsAsMissingThenPendingIsAwaited(t *testing.T) {
	w := scene.New(t, rig.Env{"SEXTON_BUILDER_GRACE": "0s"})
	id, image := w.Build(fakeec2.Instance{Tags: marked()}, fakeec2.Image{State: fakeec2.ImagePending, Hidden: true})
	w.AnnounceImage(image, "available")
	w.RunFor(time.Minute)
	w.Expect(image, cleanup.Waiting, builder.ImagePending)

	w.EC2.UpdateImage(image, func(i *fakeec2.Image) { i.Hidden = false })
	w.RunFor(5 * time.Minute)
	w.InState(id, fakeec2.Running)

	w.EC2.SetImageState(image, fakeec2.ImageAvailable)
	w.Settle()
	w.InState(id, fakeec2.Terminated)
}

func TestBuilderOfASlowImageOutlivesSweepsAndGoesWhenItIsDone(t *testing.T) {
	w := scene.New(t, rig.Env{"SEXTON_BUILDER_MAX_AGE": "30m"})
	id, image := w.Build(fakeec2.Instance{Tags: marked()}, fakeec2.Image{State: fakeec2.ImagePending})
	w.Clock.Advance(40 * time.Minute)
	w.Sweep(builder.Function)
	w.RunFor(50 * time.Minute)
	w.InState(id, fakeec2.Running)

	w.EC2.SetImageState(image, fakeec2.ImageAvailable)
	w.AnnounceImage(image, "available")
	w.Settle()
	w.InState(id, fakeec2.Terminated)
}

func TestOneProtectedBuilderDoesNotHoldUpTheOthers(t *testing.T) {
	w := scene.New(t, rig.Env{"SEXTON_BUILDER_GRACE": "0s"})
	var ids []string
	for i := range 3 {
		id, image := w.Build(fakeec2.Instance{Tags: marked(), TerminationProtected: i == 1}, fakeec2.Image{})
		w.AnnounceImage(image, "available")
		ids = append(ids, id)
	}
	w.Settle()
	w.InState(ids[0], fakeec2.Terminated)
	w.InState(ids[2], fakeec2.Terminated)
	w.Expect(ids[1], cleanup.Kept, builder.Protected)
	if inst, _ := w.EC2.Instance(ids[1]); inst.State != fakeec2.Running || !inst.TerminationProtected ||
		inst.Tags["sexton:builder"] != "true" {
		t.Errorf("the protected builder was changed: %+v", inst)
	}
}

func TestProtectionAddedAtTheLastMomentIsKeptNotFailed(t *testing.T) {
	w := scene.New(t, nil)
	id, image := w.Build(fakeec2.Instance{Tags: marked()}, fakeec2.Image{})
	w.Before("TerminateInstances", func() {
		w.EC2.Update(id, func(i *fakeec2.Instance) { i.TerminationProtected = true })
	})
	w.AnnounceImage(image, "available")
	w.Settle()
	w.InState(id, fakeec2.Running)
	w.Expect(id, cleanup.Kept, builder.Protected)
	w.NoDeadLetters()
}

func TestSweepFindsABuilderWhoseEventWasDropped(t *testing.T) {
	w := scene.New(t, nil)
	id, _ := w.Build(fakeec2.Instance{Tags: marked()}, fakeec2.Image{})
	w.Sweep(builder.Function)
	w.Drain()
	w.InState(id, fakeec2.Running)
	w.Settle()
	w.InState(id, fakeec2.Terminated)
}

func TestAbandonedBuilderIsStoppedAndOnlyLaterTerminated(t *testing.T) {
	w := scene.New(t, nil)
	id := w.Launch(marked())
	for _, step := range []struct {
		after time.Duration
		want  fakeec2.State
	}{
		{23 * time.Hour, fakeec2.Running}, {time.Hour, fakeec2.Stopped}, {23 * time.Hour, fakeec2.Stopped},
		{time.Hour, fakeec2.Terminated},
	} {
		w.Clock.Advance(step.after)
		w.SweepFully(builder.Function)
		w.InState(id, step.want)
	}
	w.Expect(id, cleanup.Cleaned, builder.Abandoned)
}

func TestAbandonedSpotBuilderIsTerminatedAtTwiceTheAge(t *testing.T) {
	w := scene.New(t, nil)
	id := w.EC2.Launch(fakeec2.Instance{Tags: marked(), Spot: fakeec2.OneTime})
	w.Clock.Advance(47 * time.Hour)
	w.SweepFully(builder.Function)
	w.Force(builder.Function, id)
	w.InState(id, fakeec2.Running)
	w.Clock.Advance(time.Hour)
	w.SweepFully(builder.Function)
	w.InState(id, fakeec2.Terminated)
}
