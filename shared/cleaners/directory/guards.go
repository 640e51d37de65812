package directory

import (
	"slices"
	"strings"
	"time"

	"github.com/sexton/sexton/shared/cleaners/proof/imaged"
	"github.com/sexton/sexton/shared/cleaners/proof/roster"
	"github.com/sexton/sexton/shared/cleaners/registry"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/adapi"
)

var guards = cleanup.ListGuards(
	plainMember, notACluster, notProtected, inUnits, tied, unused, noSharedService, noNamesake, noOtherHand,
	notImaged, noChildren, notRecoverable, disabledLongEnough,
)

// plainMember is needed because read-only controllers and managed service accounts have a member's class and flag.
var plainMember = cleanup.Guard[judging]{
	Name: "plain-member",
	Rule: "It is a member's account: no controller's, and no service account.",
	Reasons: []cleanup.ReasonHelp{
		{Code: NotAMember, Outcome: cleanup.Kept, Meaning: "It is a controller's, or no computer's."},
	},
	Check: func(j judging, _ time.Time) cleanup.Verdict {
		switch flags := j.Computer.Flags; {
		case flags.Has(adapi.Controller | adapi.ReadOnlyController):
			return cleanup.Keep(NotAMember, "it is a domain controller's")
		case !flags.Has(adapi.Member) || !strings.EqualFold(j.Computer.Category, "Computer"):
			return cleanup.Keep(NotAMember, "it is no member's: its category is %.60q, and its flags are %#x",
				j.Computer.Category, flags)
		}
		return cleanup.Pass("it is a member's")
	},
}

// notACluster is needed because a cluster's names look stale while they are in use.
var notACluster = cleanup.Guard[judging]{
	Name: "not-a-cluster",
	Rule: "It is neither a failover cluster's name nor one of its virtual computers.",
	Reasons: []cleanup.ReasonHelp{
		{Code: ClusterName, Outcome: cleanup.Kept, Meaning: "It belongs to a failover cluster."},
	},
	Check: func(j judging, _ time.Time) cleanup.Verdict {
		if j.Computer.Cluster {
			return cleanup.Keep(ClusterName, "it is a failover cluster's name, which outlives any one of its machines")
		}
		return cleanup.Pass("it is no cluster's name")
	},
}

// notProtected is needed because the directory itself would let such an account be disabled.
var notProtected = cleanup.Guard[judging]{
	Name: "not-protected",
	Rule: "It is not protected from accidental deletion.",
	Reasons: []cleanup.ReasonHelp{
		{Code: Protected, Outcome: cleanup.Kept, Meaning: "It is protected from accidental deletion."},
	},
	Check: func(j judging, _ time.Time) cleanup.Verdict {
		if j.Computer.Protected {
			return cleanup.Keep(Protected, "it is protected from accidental deletion")
		}
		return cleanup.Pass("it is not protected")
	},
}

var inUnits = cleanup.Guard[judging]{
	Name: "in-units",
	Rule: "It lies under one of the secret's `ous`.",
	Reasons: []cleanup.ReasonHelp{
		{Code: OutsideUnits, Outcome: cleanup.Kept, Meaning: "It has been moved out of the secret's `ous`."},
	},
	Check: func(j judging, _ time.Time) cleanup.Verdict {
		if j.Computer.Unit == "" {
			return cleanup.Keep(OutsideUnits, "it is %.200q, outside the secret's units", j.Computer.DN)
		}
		return cleanup.Pass("it lies in %s", j.Computer.Unit)
	},
}

var tied = cleanup.Guard[judging]{
	Name: "tied",
	Rule: "Its `description` or `dNSHostName` holds the instance's ID, and that had no other name in the domain; " +
		"or the instance reported its name, in its domain, and made it.",
	Check: func(j judging, _ time.Time) cleanup.Verdict {
		if !j.tie.holds() {
			return cleanup.Keep(j.tie.lacking, "%s", j.tie.saw)
		}
		return cleanup.Pass("%s", j.tie.saw)
	},
}

var unused = cleanup.Guard[judging]{
	Name: "unused",
	Rule: "No controller has shown a logon or a new password more than five minutes after the end.",
	Reasons: []cleanup.ReasonHelp{
		{Code: UsedSince, Outcome: cleanup.Kept, Meaning: "Another machine has logged on or joined with it since the end."},
	},
	Check: func(j judging, _ time.Time) cleanup.Verdict {
		switch logon := j.record.lastLogon(j.Computer); {
		case logon.After(j.quietFrom):
			return cleanup.Keep(UsedSince, "it logged on at %s, so another machine has it", cleanup.Stamp(logon))
		case j.Computer.PasswordSet.After(j.quietFrom):
			return cleanup.Keep(UsedSince, "its password was set at %s, so another machine has it",
				cleanup.Stamp(j.Computer.PasswordSet))
		}
		return cleanup.Pass("no controller shows a use after %s", cleanup.Stamp(j.quietFrom))
	},
}

// noSharedService is needed because a service that only accepts tickets never logs on, wherever its key has gone.
var noSharedService = cleanup.Guard[judging]{
	Name: "no-shared-service",
	Rule: "Each of its service principal names is for one of the instance's own host names.",
	Reasons: []cleanup.ReasonHelp{
		{
			Code: SharedService, Outcome: cleanup.Kept,
			Meaning: "It opens tickets for a name that may have outlived the instance, as a load balancer's does.",
		},
	},
	Check: func(j judging, _ time.Time) cleanup.Verdict {
		for _, host := range j.Computer.ServiceHosts {
			if !slices.Contains(j.ownNames, roster.ComputerName(host)) {
				return cleanup.Keep(SharedService, "it opens tickets for %.100q, which may now run elsewhere", host)
			}
		}
		return cleanup.Pass("it serves only its own names")
	},
}

