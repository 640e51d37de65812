package dns

import (
	"context"
	"net/netip"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/sexton/sexton/shared/cleanup/lists"
	"github.com/sexton/sexton/shared/clients/hostedzone"
)

const (
	// maxChain is how many CNAMEs and aliases in a row are followed.
	maxChain = 8
	// filledBits is the size of a range that is too large for instances to have left a record at every address by chance.
	filledBits = 27
	// reservedAtStart is how many of a subnet's first addresses AWS keeps. It keeps the last one too.
	reservedAtStart = 4
)

func (r Record) isPointer() bool { return r.Set.Type == types.RRTypePtr }

// findForwardRecords gives each PTR record those that lead from its host back to its address, in any listed zone.
// It returns them as cases, for the reads that show whether they are in use. It adds to the described zones.
func (z *Zones) findForwardRecords(
	ctx context.Context, described map[string]hostedzone.Zone, cases []*recordCase,
) (forward []*recordCase) {
	for _, c := range cases {
		if !c.Entry.isPointer() {
			continue
		}
		if c.Err = z.describeRest(ctx, described); c.Err == nil {
			search := forwardSearch{Zones: z, described: described, pointer: c}
			c.Entry.forward, c.Err = search.from(ctx, []string{c.Entry.Value})
		}
		c.Entry.forwardRead = c.Err == nil
		forward = append(forward, c.Entry.forward...)
	}
	return forward
}

func (z *Zones) describeRest(ctx context.Context, described map[string]hostedzone.Zone) error {
	for _, id := range z.all.IDs {
		if _, known := described[id]; known {
			continue
		}
		zone, err := z.all.Describe(ctx, id)
		if err != nil {
			return err
		}
		described[id] = zone
	}
	return nil
}

// forwardSearch follows one PTR record's host as a resolver would.
type forwardSearch struct {
	*Zones
	described map[string]hostedzone.Zone
	pointer   *recordCase
}

// from returns the records that lead to the address from the last of a chain of names.
func (s forwardSearch) from(ctx context.Context, chain []string) (found []*recordCase, err error) {
	name := chain[len(chain)-1]
	for _, id := range s.all.IDs {
		zone := s.described[id]
		if zone.Name != "" && !strings.HasSuffix("."+name, "."+zone.Name) {
			continue
		}
		sets, err := zone.Named(ctx, name)
		if err != nil {
			return nil, err
		}
		for _, set := range sets {
			through, err := s.through(ctx, zone, set, chain)
			if err != nil {
				return nil, err
			}
			found = append(found, through...)
		}
	}
	return found, nil
}

// through returns a set's value that leads to the address, and the records that it leads there by.
func (s forwardSearch) through(
	ctx context.Context, zone hostedzone.Zone, set hostedzone.Set, chain []string,
) ([]*recordCase, error) {
	key, ip := hostedzone.KeyOf(set), s.pointer.Entry.target().IP
	leadsThere := func(value string) bool { return hostedzone.Target(key, value).IP == ip }
	if value, direct := lists.First(hostedzone.Values(set), leadsThere); direct {
		return []*recordCase{s.caseOf(zone, set, value)}, nil
	}
	next := nextName(set)
	if next == "" || len(chain) > maxChain || slices.Contains(chain, next) {
		return nil, nil
	}
	rest, err := s.from(ctx, append(slices.Clip(chain), next))
	if len(rest) == 0 {
		return nil, err
	}
	return append(rest, s.caseOf(zone, set, next)), nil
}

// nextName is the target of a CNAME or an alias, and empty for any other set.
func nextName(set hostedzone.Set) string {
	switch {
	case set.AliasTarget != nil:
		return hostedzone.Tidy(aws.ToString(set.AliasTarget.DNSName))
	case set.Type == types.RRTypeCname && len(set.ResourceRecords) > 0:
		return hostedzone.Values(set)[0]
	}
	return ""
}

func (s forwardSearch) caseOf(zone hostedzone.Zone, set hostedzone.Set, value string) *recordCase {
	record := &Record{
		Zone: zone.ID, Value: value, Set: set,
		controller: controllerOf(zone), keep: hostedzone.Keeps(s.keep, hostedzone.KeyOf(set), value),
	}
	return &recordCase{Work: s.pointer.Work, Ref: record.Lead().Ref, Entry: record, Owner: s.pointer.Owner}
}

// findFilledRanges looks for PTR records that were written in advance, for whichever machine gets the address.
// Route 53 dates no record, so only their neighbours show that.
func findFilledRanges(ctx context.Context, zones map[string]hostedzone.Zone, cases []*recordCase) {
	pointers := slices.DeleteFunc(cases, func(c *recordCase) bool {
		return !c.Entry.isPointer() || !c.Entry.target().IP.Is4() ||
			hostedzone.KeyOf(c.Entry.Set).Name == zones[c.Entry.Zone].Name
	})
	for _, inZone := range byZone(pointers) {
		for _, neighbours := range lists.Groups(inZone, parentName) {
			sets, err := zones[inZone[0].Entry.Zone].Under(ctx, parentName(neighbours[0]))
			written := map[netip.Addr]bool{}
			for _, set := range sets {
				written[hostedzone.Target(hostedzone.KeyOf(set), "").IP] = true
			}
			for _, c := range neighbours {
				block := netip.PrefixFrom(c.Entry.target().IP, filledBits).Masked()
				if c.Err = err; isFilled(block, written) {
					c.Entry.controller = "every usable address in " + block.String() + " has a PTR record, as if filled in advance"
				}
			}
		}
	}
}

func parentName(c *recordCase) string {
	_, parent, _ := strings.Cut(hostedzone.KeyOf(c.Entry.Set).Name, ".")
	return parent
}

func isFilled(block netip.Prefix, written map[netip.Addr]bool) bool {
	for i, ip := 0, block.Addr(); block.Contains(ip.Next()); i, ip = i+1, ip.Next() {
		if i >= reservedAtStart && !written[ip] {
			return false
		}
	}
	return true
}
