package builder

import (
	"slices"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/image"
	"github.com/sexton/sexton/shared/clients/instance"
)

const liftProtection = "it has termination or stop protection; lift that if it may go"

// marked comes first: people image live servers too, so an image alone proves nothing.
func (b *build) marked() cleanup.Verdict {
	switch mark := markOf(b.instance, b.settings); {
	case mark.padded:
		return cleanup.Keep(cleanup.TagSpelling, "its tag %s has stray spaces, which IAM would refuse", mark.by)
	case mark.by != "":
		return cleanup.Pass("tagged %s", mark.by)
	case b.named != nil && b.named.Provisioned:
		return cleanup.Keep(NotMarked, "%s names it in From-Instance, so it is likely a leaked builder; "+
			"tag it %s=true, or add its Name to SEXTON_BUILDER_NAMES", b.named.ID, Tag)
	}
	return cleanup.Skip(cleanup.NotOurs, "it is not marked as a builder")
}

func (b *build) notKept() cleanup.Verdict {
	if b.instance.Tags.Keep() {
		return cleanup.Keep(cleanup.KeepTag, "it is tagged %s", cleanup.KeepTagKey)
	}
	return cleanup.Pass("no %s tag", cleanup.KeepTagKey)
}

func (b *build) notReplaced() cleanup.Verdict {
	if b.replacer != "" {
		return cleanup.Keep(WouldBeReplaced, "it belongs to %s, which may replace it", b.replacer)
	}
	return cleanup.Pass("no Auto Scaling group, fleet or Spot request would replace it")
}

func (b *build) unprotected() cleanup.Verdict {
	if b.protected {
		return cleanup.Keep(Protected, liftProtection)
	}
	return cleanup.Pass("no termination or stop protection")
}

func (b *build) noPendingImage(now time.Time) cleanup.Verdict {
	if i := slices.IndexFunc(b.images, image.Image.Pending); i >= 0 {
		return cleanup.Wait(b.work.Poll(now), ImagePending, "its image %s is pending", b.images[i].ID)
	}
	return cleanup.Pass("none of its images is pending")
}

func (b *build) notRestarted(ami image.Image) cleanup.Verdict {
	if b.instance.Launched.After(b.made(ami)) {
		return cleanup.Keep(Restarted, "it was started at %s, after %s was made, so someone may be using it",
			cleanup.Stamp(b.instance.Launched), ami.ID)
	}
	return cleanup.Pass("not started since %s was made", ami.ID)
}

func notABackup(ami image.Image) cleanup.Verdict {
	if ami.Backup {
		return cleanup.Keep(BackupImage, "%s is a backup, not the end of a build", ami.ID)
	}
	return cleanup.Pass("%s is not a backup", ami.ID)
}

// available takes EC2's word for the image's state, never the event's.
func (b *build) available(ami image.Image, now time.Time) cleanup.Verdict {
	if newest := b.newest(); ami.Finished() && newest != nil && !newest.Created.Before(ami.Created) {
		ami = *newest
	}
	switch {
	case ami.Pending():
		return cleanup.Wait(b.work.Poll(now), ImagePending, "its image %s is pending", ami.ID)
	case !ami.Finished():
		return cleanup.Keep(ImageFailed, "its image %s is %s, so it stays for debugging until the maximum age",
			ami.ID, ami.State)
	}
	return cleanup.Pass("%s is %s", ami.ID, ami.State)
}

// gracePassed counts from the last of its images, and lets the build tool end its own builder.
func (b *build) gracePassed(plan *cleanup.Plan, now time.Time) cleanup.Verdict {
	var last time.Time
	for _, ami := range b.images {
		if ami.Finished() && !ami.Backup {
			if completed := b.completed(plan, ami, now); completed.After(last) {
				last = completed
			}
		}
	}
	switch end := last.Add(b.settings.Grace); {
	case b.settings.Grace == 0 || !now.Before(end):
		return cleanup.Pass("the grace ended at %s", cleanup.Stamp(end))
	case b.work.Force:
		return cleanup.Pass("the grace is waived")
	default:
		return cleanup.Wait(end, cleanup.Grace, "its image is available; the grace ends at %s", cleanup.Stamp(end)).
			Forcible()
	}
}

// oldEnough is not waived by force: a young builder may well be building.
func (b *build) oldEnough(state string, since time.Time, limit time.Duration, now time.Time) cleanup.Verdict {
	end := since.Add(limit)
	switch {
	case since.IsZero():
		return cleanup.Keep(cleanup.NoEvidence, "EC2 does not say when it was launched")
	case now.Before(end) && b.work.Origin == cleanup.FromSweep:
		return cleanup.Skip(StillYoung, "%s with no finished image; it counts as abandoned at %s", state, cleanup.Stamp(end))
	case now.Before(end):
		return cleanup.Keep(StillYoung, "%s with no finished image; it counts as abandoned at %s", state, cleanup.Stamp(end))
	case b.instance.State != instance.Running && b.instance.State != instance.Stopped:
		return cleanup.Wait(b.work.Poll(now), cleanup.Deferred, "it is %s", b.instance.State)
	}
	return cleanup.Pass("%s since %s, for over %s", state, cleanup.Stamp(since), cleanup.Span(limit))
}
