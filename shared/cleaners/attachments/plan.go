package attachments

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"github.com/sexton/sexton/shared/cleaners/proof/lifecycle"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/attachment"
)

// judgement is one target, seen for one item of work.
type judgement struct {
	*target
	work                cleanup.Work
	grace, snapshotLife time.Duration
}

func (c *Cleaner) judgement(t *target, work cleanup.Work) judgement {
	return judgement{target: t, work: work, grace: c.Grace, snapshotLife: c.SnapshotLife}
}

func (j judgement) plan(now time.Time) cleanup.Plan {
	last := j.lastOwner()
	plan := cleanup.Plan{
		Subject: cleanup.Subject{
			Target: j.Ref, Instance: cmp.Or(last.ID, instanceOf(j.work)), Name: j.Tags["Name"],
			Since: cmp.Or(last.Ended, j.Created), GiB: int(j.Volume.GiB),
		},
		Writes:  cleanup.Writes{Learned: j.learned},
		Actions: cleanup.Actions{Capped: true},
		Requeue: cleanup.Requeue{SweepFinishes: true},
	}
	for _, o := range j.owners {
		if o.ID != plan.Instance {
			plan.Owners = append(plan.Owners, o.ID)
		}
	}
	// Work that follows a target takes the event's time along, which says nothing of another instance.
	plan.Requeue.Follow = j.work.EventTime.IsZero() || plan.Instance == instanceOf(j.work)
	switch {
	case j.err != nil:
		plan.Fail(j.err)
	case j.gone:
		plan.Guard(exists, cleanup.Skip(cleanup.AlreadyGone, "it is gone"))
		if !j.saved.Deleted.IsZero() {
			plan.Instance, plan.Since, plan.GiB = j.saved.Instance, j.saved.Ended, int(j.saved.Volume.GiB)
			plan.Writes.Done = removedFact(j.ID, j.saved.Instance, now)
		}
	default:
		j.judge(&plan, now)
		plan.Detail += " (" + j.summary() + ")"
	}
	return plan
}

// screen runs the guards that need no read but of the target and its owners.
func (j judgement) screen(plan *cleanup.Plan, now time.Time) {
	plan.Guard(marked.Judge(j, now))
	plan.Guard(notKept.Judge(j.Tags, now))
	plan.Guard(unmanaged.Judge(j, now))
	if plan.Guard(detached.Judge(j, now)); !j.Attached {
		plan.Guard(ownersEnded.Judge(j, now))
		plan.Guard(notRestored.Judge(j.removedWith != "" && j.hasOwner(j.removedWith), now))
	}
}

// mayGo reports whether only the grace and the further reads could still hold the target.
func (j judgement) mayGo(now time.Time) bool {
	var plan cleanup.Plan
	j.screen(&plan, now)
	return !plan.Blocked()
}

func (j judgement) graceEnd() time.Time { return j.lastOwner().GoneBy.Add(j.grace) }

func (j judgement) judge(plan *cleanup.Plan, now time.Time) {
	if j.screen(plan, now); plan.Blocked() {
		return
	}
	const proof = "it is marked to go with its last instance"
	plan.Guard(graceOver.Judge(j, now))
	plan.Guard(noGroup.Judge(j, now))
	if j.Kind == attachment.InterfaceKind {
		plan.Guard(notNamed.Judge(j, now))
		plan.Guard(notAttachedLater.Judge(j, now))
		waitForLookups(plan, j.lookups, now)
		plan.Propose(cleanup.InstanceGone, proof, deletion(j.Ref, j.Interface, j.Tags))
		// IAM denies the delete of what is gone, since that has no tags. So only one invocation may send it.
		plan.Writes.Backup = new(claim{Rank: j.claim.Rank + 1, At: now.UTC()}.fact(j.ID))
		return
	}
	plan.Guard(notAttachedLater.Judge(j, now))
	waitForLookups(plan, j.lookups, now)
	remove := deletion(j.Ref, j.Volume, j.Tags)
	if j.needsSnapshot(now) {
		request := j.newRequest(now)
		plan.Propose(cleanup.InstanceGone, proof, request.step(j.Ref))
		plan.AddOutlook(remove)
		plan.Writes.Backup, plan.Actions.Confirm = new(request.Claim.fact(j.ID)), true
		return
	}
	plan.Guard(snapshotComplete.Judge(j, now))
	plan.Propose(cleanup.InstanceGone, proof+", and "+j.snapshot.ID+" has its data", remove)
	if plan.Outcome == cleanup.WouldClean {
		saved := j.describe()
		saved.Deleted, saved.rank = now.UTC(), max(j.saved.rank, firstRank)+1
		plan.Writes.Backup = new(saved.fact(j.snapshotLife))
		plan.Writes.Learned = append(saved.indexFacts(j.snapshotLife), j.learned...)
		plan.Writes.Done = removedFact(j.ID, saved.Instance, now)
	}
}

// deletion logs what it would take to make the resource again. Only a volume's data can come back.
func deletion[T attachment.Volume | attachment.Interface](ref cleanup.Ref, settings T, tags cleanup.Tags) cleanup.Step {
	encoded, _ := json.Marshal(struct {
		Settings T            `json:"settings"`
		Tags     cleanup.Tags `json:"tags"`
	}{settings, tags})
	return cleanup.Step{
		Action: cleanup.Delete, Resource: ref, Settings: string(encoded), Irreversible: ref.Kind != attachment.VolumeKind,
	}
}

// summary says what the target is, and whose it was.
func (t *target) summary() string {
	text := t.Interface.String()
	if t.Kind == attachment.VolumeKind {
		text = t.Volume.String()
	}
	if t.Manager != "" {
		text += ", managed by " + t.Manager
	}
	if last := t.lastOwner(); last.ID != "" && !t.Attached {
		text += "; " + last.String()
	}
	return text
}

func (o owner) String() string {
	switch {
	case !o.Ended.IsZero():
		return fmt.Sprintf("last on %s, which ended at %s", o.ID, cleanup.Stamp(o.Ended))
	case o.state == lifecycle.Alive:
		return fmt.Sprintf("last on %s, which is alive", o.ID)
	}
	return "last on " + o.ID
}
