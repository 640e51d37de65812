package chefnode

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/fanout"
	"github.com/sexton/sexton/shared/clients/instance"
)

// The left edge keeps "ami-…" and "eni-…" out, and taking every hex digit keeps
// an 8-digit ID from matching the start of a longer one.
var idInName = regexp.MustCompile(`(?:^|[^A-Za-z0-9])(i-[0-9a-f]+)`)

// InstanceIDs returns the whole instance IDs in a node's name.
func InstanceIDs(name string) []string {
	var ids []string
	for _, m := range idInName.FindAllStringSubmatch(name, -1) {
		if cleanup.ValidInstanceID(m[1]) {
			ids = append(ids, m[1])
		}
	}
	return ids
}

// labels are an instance's tags that name it. They are saved, because a dead
// instance's tags vanish sooner than a Chef outage ends.
type labels struct {
	Node string `json:"node"`
	Name string `json:"name,omitempty"`
}

func labelsKey(instanceID string) cleanup.FactKey {
	return cleanup.FactKey{Subject: instanceID, Name: "name tag"}
}

func (c *Cleaner) labelsOf(inst instance.Instance) labels {
	return labels{Node: strings.TrimSpace(inst.Tags[c.Settings.NameTag]), Name: strings.TrimSpace(inst.Tags["Name"])}
}

// aliases are the names by which an instance could claim the candidate: its own
// and, where that is its machine's full host name, the short one.
func (s *candidate) aliases() []string {
	short := shortName(s.name)
	if short != "" && short != s.name && s.node != nil && slices.ContainsFunc(s.node.Hostnames, sameName(short)) {
		return []string{s.name, short}
	}
	return []string{s.name}
}

func sameName(name string) func(string) bool {
	return func(other string) bool { return strings.EqualFold(name, other) }
}

// spellings are the forms of its aliases to ask EC2 for, whose filters heed
// letter case. A replacement most likely spells it as the dead instance did.
func (s *candidate) spellings() []string {
	var all []string
	for _, alias := range s.aliases() {
		all = append(all, alias, strings.ToLower(alias), strings.ToUpper(alias), strings.ToUpper(alias[:1])+alias[1:])
		if sameName(alias)(s.labels.Name) {
			all = append(all, s.labels.Name)
		}
	}
	return all
}

// findClaimants gives each candidate a live instance that goes by its name, if there is one.
// One that is shutting down counts for as long as its own node would be left alone.
func (c *Cleaner) findClaimants(ctx context.Context, candidates []*candidate) error {
	// The wildcards let a tag with stray spaces, or a longer DNS name, through to
	// the exact comparison below. A filter's value has 255 characters at most.
	var tagValues, dnsNames []string
	for _, s := range candidates {
		for _, name := range s.spellings() {
			tagValues = append(tagValues, fmt.Sprintf("*%.253s*", name))
		}
		dnsNames = append(dnsNames, fmt.Sprintf("%.254s*", strings.ToLower(s.name)))
	}
	tagValues = slices.Compact(slices.Sorted(slices.Values(tagValues)))
	type query struct {
		filter string
		values []string
		found  []instance.Instance
	}
	queries := []*query{{filter: "private-dns-name", values: dnsNames}}
	for _, key := range slices.Compact([]string{"Name", c.Settings.NameTag}) {
		for values := range slices.Chunk(tagValues, instance.MaxFilterValues) {
			queries = append(queries, &query{filter: "tag:" + key, values: values})
		}
	}
	err := fanout.All(c.Parallel, queries, func(q *query) (err error) {
		q.found, err = instance.Unterminated(ctx, c.EC2, q.filter, q.values...)
		return err
	})
	claimant := map[string]string{}
	for _, q := range queries {
		for _, inst := range q.found {
			if inst.State.Alive() || inst.State == instance.ShuttingDown && !c.Settings.AtShuttingDown {
				l := c.labelsOf(inst)
				for _, name := range []string{l.Node, l.Name, inst.PrivateDNS, shortName(inst.PrivateDNS)} {
					claimant[strings.ToLower(name)] = inst.ID
				}
			}
		}
	}
	for _, s := range candidates {
		for _, alias := range s.aliases() {
			s.claimant = cmp.Or(s.claimant, claimant[strings.ToLower(alias)])
		}
	}
	return err
}

func shortName(host string) string {
	short, _, _ := strings.Cut(host, ".")
	return short
}
