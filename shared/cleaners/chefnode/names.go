package chefnode

import (
	"context"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/sexton/sexton/shared/cleanup/fanout"
	"github.com/sexton/sexton/shared/clients/instance"
)

const (
	// selective is how many literal characters are worth having in a filter's pattern.
	selective = 6
	// maxPattern leaves room for two wildcards in the 255 characters of a filter's value.
	maxPattern = 253
)

// host is a name in lower case, split at its first dot.
type host struct {
	label, domain string
	// address is set if the label spells one.
	address netip.Addr
}

// Windows writes the address in hex, to fit the 15 characters of a NetBIOS name.
var hexAddress = regexp.MustCompile(`^ip-([0-9a-f]{8})$`)

func parseHost(name string) host {
	name = strings.ToLower(name)
	var h host
	h.label, h.domain, _ = strings.Cut(strings.TrimSuffix(name, "."), ".")
	if h.label == "" || NamedInstance(h.domain) != "" {
		// In web.i-0123abcd it is what follows the dot that tells machines apart.
		return host{label: name}
	}
	if m := hexAddress.FindStringSubmatch(h.label); m != nil {
		n, _ := strconv.ParseUint(m[1], 16, 32)
		h.address = netip.AddrFrom4([4]byte{byte(n >> 24), byte(n >> 16), byte(n >> 8), byte(n)}) //nolint:gosec // octets
	} else if prefix, octets, _ := strings.Cut(h.label, "-"); prefix == "ip" || prefix == "ec2" {
		h.address, _ = netip.ParseAddr(strings.ReplaceAll(octets, "-", ".")) // zero for any other name
	}
	return h
}

// is compares two names. A VPC's DHCP options can give a machine another domain
// than EC2 shows, so that counts for nothing where the label is an address.
func (h host) is(other host) bool {
	if h.address.Is4() {
		return h.address == other.address && h.public() == other.public()
	}
	return h.label != "" && h.label == other.label && (h.domain == "" || other.domain == "" || h.domain == other.domain)
}

func (h host) public() bool { return strings.HasPrefix(h.label, "ec2-") }

func sameHost(a, b string) bool { return parseHost(a).is(parseHost(b)) }

// spellings are pieces of text, one of which is in every name that is this host.
func (h host) spellings() []string {
	if !h.address.Is4() {
		return []string{h.label[:min(len(h.label), maxPattern)]}
	}
	octets := strings.ReplaceAll(h.address.String(), ".", "-")
	return []string{"-" + octets, fmt.Sprintf("ip-%x", h.address.AsSlice())}
}

// anyCase returns at most limit filter values, or one, which between them match
// every tag that holds the label in any letter case. EC2's filters heed case, so
// a letter is either spelt both ways, which doubles the values, or left to "?".
func anyCase(label string, limit int) []string {
	literals := len(slices.DeleteFunc([]rune(label), unicode.IsLetter))
	patterns := []string{"*"}
	for _, r := range slices.Backward([]rune(label)) {
		forms := []rune{r}
		if unicode.IsLetter(r) {
			forms = []rune{'?'}
			if literals < selective && 2*len(patterns) <= limit {
				forms, literals = []rune{r, unicode.ToUpper(r)}, literals+1
			}
		}
		var longer []string
		for _, form := range forms {
			for _, rest := range patterns {
				longer = append(longer, string(form)+rest)
			}
		}
		patterns = longer
	}
	for i := range patterns {
		patterns[i] = "*" + patterns[i] // a tag may have stray spaces
	}
	return patterns
}

// findClaimants gives each candidate a live instance that goes by its name, if there is one.
func (c *Cleaner) findClaimants(ctx context.Context, candidates []*candidate) error {
	hosts := make([]host, len(candidates))
	var tagValues, dnsNames, addresses, publicNames []string
	for i, s := range candidates {
		h := parseHost(s.name)
		hosts[i] = h
		spellings := h.spellings()
		for _, text := range spellings {
			tagValues = append(tagValues, anyCase(text, instance.MaxFilterValues/len(candidates)/len(spellings))...)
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
		found  []instance.Instance
	}
	queries := []*query{
		{filter: "private-dns-name", values: dnsNames},
		{filter: "private-ip-address", values: addresses},
		{filter: "dns-name", values: publicNames},
	}
	for _, key := range slices.Compact([]string{"Name", c.Settings.NameTag}) {
		queries = append(queries, &query{filter: "tag:" + key, values: tagValues})
	}
	err := fanout.All(c.Parallel, queries, func(q *query) (err error) {
		q.found, err = instance.Unterminated(ctx, c.EC2, q.filter, q.values...)
		return err
	})
	for _, q := range queries {
		for _, inst := range q.found {
			c.claim(inst, candidates, hosts)
		}
	}
	return err
}

func (c *Cleaner) claim(inst instance.Instance, candidates []*candidate, hosts []host) {
	if !c.lives(inst) {
		return
	}
	tags := c.labelsOf(inst)
	byAddress := "ip-" + strings.ReplaceAll(inst.PrivateIP, ".", "-")
	for _, name := range []string{tags.Node, tags.Name, inst.PrivateDNS, inst.PublicDNS, byAddress} {
		claimed := parseHost(name)
		for i, s := range candidates {
			if s.claimant.ID == "" && hosts[i].is(claimed) {
				s.claimant = inst
			}
		}
	}
}

// lives counts an instance that is shutting down for as long as its own node would be left alone.
func (c *Cleaner) lives(inst instance.Instance) bool {
	return inst.State.Alive() || inst.State == instance.ShuttingDown && !c.Settings.AtShuttingDown
}
