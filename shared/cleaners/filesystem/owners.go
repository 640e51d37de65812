package filesystem

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/lists"
	"github.com/sexton/sexton/shared/clients/instance"
)

const (
	ownedByTag    = "sexton:owned-by"
	deleteDataTag = "sexton:delete-data"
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

// filter matches every member of a fleet or cluster, and perhaps more.
func (o owner) filter() types.Filter {
	if o.value == "" {
		return instance.Filter("tag-key", instance.Literal(o.key))
	}
	return instance.Filter("tag:"+o.key, "*"+o.value+"*") // the wildcards let stray spaces through
}

// claim is what a resource's tags say about its owners.
type claim struct {
	owners []owner
	// unreadable is why the tag cannot be read, and elsewhere an owner's ARN in
	// another account or region. With either there are no owners.
	unreadable error
	elsewhere  string
	// unlisted is set when only clusters own it, and SEXTON_EFS_CLUSTER_NAMES leaves one
	// of them out. It is then no target, but its owners still hold its file system.
	unlisted bool
}

// namesOwners reports whether the tags say anything about owners.
func (c claim) namesOwners() bool {
	return len(c.owners) > 0 || c.unreadable != nil || c.elsewhere != ""
}

// claimed reports whether the resource is Sexton's to judge.
func (c claim) claimed() bool { return c.namesOwners() && !c.unlisted }

func claimOf(tags cleanup.Tags, resourceARN string, s Settings) claim {
	var c claim
	value, tagged := tags[ownedByTag]
	if tagged {
		if c.owners, c.unreadable = parseOwners(value); c.unreadable != nil {
			return c
		}
		if foreign := foreignARN(value, resourceARN); foreign != "" {
			return claim{elsewhere: foreign}
		}
	}
	if s.Clusters == ClustersDependents || s.Clusters == ClustersAll {
		for _, cluster := range clustersOf(tags) {
			c.owners, c.unlisted = append(c.owners, cluster), c.unlisted || !tagged && !s.covers(cluster)
		}
	}
	return c
}

// foreignARN returns the first owner that is not where the resource is.
func foreignARN(value, resourceARN string) string {
	if _, isTag := cutTagPrefix(value); isTag {
		return ""
	}
	home, _ := arn.Parse(resourceARN) // without one, no ARN is known to be here
	for _, word := range ownerWords(value) {
		a, err := arn.Parse(word)
		if err == nil && (a.Partition != home.Partition || a.Region != home.Region || a.AccountID != home.AccountID) {
			return word
		}
	}
	return ""
}

func cutTagPrefix(value string) (rest string, found bool) {
	const prefix = "tag:"
	if value = strings.TrimSpace(value); len(value) >= len(prefix) && strings.EqualFold(value[:len(prefix)], prefix) {
		return value[len(prefix):], true
	}
	return value, false
}

func ownerWords(value string) []string {
	return strings.FieldsFunc(value, func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) })
}

// instanceID reads an instance's ID or whole ARN.
func instanceID(word string) (id string, valid bool) {
	if a, err := arn.Parse(word); err == nil && a.Service == "ec2" && strings.HasPrefix(a.Resource, "instance/") {
		word = strings.TrimPrefix(a.Resource, "instance/")
	}
	return word, cleanup.ValidInstanceID(word)
}

// parseOwners refuses the whole value if any part is unclear: the part it
// skipped could be the owner that lives.
func parseOwners(value string) ([]owner, error) {
	if rest, isTag := cutTagPrefix(value); isTag {
		return parseTagOwner(rest)
	}
	var ids []string
	for _, word := range ownerWords(value) {
		id, valid := instanceID(word)
		if !valid {
			return nil, fmt.Errorf("%.80q is not an instance ID", word)
		}
		ids = append(ids, id)
	}
	if len(ids) == 0 {
		return nil, errors.New("it is empty")
	}
	slices.Sort(ids)
	return lists.Map(slices.Compact(ids), func(id string) owner { return owner{id: id} }), nil
}

var secondTag = regexp.MustCompile(`(?i)[\s,;]tag:`)

func parseTagOwner(text string) ([]owner, error) {
	key, value, hasValue := strings.Cut(text, "=")
	o := owner{key: strings.TrimSpace(key), value: strings.TrimSpace(value)}
	switch {
	case o.key == "", hasValue && o.value == "":
		return nil, errors.New("tag: needs KEY or KEY=VALUE")
	case strings.ContainsAny(text, `*?\`):
		return nil, errors.New("tag: takes no wildcards")
	case secondTag.MatchString(text), namesInstance(text):
		return nil, errors.New("tag: cannot be combined with other owners")
	}
	return []owner{o}, nil
}

// namesInstance reports whether an instance's ID or ARN follows the first word.
func namesInstance(text string) bool {
	words := ownerWords(text)
	return len(words) > 1 && slices.ContainsFunc(words[1:], func(word string) bool {
		_, valid := instanceID(word)
		return valid
	})
}
