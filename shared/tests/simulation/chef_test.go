package simulation

import (
	"context"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/awsapi"
	"github.com/sexton/sexton/shared/clients/chefapi"
	"github.com/sexton/sexton/shared/tests/simulation/truth"
)

const ownClient = "sexton"

// entry is a name in a Chef organization. The truth is the server's database.
type entry struct {
	*truth.Registration
	// indexedNode and indexedClient are what searches still show.
	indexedNode   *truth.Node
	indexedClient *truth.Client
	// vacated is called when its client has been deleted.
	vacated func()
}

// reindex lets the search index catch up with the entry's present state, in a while.
func (w *world) reindex(e *entry) {
	w.after(w.indexLag, func() { e.indexedNode, e.indexedClient = e.Node, e.Client })
}

// hugeNode does not compress to the size of a ledger item.
var hugeNode = sync.OnceValue(func() []byte {
	noise := make([]byte, maxItem+20<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise) // it cannot fail
	return []byte(`"` + base64.StdEncoding.EncodeToString(noise) + `"`)
})

func describeNode(name string, n *truth.Node) *chefapi.Node {
	if n == nil {
		return nil
	}
	node := &chefapi.Node{
		Name: name, Hostnames: []string{n.SavedBy.Hostname}, CheckedIn: n.CheckedIn, Keep: n.Keep, Saved: []byte(`{}`),
	}
	node.Digest = fmt.Sprint(n.SavedBy.ID, n.CheckedIn, n.Keep)
	if n.Huge {
		node.Saved = hugeNode()
	}
	if n.SavedBy.Records {
		node.InstanceID, node.Account, node.Region = n.SavedBy.ID, account, region
		if n.SavedBy.Foreign {
			node.Account = "210987654321"
		}
	}
	return node
}

// organization is a Chef organization as one invocation reaches it.
type organization struct {
	*invocation
	url string
}

func (o organization) URL() string  { return o.url }
func (o organization) Self() string { return ownClient }

// find returns an empty entry for a name that was never used.
func (o organization) find(name string) *entry {
	for _, e := range o.entries[o.url] {
		if e.Name == name {
			return e
		}
	}
	return &entry{Registration: &truth.Registration{}}
}

// matches reads the few forms of query that the cleaner sends.
func matches(query string, hit chefapi.Hit) bool {
	for clause := range strings.SplitSeq(query, " OR ") {
		field, pattern, _ := strings.Cut(clause, ":")
		text, wild := strings.CutSuffix(pattern, "*")
		switch {
		case clause == "*:*",
			field == "name" && strings.Contains(hit.Name, strings.TrimPrefix(text, "*")),
			field == "ec2_instance_id" && (hit.InstanceID == text || wild && strings.HasPrefix(hit.InstanceID, text)):
			return true
		}
	}
	return false
}

func (o organization) Search(
	ctx context.Context, index cleanup.Kind, query string, limit int,
) (hits chefapi.Hits, err error) {
	err = o.classified(ctx, reading("chef", "Search"), func(delivery) error {
		for _, e := range o.entries[o.url] {
			hit, indexed := chefapi.Hit{Name: e.Name}, e.indexedClient != nil
			if index == chefapi.NodeKind {
				if indexed = e.indexedNode != nil; indexed {
					node := describeNode(e.Name, e.indexedNode)
					hit.InstanceID, hit.Account, hit.Region, hit.CheckedIn = node.InstanceID, node.Account, node.Region, node.CheckedIn
				}
			}
			if !indexed || !matches(query, hit) {
				continue
			}
			if hits.Total++; len(hits.Rows) < limit {
				hits.Rows = append(hits.Rows, hit)
				if e.indexedNode != e.Node {
					o.tally["a stale search hit"]++
				}
			}
		}
		hits.Full = len(hits.Rows) == limit
		return nil
	})
	return unless(err, hits)
}

