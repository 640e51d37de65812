package instance

import (
	"context"
	"slices"
	"strings"

	"github.com/sexton/sexton/shared/cleanup/fanout"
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
	type query struct {
		filter string
		values []string
		found  []Instance
	}
	queries := []*query{
		{filter: "private-dns-name", values: dnsNames},
		{filter: "private-ip-address", values: addresses},
		{filter: "dns-name", values: publicNames},
	}
	for _, key := range slices.Compact(slices.Clone(c.Tags)) {
		queries = append(queries, &query{filter: "tag:" + key, values: tagValues})
	}
	err := fanout.All(c.Parallel, queries, func(q *query) (err error) {
		q.found, err = Unterminated(ctx, c.API, q.filter, q.values...)
		return err
	})
	claimants := make([]Instance, len(names))
	for _, q := range queries {
		for _, inst := range q.found {
			if c.Lives(inst) {
				c.claim(inst, hosts, claimants)
			}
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
