package attachments

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/sexton/sexton/shared/cleaners/proof/lifecycle"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/awsapi"
)

var guards = cleanup.ListGuards(
	marked, notKept, unmanaged, detached, ownersEnded, notRestored, graceOver, noGroup, notNamed, notAttachedLater,
	snapshotComplete, ownSnapshot, snapshotExpired, snapshotUnused, exists, historyRead,
)

// exists only finds nothing to do.
const exists cleanup.GuardName = "exists"

var marked = cleanup.Guard[judgement]{
	Name: "marked",
	Rule: "The volume or interface has `sexton:with-instance=true`. What outlives its instance often does so on purpose.",
	Check: func(j judgement, _ time.Time) cleanup.Verdict {
		switch set, padded := j.Tags.OptIn(Tag); {
		case padded:
			return cleanup.Keep(cleanup.TagSpelling, "its tag %s has stray spaces, which IAM would refuse", Tag)
		case set:
			return cleanup.Pass("it is tagged %s", Tag)
		}
		if value, _ := j.Tags.Fold(Tag); strings.EqualFold(value, "true") {
			return cleanup.Keep(cleanup.TagSpelling, "the key of its tag is not spelt exactly %s", Tag)
		}
		return cleanup.Skip(cleanup.NotOurs, "it is not marked")
	},
}

var notKept = cleanup.Guard[cleanup.Tags]{
	Name: "keep-tag",
	Rule: "The volume, interface or snapshot has no `sexton:keep`, in any letter case and with any value.",
	Check: func(tags cleanup.Tags, _ time.Time) cleanup.Verdict {
		if tags.Keep() {
			return cleanup.Keep(cleanup.KeepTag, "it is tagged %s", cleanup.KeepTagKey)
		}
		return cleanup.Pass("no %s tag", cleanup.KeepTagKey)
	},
}

// unmanaged is needed because a launch template or a storage class can put the mark on what a service manages.
var unmanaged = cleanup.Guard[judgement]{
	Name: "unmanaged",
	Rule: "No Kubernetes cluster, stack or AWS service manages it. Its instance was not EMR's, Batch's or " +
		"RDS Custom's. CloudTrail does not show that Terraform, Pulumi, Crossplane or Kubernetes made or attached it.",
	Reasons: []cleanup.ReasonHelp{
		{Code: Managed, Outcome: cleanup.Kept, Meaning: "Kubernetes, Terraform, a stack or another service manages it."},
	},
	Check: func(j judgement, _ time.Time) cleanup.Verdict {
		manager := cmp.Or(j.Manager, j.handling.Manager)
		for _, o := range j.owners {
			manager = cmp.Or(manager, o.Manager)
		}
		if manager != "" {
			return cleanup.Keep(Managed, "it is managed by %s", manager)
		}
		return cleanup.Pass("nothing shows that a service manages it")
	},
}

var detached = cleanup.Guard[judgement]{
	Name: "detached",
	Rule: "EC2 shows it available, and attached to nothing.",
	Reasons: []cleanup.ReasonHelp{
		{Code: Attached, Outcome: cleanup.Kept, Meaning: "It is attached, or in another state than `available`."},
	},
	Check: func(j judgement, now time.Time) cleanup.Verdict {
		switch {
		case j.Available():
			return cleanup.Pass("it is available")
		case len(j.Instances) == 0:
			return cleanup.Keep(Attached, "its state is %s", j.State)
		}
		saw := "attached to " + strings.Join(j.Instances, " and ")
		kept := cleanup.Keep(Attached, "it is %s", saw)
		if slices.Contains(j.Instances, instanceOf(j.work)) {
			return awsapi.Contradicted(j.work, now, "it "+saw, kept)
		}
		return kept
	},
}

var ownersEnded = cleanup.Guard[judgement]{
	Name: "instance-gone",
	Rule: "The last instance that had it is known, and has ended. For a Multi-Attach volume, so have all that had it.",
	Check: func(j judgement, now time.Time) cleanup.Verdict {
		switch last := j.lastOwner(); {
		case last.ID == "":
			return cleanup.Keep(cleanup.NoEvidence, "no instance is known to have had it")
		case !last.Ended.IsZero():
			return cleanup.Pass("%s ended at %s", last.ID, cleanup.Stamp(last.Ended))
		case last.state == lifecycle.ShuttingDown:
			return cleanup.Wait(j.work.Poll(now), cleanup.ShuttingDown, "%s is still shutting down", last.ID)
		case last.state == lifecycle.Ended:
			return cleanup.Wait(j.work.Poll(now), cleanup.SecondLook, "the roster has not yet dated the end of %s", last.ID)
		case last.state == lifecycle.Unknown:
			return cleanup.Keep(cleanup.NoEvidence, "EC2 does not know %s, and nothing shows that it has ended", last.ID)
		case last.ID == instanceOf(j.work):
			return awsapi.Contradicted(j.work, now, last.ID+" alive", cleanup.Keep(cleanup.InstanceAlive, "its instance lives"))
		}
		return cleanup.Keep(cleanup.InstanceAlive, "its instance lives")
	},
}

// notRestored is for the Recycle Bin, from which a resource comes back with its ID and its tags.
var notRestored = cleanup.Guard[bool]{
	Name: "not-restored",
	Rule: "Sexton has not deleted the volume or snapshot for that instance before. If a delete was begun, " +
		"CloudTrail shows no recovery from the Recycle Bin.",
	Reasons: []cleanup.ReasonHelp{
		{Code: PutBackByHand, Outcome: cleanup.Kept, Meaning: "Sexton deleted it once, and someone has recovered it."},
	},
	Check: func(removed bool, _ time.Time) cleanup.Verdict {
		if removed {
			return cleanup.Keep(PutBackByHand, "it was deleted before, so someone has recovered it")
		}
		return cleanup.Pass("it has not been deleted before")
	},
}

