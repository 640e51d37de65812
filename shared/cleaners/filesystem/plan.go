package filesystem

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
)

// fewAccessPoints can share a plan with the mount targets. More take so long
// that the checks are made again before any mount is cut.
const fewAccessPoints = 50

// judgement is one target, seen for one item of work at one time.
type judgement struct {
	*target
	settings Settings
	work     cleanup.Work
	now      time.Time
}

func (j judgement) plan() cleanup.Plan {
	plan := cleanup.Plan{
		Target: j.ref, Instance: cmp.Or(j.trigger, j.work.Instance), Since: j.lastOwned(), Learned: slices.Clone(j.learned),
		Follow: true, Confirm: true, SweepFinishes: true, Capped: j.ref.Kind == FileSystem,
	}
	switch {
	case j.err != nil:
		plan.Fail(j.err)
	case !j.claimed():
		plan.Guard("owned", cleanup.Skip(cleanup.NotOurs, "it has no %s tag", ownedByTag))
	case leaving(j.state):
		plan.Guard("exists", j.stillLeaving("it is being deleted"))
	case j.ref.Kind == AccessPoint:
		j.judgeAccessPoint(&plan)
	default:
		j.judgeFileSystem(&plan)
	}
	return plan
}

func (j judgement) stillLeaving(what string) cleanup.Verdict {
	return cleanup.Wait(j.now.Add(15*time.Second), cleanup.Deleting, "%s", what)
}

func (j judgement) judgeOwners(plan *cleanup.Plan) {
	plan.Guard("keep-tag", notKept(j.resource, "it"))
	plan.Guard("owners-readable", readable(j.resource, "its"))
	plan.Guard("owners-gone", j.ownersGone(&j.ownership, "its"))
}

func (j judgement) judgeEvidence(plan *cleanup.Plan) {
	if plan.Blocked() {
		return
	}
	if plan.Guard("owners-seen", j.ownersSeen()); !plan.Blocked() {
		plan.Guard("efs-grace", j.gracePassed(plan, &j.ownership))
	}
}

func (j judgement) judgeAccessPoint(plan *cleanup.Plan) {
	plan.Guard("file-system-keep-tag", notKept(j.parent, "its file system "+j.parentID))
	j.judgeOwners(plan)
	plan.Guard("own-owners", j.ownOwners())
	j.judgeEvidence(plan)
	plan.Propose(OwnersGone, j.proof(), deletion(j.resource))
}

func (j judgement) judgeFileSystem(plan *cleanup.Plan) {
	if j.judgeOwners(plan); plan.Refused() {
		return
	}
	deleteData, padded := j.deleteData(j.settings)
	if !plan.Blocked() && !deleteData && j.bare() {
		plan.Guard("exists", cleanup.Skip(cleanup.AlreadyGone, "it has no access points or mount targets left"))
		j.noteCleared(plan)
		return
	}
	j.judgeEvidence(plan)
	plan.Guard("tag-spelling", dataMayGo(deleteData, padded))
	plan.Guard("access-points-unkept", j.accessPointsUnkept())
	plan.Guard("access-points-ownerless", j.tenantsGone(plan))
	plan.Guard("not-replicated", j.notReplicated())
	plan.Guard("no-clients", j.noClients())

	steps := j.steps(deleteData)
	if len(steps) == 0 {
		plan.Guard("exists", j.stillLeaving("its access points and mount targets are being deleted"))
	}
	proof := j.proof()
	if deleteData {
		// The steps reach the file system only on a later look, and a person must know now.
		proof += "; the file system and its data go too"
	}
	plan.Propose(OwnersGone, proof, steps...)
}

func (j judgement) proof() string {
	if len(j.owners) == 1 {
		return fmt.Sprintf("its owner %s is gone", j.owners[0])
	}
	return fmt.Sprintf("its owners %s are gone", j.owners)
}

// deleteData says whether the file system itself may go.
func (r *resource) deleteData(s Settings) (allowed, padded bool) {
	if _, named := r.tags[ownedByTag]; !named && s.Clusters == ClustersAll {
		return !r.tags.OptOut(deleteDataTag), false
	}
	return r.tags.OptIn(deleteDataTag)
}

// bare trusts neither the listing nor the count alone, as either can lag.
func (t *target) bare() bool {
	return len(t.accessPoints) == 0 && len(t.mountTargets) == 0 && t.mountCount == 0
}

// noteCleared spends the evidence, so that what someone puts back survives a replay.
func (j judgement) noteCleared(plan *cleanup.Plan) {
	if last := j.lastOwned(); j.counts(last) {
		cleared := j.now
		if last.After(cleared) {
			cleared = last
		}
		plan.Learned = append(plan.Learned, j.fact(clearedFact, cleared, cleared))
	}
}

func (j judgement) steps(deleteData bool) []cleanup.Step {
	if deleteData && j.bare() {
		return []cleanup.Step{deletion(j.resource)}
	}
	steps := deletions(j.accessPoints)
	if len(steps) > fewAccessPoints {
		return steps
	}
	return append(steps, deletions(j.mountTargets)...)
}

func deletions(resources []*resource) []cleanup.Step {
	var steps []cleanup.Step
	for _, r := range resources {
		if !leaving(r.state) {
			steps = append(steps, deletion(r))
		}
	}
	return steps
}

func deletion(r *resource) cleanup.Step {
	return cleanup.Step{Action: cleanup.Delete, Resource: r.ref, Settings: r.settings}
}
