package chefapi

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
)

// SearchWindow is the most rows that any search can reach.
const SearchWindow = 10000

// searchPage is small because the server loads each whole node, even for a partial search.
const searchPage = 200

// Hit is a row of a search. It shows merged attributes from an index that may
// be stale, so it is a lead and never proof.
type Hit struct {
	Name       string
	InstanceID string
	Account    string
	Region     string
	CheckedIn  time.Time
	// Provisioned is the instance that chef-provisioning made for the node.
	Provisioned string
}

// Hits is the answer to a search.
type Hits struct {
	Rows []Hit
	// Total is the server's count of matches. Some servers count only the rows they return.
	Total int
	// Full means that there are as many matches as the limit, or more, and that Rows has only some.
	Full bool
}

const hitFields = `{"name":["name"],"time":["ohai_time"],"id":["ec2","instance_id"],` +
	`"account":["ec2","account_id"],"interfaces":["ec2","network_interfaces_macs"],` +
	`"region":["ec2","region"],"zone":["ec2","placement_availability_zone"],` +
	`"provisioned":["chef_provisioning","reference","instance_id"]}`

type wireHits struct {
	Total *int `json:"total"`
	Rows  []struct {
		URL  string `json:"url"`
		Data struct {
			Name, Time, ID, Account, Region, Zone, Provisioned loose
			Interfaces                                         view
		} `json:"data"`
	} `json:"rows"`
}

// Search finds nodes or clients. The query must be built from validated names and IDs.
func (o *Organization) Search(ctx context.Context, index cleanup.Kind, query string, limit int) (Hits, error) {
	hits, err := o.searchRows(ctx, index, query, 0, min(limit, searchPage))
	if err == nil && hits.Total == searchPage && limit > searchPage {
		// It may be a server that counts by the page. Those do not page in a stable order either.
		hits, err = o.searchRows(ctx, index, query, 0, limit)
	} else {
		// A short page is not the end: the count includes objects that have been deleted.
		for start := searchPage; err == nil && start < hits.Total && hits.Total < limit; start += searchPage {
			var page Hits
			page, err = o.searchRows(ctx, index, query, start, searchPage)
			hits.Rows = append(hits.Rows, page.Rows...)
		}
	}
	if err != nil {
		return Hits{}, err
	}
	hits.Full = hits.Total >= limit
	return hits, nil
}

func (o *Organization) searchRows(
	ctx context.Context, index cleanup.Kind, query string, start, rows int,
) (Hits, error) {
	req := request{
		method: http.MethodPost, path: "search/" + string(index), body: []byte(hitFields),
		query: url.Values{"q": {query}, "rows": {strconv.Itoa(rows)}, "start": {strconv.Itoa(start)}}.Encode(),
	}
	wire, _, err := call[wireHits](ctx, o, req)
	if err != nil {
		return Hits{}, err
	}
	if wire.Total == nil {
		return Hits{}, o.untrusted(req, "a search result")
	}
	hits := Hits{Rows: make([]Hit, len(wire.Rows)), Total: max(*wire.Total, len(wire.Rows))}
	for i, row := range wire.Rows {
		d := row.Data
		hits.Rows[i] = Hit{
			Name: string(d.Name), InstanceID: string(d.ID), Provisioned: string(d.Provisioned), CheckedIn: d.Time.time(),
			Account: accountOf(d.Account, d.Interfaces), Region: regionOf(d.Region, d.Zone),
		}
		// An attribute called "name" can shadow the object's own, which its URL still gives.
		if row.URL != "" {
			hits.Rows[i].Name = row.URL[strings.LastIndexByte(row.URL, '/')+1:]
			if name, err := url.PathUnescape(hits.Rows[i].Name); err == nil {
				hits.Rows[i].Name = name
			}
		}
		if hits.Rows[i].Name == "" {
			return Hits{}, o.untrusted(req, "a search result with the fields that were asked for")
		}
	}
	return hits, nil
}

// Names lists every node or client from the server's database, not its index, in order.
func (o *Organization) Names(ctx context.Context, kind cleanup.Kind) ([]string, error) {
	return o.list(ctx, request{method: http.MethodGet, path: string(kind) + "s"})
}
