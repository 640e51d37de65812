package scan

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/sexton/sexton/shared/cleaners/builder"
	"github.com/sexton/sexton/shared/cleaners/chefnode"
	"github.com/sexton/sexton/shared/cleaners/filesystem"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cli/terminal"
	"github.com/sexton/sexton/shared/clients/chefapi"
)

// Number writes a count with its thousands apart.
func Number(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", Number(n/1000), n%1000)
}

// Quantity is a count and its noun: "1 node", "2,000 nodes".
func Quantity(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

func noun(kind cleanup.Kind) string { return strings.ReplaceAll(string(kind), "-", " ") }

// Noun names one of the group's resources.
func (c Cause) Noun() string {
	if c.Kind == chefapi.NodeKind || c.Kind == chefapi.ClientKind {
		return "Chef " + noun(c.Kind)
	}
	return noun(c.Kind)
}

// Label names the part, and the organization that it is of.
func (p Part) Label() string {
	if p.Organization == "" {
		return p.Name
	}
	return p.Name + " in " + p.Organization[strings.LastIndexByte(p.Organization, '/')+1:]
}

// Title is the coverage in words.
func (c Coverage) Title() string { return strings.ReplaceAll(string(c), "-", " ") }

// Tally counts what the part holds, and is empty if nothing is known of that.
func (p Part) Tally() string {
	switch {
	case p.Coverage == NotScanned, p.Coverage == Skipped:
		return ""
	case p.Findings+p.Healthy == 0:
		return "none"
	}
	return Quantity(p.Findings, "finding") + ", " + Number(p.Healthy) + " healthy"
}

// Age is how long before the scan a finding was last in use, or empty if that is not known.
func (r Report) Age(f Finding) string {
	const day = 24 * time.Hour
	switch age := max(r.Time.Sub(f.Since), 0); {
	case f.Since.IsZero():
		return ""
	case age < time.Minute:
		return "just now"
	case age < 2*time.Hour:
		return Quantity(int(age/time.Minute), "minute")
	case age < 2*day:
		return Quantity(int(age/time.Hour), "hour")
	default:
		return Quantity(int(age/day), "day")
	}
}

const forceAdvice = "If you know that the machine is gone, `sexton run --force` removes it."

func (c Cause) advice() string {
	switch c.Reason {
	case cleanup.InstanceGone:
		return "The instance is terminated, or EC2 no longer knows it and the node has been silent for a day. " +
			"A snapshot is saved first, for `sexton chef restore`."
	case builder.Abandoned:
		return "A builder is stopped first where it can be, and terminated once it has been stopped for the maximum age."
	case builder.NotMarked:
		return "These look like builders, but Sexton ends only marked ones. Check each, then tag it sexton:builder=true. " +
			"For later builds, add that tag to the template (in Packer, run_tags) or the Name to SEXTON_BUILDER_NAMES."
	case NoInstanceID:
		return "Turn on ohai's ec2 plugin, put the instance ID in the node's name, or tag the instance with the " +
			"node's name " +
			"(sexton:chef-node). Machines outside EC2 need nothing. " + forceAdvice
	case chefnode.OtherAccount:
		return "Only their own account and region can tell whether they live. Run `sexton plan` there, and deploy a " +
			"stack in each."
	case chefnode.NoNode:
		return "A failed bootstrap leaves one, but people and tools have clients too. An instance ID in the name, or " +
			"the tag " +
			"sexton:chef-node, lets Sexton tie the next one to its instance. " + forceAdvice
	case cleanup.NoEvidence:
		return noEvidenceAdvice(c.Kind)
	case Unused:
		return "A killed Packer build leaves these behind. Delete them while no build is starting."
	case MissingClients:
		return "An admin of the vault can prune them. A refresh keeps only the clients that the item's stored search returns."
	default:
		return ""
	}
}

func noEvidenceAdvice(kind cleanup.Kind) string {
	switch kind {
	case filesystem.FileSystem, filesystem.AccessPoint:
		return "An owner that Sexton never saw alive could be a typo, or a tag on a restored backup. A deployed stack " +
			"records " +
			"the owners that are alive from then on."
	case chefapi.NodeKind, chefapi.ClientKind:
		return "EC2 does not know the instance, but it may be another account's. A current ohai records the account and " +
			"region. " + forceAdvice
	default:
		return ""
	}
}

// forceCommand prefixes a Chef name, which could pass for an AWS ID or a flag.
func forceCommand(ref cleanup.Ref) string {
	target := ref.ID
	if ref.Kind == chefapi.NodeKind || ref.Kind == chefapi.ClientKind {
		target = string(ref.Kind) + ":" + ref.ID
	}
	return terminal.Command("sexton", "run", "--force", target)
}

func (s *scanner) ec2Command(action string, args ...string) string {
	return terminal.Command(append([]string{"aws", "ec2", action, "--region", s.AWS.Region}, args...)...)
}
