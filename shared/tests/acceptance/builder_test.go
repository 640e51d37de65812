package acceptance

import (
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
)

func marked() tags { return tags{"sexton:builder": "true"} }

// build launches a builder and, a minute later, makes its image.
func (w world) build(spec fakeec2.Instance, image fakeec2.Image) (instanceID, imageID string) {
	instanceID = w.EC2.Launch(spec)
	w.Clock.Advance(time.Minute)
	image.SourceInstanceID = instanceID
	return instanceID, w.EC2.AddImage(image)
}

func TestBuilderGoesAfterTheGraceAndNotBefore(t *testing.T) {
	w := newWorld(t, nil)
	id, image := w.build(fakeec2.Instance{Tags: marked()}, fakeec2.Image{})
	w.AnnounceImage(image, "available")
	w.runFor(4 * time.Minute)
	w.state(id, fakeec2.Running)
	w.expect(id, cleanup.Waiting, cleanup.Grace)

	w.runFor(time.Minute)
	w.state(id, fakeec2.Terminated)
	w.expect(id, cleanup.Cleaned, cleanup.ImageAvailable)

	w.AnnounceImage(image, "available")
	w.settle()
	w.expect(id, cleanup.Nothing, cleanup.AlreadyGone)
}

func TestGuardedBuildersSurviveEventsSweepsAndForce(t *testing.T) {
	with := func(key, value string) tags { return tags{"sexton:builder": "true", key: value} }
	for name, c := range map[string]struct {
		spec    fakeec2.Instance
		outcome cleanup.Outcome
		reason  cleanup.Reason
	}{
		"live server":            {fakeec2.Instance{Tags: tags{"Name": "db-1"}}, cleanup.Nothing, cleanup.NotOurs},
		"builder=false":          {fakeec2.Instance{Tags: tags{"sexton:builder": "false", "Name": "Packer Builder"}}, cleanup.Nothing, cleanup.NotOurs},
		"keep":                   {fakeec2.Instance{Tags: with("sexton:keep", "false")}, cleanup.Kept, cleanup.KeepTag},
		"keep in another case":   {fakeec2.Instance{Tags: with("Sexton:KEEP ", "")}, cleanup.Kept, cleanup.KeepTag},
		"Auto Scaling":           {fakeec2.Instance{Tags: with("aws:autoscaling:groupName", "ci")}, cleanup.Kept, cleanup.WouldBeReplaced},
		"persistent Spot":        {fakeec2.Instance{Tags: marked(), Spot: fakeec2.Persistent}, cleanup.Kept, cleanup.WouldBeReplaced},
		"termination protection": {fakeec2.Instance{Tags: marked(), TerminationProtected: true}, cleanup.Kept, cleanup.Protected},
		"stop protection":        {fakeec2.Instance{Tags: marked(), StopProtected: true}, cleanup.Kept, cleanup.Protected},
		"a value IAM refuses":    {fakeec2.Instance{Tags: tags{"sexton:builder": " true"}}, cleanup.Kept, cleanup.TagSpelling},
		"a name IAM refuses":     {fakeec2.Instance{Tags: tags{"Name": "Packer Builder "}}, cleanup.Kept, cleanup.TagSpelling},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, rig.Env{"SEXTON_BUILDER_NAMES": "Packer Builder"})
			id, image := w.build(c.spec, fakeec2.Image{})
			w.AnnounceImage(image, "available")
			w.settle()
			w.expect(id, c.outcome, c.reason)
			w.Clock.Advance(3 * day)
			w.sweep(builders)
			w.force(builders, id)
			w.state(id, fakeec2.Running)
			w.noDeadLetters()
		})
	}
}

func TestEveryWayToMarkABuilderWorks(t *testing.T) {
	w := newWorld(t, rig.Env{"SEXTON_BUILDER_NAMES": "Packer Builder,image-*-tmp"})
	var ids []string
	for _, spec := range []fakeec2.Instance{
		{Tags: tags{"sexton:builder": "True"}}, {Tags: tags{"Name": "Packer Builder"}}, {Tags: tags{"Name": "image-web-tmp"}},
		{ID: "i-0123abcd", Tags: marked()}, {Tags: marked(), Spot: fakeec2.OneTime},
	} {
		id, image := w.build(spec, fakeec2.Image{})
		w.AnnounceImage(image, "available")
		ids = append(ids, id)
	}
	w.settle()
	for _, id := range ids {
		w.state(id, fakeec2.Terminated)
	}
}

