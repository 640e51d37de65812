package chefapi

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"regexp"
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
	// Provisioned is the instance that chef-provisioning made for it, from its normal attributes.
	Provisioned string
	// Hostnames are its short and full host names, and LocalHostname is the one that EC2 gave it.
	Hostnames     []string
	LocalHostname string
	// Converged is set if it has attributes that only a run writes.
	Converged bool
	// CheckedIn is the start of its last saved run, by its own clock.
	CheckedIn time.Time
	// Keep is set by the tag sexton:keep.
	Keep bool
	// Saved is the node as JSON, less its automatic attributes.
	Saved []byte
	// Digest differs after any change to the node.
	Digest string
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
type wireNode struct {
	savedNode
	Automatic attributes `json:"automatic"`
}

// attributes is one level of a node. It is not a struct, whose field for "tags"
// would also match "Tags" and lose to whichever came last.
type attributes map[string]view

func attributesOf(value []byte) attributes {
	var level attributes
	_ = json.Unmarshal(value, &level) // anything but an object has none
	return level
}

// view is a JSON value that shares the bytes it was decoded from, since a node can take megabytes.
type view []byte

func (v *view) UnmarshalJSON(data []byte) error {
	*v = data
	return nil
}

// text follows a path, any part of which can be missing, null or of another type.
func (a attributes) text(key string, deeper ...string) loose {
	value := a[key]
	for _, key := range deeper {
		value = attributesOf(value)[key]
	}
	var text loose
	_ = text.UnmarshalJSON(value) // it takes anything
	return text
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
	automatic, normal := w.Automatic, attributesOf(w.Normal)
	defaults, overrides := attributesOf(w.Default), attributesOf(w.Override)
	ec2 := attributesOf(automatic["ec2"])
	node := &Node{
		Name:          w.Name,
		InstanceID:    string(ec2.text("instance_id")),
		Account:       accountOf(ec2.text("account_id"), ec2["network_interfaces_macs"]),
		Region:        regionOf(ec2.text("region"), ec2.text("placement_availability_zone")),
		Provisioned:   string(normal.text("chef_provisioning", "reference", "instance_id")),
		LocalHostname: string(ec2.text("local_hostname")),
		Converged:     len(automatic)+len(defaults)+len(overrides) > 0,
		CheckedIn:     automatic.text("ohai_time").time(),
		Keep: slices.ContainsFunc([]attributes{automatic, normal, defaults, overrides}, func(level attributes) bool {
			return level.text("tags").keep()
		}),
	}
	for _, key := range []string{"hostname", "fqdn", "machinename"} {
		if name := automatic.text(key); name != "" {
			node.Hostnames = append(node.Hostnames, string(name))
		}
	}
	node.Saved, _ = json.Marshal(w.savedNode)
	return node
}

// accountOf falls back on the owner of the network interfaces, which is all that
// ohai recorded before 2017. Interfaces of several owners prove nothing.
func accountOf(account loose, interfaces view) string {
	if account != "" {
		return string(account)
	}
	for _, nic := range attributesOf(interfaces) {
		owner := attributesOf(nic).text("owner_id")
		if account != "" && owner != "" && owner != account {
			return ""
		}
		account = cmp.Or(owner, account)
	}
	return string(account)
}

// A Local Zone, such as us-west-2-lax-1a, has more than a letter after its region.
var regionInZone = regexp.MustCompile(`^[a-z]+(-[a-z]+)+-[0-9]+`)

// regionOf falls back on the zone, for the same old ohai.
func regionOf(region, zone loose) string {
	return cmp.Or(string(region), regionInZone.FindString(string(zone)))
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
	node, _, err := o.nodeCall(ctx, http.MethodGet, name, "")
	return node, err
}

// DeleteNode deletes a node, and returns it as it was at that moment, with its whole body.
// Both are nil if it was already gone, or had the expected digest and so is not worth decoding again.
func (o *Organization) DeleteNode(ctx context.Context, name, expected string) (*Node, []byte, error) {
	return o.nodeCall(ctx, http.MethodDelete, name, expected)
}

func (o *Organization) nodeCall(ctx context.Context, method, name, expected string) (*Node, []byte, error) {
	path, err := objectPath(Nodes, name)
	if err != nil {
		return nil, nil, err
	}
	ctx, release := Holding(ctx)
	defer release()
	req := request{method: method, path: path, about: name}
	body, err := o.do(ctx, req)
	if gone, err := o.absent(ctx, err); gone || err != nil {
		return nil, nil, err
	}
	digest := fmt.Sprintf("%x", sha256.Sum256(bytes.TrimSpace(body)))
	if digest == expected {
		return nil, nil, nil
	}
	wire, err := decode[wireNode](o, req, body)
	if err != nil {
		return nil, nil, err
	}
	if wire.Name != name {
		return nil, nil, o.untrusted(req, "that node")
	}
	node := wire.node()
	node.Digest = digest
	return node, body, nil
}

// CreateNode makes a node from its JSON. It never overwrites one: see ErrExists.
func (o *Organization) CreateNode(ctx context.Context, body []byte) error {
	return o.create(ctx, "nodes", body)
}
