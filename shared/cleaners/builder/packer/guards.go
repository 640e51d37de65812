package packer

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/launch"
)

// Guards lists the guards of a leftover.
var Guards = cleanup.ListGuards(hasSignature, notKept, oldEnough, unused, marked, source)

// source only finds that the leftover has gone.
const source cleanup.GuardName = "source"

const (
	keyPairNames     = "packer*"
	groupDescription = "Temporary group for Packer"
)

// Packer's names are compiled on first use, so that a function's start does not pay for them.
var (
	// The UUID begins with the time by the build host's clock. Older releases put a space before it.
	uuidName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^packer[_ ]([0-9a-f]{8})(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
	})
	templateName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^packer-fleet-launch-template-[0-9A-Za-z]{7}$`)
	})
)

// Temporary reports whether a name is one that Packer gives a temporary key pair or group.
func Temporary(name string) bool { return uuidName().MatchString(name) }

func signed(r launch.Resource) bool {
	if r.Kind == launch.Template {
		return templateName().MatchString(r.Name)
	}
	return Temporary(r.Name) && (r.Kind != launch.Group || r.Description == groupDescription)
}

// made is zero if nothing dates the resource.
func made(r launch.Resource) time.Time {
	if r.Kind != launch.Group || !Temporary(r.Name) {
		return r.Created
	}
	seconds, _ := strconv.ParseInt(uuidName().FindStringSubmatch(r.Name)[1], 16, 64) // eight hex digits
	return time.Unix(seconds, 0)
}

// criteria are what resources are judged by.
type criteria struct {
	maxAge time.Duration
	users  *launch.Users
}

// judge heeds no force: each guard stands for a build or a server that may be alive. The mark
// comes last, so that its reason tells a scan that all else is proven.
func (l criteria) judge(r launch.Resource, now time.Time) cleanup.Plan {
	plan := cleanup.Plan{
		Subject: cleanup.Subject{Target: r.Ref, Name: r.Name, Since: made(r)},
		Actions: cleanup.Actions{Capped: true},
	}
	if plan.Guard(hasSignature.Judge(r, now)); plan.Blocked() {
		return plan
	}
	plan.Guard(notKept.Judge(r, now))
	plan.Guard(oldEnough.Judge(age{made: made(r), limit: l.maxAge}, now))
	plan.Guard(unused.Judge(l.userOf(r, now), now))
	plan.Guard(marked.Judge(r, now))
	// A template has no recipe, because its user data may hold secrets, which a log must not.
	plan.Propose(Leftover, "Packer made it at "+cleanup.Stamp(plan.Since)+", and nothing uses it", cleanup.Step{
		Action: cleanup.Delete, Resource: r.Ref, Settings: cmp.Or(r.Recipe, r.Name), Irreversible: r.Recipe == "",
	})
	return plan
}

var hasSignature = cleanup.Guard[launch.Resource]{
	Name: "packer-signature",
	Rule: "A key pair or security group is named `packer_UUID` or `packer UUID`, and a group has Packer's " +
		"description too. A launch template is named `packer-fleet-launch-template-` and seven letters or digits.",
	Check: func(r launch.Resource, _ time.Time) cleanup.Verdict {
		if !signed(r) {
			return cleanup.Skip(cleanup.NotOurs, "it lacks the name or description that Packer gives a temporary one")
		}
		return cleanup.Pass("it has Packer's signature")
	},
}

var notKept = cleanup.Guard[launch.Resource]{
	Name: "leftover-keep-tag",
	Rule: "The leftover has no `sexton:keep`, in any letter case and with any value.",
	Check: func(r launch.Resource, _ time.Time) cleanup.Verdict {
		if r.Tags.Keep() {
			return cleanup.Keep(cleanup.KeepTag, "it is tagged %s", cleanup.KeepTagKey)
		}
		return cleanup.Pass("no %s tag", cleanup.KeepTagKey)
	},
}

// age is when a resource was made, and how long a build may run.
type age struct {
	made  time.Time
	limit time.Duration
}

// oldEnough protects a running build, whose resources are unused until it launches.
var oldEnough = cleanup.Guard[age]{
	Name: "leftover-age",
	Rule: "The leftover is older than `SEXTON_BUILDER_MAX_AGE`, by its creation time or a group's UUID.",
	Reasons: []cleanup.ReasonHelp{
		{Code: MayBeBuilding, Outcome: cleanup.Kept, Meaning: "Packer made it less than the maximum age ago."},
	},
	Check: func(a age, now time.Time) cleanup.Verdict {
		switch {
		case a.made.IsZero():
			return cleanup.Keep(cleanup.NoEvidence, "EC2 does not say when it was made")
		case now.Before(a.made.Add(a.limit)):
			return cleanup.Keep(MayBeBuilding, "its build may be running until %s", cleanup.Stamp(a.made.Add(a.limit)))
		}
		return cleanup.Pass("made over %s ago", cleanup.Span(a.limit))
	},
}

// userOf returns something that uses the resource, or nil. It overlooks a template that may itself go.
// It cannot do so for a group whose rule names this one, since EC2 refuses until that group has gone.
func (l criteria) userOf(r launch.Resource, now time.Time) *launch.User {
	for _, user := range l.users.Of(r) {
		if r.Kind == launch.Template || user.Template == nil || l.judge(*user.Template, now).Outcome != cleanup.WouldClean {
			return &user
		}
	}
	return nil
}

// mayGo is false if the resource stays at any age. A template that uses it may go too, so that does not count.
func (l criteria) mayGo(r launch.Resource) bool {
	return signed(r) && !r.Tags.Keep() &&
		!slices.ContainsFunc(l.users.Of(r), func(user launch.User) bool { return user.Template == nil })
}

var unused = cleanup.Guard[*launch.User]{
	Name: "leftover-unused",
	Rule: "No instance, network interface, other group's rule in any VPC, launch configuration, Auto Scaling group, " +
		"fleet, Spot request, Batch compute environment, ECS service or Image Builder configuration refers to " +
		"the leftover, nor any version of a launch template that may not itself go.",
	Reasons: []cleanup.ReasonHelp{
		{
			Code: InUse, Outcome: cleanup.Kept,
			Meaning: "Something refers to the key pair, security group or launch template.",
		},
	},
	Check: func(user *launch.User, _ time.Time) cleanup.Verdict {
		if user != nil {
			return cleanup.Keep(InUse, "%s uses it", *user)
		}
		return cleanup.Pass("nothing but another leftover uses it")
	},
}

var marked = cleanup.Guard[launch.Resource]{
	Name: "leftover-marked",
	Rule: "The leftover has `sexton:builder=true`. `SEXTON_BUILDER_NAMES` does not mark one.",
	Reasons: []cleanup.ReasonHelp{
		{Code: Unused, Outcome: cleanup.Kept, Meaning: "It is a Packer leftover that lacks `sexton:builder=true`."},
	},
	Check: func(r launch.Resource, _ time.Time) cleanup.Verdict {
		switch set, padded := r.Tags.OptIn(Tag); {
		case r.Tags.OptOut(Tag):
			return cleanup.Skip(cleanup.NotOurs, "its %s tag is not true", Tag)
		case padded:
			return cleanup.Keep(Unused, "its %s tag has stray spaces, which IAM would refuse", Tag)
		case !set:
			return cleanup.Keep(Unused, "it is not tagged %s=true", Tag)
		}
		return cleanup.Pass("tagged %s=true", Tag)
	},
}