func TestFromInstanceTagFindsTheSourceAndAnUnmarkedOneIsReported(t *testing.T) {
	w := newWorld(t, nil)
	ours, leak := w.launch(marked()), w.launch(nil)
	w.AnnounceImage(w.EC2.AddImage(fakeec2.Image{Tags: tags{"from-instance": ours}}), "available")
	w.AnnounceImage(w.EC2.AddImage(fakeec2.Image{Tags: tags{"From-Instance": leak}}), "available")
	w.settle()
	w.state(ours, fakeec2.Terminated)
	w.state(leak, fakeec2.Running)
	w.mentions(w.expect(leak, cleanup.Kept, cleanup.NotMarked).Detail, "sexton:builder=true")
}

func TestImagesThatProveNothingLeaveTheBuilder(t *testing.T) {
	for name, c := range map[string]struct {
		image  fakeec2.Image
		reason cleanup.Reason
	}{
		"failed, whatever the event says": {fakeec2.Image{State: fakeec2.ImageFailed}, cleanup.ImageFailed},
		"AWS Backup":                      {fakeec2.Image{Tags: tags{"aws:backup:source-resource": "x"}}, cleanup.BackupImage},
		"Data Lifecycle Manager":          {fakeec2.Image{Tags: tags{"aws:dlm:lifecycle-policy-id": "x"}}, cleanup.BackupImage},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, nil)
			id, image := w.build(fakeec2.Instance{Tags: marked()}, c.image)
			w.AnnounceImage(image, "available")
			w.settle()
			w.expect(id, cleanup.Kept, c.reason)
			w.sweep(builders)
			w.state(id, fakeec2.Running)
		})
	}
}

func TestAnotherAccountsImageLeavesTheBuilder(t *testing.T) {
	w := newWorld(t, nil)
	id, image := w.build(fakeec2.Instance{Tags: marked()}, fakeec2.Image{Owner: "999999999999"})
	w.AnnounceImage(image, "available")
	w.settle()
	w.state(id, fakeec2.Running)
	w.expect(image, cleanup.Nothing, cleanup.AlreadyGone)
	w.noDeadLetters()
}

func TestBuilderStartedAgainSurvives(t *testing.T) {
	w := newWorld(t, nil)
	id, image := w.build(fakeec2.Instance{Tags: marked()}, fakeec2.Image{})
	w.EC2.Stop(id)
	w.Clock.Advance(time.Hour)
	w.EC2.Start(id)
	w.AnnounceImage(image, "available")
	w.settle()
	w.Clock.Advance(3 * day)
	w.AnnounceImage(w.EC2.AddImage(fakeec2.Image{Tags: tags{"From-Instance": id}}), "available") // a copy, with its tags
	w.sweep(builders)
	w.state(id, fakeec2.Running)
	w.expect(id, cleanup.Kept, cleanup.Restarted)
}

func TestBuilderWaitsForItsOtherImageAndStaysIfThatFails(t *testing.T) {
	w := newWorld(t, nil)
	id, first := w.build(fakeec2.Instance{Tags: marked()}, fakeec2.Image{})
	w.Clock.Advance(time.Minute)
	second := w.EC2.AddImage(fakeec2.Image{SourceInstanceID: id, State: fakeec2.ImagePending})
	w.AnnounceImage(first, "available")
	w.runFor(time.Hour)
	w.expect(id, cleanup.Waiting, cleanup.ImagePending)

	w.EC2.SetImageState(second, fakeec2.ImageFailed)
	w.settle()
	w.expect(id, cleanup.Kept, cleanup.ImageFailed)
	w.state(id, fakeec2.Running)
}

