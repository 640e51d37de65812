package imaged

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/image"
)

const (
	// grace is how long a new image has to be launched from.
	grace = 7 * 24 * time.Hour
	// askAgainFor rides out a scope's throttling, and IAM's lag after a change of role.
	askAgainFor = 10 * time.Minute
)

// KeyInImage is the reason for keeping a key that an image may hold.
const KeyInImage cleanup.Reason = "key-in-image"

// Trail leads from one instance, through its images, to the machines that may be using its key.
// The zero Trail is that of an instance that was never imaged.
type Trail struct {
	// Clones run from one of the images, or have a volume of its disk. Any that is left here keeps the key.
	Clones  []Clone
	Learned []cleanup.Fact
	// Backup is the ID of an image, a snapshot or a root volume of it that its own scope still shows, if there is one.
	Backup string
	// Err is the failure of the instance's own scope, or of the ledger.
	Err error

	copies copies
	// shared is an image or snapshot that someone outside the cover may have used, if there is one.
	shared share
	// unfollowed is set if more snapshots may hold its disk than the search takes.
	unfollowed bool
	// unanswered are covered scopes, and unansweredFurther those in regions that the stack does not cover.
	unanswered, unansweredFurther []failure
}

type share struct{ image, with string }

func (all copies) sharedOutside(cover cleanup.Cover, covered []cleanup.Scope) share {
	for _, id := range all.ids() {
		for _, grantee := range all[id].SharedWith {
			if grantee == image.Everyone {
				return share{id, "everyone"}
			}
			if !within(grantee, cover, covered) {
				return share{id, grantee}
			}
		}
	}
	return share{}
}

// within reports whether every account that a grantee stands for is covered. The ARN of an
// organization or a unit names its management account, which belongs to no other organization.
func within(grantee string, cover cleanup.Cover, covered []cleanup.Scope) bool {
	account := grantee
	if organization, err := arn.Parse(grantee); err == nil {
		if len(cover.Skip) > 0 {
			return false // a skipped account may be among them
		}
		if slices.Contains(cover.Units, path.Base(organization.Resource)) {
			return true
		}
		if account = organization.AccountID; !cover.Organization || slices.Contains(cover.Accounts, account) {
			return false
		}
	}
	return slices.ContainsFunc(covered, func(scope cleanup.Scope) bool { return scope.Account == account })
}

// Judge keeps the key of the imaged instance, source. entry is what the server calls its records, such as "node".
func (t Trail) Judge(work cleanup.Work, source, entry string, now time.Time) cleanup.Verdict {
	switch {
	case len(t.Clones) > 0:
		return cleanup.Keep(KeyInImage, "%s, and has no %s of its own", t.Clones[0].describe(source), entry)
	case len(t.copies) == 0:
		return cleanup.Pass("no image of it is known")
	case t.shared.image != "" && !work.Force:
		return cleanup.Keep(KeyInImage,
			"its key may be in %s, made from %s and shared with %s, where Sexton cannot look for clones",
			t.shared.image, source, t.shared.with)
	case len(t.unanswered) > 0:
		return judgeUnanswered(t.unanswered, "", work, source, now)
	case len(t.unansweredFurther) > 0 && !work.Force:
		// A policy that denies a whole region never lets it answer, so a person must be able to decide.
		return judgeUnanswered(t.unansweredFurther, adviceOn(t.unansweredFurther[0]), work, source, now).Forcible()
	case t.unfollowed && !work.Force:
		return cleanup.Keep(KeyInImage,
			"the disk of %s may be in over %d snapshots in its scope, or %d in another, which is more than Sexton follows",
			source, maxInOwnScope, maxInOtherScope).Forcible()
	}
	return t.judgeAge(work, source, entry, now)
}

// adviceOn is for a region that the stack does not cover. The role's own policy allows the reads in every region.
func adviceOn(further failure) string {
	if cleanup.Classify(further.cause).Reason != cleanup.Forbidden {
		return ""
	}
	return " (if a service control policy denies the region, as Control Tower's does, exempt this function's role " +
		"from it, or use --force once you know that no clone runs there)"
}

// judgeUnanswered has an event ask again for a while. After that it is for the sweeps to ask.
func judgeUnanswered(
	unanswered []failure, advice string, work cleanup.Work, source string, now time.Time,
) cleanup.Verdict {
	const saw = "a clone may run from an image of %s in %s, which did not answer%s: %v"
	first := unanswered[0]
	where := first.scope.Path()
	if others := len(unanswered) - 1; others > 0 {
		where += fmt.Sprintf(" or %d more", others)
	}
	if work.Origin == cleanup.FromEvent && now.Before(work.Received.Add(askAgainFor)) {
		return cleanup.Wait(work.Poll(now), cleanup.ScopeUnanswered, saw, source, where, advice, first.cause)
	}
	return cleanup.Keep(cleanup.ScopeUnanswered, saw, source, where, advice, first.cause)
}

// judgeAge gives a new image time to be launched from.
func (t Trail) judgeAge(work cleanup.Work, source, entry string, now time.Time) cleanup.Verdict {
	var newest string
	for _, id := range t.copies.ids() {
		if one := t.copies[id]; !one.Backup && !one.Created.Before(t.copies[newest].Created) {
			newest = id
		}
	}
	saw := []string{fmt.Sprintf("nothing without a %s of its own runs from its images", entry)}
	if t.shared.image != "" {
		saw = append(saw, fmt.Sprintf("the sharing of %s with %s is waived", t.shared.image, t.shared.with))
	}
	if len(t.unansweredFurther) > 0 {
		saw = append(saw, fmt.Sprintf("an answer from %s is waived", t.unansweredFurther[0].scope.Path()))
	}
	if t.unfollowed {
		saw = append(saw, "the further snapshots that may hold its disk are waived")
	}
	named := work.Origin == cleanup.FromOperator && work.Kind != cleanup.Instance
	switch until := t.copies[newest].Created.Add(grace); {
	case !now.Before(until):
	case named || work.Force:
		saw = append(saw, fmt.Sprintf("the wait for a launch from %s is waived", newest))
	default:
		return cleanup.Keep(KeyInImage, "its key may be in %s, an image of %s; a sweep takes it after %s unless it is in use",
			newest, source, cleanup.Stamp(until))
	}
	return cleanup.Pass("%s", strings.Join(saw, "; "))
}
