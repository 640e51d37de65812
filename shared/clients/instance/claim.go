package instance

import (
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// Claims finds the live instances that go by given names.
type Claims struct {
	API API
	// Tags are the keys of the tags that name an instance.
	Tags []string
	// Lives says which of the unterminated instances count.
	Lives    func(Instance) bool
	Parallel int
}

// Find returns, for each name, an instance that claims it, or the zero Instance.
func (c Claims) Find(ctx context.Context, names []string) ([]Instance, error) {
	hosts := make([]Host, len(names))
	var tagValues, dnsNames, addresses, publicNames []string
	for i, name := range names {
		h := ParseHost(name)
		hosts[i] = h
		spellings := h.spellings()
		for _, text := range spellings {
			tagValues = append(tagValues, anyCase(text, MaxFilterValues/len(names)/len(spellings))...)
		}
		switch {
		case !h.address.Is4():
			dnsNames = append(dnsNames, spellings[0], spellings[0]+".*")
		case h.public():
			publicNames = append(publicNames, h.label+".*")
		default:
			// An instance whose DNS name is made from its ID still has the address.
			dnsNames, addresses = append(dnsNames, "ip"+spellings[0]+".*"), append(addresses, h.address.String())
		}
	}
	queries := []types.Filter{
		Filter("private-dns-name", dnsNames...),
		Filter("private-ip-address", addresses...),
		Filter("dns-name", publicNames...),
	}
	for _, key := range slices.Compact(slices.Clone(c.Tags)) {
		queries = append(queries, Filter("tag:"+key, tagValues...))
	}
	found, err := MatchingAny(ctx, c.API, c.Parallel, queries...)
	claimants := make([]Instance, len(names))
	for _, inst := range found {
		if c.Lives(inst) {
			c.claim(inst, hosts, claimants)
		}
	}
	return claimants, err
}

func (c Claims) claim(inst Instance, hosts []Host, claimants []Instance) {
	names := []string{inst.PrivateDNS, inst.PublicDNS, "ip-" + strings.ReplaceAll(inst.PrivateIP, ".", "-")}
	for _, key := range c.Tags {
		names = append(names, strings.TrimSpace(inst.Tags[key]))
	}
	for _, name := range names {
		claimed := ParseHost(name)
		for i, h := range hosts {
			if claimants[i].ID == "" && h.Is(claimed) {
				claimants[i] = inst
			}
		}
	}
}
