package chefapi

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"slices"

	"github.com/sexton/sexton/shared/cleanup"
)

// DataBags lists the organization's data bags, in order.
func (o *Organization) DataBags(ctx context.Context) ([]string, error) {
	urls, _, err := call[map[string]ignored](ctx, o, request{method: http.MethodGet, path: "data"})
	return slices.Sorted(maps.Keys(urls)), err
}

// DataBagItems lists the items of a bag, in order. A bag that is gone has none.
func (o *Organization) DataBagItems(ctx context.Context, bag string) ([]string, error) {
	urls, err := readData[ignored](ctx, o, bag)
	return slices.Sorted(maps.Keys(urls)), err
}

// DataBagItem returns the fields of an item, or nil if there is none.
func (o *Organization) DataBagItem(ctx context.Context, bag, item string) (map[string]json.RawMessage, error) {
	return readData[json.RawMessage](ctx, o, bag, item)
}

func readData[T any](ctx context.Context, o *Organization, names ...string) (map[string]T, error) {
	path := "data"
	for _, name := range names {
		// Bags and items are named by the same rule as nodes.
		if !ValidNodeName(name) {
			return nil, cleanup.Permanent(cleanup.MalformedID, "%.80q is not a valid name for a data bag or item", name)
		}
		path += "/" + name
	}
	fields, _, err := call[map[string]T](ctx, o, request{method: http.MethodGet, path: path})
	if gone, err := o.absent(ctx, err); gone || err != nil {
		return nil, err
	}
	return fields, nil
}
