package dns

import (
	"time"

	"github.com/sexton/sexton/shared/cleaners/proof/holders"
	"github.com/sexton/sexton/shared/cleaners/registry"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/hostedzone"
	"github.com/sexton/sexton/shared/clients/instance"
)

var guards = cleanup.ListGuards(
	ownValue, lastHolder, ownNetwork, addressFree, freeInLinkedVPCs, plainRecord, noController, healthCheckFails,
	forwardUnused,
)

var ownValue = cleanup.Guard[*recordCase]{
	Name: "own-value",
	Rule: "The value is an address that the instance held, or one of its EC2 names. " +
		"A PTR record's name is such an address.",
	Force: "waives, for an address of EC2's or of the zone's VPCs, if the roster ties it to no instance",
	Check: func(c *recordCase, _ time.Time) cleanup.Verdict {
		r, id := c.Entry, c.Owner.ID
		named := r.target().InstanceID
		_, had := r.heldBy(c.Owner)
		switch {
		case id == "" && had:
			return cleanup.Pass("the roster ties it to no instance; waived")
		case id == "":
			return cleanup.Keep(cleanup.NoEvidence, "the roster ties %s to no instance, and --force applies only "+
				"to an address that AWS's ranges show as EC2's, or one within the zone's VPCs", r.Value)
		}
		if had || named != "" && named == id {
			return cleanup.Pass("%s had %s", id, r.Value)
		}
		return cleanup.Keep(cleanup.NoEvidence, "the roster does not show that it had %s", r.Value)
	},
}

// addressCase is a case whose value stands for an address that the instance held.
type addressCase struct {
	*recordCase
	held instance.Address
}

var lastHolder = cleanup.Guard[addressCase]{
	Name: "last-holder",
	Rule: "No later instance has held the address.",
	Check: func(c addressCase, _ time.Time) cleanup.Verdict {
		if later := c.LaterHolder(c.held); later != "" {
			return cleanup.Keep(registry.OtherInstance, "%s has had %s since", later, c.held.IP)
		}
		return cleanup.Pass("no instance has had %s since", c.held.IP)
	},
}

var ownNetwork = cleanup.Guard[addressCase]{
	Name: "own-network",
	Rule: "A private address is in a private zone of the instance's VPC. " +
		"So is any PTR record, and none is for a public IPv4 address.",
	Reasons: []cleanup.ReasonHelp{
		{
			Code: OtherNetwork, Outcome: cleanup.Kept,
			Meaning: "The zone is not that of the private address's VPC, or the PTR record is a public address's.",
		},
	},
	Check: func(c addressCase, _ time.Time) cleanup.Verdict {
		held := c.held
		switch {
		case held.VPC == "" && c.Entry.isPointer() && (held.IP.Is4() || !c.Entry.inZoneOf(c.Owner.VPC)):
			return cleanup.Keep(OtherNetwork, "it is the PTR record of the public address %s", held.IP)
		case held.VPC == "":
			return cleanup.Pass("%s is public", held.IP)
		case c.Entry.inZoneOf(held.VPC):
			return cleanup.Pass("the zone is associated with %s", held.VPC)
		}
		return cleanup.Keep(OtherNetwork, "%s was private to %s, and the zone is not that VPC's", held.IP, held.VPC)
	},
}

var addressFree = cleanup.Guard[addressCase]{
	Name: "address-free",
	Rule: "No interface, delegated prefix, Elastic IP or transfer holds the address. " +
		"Every account has said so of a public one, and the owner of each of the zone's VPCs of a private one.",
	Reasons: []cleanup.ReasonHelp{
		{Code: AddressHeld, Outcome: cleanup.Kept, Meaning: "Something holds the address now."},
		{
			Code: VPCUnasked, Outcome: cleanup.Kept,
			Meaning: "One of the zone's VPCs is outside the stack's accounts and regions, or was deleted before Sexton saw it.",
		},
	},
	Check: func(c addressCase, now time.Time) cleanup.Verdict {
		switch holder := c.Entry.holder; {
		case holder == nil:
			return cleanup.Keep(cleanup.NoEvidence, "nobody was asked who has %s", c.held.IP)
		case holder.State == holders.Free:
			return cleanup.Pass("nothing has %s", c.held.IP)
		case holder.State == holders.Held:
			return cleanup.Keep(AddressHeld, "%s has %s", holder.By, c.held.IP)
		case len(holder.Unanswered) > 0:
			return c.Unanswered(c.held.IP.String(), *holder, now)
		default:
			return cleanup.Keep(VPCUnasked, "%s may be in use, since %s", c.held.IP, holder.Doubt())
		}
	},
}

// freeInLinkedVPCs is needed because Route 53 lists only the VPCs that are associated with a zone directly.
var freeInLinkedVPCs = cleanup.Guard[addressCase]{
	Name: "free-in-linked-vpcs",
	Rule: "Nothing holds a private address in another covered VPC that has a peering connection, " +
		"a transit gateway, a route to another network, a Resolver rule or a Route 53 Profile. A scope that has " +
		"always refused the role counts if one of the zone's VPCs has any of the first three, " +
		"or its owner or the zone's shares anything through RAM.",
	Check: func(c addressCase, now time.Time) cleanup.Verdict {
		switch holder := c.Entry.linkedHolder; {
		case holder == nil:
			return cleanup.Keep(cleanup.NoEvidence, "no other VPC was asked who has %s", c.held.IP)
		case holder.State == holders.Free:
			return cleanup.Pass("nothing has %s in another VPC that could get the zone", c.held.IP)
		case holder.State == holders.Held:
			return cleanup.Keep(AddressHeld, "%s has %s, and that VPC may get the zone", holder.By, c.held.IP)
		default:
			return c.Unanswered(c.held.IP.String(), *holder, now)
		}
	},
}

