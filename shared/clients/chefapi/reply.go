package chefapi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/sexton/sexton/shared/cleanup"
)

// call makes a request and decodes its reply. It returns the reply's bytes too.
func call[T any](ctx context.Context, o *Organization, req request) (value T, body []byte, err error) {
	ctx, release := Holding(ctx)
	defer release()
	body, err = o.do(ctx, req)
	if err != nil {
		return value, nil, err
	}
	value, err = decode[T](o, req, body)
	return value, body, err
}

func decode[T any](o *Organization, req request, body []byte) (value T, err error) {
	// Some servers answer any unknown path with an empty 200. The decoder's own
	// error is dropped because it can quote the node.
	if json.Unmarshal(body, &value) != nil || string(bytes.TrimSpace(body)) == "null" {
		return value, o.untrusted(req, "what a Chef server sends")
	}
	o.confirmed.Store(true)
	return value, nil
}

// untrusted is the failure of a request that seemed to succeed, with a reply that is not what was asked for.
func (o *Organization) untrusted(req request, want string) error {
	return &cleanup.Failure{Reason: cleanup.BadReply, Status: http.StatusOK, Organization: o.url,
		Err: fmt.Errorf("%s: the reply is not %s; %s", o.describe(req), want, whoAnswered)}
}

// absent reports whether err means that the object does not exist, in an
// organization that does.
func (o *Organization) absent(ctx context.Context, err error) (bool, error) {
	if !errors.Is(err, errNotFound) {
		return false, err
	}
	if !o.confirmed.Load() {
		if err := o.Ping(ctx); err != nil {
			return false, err
		}
	}
	return true, nil
}

// list reads the names in a collection, in order.
func (o *Organization) list(ctx context.Context, req request) ([]string, error) {
	links, _, err := call[map[string]link](ctx, o, req)
	if err == nil && len(links) == 0 {
		// Anything can answer {}, but only Chef answers a search.
		err = o.Ping(ctx)
	}
	if err != nil {
		return nil, err
	}
	return slices.Sorted(maps.Keys(links)), nil
}

// create takes a success only with the address of what was made.
func (o *Organization) create(ctx context.Context, path string, body []byte) error {
	req := request{method: http.MethodPost, path: path, body: body}
	made, _, err := call[struct{ URI *link }](ctx, o, req)
	if err == nil && made.URI == nil {
		return o.untrusted(req, "the address of what was made")
	}
	return err
}

// link decodes only a URL, and keeps none of it.
type link struct{}

func (*link) UnmarshalJSON(data []byte) error {
	if !bytes.HasPrefix(data, []byte(`"http`)) {
		return errors.New("not a URL")
	}
	return nil
}
