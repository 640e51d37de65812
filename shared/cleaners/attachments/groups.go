package attachments

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/sexton/sexton/shared/cleaners/proof/roster"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/lists"
	"github.com/sexton/sexton/shared/clients/launch"
)

// A group of one hands its volume or interface to each new instance, and may rest at size zero for weeks.

// launchTime is how long a launch may take to make its volumes. One that is made later is the work of a script,
// such as user data that makes the group's volume if it finds none.
const launchTime = 20 * time.Second

// groupsKey holds the groups that may want an attachment, for after the roster has forgotten their instances.
func groupsKey(attachmentID string) cleanup.FactKey {
	return cleanup.FactKey{Subject: attachmentID, Name: "groups"}
}

// groupsIn reads an instance's tags for its group or fleet, and that one's launch template. The template
// stands for a group that has been replaced under another name.
func groupsIn(tags cleanup.Tags) []string {
	group := cmp.Or(tags[launch.GroupTag], tags[launch.FleetTag], tags[launch.SpotFleetTag])
	switch {
	case group == "":
		return nil
	case tags[launch.TemplateTag] == "":
		return []string{group}
	}
	return []string{group, tags[launch.TemplateTag]}
}

// madeAtLaunchOf is false for an interface, which EC2 does not date.
func (t *target) madeAtLaunchOf(o owner) bool {
	launched := o.Launched.Truncate(time.Second) // as EC2 gives it
	return !o.Launched.IsZero() && !t.Created.Before(launched) && t.Created.Before(launched.Add(launchTime))
}

// findGroups gives each target any group that may hand it on.
func (c *Cleaner) findGroups(ctx context.Context, facts cleanup.Facts, targets []*target) {
	inspectEach(c, targets, func(*target) bool { return true }, func(t *target) error {
		return t.recallGroups(ctx, facts, c.Now())
	})
	wanted := choose(targets, func(t *target) bool { return len(t.groups)+len(t.launchGroups) > 0 })
	if len(wanted) == 0 {
		return
	}
	existing, err := c.Launch.Groups(ctx)
	among := func(ids []string) launch.User {
		found, _ := lists.First(existing, func(group launch.Launcher) bool {
			return slices.Contains(ids, group.ID) || slices.Contains(ids, group.TemplateID())
		})
		return found.User
	}
	for _, t := range wanted {
		t.group, t.launchGroup = among(t.groups), among(t.launchGroups)
	}
	failAll(wanted, err)
}

// recallGroups takes in the earlier instances too, since the last may only have borrowed it, as a rescue instance does.
func (t *target) recallGroups(ctx context.Context, facts cleanup.Facts, now time.Time) error {
	earlier, err := roster.AllAttachedTo(ctx, facts, t.ID)
	if err != nil {
		return err
	}
	earlier, key := slices.DeleteFunc(earlier, t.hasOwner), groupsKey(t.ID)
	known, err := facts.Get(ctx, append(lists.Map(earlier, roster.Key), key))
	saved, rowErr := cleanup.FactIn[[]string](known, key)
	groups := slices.Clone(saved)
	for _, id := range earlier {
		record, recordErr := roster.In(known, id)
		groups, rowErr = append(groups, groupsIn(record.Tags)...), cmp.Or(rowErr, recordErr)
	}
	for _, o := range t.owners {
		if t.madeAtLaunchOf(o) {
			t.launchGroups = append(t.launchGroups, o.Groups...)
		} else {
			groups = append(groups, o.Groups...)
		}
	}
	t.groups, err = lists.Distinct(groups), cmp.Or(err, rowErr)
	if err == nil && (len(t.groups) > len(saved) || len(saved) > 0 && known[key].ExpiresSoon(now)) {
		t.learned = append(t.learned, cleanup.NewFact(key, known[key].Rank+1, t.groups))
	}
	return err
}

// wantedBy is a group that may hand the target on. A volume that a call attached did not come with the launch.
func (t *target) wantedBy() launch.User {
	if t.group.ID == "" && t.handling.AttachedByCall {
		return t.launchGroup
	}
	return t.group
}