func (o organization) Names(ctx context.Context, kind cleanup.Kind) (names []string, err error) {
	err = o.classified(ctx, reading("chef", "Names"), func(delivery) error {
		for _, e := range o.entries[o.url] {
			if kind == chefapi.NodeKind && e.Node != nil || kind == chefapi.ClientKind && e.Client != nil {
				names = append(names, e.Name)
			}
		}
		slices.Sort(names)
		return nil
	})
	return unless(err, names)
}

func (o organization) Node(ctx context.Context, name string) (node *chefapi.Node, err error) {
	err = o.classified(ctx, reading("chef", "Node"), func(delivery) error {
		node = describeNode(name, o.find(name).Node)
		return nil
	})
	return unless(err, node)
}

func (o organization) Client(ctx context.Context, name string) (client *chefapi.Client, err error) {
	err = o.classified(ctx, reading("chef", "Client"), func(delivery) error {
		if c := o.find(name).Client; c != nil {
			client = &chefapi.Client{PublicKey: c.Key, Validator: c.Reserved && name != ownClient}
		}
		return nil
	})
	return unless(err, client)
}

func (o organization) DeleteClient(ctx context.Context, name string) (client *chefapi.Client, err error) {
	err = o.classified(ctx, deleting("chef", "DeleteClient"), func(d delivery) error {
		if e := o.find(name); e.Client != nil {
			client = &chefapi.Client{PublicKey: e.Client.Key}
			o.deleted("deletes a client", name)
			o.truth.DeletesClient(d.Call, e.Registration)
			e.Client = nil
			if o.reindex(e); e.vacated != nil {
				e.vacated()
			}
		}
		return nil
	})
	return unless(err, client)
}

// DeleteNode gives, as the node's body, its number among the deleted ones.
func (o organization) DeleteNode(ctx context.Context, name string) (node *chefapi.Node, body []byte, err error) {
	err = o.classified(ctx, deleting("chef", "DeleteNode"), func(d delivery) error {
		if e := o.find(name); e.Node != nil {
			o.deleted("deletes a node", name)
			o.truth.DeletesNode(d.Call, e.Registration, d.answered)
			node, body = describeNode(name, e.Node), fmt.Appendf(nil, "%s %d", name, len(o.deletedNodes))
			o.deletedNodes, e.Node = append(o.deletedNodes, e.Node), nil
			o.reindex(e)
		}
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	return node, body, nil
}

func (o organization) CreateNode(ctx context.Context, body []byte) error {
	name, number, _ := strings.Cut(string(body), " ")
	i, err := strconv.Atoi(number)
	if err != nil {
		return err
	}
	return o.restore(ctx, name, "node", func(e *entry) bool {
		vacant := e.Node == nil
		if vacant {
			e.Node = o.deletedNodes[i]
		}
		return vacant
	})
}

func (o organization) CreateClient(ctx context.Context, name string, client chefapi.Client) error {
	return o.restore(ctx, name, "client", func(e *entry) bool {
		vacant := e.Client == nil
		if vacant {
			e.Client = &truth.Client{Key: client.PublicKey}
		}
		return vacant
	})
}

func (o organization) restore(ctx context.Context, name, what string, create func(*entry) bool) error {
	exists := false
	err := o.classified(ctx, operation{service: "chef", name: "create " + what}, func(delivery) error {
		e := o.find(name)
		o.truth.Changing()
		o.note("%s: puts back the %s %s", o.Name, what, name)
		o.Restores(e.Registration, what)
		exists = !create(e)
		o.reindex(e)
		return nil
	})
	switch {
	case err != nil:
		o.RestoresFailed++
		o.Denied = o.Denied || awsapi.Is(err, "AccessDeniedException")
	case exists:
		return chefapi.ErrExists
	}
	return err
}

func (o organization) GrantNode(ctx context.Context, _ string) error {
	return o.classified(ctx, operation{service: "chef", name: "GrantNode"}, func(delivery) error { return nil })
}
