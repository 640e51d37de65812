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
)

// Node is PuppetDB's record of a certname. It is an alias for the same reason as Certificate.
type Node = struct {
	// Active is false once it is deactivated or has expired.
	Active bool `json:"active"`
	// LastRun is the time of its latest facts, catalog or report.
	LastRun time.Time `json:"lastRun,omitzero"`
	// Instance is the pp_instance_id of the certificate that it last ran with, if it is active.
	Instance string `json:"instance,omitempty"`
}

// Node returns a node, active or not, or nil if PuppetDB says that it knows none, or if there is no PuppetDB.
func (c *Client) Node(ctx context.Context, name string) (*Node, error) {
	if c.db.url == "" {
		return nil, nil
	}
	r, err := request{c.db, http.MethodGet, "/pdb/query/v4/nodes/" + name, nil}.do(ctx)
	if err != nil {
		return nil, err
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
		return nil, nil
	case !readable || r.status != http.StatusOK || found.Certname != name:
		return nil, r.unexpected()
	}
	node := &Node{
		Active:  found.Deactivated.IsZero() && found.Expired.IsZero(),
		LastRun: slices.MaxFunc([]time.Time{found.Facts, found.Catalog, found.Report}, time.Time.Compare),
	}
	if node.Active {
		instances, err := c.activeNodes(ctx, name)
		if err != nil {
			return nil, err
		}
		node.Instance = instances[name]
	}
	return node, nil
}

// activeNodes gives the pp_instance_id of each active node, or of just the one named. Its map is never nil.
// The server copies trusted facts from the certificate, so an agent cannot make them up.
func (c *Client) activeNodes(ctx context.Context, name string) (map[string]string, error) {
	nodes := map[string]string{}
	if c.db.url == "" {
		return nodes, nil
	}
	query := `["extract",["certname","trusted.extensions.pp_instance_id"]`
	if name != "" {
		query += `,["=","certname",` + strconv.Quote(name) + `]`
	}
	type row struct {
		Certname string
		Instance string `json:"trusted.extensions.pp_instance_id"`
	}
	r := request{c.db, http.MethodGet, "/pdb/query/v4/inventory?query=" + url.QueryEscape(query+"]"), nil}
	return nodes, each(ctx, r, func(found row) {
		if Certificates.Valid(found.Certname) {
			nodes[found.Certname] = found.Instance
		}
	})
}

// Deactivate asks PuppetDB to deactivate a node, and waits a little for that. PuppetDB
// ignores the command if it has anything newer than asOf, and does not say so.
func (c *Client) Deactivate(ctx context.Context, name string, asOf time.Time) error {
	stamp := asOf.UTC().Format("2006-01-02T15:04:05.000Z")
	query := url.Values{
		"command": {"deactivate_node"}, "version": {"3"}, "certname": {name},
		"producer-timestamp": {stamp}, "secondsToWaitForCompletion": {"5"},
	}
	body := map[string]string{"certname": name, "producer_timestamp": stamp}
	r, err := request{c.db, http.MethodPost, "/pdb/cmd/v1?" + query.Encode(), body}.do(ctx)
	if err != nil {
		return err
	}
	var queued struct{ UUID string }
	if r.status != http.StatusOK || json.Unmarshal(r.text, &queued) != nil || queued.UUID == "" {
		return r.unexpected()
	}
	return nil
}
