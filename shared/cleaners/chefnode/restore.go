package chefnode

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/chefapi"
)

// Deletion is a node and client that Sexton deleted, or had begun to.
type Deletion struct {
	Target   cleanup.Ref
	Instance string
	Time     time.Time
}

// Deletions picks each node's latest deletion out of a history, in order of
// name. One that was only begun counts, since a crash can hide its end.
func Deletions(history []cleanup.Decision) []Deletion {
	latest := map[cleanup.Ref]Deletion{}
	for _, d := range history {
		deleted := d.Outcome == cleanup.Cleaned || d.Reason == cleanup.Deleting
		if deleted && d.Target.Kind == chefapi.NodeKind && d.Target.Organization != "" &&
			!d.Time.Before(latest[d.Target].Time) {
			latest[d.Target] = Deletion{Target: d.Target, Instance: d.Instance, Time: d.Time}
		}
	}
	var deletions []Deletion
	for _, d := range latest {
		deletions = append(deletions, d)
	}
	slices.SortFunc(deletions, func(a, b Deletion) int {
		return cmp.Or(strings.Compare(a.Target.ID, b.Target.ID),
			strings.Compare(a.Target.Organization, b.Target.Organization))
	})
	return deletions
}

// Restoration is what a restore did, or got done before it failed.
type Restoration struct {
	CreatedNode, CreatedClient bool
	// NoKey means that the snapshot has no client that could be put back.
	NoKey bool
	// Commands are what a Chef admin must still run.
	Commands []string
}

// Restore puts back what a deletion took, with the node tagged sexton:keep. It
// overwrites nothing, so running it again finishes one that was cut short.
func (c *Cleaner) Restore(ctx context.Context, memory cleanup.Facts, d Deletion) (Restoration, error) {
	snapshot, err := LoadSnapshot(ctx, memory, d.Target, d.Instance)
	if err != nil {
		return Restoration{}, err
	}
	if snapshot == nil {
		return Restoration{},
			errors.New("the ledger has no snapshot of it: either that has expired, or the deletion never began")
	}
	org, err := c.Organization(ctx, d.Target.Organization)
	if err != nil {
		return Restoration{}, err
	}
	r := restore{
		org: org, name: d.Target.ID, snapshot: *snapshot, Restoration: Restoration{NoKey: snapshot.PublicKey == ""},
	}
	err = r.run(ctx)
	return r.Restoration, err
}

type restore struct {
	Restoration
	org      Organization
	name     string
	snapshot Snapshot
}

func (r *restore) run(ctx context.Context) error {
	hasClient, err := r.findClient(ctx)
	if err != nil {
		return err
	}
	// The node comes first, because its tag is what protects the client.
	if err := r.putNode(ctx); err != nil || r.NoKey {
		return err
	}
	if !hasClient {
		if err := r.putClient(ctx); err != nil {
			return err
		}
	}
	return r.grant(ctx)
}

// findClient refuses a name that a new machine has taken: that machine must
// not get the old one's run list.
func (r *restore) findClient(ctx context.Context) (bool, error) {
	client, err := r.org.Client(ctx, r.name)
	if client != nil &&
		(!r.snapshot.HadClient || strings.TrimSpace(client.PublicKey) != strings.TrimSpace(r.snapshot.PublicKey)) {
		return true, errors.New(
			"a client of that name has another key, so a new machine has registered; Sexton overwrites nothing")
	}
	return client != nil, err
}

func (r *restore) putNode(ctx context.Context) error {
	node, err := r.org.Node(ctx, r.name)
	if err != nil {
		return err
	}
	if node != nil {
		if !node.Keep {
			r.knife("tag create " + r.name + " " + cleanup.KeepTagKey)
		}
		return nil
	}
	body, err := keptNode(r.name, r.snapshot.Node)
	if err == nil {
		err = r.org.CreateNode(ctx, body)
	}
	r.CreatedNode = err == nil
	return err
}

func (r *restore) putClient(ctx context.Context) error {
	err := r.org.CreateClient(ctx, r.name, r.snapshot.client())
	if r.CreatedClient = err == nil; errors.Is(err, chefapi.ErrExists) {
		_, err = r.findClient(ctx)
	}
	return err
}

// grant leaves to an admin what the server refuses for good, or does not understand.
func (r *restore) grant(ctx context.Context) error {
	err := r.org.GrantNode(ctx, r.name)
	if err == nil {
		return nil
	}
	if failure := cleanup.Classify(err); failure.Permanent || failure.Reason == cleanup.BadReply {
		r.knife(chefapi.GrantArguments(r.name))
		return nil
	}
	return err
}

func (r *restore) knife(arguments string) {
	r.Commands = append(r.Commands, "knife "+arguments+" --server-url "+r.org.URL())
}

// keptNode adds the keep tag to a saved node, or to an empty one if only a
// client was saved. Every other value keeps its exact text.
func keptNode(name string, saved json.RawMessage) ([]byte, error) {
	type object = map[string]json.RawMessage
	node := object{"name": encode(name), "json_class": encode("Chef::Node"), "chef_type": encode("node")}
	var normal object
	if len(saved) > 0 && json.Unmarshal(saved, &node) != nil ||
		node["normal"] != nil && json.Unmarshal(node["normal"], &normal) != nil {
		return nil, cleanup.Permanent(cleanup.BadReply, "the snapshot of %s does not hold a node", name)
	}
	if normal == nil {
		normal = object{}
	}
	var tags []json.RawMessage
	if normal["tags"] != nil && json.Unmarshal(normal["tags"], &tags) != nil {
		tags = []json.RawMessage{normal["tags"]} // Chef too reads a lone value as a list of one
	}
	normal["tags"] = encode(append(tags, encode(cleanup.KeepTagKey)))
	node["normal"] = encode(normal)
	return encode(node), nil
}

func encode[T string | []json.RawMessage | map[string]json.RawMessage](value T) json.RawMessage {
	encoded, _ := json.Marshal(value) // its parts have just been decoded
	return encoded
}