// noNamesake is stricter than the guard unclaimed, since machines that share a name share the account itself.
var noNamesake = cleanup.Guard[judging]{
	Name: "no-namesake",
	Rule: "No live instance has the same first 15 characters in its host name or its `Name` tag, in any scope.",
	Check: func(j judging, _ time.Time) cleanup.Verdict {
		if j.namesake != "" {
			return cleanup.Keep(registry.NameClaimed, "%s lives, and goes by its name", j.namesake)
		}
		return cleanup.Pass("no scope that answered has a namesake")
	},
}

var noOtherHand = cleanup.Guard[judging]{
	Name:  "no-other-hand",
	Rule:  "Nobody else has disabled it, enabled it again, or changed its flags since the end.",
	Force: "disables one that is enabled",
	Reasons: []cleanup.ReasonHelp{
		{Code: DisabledByOther, Outcome: cleanup.Kept, Meaning: "Someone else has disabled it, so it is theirs to delete."},
	},
	Check: func(j judging, _ time.Time) cleanup.Verdict {
		changed := j.Computer.FlagsChange.At
		// Someone may have disabled and enabled it between two looks. The flags that it was made with do not count.
		changedSince := changed.After(j.quietFrom) && changed.After(j.Computer.Created.Add(clockSkew))
		switch {
		case j.standing == disabledByOther:
			return cleanup.Keep(DisabledByOther, "it is disabled, and the last change, at %s, was not Sexton's",
				cleanup.Stamp(changed))
		case j.standing == disabledBySexton && j.record.Instance != j.owner:
			return cleanup.Keep(registry.OtherInstance, "Sexton has disabled it for %s", j.record.Instance)
		case j.standing == disabledBySexton, j.standing == untouched && !changedSince:
			return cleanup.Pass("nobody else has disabled or enabled it")
		case j.work.Force:
			return cleanup.Pass("someone has enabled it again; waived")
		}
		return cleanup.Keep(registry.PutBackByHand, "someone enabled it, or changed its flags, at %s", cleanup.Stamp(changed))
	},
}

var notImaged = cleanup.Guard[judging]{
	Name: "not-imaged",
	Rule: "No live instance without an account of its own runs from an image of the instance, or has its root " +
		"volume. Copies and sharing count as they do for Puppet.",
	Force: "waives the sharing, the seven days, an uncovered region's answer and a fleet's backups",
	Reasons: []cleanup.ReasonHelp{
		{
			Code: imaged.KeyInImage, Outcome: cleanup.Kept,
			Meaning: "The account's password may be in use from an image or a root volume. The sweep looks again.",
		},
	},
	Check: func(j judging, now time.Time) cleanup.Verdict {
		return j.trail.Judge(j.work, j.owner, "computer account", now)
	},
}

var noChildren = cleanup.Guard[judging]{
	Name: "no-children",
	Rule: "For the delete: nothing lies below it, as a BitLocker recovery key does.",
	Reasons: []cleanup.ReasonHelp{
		{Code: HasChildren, Outcome: cleanup.Kept, Meaning: "It may hold BitLocker keys, so it stays disabled."},
	},
	Check: func(j judging, _ time.Time) cleanup.Verdict {
		if j.Computer.Child != "" {
			return cleanup.Keep(HasChildren, "it stays disabled, since it holds %.200q", j.Computer.Child)
		}
		return cleanup.Pass("nothing lies below it")
	},
}

// notRecoverable is needed because a machine that is brought back needs its old SID, which no new account has.
var notRecoverable = cleanup.Guard[judging]{
	Name: "not-recoverable",
	Rule: "For the delete: EC2 shows no image, snapshot or root volume of the instance, and it is no Exchange server's.",
	Reasons: []cleanup.ReasonHelp{
		{Code: Recoverable, Outcome: cleanup.Kept, Meaning: "Its machine could be brought back, so it stays disabled."},
	},
	Check: func(j judging, _ time.Time) cleanup.Verdict {
		switch {
		case j.Computer.Exchange:
			return cleanup.Keep(Recoverable, "it stays disabled, since Exchange recovers a lost server from its account")
		case j.trail.Backup != "":
			return cleanup.Keep(Recoverable, "it stays disabled while %s could bring its machine back", j.trail.Backup)
		}
		return cleanup.Pass("EC2 shows no backup of its machine")
	},
}

var disabledLongEnough = cleanup.Guard[judging]{
	Name: "disabled-long-enough",
	Rule: "For the delete: Sexton disabled it at least `DirectoryDeleteAfter` ago.",
	Reasons: []cleanup.ReasonHelp{
		{Code: StaysDisabled, Outcome: cleanup.Kept, Meaning: "It is disabled, and `DirectoryDeleteAfter` is `never`."},
	},
	Check: func(j judging, now time.Time) cleanup.Verdict {
		if j.deleteAfter == forever {
			return cleanup.Keep(StaysDisabled, "Sexton has disabled it, and DirectoryDeleteAfter is never")
		}
		if end := j.record.Tried.Add(j.deleteAfter); now.Before(end) {
			return cleanup.Wait(end, cleanup.Grace, "it is disabled, and `sexton restore` can enable it until %s",
				cleanup.Stamp(end))
		}
		return cleanup.Pass("it has been disabled since %s", cleanup.Stamp(j.record.Tried))
	},
}