var plainRecord = cleanup.Guard[*Record]{
	Name: "plain-record",
	Rule: "No traffic policy manages the record. An alias has no value to remove.",
	Reasons: []cleanup.ReasonHelp{
		{Code: TrafficPolicy, Outcome: cleanup.Kept, Meaning: "A traffic policy manages the record."},
	},
	Check: func(r *Record, _ time.Time) cleanup.Verdict {
		if policy := r.Set.TrafficPolicyInstanceId; policy != nil {
			return cleanup.Keep(TrafficPolicy, "the traffic policy instance %s manages it", *policy)
		}
		return cleanup.Pass("no traffic policy manages it")
	},
}

var noController = cleanup.Guard[*Record]{
	Name: "no-controller",
	Rule: "No TXT record of external-dns marks it, and its zone is not Cloud Map's. " +
		"A PTR record is not in a /27 that has one for every usable address.",
	Reasons: []cleanup.ReasonHelp{
		{
			Code: OtherController, Outcome: cleanup.Kept,
			Meaning: "external-dns or Cloud Map manages the record, or its range of PTR records was filled in advance.",
		},
	},
	Check: func(r *Record, _ time.Time) cleanup.Verdict {
		switch {
		case r.controller != "":
			return cleanup.Keep(OtherController, "%s", r.controller)
		case !r.marksRead:
			return cleanup.Keep(cleanup.NoEvidence, "the zone was not searched for a record that marks its owner")
		}
		return cleanup.Pass("neither external-dns nor another service of AWS manages it")
	},
}

// healthCheckFails is needed because something that EC2 does not show may answer at the address.
var healthCheckFails = cleanup.Guard[*recordCase]{
	Name:  "health-check",
	Rule:  "Its set has no health check, or one that fails.",
	Force: "waives",
	Reasons: []cleanup.ReasonHelp{
		{
			Code: HealthPassing, Outcome: cleanup.Kept,
			Meaning: "The set's health check passes, so something answers. It may be a stranger who has the address now.",
		},
		{Code: HealthUnknown, Outcome: cleanup.Kept, Meaning: "Nothing shows whether the set's health check passes."},
	},
	Check: func(c *recordCase, _ time.Time) cleanup.Verdict {
		r := c.Entry
		switch id := r.Set.HealthCheckId; {
		case id == nil:
			return cleanup.Pass("its set has no health check")
		case c.Work.Force:
			return cleanup.Pass("its set has the health check %s; waived", *id)
		case r.health == nil:
			return cleanup.Keep(HealthUnknown, "the health check %s was not asked", *id)
		case r.health.State == hostedzone.CheckFails:
			return cleanup.Pass("the health check %s fails: %s", *id, r.health.Why)
		case r.health.State == hostedzone.CheckPasses:
			return cleanup.Keep(HealthPassing, "the health check %s passes: %s. If nothing of yours answers at %s, "+
				"a stranger may", *id, r.health.Why, r.Value)
		default:
			return cleanup.Keep(HealthUnknown, "the health check %s may be passing: %s", *id, r.health.Why)
		}
	},
}

// forwardUnused is needed because a PTR record shows no use of its own. Kerberos, mail and SSH
// check it against the host's forward record, so it is in use for as long as that one is.
var forwardUnused = cleanup.Guard[*Record]{
	Name: "forward-unused",
	Rule: "No record that leads from a PTR record's host back to its address, in the listed zones and through " +
		"any CNAMEs and aliases, is kept by `DnsKeep`, `plain-record`, `no-controller` or `health-check`.",
	Force: "waives the health check",
	Reasons: []cleanup.ReasonHelp{
		{Code: ForwardInUse, Outcome: cleanup.Kept, Meaning: "The record that the PTR record mirrors is in use."},
	},
	Check: func(r *Record, now time.Time) cleanup.Verdict {
		if !r.forwardRead {
			return cleanup.Keep(cleanup.NoEvidence, "the zones were not searched for the records of %s", r.Value)
		}
		for _, forward := range r.forward {
			if forward.Entry.keep {
				return cleanup.Keep(ForwardInUse, "%s leads to its address by %s, which %s matches",
					r.Value, hostedzone.KeyOf(forward.Entry.Set).Name, keepSetting.Variable)
			}
			var plan cleanup.Plan
			plan.Guard(plainRecord.Judge(forward.Entry, now))
			plan.Guard(noController.Judge(forward.Entry, now))
			if plan.Guard(healthCheckFails.Judge(forward, now)); plan.Blocked() {
				return cleanup.Keep(ForwardInUse, "%s still leads to its address, and stays: %s", r.Value, plan.Detail)
			}
		}
		return cleanup.Pass("no record of %s is in use at that address", r.Value)
	},
}