var graceOver = cleanup.Guard[judgement]{
	Name:  "grace",
	Rule:  "`SEXTON_ATTACHMENTS_GRACE` has passed since that end.",
	Force: "waives",
	Check: func(j judgement, now time.Time) cleanup.Verdict {
		switch end := j.graceEnd(); {
		case !now.Before(end):
			return cleanup.Pass("no grace is left")
		case j.work.Force:
			return cleanup.Pass("the grace is waived")
		default:
			return cleanup.Wait(end, cleanup.Grace, "its grace lasts until %s", cleanup.Stamp(end))
		}
	},
}

var noGroup = cleanup.Guard[judgement]{
	Name: "no-group",
	Rule: "No Auto Scaling group or fleet exists that launched an instance which had it, or has that instance's " +
		"launch template. A volume that its last instance's own launch made is exempt, unless CloudTrail shows " +
		"that a call attached it.",
	Reasons: []cleanup.ReasonHelp{
		{
			Code: GroupExists, Outcome: cleanup.Kept,
			Meaning: "Its instance's group may hand it to another instance. A sweep clears it once the group is deleted.",
		},
	},
	Check: func(j judgement, _ time.Time) cleanup.Verdict {
		if group := j.wantedBy(); group.ID != "" {
			return cleanup.Keep(GroupExists, "the %s still exists, and may hand it to its next instance", group)
		}
		return cleanup.Pass("no group would hand it on")
	},
}

var notNamed = cleanup.Guard[judgement]{
	Name: "interface-unused",
	Rule: "No Elastic IP, route, launch template, Spot request or Spot Fleet names the interface.",
	Check: func(j judgement, _ time.Time) cleanup.Verdict {
		if j.namedBy != "" {
			return cleanup.Keep(Referenced, "%s names it", j.namedBy)
		}
		return cleanup.Pass("nothing names it")
	},
}

// notAttachedLater sees the attachments that fell between two of the roster's looks.
var notAttachedLater = cleanup.Guard[judgement]{
	Name: "not-attached-later",
	Rule: "The volume's metrics have no data from more than five minutes after that end, or after the roster saw " +
		"the instance without it. CloudTrail does not show the interface last attached to another instance.",
	Reasons: []cleanup.ReasonHelp{
		{Code: AttachedLater, Outcome: cleanup.Kept, Meaning: "An instance that the roster missed has had it since."},
	},
	Check: func(j judgement, _ time.Time) cleanup.Verdict {
		if j.attachedLater {
			return cleanup.Keep(AttachedLater, "its metrics show that another instance has had it since")
		}
		if j.borrowed() {
			return cleanup.Keep(AttachedLater, "CloudTrail shows that %s took it at %s",
				cmp.Or(j.borrower.Instance, "another instance"), cleanup.Stamp(j.borrower.At))
		}
		return cleanup.Pass("nothing shows a later attachment")
	},
}

var snapshotComplete = cleanup.Guard[judgement]{
	Name: "snapshot-complete",
	Rule: "A snapshot of the volume that Sexton began after that end has completed.",
	Reasons: []cleanup.ReasonHelp{
		{Code: SnapshotPending, Outcome: cleanup.Waiting, Meaning: "The volume's snapshot has not completed yet."},
		{
			Code: SnapshotFailed, Outcome: cleanup.Kept,
			Meaning: "The volume's snapshot failed. A sweep takes another after a day.",
		},
	},
	Check: func(j judgement, now time.Time) cleanup.Verdict {
		switch s := j.snapshot; {
		case s.Completed():
			return cleanup.Pass("%s has completed", s.ID)
		case s.Pending():
			return cleanup.Wait(j.work.Poll(now), SnapshotPending, "its snapshot %s is pending", s.ID)
		case s.ID == "":
			return cleanup.Wait(j.work.Poll(now), SnapshotPending, "EC2 does not show the snapshot that was asked for")
		default:
			return cleanup.Keep(SnapshotFailed, "its snapshot %s has failed: %s", s.ID, cmp.Or(s.Problem, string(s.State)))
		}
	},
}

// ownSnapshot does not trust the tag, since a copy can have it too.
var ownSnapshot = cleanup.Guard[*expiry]{
	Name: "own-snapshot",
	Rule: "For a snapshot, the ledger names it as one that Sexton took.",
	Check: func(e *expiry, _ time.Time) cleanup.Verdict {
		if e.saved.Snapshot == "" {
			return cleanup.Skip(cleanup.NotOurs, "the ledger does not name it")
		}
		return cleanup.Pass("Sexton took it of %s", e.saved.ID)
	},
}

var snapshotExpired = cleanup.Guard[*expiry]{
	Name: "snapshot-expired",
	Rule: "`SEXTON_ATTACHMENTS_SNAPSHOT_DAYS` have passed since the snapshot began, and since its volume was deleted.",
	Check: func(e *expiry, now time.Time) cleanup.Verdict {
		if end := e.end(); now.Before(end) {
			return cleanup.Wait(end, cleanup.Grace, "it is kept until %s", cleanup.Stamp(end))
		}
		return cleanup.Pass("its days have passed")
	},
}

var snapshotUnused = cleanup.Guard[*expiry]{
	Name: "snapshot-unused",
	Rule: "No image, launch template, launch configuration, Spot request or Spot Fleet names the snapshot. " +
		"It is not shared, and has never been archived.",
	Check: func(e *expiry, _ time.Time) cleanup.Verdict {
		if e.use != "" {
			return cleanup.Keep(Referenced, "%s", e.use)
		}
		return cleanup.Pass("nothing uses it")
	},
}
