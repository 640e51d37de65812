package chefapi

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/sexton/sexton/shared/cleanup"
)

// DataBags lists the organization's data bags, in order.
func (o *Organization) DataBags(ctx context.Context) ([]string, error) {
	return o.list(ctx, request{method: http.MethodGet, path: "data"})
}

// DataBagItems lists the items of a bag, in order. A bag that is gone has none.
func (o *Organization) DataBagItems(ctx context.Context, bag string) ([]string, error) {
	req, err := dataRequest(bag)
	if err != nil {
		return nil, err
	}
	items, err := o.list(ctx, req)
	_, err = o.absent(ctx, err)
	return items, err
}

// DataBagItem returns the fields of an item, or nil if there is none.
func (o *Organization) DataBagItem(ctx context.Context, bag, item string) (map[string]json.RawMessage, error) {
	req, err := dataRequest(bag, item)
	if err != nil {
		return nil, err
	}
	fields, _, err := call[map[string]json.RawMessage](ctx, o, req)
	if gone, err := o.absent(ctx, err); gone || err != nil {
		return nil, err
	}
	if fields["id"] == nil {
		return nil, o.untrusted(req, "a data bag item")
	}
	return fields, nil
}

func dataRequest(names ...string) (request, error) {
	for _, name := range names {
		// Bags and items are named by the same rule as nodes.
		if !ValidNodeName(name) {
			return request{}, cleanup.Permanent(cleanup.MalformedID, "%.80q is not a valid name for a data bag or item", name)
		}
	}
	return request{method: http.MethodGet, path: "data/" + strings.Join(names, "/"), about: names[0]}, nil
}
