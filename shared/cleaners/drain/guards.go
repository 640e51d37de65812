package drain

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/awsapi"
	"github.com/sexton/sexton/shared/clients/instance"
)

var guards = cleanup.ListGuards(instanceRunning, tagged, notKept, markedToEnd, unsent, exists, source)

// These guards only find nothing to do.
const (
	exists cleanup.GuardName = "exists"
	source cleanup.GuardName = "source"
)

const markedBySpot = "marked-for-termination"

// interrupted reports whether a Spot request's status shows that Spot is ending its
// instance. The statuses that say "terminated" may show while the instance still runs.
func interrupted(status string) bool {
	return status == markedBySpot || strings.HasPrefix(status, "instance-terminated-")
}

// guard is asked before every step. Force waives none of it.
func (l *observation) guard(p *cleanup.Plan, now time.Time) {
	p.Guard(instanceRunning.Judge(l, now))
	p.Guard(tagged.Judge(l, now))
	p.Guard(notKept.Judge(l, now))
	p.Guard(markedToEnd.Judge(l, now))
}

var instanceRunning = cleanup.Guard[*observation]{
	Name: "drain-running",
	Rule: "EC2 shows the instance running.",
	Check: func(l *observation, _ time.Time) cleanup.Verdict {
		switch state := l.instance.State; {
		case state == instance.Running:
			return cleanup.Pass("the instance is running")
		case state == instance.Absent && l.byHand():
			return cleanup.Keep(cleanup.NoEvidence, "EC2 does not know the instance in this account and region")
		default:
			return cleanup.Skip(cleanup.AlreadyGone, "the instance is %s", cmp.Or(state, "unknown to EC2"))
		}
	},
}

var tagged = cleanup.Guard[*observation]{
	Name: "drain-tag",
	Rule: "Its `sexton:drain` tag names a document.",
	Check: func(l *observation, _ time.Time) cleanup.Verdict {
		if documents := documentsOf(l.instance.Tags); len(documents) > 0 {
			return cleanup.Pass("%s names %s", Tag, strings.Join(documents, ", "))
		}
		return cleanup.Skip(cleanup.NotOurs, "no %s tag names a document", Tag)
	},
}

var notKept = cleanup.Guard[*observation]{
	Name: "drain-keep",
	Rule: "It has no `sexton:keep`.",
	Check: func(l *observation, _ time.Time) cleanup.Verdict {
		if l.instance.Tags.Keep() {
			return cleanup.Keep(cleanup.KeepTag, "the instance has %s", cleanup.KeepTagKey)
		}
		return cleanup.Pass("the instance has no %s", cleanup.KeepTagKey)
	},
}

// unsent holds a step back while an earlier try is running, or may be.
var unsent = cleanup.Guard[*run]{
	Name: "drain-once",
	Rule: "No earlier try of the step is known, or can be found 90 seconds after it was claimed.",
	Check: func(r *run, now time.Time) cleanup.Verdict {
		job, age := r.Steps[r.At], now.Sub(r.Sent)
		if r.inFlight() && (job.ID != "" || age < doubtTime) || r.Refused && age < refusalPause {
			again := slices.MinFunc([]time.Time{now.Add(max(poll, age/4)), r.Deadline}, time.Time.Compare)
			return cleanup.Wait(again, Draining, "step %d of %d, %s", r.At+1, len(r.Steps), job)
		}
		return cleanup.Pass("no command of step %d is known", r.At+1)
	},
}

// markedToEnd takes no event's word: draining a server that lives on is an outage.
var markedToEnd = cleanup.Guard[*observation]{
	Name: "drain-marked",
	Rule: "Auto Scaling shows it in `Terminating:Wait` (or on a replay `Terminating:Retained`) and not bound " +
		"for a warm pool, or EC2 shows its Spot request as `marked-for-termination` or `instance-terminated-*`, " +
		"or `sexton drain` names it.",
	Reasons: []cleanup.ReasonHelp{
		{Code: NotTerminating, Outcome: cleanup.Kept, Meaning: "AWS has not marked the instance for termination."},
		{Code: WarmPool, Outcome: cleanup.Nothing, Meaning: "The instance is in a warm pool, or on its way there."},
	},
	Check: func(l *observation, now time.Time) cleanup.Verdict {
		state := l.member.state
		saw := "Auto Scaling shows " + cmp.Or(string(state), "the instance in no group")
		switch {
		case l.byHand():
			return cleanup.Pass("an operator named the instance")
		case l.warned() && interrupted(l.spot):
			return cleanup.Pass("its Spot request is %s", l.spot)
		case l.warned():
			saw = "its Spot request is " + cmp.Or(l.spot, "unknown to EC2")
		case l.member.warm(), l.action.Destination == toWarmPool:
			return cleanup.Skip(WarmPool, "the instance is in a warm pool, or on its way there")
		case l.member.held() && l.action.Hook == "":
			return cleanup.Skip(cleanup.NotOurs, "its group has no terminate hook named %s", l.Hooks)
		case state == types.LifecycleStateTerminatingWait,
			state == types.LifecycleStateTerminatingRetained && !l.run.Letter.IsZero():
			return cleanup.Pass("%s", saw)
		case state == types.LifecycleStateTerminatingRetained && !l.stored && awsapi.Lagging(l.work, now):
			// Terminating a retained instance runs its hook again, so this state too may be behind the event.
		case strings.HasPrefix(string(state), "Terminating:"), state == types.LifecycleStateTerminated:
			return cleanup.Skip(cleanup.AlreadyGone, "its hook is over: %s", saw)
		}
		if awsapi.Lagging(l.work, now) {
			return cleanup.Wait(now.Add(poll), cleanup.SecondLook, "%s, which may be behind the event", saw)
		}
		return cleanup.Keep(NotTerminating, "%s", saw)
	},
}
