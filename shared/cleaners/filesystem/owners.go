package filesystem

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/sexton/sexton/shared/cleanup"
)

const (
	ownedByTag    = "sexton:owned-by"
	deleteDataTag = "sexton:delete-data"
	clusterPrefix = "kubernetes.io/cluster/"
)

// owner is one instance, or every instance with a tag.
type owner struct {
	id string

	key string
	// value is empty where any value counts.
	value string
	// cluster is set for an owner read from a Kubernetes tag.
	cluster bool
}

func (o owner) String() string {
	switch {
	case o.id != "":
		return o.id
	case o.value == "":
		return "tag:" + o.key
	}
	return "tag:" + o.key + "=" + o.value
}

// fleet owners can scale to zero and return, so they get the longer grace.
func (o owner) fleet() bool { return o.key != "" && !o.cluster }

func (o owner) includes(id string, tags cleanup.Tags) bool {
	if o.id != "" {
		return o.id == id
	}
	value, tagged := tags[o.key]
	return tagged && (o.value == "" || strings.TrimSpace(value) == o.value)
}

// ownersOf reads a resource's owners. With none and no error, it is not Sexton's.
func ownersOf(tags cleanup.Tags, clusters Clusters) ([]owner, error) {
	var owners []owner
	if value, tagged := tags[ownedByTag]; tagged {
		var err error
		if owners, err = parseOwners(value); err != nil {
			return nil, err
		}
	}
	if clusters == ClustersDependents || clusters == ClustersAll {
		for _, key := range slices.Sorted(maps.Keys(tags)) {
			if strings.HasPrefix(key, clusterPrefix) && strings.EqualFold(strings.TrimSpace(tags[key]), "owned") {
				owners = append(owners, owner{key: key, cluster: true})
			}
		}
	}
	return owners, nil
}

// parseOwners refuses the whole value if any part is unclear: the part it
// skipped could be the owner that lives.
func parseOwners(value string) ([]owner, error) {
	value = strings.TrimSpace(value)
	if len(value) >= len("tag:") && strings.EqualFold(value[:len("tag:")], "tag:") {
		return parseTagOwner(value[len("tag:"):])
	}
	var ids []string
	for _, word := range strings.FieldsFunc(value, func(r rune) bool {
		return r == ',' || r == ';' || unicode.IsSpace(r)
	}) {
		ref, err := cleanup.ParseRef(word, cleanup.Instances())
		if err != nil {
			return nil, fmt.Errorf("%.80q is not an instance ID", word)
		}
		ids = append(ids, ref.ID)
	}
	if len(ids) == 0 {
		return nil, errors.New("it is empty")
	}
	var owners []owner
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		owners = append(owners, owner{id: id})
	}
	return owners, nil
}

func parseTagOwner(text string) ([]owner, error) {
	key, value, hasValue := strings.Cut(text, "=")
	o := owner{key: strings.TrimSpace(key), value: strings.TrimSpace(value)}
	switch {
	case o.key == "", hasValue && o.value == "":
		return nil, errors.New("tag: needs KEY or KEY=VALUE")
	case strings.ContainsAny(text, `*?\`):
		return nil, errors.New("tag: takes no wildcards")
	case strings.Contains(strings.ToLower(text), " tag:"), strings.Contains(strings.ToLower(text), ",tag:"),
		namesInstance(text):
		return nil, errors.New("tag: cannot be combined with other owners")
	}
	return []owner{o}, nil
}

// namesInstance reports whether an instance ID follows the first word.
func namesInstance(text string) bool {
	words := strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	return len(words) > 1 && slices.ContainsFunc(words[1:], cleanup.ValidInstanceID)
}
