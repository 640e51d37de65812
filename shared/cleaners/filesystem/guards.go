package filesystem

import (
	"slices"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
)

// shortestQuiet is the least time with no NFS client, whatever the grace.
// CloudWatch runs some minutes behind.
const shortestQuiet = 10 * time.Minute

func notKept(r *resource, subject string) cleanup.Verdict {
	if r.tags.Keep() {
		return cleanup.Keep(cleanup.KeepTag, "%s is tagged %s", subject, cleanup.KeepTagKey)
	}
	return cleanup.Pass("%s has no %s tag", subject, cleanup.KeepTagKey)
}

func readable(r *resource, whose string) cleanup.Verdict {
	if r.unreadable != nil {
		return cleanup.Keep(OwnerUnreadable,
			"%s %s tag is unreadable: %v; want instance IDs, or one tag:KEY or tag:KEY=VALUE",
			whose, ownedByTag, r.unreadable)
	}
	return cleanup.Pass("owned by %s", r.owners)
}

// ownersGone counts a stopped owner as alive.
func (j judgement) ownersGone(o *ownership, whose string) cleanup.Verdict {
	verdict := cleanup.Pass("no owner is running or stopped")
	for _, own := range o.owners {
		inst, present := o.present[own]
		if inst.State.Alive() {
			return cleanup.Keep(OwnerAlive, "%s owner %s is %s", whose, inst.ID, inst.State)
		}
		if present {
			verdict = cleanup.Wait(j.work.Poll(j.now), cleanup.ShuttingDown,
				"%s owner %s is still shutting down", whose, inst.ID)
		}
	}
	return verdict
}

// ownersSeen is what makes a typo, or a backup restored with its old tags, harmless.
func (j judgement) ownersSeen() cleanup.Verdict {
	own, unproven := j.unproven()
	since := "it was made"
	if cleared := j.times[clearedFact]; !cleared.IsZero() {
		since = "it was cleared at " + cleanup.Stamp(cleared)
	}
	switch {
	case !unproven:
		return cleanup.Pass("each owner lived while it existed, the last at %s", cleanup.Stamp(j.lastOwned()))
	case j.work.Force:
		return cleanup.Pass("%s has not been seen alive since %s; waived", own, since)
	}
	return cleanup.Keep(cleanup.NoEvidence,
		"its owner %s has not been seen alive since %s; if the tag is right, use `sexton run --force %s`",
		own, since, j.ref.ID)
}

func (r *resource) grace(s Settings) time.Duration {
	if slices.ContainsFunc(r.owners, owner.fleet) {
		return s.FleetGrace
	}
	return s.Grace
}

func (j judgement) gracePassed(plan *cleanup.Plan, o *ownership) cleanup.Verdict {
	if j.work.Force {
		return cleanup.Pass("the grace is waived")
	}
	end := o.ownerlessSince(plan, j.now).Add(o.grace(j.settings))
	if j.now.Before(end) {
		return cleanup.Wait(end, cleanup.Grace,
			"the owners of %s are gone; the grace ends at %s", o.ref.ID, cleanup.Stamp(end))
	}
	return cleanup.Pass("the grace ended at %s", cleanup.Stamp(end))
}

// ownOwners leaves an access point to its file system's guards when they share their owners.
func (j judgement) ownOwners() cleanup.Verdict {
	if j.sharesOwners(j.parent) {
		return cleanup.Keep(GoesWithFileSystem,
			"it has the owners of its file system, and goes when that does: see %s", j.parentID)
	}
	return cleanup.Pass("its file system is someone else's")
}

func dataMayGo(allowed, padded bool) cleanup.Verdict {
	switch {
	case padded:
		return cleanup.Keep(cleanup.TagSpelling,
			"its %s tag has stray spaces, so IAM would refuse; remove them", deleteDataTag)
	case allowed:
		return cleanup.Pass("the file system and its data go too")
	}
	return cleanup.Pass("its data stays")
}

func (j judgement) accessPointsUnkept() cleanup.Verdict {
	if i := slices.IndexFunc(j.accessPoints, func(ap *resource) bool { return ap.tags.Keep() }); i >= 0 {
		return notKept(j.accessPoints[i], "its access point "+j.accessPoints[i].ref.ID)
	}
	return cleanup.Pass("none of its %d access points has a %s tag", len(j.accessPoints), cleanup.KeepTagKey)
}

// tenantsGone holds the file system for any access point whose own owners live, or are in their grace.
func (j judgement) tenantsGone(plan *cleanup.Plan) cleanup.Verdict {
	var tenants cleanup.Plan
	for _, tenant := range j.tenants {
		whose := "access point " + tenant.ref.ID + "'s"
		one := cleanup.Plan{Learned: tenant.learned}
		one.Guard("", readable(tenant.resource, whose))
		one.Guard("", j.ownersGone(tenant, whose))
		if _, unproven := tenant.unproven(); !unproven && !one.Blocked() {
			one.Guard("", j.gracePassed(&one, tenant))
		}
		plan.Learned = append(plan.Learned, one.Learned...)
		tenants.Guard("", one.Verdict())
	}
	if tenants.Blocked() {
		return tenants.Verdict()
	}
	return cleanup.Pass("none of its access points has a live owner")
}

// notReplicated comes before any delete, since EFS would refuse only the last.
func (j judgement) notReplicated() cleanup.Verdict {
	if j.replicated || j.replica {
		return cleanup.Keep(Replicated, "it is in a replication; delete the replication configuration if it may go")
	}
	return cleanup.Pass("in no replication")
}

// noClients waits rather than refuses, since the last client may have been the owner.
func (j judgement) noClients() cleanup.Verdict {
	quiet := max(j.grace(j.settings), shortestQuiet)
	if j.work.Force {
		quiet = shortestQuiet
	}
	if end := j.lastClient.Add(quiet); j.now.Before(end) {
		return cleanup.Wait(end, ClientsConnected, "NFS clients were connected until %s at least; it needs %s with none",
			cleanup.Stamp(j.lastClient), cleanup.Span(quiet))
	}
	return cleanup.Pass("no NFS client in the last %s", cleanup.Span(quiet))
}
