package puppetapi

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sexton/sexton/shared/cleanup/lists"
)

// Node is PuppetDB's record of a certname. It is an alias for the same reason as Certificate.
type Node = struct {
	// Active is false once it is deactivated or has expired.
	Active bool `json:"active"`
	// LastRun is the time of its latest facts, catalog or report.
	LastRun time.Time `json:"lastRun,omitzero"`
	// Instance is the pp_instance_id of the certificate that it last ran with. That moves with the key.
	Instance string `json:"instance,omitempty"`
	// RanOn is the instance that its last facts name. It is empty if they have none of EC2's.
	RanOn string `json:"ranOn,omitempty"`
}

// anyState makes a query include deactivated and expired nodes, which PuppetDB otherwise leaves out without a word.
const anyState = `["=","node_state","any"]`

func is(field, value string) string { return `["=","` + field + `",` + strconv.Quote(value) + `]` }

func both(conditions ...string) string { return `["and",` + strings.Join(conditions, ",") + `]` }

func either(conditions ...string) string {
	if len(conditions) == 1 {
		return conditions[0]
	}
	return `["or",` + strings.Join(conditions, ",") + `]`
}

// query returns the rows of one of PuppetDB's entities, or none if there is no PuppetDB.
func query[Row any](ctx context.Context, db service, entity string, parameters url.Values) (rows []Row, err error) {
	if db.url == "" {
		return nil, nil
	}
	r := request{db, http.MethodGet, "/pdb/query/v4/" + entity + "?" + parameters.Encode(), nil}
	err = each(ctx, r, func(row Row) { rows = append(rows, row) })
	return rows, err
}

// Node returns a node, active or not, or nil if PuppetDB says that it knows none, or if there is no PuppetDB.
func (c *Client) Node(ctx context.Context, name string) (*Node, error) {
	node, hasFacts, err := c.activity(ctx, name)
	if err != nil || !hasFacts {
		return node, err
	}
	facts, err := c.inventory(ctx, both(is("certname", name), anyState))
	if err != nil {
		return nil, err
	}
	if len(facts) != 1 {
		return nil, c.nodeRequest(name).untrusted("the node has facts, and the inventory lacks them")
	}
	node.Instance, node.RanOn = facts[0].Instance, facts[0].RanOn
	return node, nil
}

// Activity is Node with only Active and LastRun, which saves the call for its facts.
func (c *Client) Activity(ctx context.Context, name string) (*Node, error) {
	node, _, err := c.activity(ctx, name)
	return node, err
}

func (c *Client) nodeRequest(name string) request {
	return request{c.db, http.MethodGet, "/pdb/query/v4/nodes/" + name, nil}
}

func (c *Client) activity(ctx context.Context, name string) (node *Node, hasFacts bool, err error) {
	if c.db.url == "" {
		return nil, false, nil
	}
	r, err := c.nodeRequest(name).do(ctx)
	if err != nil {
		return nil, false, err
	}
	var found struct {
		Certname, Error      string
		Deactivated, Expired time.Time
		Facts                time.Time `json:"facts_timestamp"`
		Catalog              time.Time `json:"catalog_timestamp"`
		Report               time.Time `json:"report_timestamp"`
	}
	switch readable := json.Unmarshal(r.text, &found) == nil; {
	case readable && r.status == http.StatusNotFound && slices.Contains(strings.Fields(found.Error), name):
		return nil, false, nil
	case !readable || r.status != http.StatusOK || found.Certname != name:
		return nil, false, r.unexpected()
	}
	return &Node{
		Active:  found.Deactivated.IsZero() && found.Expired.IsZero(),
		LastRun: slices.MaxFunc([]time.Time{found.Facts, found.Catalog, found.Report}, time.Time.Compare),
	}, !found.Facts.IsZero(), nil
}

// lastFacts is what Sexton needs of a node's facts.
type lastFacts struct {
	Certname string
	// The server copies trusted facts from the certificate, so an agent cannot make them up.
	Instance string `json:"trusted.extensions.pp_instance_id"`
	RanOn    string `json:"facts.ec2_metadata.instance-id"`
}

