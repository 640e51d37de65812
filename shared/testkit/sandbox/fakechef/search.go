package fakechef

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
)

const (
	defaultRows  = 1000
	searchWindow = 10_000
)

// Search returns the names that the index "node" or "client" holds for a query
// now, with no window. Some may be of objects that are gone.
func (o *Org) Search(index, query string) ([]string, error) {
	defer o.model.lock()()
	hits, err := o.hits(index, query)
	names := make([]string, len(hits))
	for i, v := range hits {
		names[i] = v.name
	}
	return names, err
}

func (o *Org) hits(index, query string) ([]*version, error) {
	x, ok := o.indexes[index]
	if !ok {
		return nil, fmt.Errorf("%w the index %s", errUnsupported, index)
	}
	found, err := x.evaluate(query)
	now := o.model.now()
	found = slices.DeleteFunc(found, func(v *version) bool { return !v.seenAt(now) })
	slices.SortFunc(found, func(a, b *version) int { return cmp.Compare(a.id, b.id) })
	return slices.CompactFunc(found, func(a, b *version) bool { return a.id == b.id }), err
}

func (o *Org) search(r request) reply {
	query, start, rows, err := searchParameters(r.query)
	if err != nil {
		return refuse(http.StatusBadRequest, "%v", err)
	}
	var paths map[string][]string
	if r.method == http.MethodPost && (json.Unmarshal(r.body, &paths) != nil || paths == nil) {
		return refuse(http.StatusBadRequest, "invalid partial search request body")
	}
	hits, err := o.hits(r.names[0], query)
	switch {
	case errors.Is(err, errUnsupported):
		return o.model.unsupported(err.Error())
	case err != nil:
		return refuse(http.StatusBadRequest, "invalid search query: '%s'", query)
	case start+rows > searchWindow:
		return refuse(http.StatusInternalServerError, "internal service error")
	}
	parts := [][]byte{fmt.Appendf(nil, `{"total":%d,"start":%d,"rows":[`, min(len(hits), searchWindow), start)}
	for _, v := range hits[min(start, len(hits)):min(start+rows, len(hits))] {
		// The index gives only IDs, so a deleted object counts in the total but has no row.
		if row := o.row(r, v, paths); row != nil {
			if len(parts) > 1 {
				parts = append(parts, []byte(","))
			}
			parts = append(parts, row...)
		}
	}
	return reply{http.StatusOK, append(parts, []byte("]}"))}
}

func searchParameters(values url.Values) (query string, start, rows int, err error) {
	query = "*:*"
	if values.Has("q") {
		// The server decodes the query a second time.
		if query, err = url.QueryUnescape(values.Get("q")); err != nil {
			return "", 0, 0, errSyntax
		}
	}
	start, startErr := strconv.Atoi(cmp.Or(values.Get("start"), "0"))
	rows, rowsErr := strconv.Atoi(cmp.Or(values.Get("rows"), strconv.Itoa(defaultRows)))
	if startErr != nil || rowsErr != nil || start < 0 || rows < 0 {
		return "", 0, 0, errors.New("invalid 'start' or 'rows' value")
	}
	return query, start, rows, nil
}

// row returns a hit's present state, whole or just the paths, or nil if it is gone.
func (o *Org) row(r request, v *version, paths map[string][]string) [][]byte {
	var view object
	if r.names[0] == nodeIndex {
		n, ok := o.nodes.Get(v.name)
		if !ok || n.id != v.id {
			return nil
		}
		if paths == nil {
			return n.parts()
		}
		view = mergedView(parseObject(n.body))
	} else {
		c, ok := o.clients.Get(v.name)
		if !ok || c.id != v.id {
			return nil
		}
		if view = o.clientDocument(c); paths == nil {
			return answer(view).parts
		}
	}
	data := object{}
	for alias, path := range paths {
		data[alias] = follow(view, path)
	}
	return answer(object{"url": r.base + "/" + r.names[0] + "s/" + v.name, "data": data}).parts
}

func follow(value any, path []string) any {
	for _, key := range path {
		if value == nil {
			return nil
		}
		nested, ok := value.(object)
		if !ok {
			return "ERROR - Attribute does not exist"
		}
		value = nested[key]
	}
	return value
}
