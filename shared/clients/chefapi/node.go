package chefapi

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
)

// Node is what a node says about the machine that last saved it. Only automatic
// attributes count as that machine's word: anyone can set the others.
type Node struct {
	Name       string
	InstanceID string
	Account    string
	Region     string
	// Hostnames are its short and full host names.
	Hostnames []string
	// CheckedIn is the start of its last saved run, by its own clock.
	CheckedIn time.Time
	// Keep is set by the tag sexton:keep.
	Keep bool
	// Saved is the node as JSON, less its automatic attributes.
	Saved []byte
}

// savedNode is every field of a node but the automatic attributes.
type savedNode struct {
	Name        string          `json:"name"`
	Environment string          `json:"chef_environment,omitempty"`
	JSONClass   string          `json:"json_class,omitempty"`
	ChefType    string          `json:"chef_type,omitempty"`
	RunList     json.RawMessage `json:"run_list,omitempty"`
	PolicyName  string          `json:"policy_name,omitempty"`
	PolicyGroup string          `json:"policy_group,omitempty"`
	Normal      json.RawMessage `json:"normal,omitempty"`
	Default     json.RawMessage `json:"default,omitempty"`
	Override    json.RawMessage `json:"override,omitempty"`
}

// wireNode skips the bulk of the automatic attributes without keeping them.
// Any of those it does read can be missing, null or of another type.
type wireNode struct {
	savedNode
	Automatic struct {
		EC2      json.RawMessage `json:"ec2"`
		Hostname loose           `json:"hostname"`
		FQDN     loose           `json:"fqdn"`
		Machine  loose           `json:"machinename"`
		OhaiTime loose           `json:"ohai_time"`
		Tags     loose           `json:"tags"`
	} `json:"automatic"`
}

// loose is a string's value, the JSON text of any other value, or empty for null.
type loose string

func (l *loose) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) != nil {
		text = string(data)
	}
	*l = loose(strings.TrimSpace(text))
	return nil
}

func (l loose) time() time.Time {
	seconds, err := strconv.ParseFloat(string(l), 64)
	if err != nil || !(seconds > 0 && seconds < 1e11) {
		return time.Time{}
	}
	return time.UnixMilli(int64(math.Round(seconds * 1000))).UTC()
}

func (l loose) keep() bool {
	return strings.Contains(strings.ToLower(string(l)), cleanup.KeepTagKey)
}

func (w *wireNode) node() *Node {
	var ec2 struct {
		InstanceID loose `json:"instance_id"`
		Account    loose `json:"account_id"`
		Region     loose `json:"region"`
	}
	_ = json.Unmarshal(w.Automatic.EC2, &ec2) // anything but an object records nothing
	node := &Node{
		Name: w.Name, InstanceID: string(ec2.InstanceID), Account: string(ec2.Account), Region: string(ec2.Region),
		CheckedIn: w.Automatic.OhaiTime.time(),
		Keep: w.Automatic.Tags.keep() || slices.ContainsFunc([]json.RawMessage{
			w.Normal, w.Default, w.Override,
		}, hasKeepTag),
	}
	for _, name := range []loose{w.Automatic.Hostname, w.Automatic.FQDN, w.Automatic.Machine} {
		if name != "" {
			node.Hostnames = append(node.Hostnames, string(name))
		}
	}
	node.Saved, _ = json.Marshal(w.savedNode)
	return node
}

func hasKeepTag(attributes json.RawMessage) bool {
	// Not a struct, whose field would also match "Tags" and lose to whichever came last.
	var level map[string]json.RawMessage
	_ = json.Unmarshal(attributes, &level) // anything but an object has no tags
	return loose(level["tags"]).keep()
}

// objectPath is the only way that a name enters a path.
func objectPath(t cleanup.ResourceType, name string) (string, error) {
	if _, err := t.Ref(name); err != nil {
		return "", cleanup.Permanent(cleanup.MalformedID, "%w", err)
	}
	return string(t.Kind) + "s/" + name, nil
}

// Node returns the node of that name, or nil if there is none.
func (o *Organization) Node(ctx context.Context, name string) (*Node, error) {
	node, _, err := o.nodeCall(ctx, http.MethodGet, name)
	return node, err
}

// DeleteNode deletes a node, and returns it as it was at that moment, with its
// whole body. Both are nil if it was already gone.
func (o *Organization) DeleteNode(ctx context.Context, name string) (*Node, []byte, error) {
	return o.nodeCall(ctx, http.MethodDelete, name)
}

func (o *Organization) nodeCall(ctx context.Context, method, name string) (*Node, []byte, error) {
	path, err := objectPath(Nodes, name)
	if err != nil {
		return nil, nil, err
	}
	req := request{method: method, path: path}
	wire, body, err := call[wireNode](ctx, o, req)
	if gone, err := o.absent(ctx, err); gone || err != nil {
		return nil, nil, err
	}
	if wire.Name != name {
		return nil, nil, &cleanup.Failure{
			Reason: cleanup.BadReply, Err: fmt.Errorf("%s: the reply is not that node", o.describe(req)),
		}
	}
	return wire.node(), body, nil
}

// CreateNode makes a node from its JSON. It never overwrites one: see ErrExists.
func (o *Organization) CreateNode(ctx context.Context, body []byte) error {
	_, _, err := call[struct{}](ctx, o, request{method: http.MethodPost, path: "nodes", body: body})
	return err
}