func (c *Client) inventory(ctx context.Context, condition string) ([]lastFacts, error) {
	const fields = `["certname","trusted.extensions.pp_instance_id","facts.ec2_metadata.instance-id"]`
	return query[lastFacts](ctx, c.db, "inventory", url.Values{"query": {`["extract",` + fields + `,` + condition + `]`}})
}

// activeNodes gives the pp_instance_id of each active node. Its map is never nil.
func (c *Client) activeNodes(ctx context.Context) (map[string]string, error) {
	rows, err := query[lastFacts](ctx, c.db, "inventory",
		url.Values{"query": {`["extract",["certname","trusted.extensions.pp_instance_id"]]`}})
	nodes := make(map[string]string, len(rows))
	for _, row := range rows {
		if Certificates.Valid(row.Certname) {
			nodes[row.Certname] = row.Instance
		}
	}
	return nodes, err
}

// NamesInQuery is how many of the longest certnames fit in a URL of 8 KB, which is where proxies stop.
const NamesInQuery = 10

// ServedBy names one node whose last facts came through another that has one of the certnames, as through a compiler.
// It is empty if there is none. It takes up to NamesInQuery.
func (c *Client) ServedBy(ctx context.Context, names ...string) (string, error) {
	condition := either(lists.Map(names, func(name string) string {
		return both(is("producer", name), `["not",`+is("certname", name)+`]`)
	})...)
	rows, err := query[struct{ Certname string }](ctx, c.db, "factsets",
		url.Values{"query": {`["extract",["certname"],` + condition + `]`}, "limit": {"1"}})
	if err != nil || len(rows) == 0 {
		return "", err
	}
	return rows[0].Certname, nil
}

// Servers gives a service of Puppet's own for each node whose last catalog runs one, such as puppetdb.
func (c *Client) Servers(ctx context.Context) (map[string]string, error) {
	condition := both(is("type", "Service"), `["~","title","^(pe-)?puppet(server|db)([.]service)?$"]`,
		`["=","exported",false]`, `["not",["=",["parameter","ensure"],"stopped"]]`, anyState)
	rows, err := query[struct{ Certname, Title string }](ctx, c.db, "resources",
		url.Values{"query": {`["extract",["certname","title"],` + condition + `]`}})
	services := map[string]string{}
	for _, row := range rows {
		services[row.Certname] = max(services[row.Certname], row.Title) // the rows have no order
	}
	return services, err
}

// LastHeard is when PuppetDB last received facts from any node, by its own clock. It is zero if it has none.
func (c *Client) LastHeard(ctx context.Context) (time.Time, error) {
	rows, err := query[struct{ Max time.Time }](ctx, c.db, "nodes",
		url.Values{"query": {`["extract",[["function","max","facts_timestamp"]],` + anyState + `]`}})
	if err != nil || len(rows) == 0 {
		return time.Time{}, err
	}
	return rows[0].Max, nil
}

// Deactivate asks PuppetDB to deactivate a node, and waits a little for that. PuppetDB
// ignores the command if it has anything newer than asOf, and does not say so.
func (c *Client) Deactivate(ctx context.Context, name string, asOf time.Time) error {
	stamp := asOf.UTC().Format("2006-01-02T15:04:05.000Z")
	parameters := url.Values{
		"command": {"deactivate_node"}, "version": {"3"}, "certname": {name},
		"producer-timestamp": {stamp}, "secondsToWaitForCompletion": {"5"},
	}
	body := map[string]string{"certname": name, "producer_timestamp": stamp}
	r, err := request{c.db, http.MethodPost, "/pdb/cmd/v1?" + parameters.Encode(), body}.do(ctx)
	if err != nil {
		return err
	}
	var queued struct{ UUID string }
	if r.status != http.StatusOK || json.Unmarshal(r.text, &queued) != nil || queued.UUID == "" {
		return r.unexpected()
	}
	return nil
}
