package fakechef

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
	"github.com/sexton/sexton/shared/testkit/sandbox/internal/ids"
)

// object is a JSON object. Node attributes have no fixed shape.
type object = map[string]any

// Node describes a node. An empty field is left out of its attributes, so a
// Node with only a name is what a failed bootstrap leaves.
type Node struct {
	Name, Environment string
	RunList, Tags     []string
	// InstanceID, Account and Region go under automatic.ec2. With an InstanceID
	// the other two default to the sandbox's own.
	InstanceID, Account, Region string
	Hostname, FQDN              string
	// LocalHostname is the name that EC2 gave the instance. Empty means that the
	// machine has kept that name as its own.
	LocalHostname string
	// CheckedIn is ohai_time.
	CheckedIn time.Time
	// Automatic and Normal are further attributes. Their top-level keys win.
	Automatic, Normal map[string]any
	// Padding adds about this many bytes of automatic attributes, which are
	// shared between nodes and are not indexed.
	Padding int
}

type node struct {
	name    string
	id      int
	body    []byte
	padding int
	acl     acl
}

// PutNode creates a node, or saves over it as a chef-client run does.
func (o *Org) PutNode(n Node) {
	doc := parseObject(must(json.Marshal(n.document())))
	defer o.model.lock()()
	o.saveNode(n.Name, doc, n.Name).padding = n.Padding
}

// PutNodeJSON saves a node as knife does, from its whole text.
func (o *Org) PutNodeJSON(name, body string) {
	defer o.model.lock()()
	o.saveNode(name, parseObject([]byte(body)), name)
}

// Bootstrap registers a healthy machine: a client, and a node that records the
// instance, is named after its own host and has just checked in.
func (o *Org) Bootstrap(name, instanceID string) { o.BootstrapIn(ids.Home, name, instanceID) }

// BootstrapIn is Bootstrap for a machine of any account and region.
func (o *Org) BootstrapIn(scope gate.Scope, name, instanceID string) {
	hostname, _, _ := strings.Cut(name, ".")
	o.PutClient(Client{Name: name})
	o.PutNode(Node{
		Name: name, InstanceID: instanceID, Account: scope.Account, Region: scope.Region,
		Hostname: hostname, FQDN: name, CheckedIn: o.model.now(),
	})
}

// CheckIn sets a node's ohai_time to now. It reports false if there is no such node.
func (o *Org) CheckIn(name string) bool {
	defer o.model.lock()()
	n, ok := o.nodes.Get(name)
	if ok {
		doc := parseObject(n.body)
		doc["automatic"] = merge(doc["automatic"], object{"ohai_time": epoch(o.model.now())})
		o.saveNode(name, doc, name)
	}
	return ok
}

func epoch(t time.Time) float64 { return float64(t.UnixMilli()) / 1000 }

func (n Node) document() object {
	automatic := object{}
	if n.InstanceID != "" {
		automatic["ec2"] = object{
			"instance_id": n.InstanceID, "account_id": cmp.Or(n.Account, ids.Account), "region": cmp.Or(n.Region, ids.Region),
			"local_hostname": cmp.Or(n.LocalHostname, n.FQDN, n.Hostname),
		}
	}
	if n.Hostname != "" {
		automatic["hostname"] = n.Hostname
	}
	if n.FQDN != "" {
		automatic["fqdn"] = n.FQDN
	}
	if !n.CheckedIn.IsZero() {
		automatic["ohai_time"] = epoch(n.CheckedIn)
	}
	maps.Copy(automatic, n.Automatic)
	normal := object{"tags": append([]string{}, n.Tags...)}
	maps.Copy(normal, n.Normal)
	return object{
		"name": n.Name, "chef_environment": cmp.Or(n.Environment, "_default"),
		"run_list": append([]string{}, n.RunList...), "automatic": automatic, "normal": normal,
	}
}

func (o *Org) saveNode(name string, given object, creator string) *node {
	doc := object{
		"chef_environment": "_default", "run_list": []any{}, "json_class": "Chef::Node", "chef_type": "node",
		"automatic": object{}, "normal": object{}, "default": object{}, "override": object{},
	}
	maps.Copy(doc, given)
	n, ok := o.nodes.Get(name)
	if !ok {
		o.created++
		n = &node{name: name, id: o.created, acl: acl{creator: creator}}
		o.nodes.Put(name, n)
	}
	n.body = must(json.Marshal(doc))
	o.indexes[nodeIndex].put(name, n.id, mergedView(doc), o.indexedAt())
	return n
}

// NodeJSON returns a node as GET gives it, or nil if there is none.
func (o *Org) NodeJSON(name string) []byte {
	defer o.model.lock()()
	if n, ok := o.nodes.Get(name); ok {
		return bytes.Join(n.parts(), nil)
	}
	return nil
}

// HasNode reports whether the node exists.
func (o *Org) HasNode(name string) bool {
	defer o.model.lock()()
	_, ok := o.nodes.Get(name)
	return ok
}

// NodeNames returns every node's name, oldest first.
func (o *Org) NodeNames() []string {
	defer o.model.lock()()
	var names []string
	for n := range o.nodes.Values() {
		names = append(names, n.name)
	}
	return names
}

// DeleteNode removes a node, if it exists. Its client stays.
func (o *Org) DeleteNode(name string) {
	defer o.model.lock()()
	o.removeNode(name)
}

func (o *Org) removeNode(name string) {
	o.nodes.Delete(name)
	o.indexes[nodeIndex].retire(name, o.indexedAt())
}

// parts returns the node's JSON in pieces, so that padding is never copied.
func (n *node) parts() [][]byte {
	// Keys are sorted, so the automatic attributes open the document.
	const opening = `{"automatic":{`
	rest, ok := bytes.CutPrefix(n.body, []byte(opening))
	if n.padding == 0 || !ok {
		return [][]byte{n.body}
	}
	parts := [][]byte{[]byte(opening), padding(n.padding)}
	if rest[0] != '}' {
		parts = append(parts, []byte(","))
	}
	return append(parts, rest)
}

var paddings sync.Map

// padding is a package list, like ohai's: many small values cost a JSON decoder
// far more than one long string would.
func padding(size int) []byte {
	if cached, ok := paddings.Load(size); ok {
		return cached.([]byte)
	}
	text := []byte(`"packages":{`)
	for i := 0; len(text) < size || i == 0; i++ {
		text = fmt.Appendf(text, `"package-%d":{"version":"1.%d.0-1","arch":"x86_64"},`, i, i%40)
	}
	text[len(text)-1] = '}'
	paddings.Store(size, text)
	return text
}

// parseObject returns nil for anything but a JSON object. Numbers keep their text.
func parseObject(data []byte) object {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var doc object
	if decoder.Decode(&doc) != nil {
		return nil
	}
	return doc
}

// mergedView is a node as search sees it, with no trace of the precedence levels.
func mergedView(doc object) object {
	view := object{}
	for _, level := range []string{"default", "normal", "override", "automatic"} {
		if attributes, ok := doc[level].(object); ok {
			view = merge(view, attributes)
		}
	}
	for _, key := range []string{"name", "chef_type", "chef_environment", "run_list"} {
		view[key] = doc[key]
	}
	return view
}

func merge(under any, over object) object {
	merged := object{}
	if base, ok := under.(object); ok {
		maps.Copy(merged, base)
	}
	for key, value := range over {
		if nested, ok := value.(object); ok {
			value = merge(merged[key], nested)
		}
		merged[key] = value
	}
	return merged
}