func TestImageThatReadsAsMissingThenPendingIsAwaited(t *testing.T) {
	w := newWorld(t, rig.Env{"SEXTON_BUILDER_GRACE": "0s"})
	id, image := w.build(fakeec2.Instance{Tags: marked()}, fakeec2.Image{State: fakeec2.ImagePending, Hidden: true})
	w.AnnounceImage(image, "available")
	w.runFor(time.Minute)
	w.expect(image, cleanup.Waiting, cleanup.ImagePending)

	w.EC2.UpdateImage(image, func(i *fakeec2.Image) { i.Hidden = false })
	w.runFor(5 * time.Minute)
	w.state(id, fakeec2.Running)

	w.EC2.SetImageState(image, fakeec2.ImageAvailable)
	w.settle()
	w.state(id, fakeec2.Terminated)
}

func TestBuilderOfASlowImageOutlivesSweepsAndGoesWhenItIsDone(t *testing.T) {
	w := newWorld(t, rig.Env{"SEXTON_BUILDER_MAX_AGE": "30m"})
	id, image := w.build(fakeec2.Instance{Tags: marked()}, fakeec2.Image{State: fakeec2.ImagePending})
	w.Clock.Advance(40 * time.Minute)
	w.Sweep(builders)
	w.runFor(50 * time.Minute)
	w.state(id, fakeec2.Running)

	w.EC2.SetImageState(image, fakeec2.ImageAvailable)
	w.AnnounceImage(image, "available")
	w.settle()
	w.state(id, fakeec2.Terminated)
}

func TestOneProtectedBuilderDoesNotHoldUpTheOthers(t *testing.T) {
	w := newWorld(t, rig.Env{"SEXTON_BUILDER_GRACE": "0s"})
	var ids []string
	for i := range 3 {
		id, image := w.build(fakeec2.Instance{Tags: marked(), TerminationProtected: i == 1}, fakeec2.Image{})
		w.AnnounceImage(image, "available")
		ids = append(ids, id)
	}
	w.settle()
	w.state(ids[0], fakeec2.Terminated)
	w.state(ids[2], fakeec2.Terminated)
	w.expect(ids[1], cleanup.Kept, cleanup.Protected)
	if inst, _ := w.EC2.Instance(ids[1]); inst.State != fakeec2.Running || !inst.TerminationProtected || inst.Tags["sexton:builder"] != "true" {
		t.Errorf("the protected builder was changed: %+v", inst)
	}
}

func TestProtectionAddedAtTheLastMomentIsKeptNotFailed(t *testing.T) {
	w := newWorld(t, nil)
	id, image := w.build(fakeec2.Instance{Tags: marked()}, fakeec2.Image{})
	w.before("TerminateInstances", func() { w.EC2.Update(id, func(i *fakeec2.Instance) { i.TerminationProtected = true }) })
	w.AnnounceImage(image, "available")
	w.settle()
	w.state(id, fakeec2.Running)
	w.expect(id, cleanup.Kept, cleanup.Protected)
	w.noDeadLetters()
}

func TestSweepFindsABuilderWhoseEventWasDropped(t *testing.T) {
	w := newWorld(t, nil)
	id, _ := w.build(fakeec2.Instance{Tags: marked()}, fakeec2.Image{})
	w.Sweep(builders)
	w.drain()
	w.state(id, fakeec2.Running)
	w.settle()
	w.state(id, fakeec2.Terminated)
}

func TestAbandonedBuilderIsStoppedAndOnlyLaterTerminated(t *testing.T) {
	w := newWorld(t, nil)
	id := w.launch(marked())
	for _, step := range []struct {
		after time.Duration
		want  fakeec2.State
	}{{23 * time.Hour, fakeec2.Running}, {time.Hour, fakeec2.Stopped}, {23 * time.Hour, fakeec2.Stopped}, {time.Hour, fakeec2.Terminated}} {
		w.Clock.Advance(step.after)
		w.sweep(builders)
		w.state(id, step.want)
	}
	w.expect(id, cleanup.Cleaned, cleanup.Abandoned)
}

func TestAbandonedSpotBuilderIsTerminatedAtTwiceTheAge(t *testing.T) {
	w := newWorld(t, nil)
	id := w.EC2.Launch(fakeec2.Instance{Tags: marked(), Spot: fakeec2.OneTime})
	w.Clock.Advance(47 * time.Hour)
	w.sweep(builders)
	w.force(builders, id)
	w.state(id, fakeec2.Running)
	w.Clock.Advance(time.Hour)
	w.sweep(builders)
	w.state(id, fakeec2.Terminated)
}
