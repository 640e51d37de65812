package dns

import (
	"encoding/json"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/sexton/sexton/shared/cleaners/registry"
	"github.com/sexton/sexton/shared/cleaners/roster"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/hostedzone"
	"github.com/sexton/sexton/shared/clients/instance"
)

// Record is one value of a record set. Each is a target of its own, since a set can hold many instances.
type Record struct {
	Zone  string         `json:"zone"`
	Value string         `json:"value"`
	Set   hostedzone.Set `json:"set"`

	keep bool
	// vpcs are the zone's. holder has the address now, and unasked is a VPC in which that could not be found out.
	vpcs            []types.VPC
	holder, unasked string
}

// ec2Name matches the names that EC2 gives: by a private or public address, or by ID.
var ec2Name = regexp.MustCompile(`^(?:(?:ip|ec2)-(\d+-\d+-\d+-\d+)|(i-[0-9a-f]{17}))\.` +
	`(?:ec2\.internal|compute-1\.amazonaws\.com|[a-z0-9-]+\.compute\.(?:internal|amazonaws\.com(?:\.cn)?))$`)

// tidy gives a value one spelling.
func tidy(record types.ResourceRecord) string {
	if ip, err := netip.ParseAddr(aws.ToString(record.Value)); err == nil {
		return ip.String()
	}
	return hostedzone.Tidy(aws.ToString(record.Value))
}

func valuesOf(set hostedzone.Set) []string {
	values := make([]string, len(set.ResourceRecords))
	for i, record := range set.ResourceRecords {
		values[i] = tidy(record)
	}
	return values
}

// only returns the set with just the values that pass.
func only(set hostedzone.Set, passes func(value string) bool) hostedzone.Set {
	set.ResourceRecords = slices.DeleteFunc(slices.Clone(set.ResourceRecords), func(record types.ResourceRecord) bool {
		return !passes(tidy(record))
	})
	return set
}

// pointsTo returns the address that the value is or spells, or the instance that it names, or neither.
func (r Record) pointsTo() (ip netip.Addr, instanceID string) {
	text := r.Value
	if r.Set.Type == types.RRTypeCname {
		parts := ec2Name.FindStringSubmatch(r.Value)
		if parts == nil {
			return ip, ""
		}
		text, instanceID = strings.ReplaceAll(parts[1], "-", "."), parts[2]
	} else if r.Set.Type != types.RRTypeA && r.Set.Type != types.RRTypeAaaa {
		return ip, ""
	}
	ip, _ = netip.ParseAddr(text) // zero for a name by ID
	return ip, instanceID
}

// Lead implements registry.Entry. It has no Names: a replacement that has the
// record's name and another address is no reason to go on pointing at the old one.
func (r Record) Lead() registry.Lead {
	key := hostedzone.KeyOf(r.Set)
	id := key.Name + "/" + r.Value + "/" + r.Zone
	if key.Identifier != "" {
		id += "/" + key.Identifier
	}
	lead := registry.Lead{Ref: cleanup.Ref{Kind: Kind, ID: id}, Alias: key.Name, Keep: r.keep}
	ip, instanceID := r.pointsTo()
	if instanceID != "" {
		lead.Instances = []string{instanceID}
	}
	if !ip.IsValid() {
		return lead
	}
	if !ip.IsPrivate() || len(r.vpcs) == 0 {
		lead.Addresses = []instance.Address{{IP: ip}}
	}
	for _, vpc := range r.vpcs { // a VPC can have any range
		lead.Addresses = append(lead.Addresses, instance.Address{IP: ip, VPC: aws.ToString(vpc.VPCId)})
	}
	return lead
}

// heldBy returns the instance's address that the value stands for.
func (r Record) heldBy(owner roster.Record) (instance.Address, bool) {
	ip, _ := r.pointsTo()
	held, had := owner.Had(ip)
	// Another region's name can spell the same address.
	return held.Value, had && (r.Set.Type != types.RRTypeCname || slices.Contains(roster.Values(owner.Names), r.Value))
}

func (r Record) inZoneOf(vpcID string) bool {
	return slices.ContainsFunc(r.vpcs, func(vpc types.VPC) bool { return aws.ToString(vpc.VPCId) == vpcID })
}

// Judge implements registry.Registry.
func (*Zones) Judge(c *registry.Case[Record], _ time.Time) (string, []cleanup.Step) {
	r, id := c.Entry, c.Owner.ID
	_, named := r.pointsTo()
	address, held := r.heldBy(c.Owner)
	if held || named != "" && named == id {
		c.Plan.Guard("own-value", cleanup.Pass("%s had %s", id, r.Value))
	} else {
		c.Plan.Guard("own-value", cleanup.Keep(cleanup.NoEvidence, "the roster does not show that it had %s", r.Value))
	}
	if held {
		c.Plan.Guard("own-network", r.ownNetwork(address))
		c.Plan.Guard("address-free", r.free(address))
		c.Plan.Guard("last-holder", lastHolder(address, c.LaterHolder(address)))
	}
	c.Plan.Guard("plain-record", r.plain())
	seen, _ := json.Marshal(r.Set) // plain data
	return r.Value + " was that of " + id + ", which has ended, and nothing has it now",
		[]cleanup.Step{{Action: cleanup.Delete, Resource: c.Ref, Seen: seen}}
}

func (r Record) ownNetwork(address instance.Address) cleanup.Verdict {
	switch {
	case address.VPC == "":
		return cleanup.Pass("%s is public", address.IP)
	case r.inZoneOf(address.VPC):
		return cleanup.Pass("the zone is associated with %s", address.VPC)
	}
	return cleanup.Keep(OtherNetwork, "%s was private to %s, and the zone is not that VPC's", address.IP, address.VPC)
}

func (r Record) free(address instance.Address) cleanup.Verdict {
	switch {
	case r.holder != "":
		return cleanup.Keep(AddressHeld, "%s has %s", r.holder, address.IP)
	case r.unasked != "":
		return cleanup.Keep(VPCUnasked, "%s may be in use in %s, whose owner cannot be asked", address.IP, r.unasked)
	}
	return cleanup.Pass("nothing was found to have %s", address.IP)
}

func lastHolder(address instance.Address, later string) cleanup.Verdict {
	if later != "" {
		return cleanup.Keep(registry.OtherInstance, "%s has had %s since", later, address.IP)
	}
	return cleanup.Pass("no instance has had %s since", address.IP)
}

func (r Record) plain() cleanup.Verdict {
	if policy := r.Set.TrafficPolicyInstanceId; policy != nil {
		return cleanup.Keep(TrafficPolicy, "the traffic policy instance %s manages it", *policy)
	}
	return cleanup.Pass("no traffic policy manages it")
}
