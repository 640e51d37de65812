package chefapi

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
)

// nodeRights are what a client needs on its own node to finish a run.
var nodeRights = []string{"read", "update"}

// GrantArguments have knife do what GrantNode does.
func GrantArguments(name string) string {
	return "acl add client " + name + " nodes " + name + " " + strings.Join(nodeRights, ",")
}

// holders are those who have one right, or the members of a group. A server
// that can tell users from clients lists them apart, and any other as Actors.
type holders struct {
	Actors  []string `json:"actors"`
	Users   []string `json:"users,omitzero"`
	Clients []string `json:"clients,omitzero"`
	Groups  []string `json:"groups"`
}

func (h holders) has(actor string) bool {
	return slices.Contains(slices.Concat(h.Actors, h.Users, h.Clients), actor)
}

// acl reads who holds each right on the object at a path. It asks for users and
// clients apart, since the server refuses to write back a name that is both.
func (o *Organization) acl(ctx context.Context, path string) (map[string]holders, error) {
	req := request{method: http.MethodGet, path: path + "/_acl", query: "detail=granular"}
	acl, _, err := call[map[string]holders](ctx, o, req)
	// A right that is missing would read as held by nobody, and be written back so.
	for _, right := range []string{"read", "update", "delete"} {
		if err == nil && acl[right].Groups == nil {
			return nil, o.untrusted(req, "an ACL")
		}
	}
	return acl, err
}

// GrantNode gives the client of the same name its rights on a node. A client
// that Sexton creates again is a new actor, which no ACL lists.
func (o *Organization) GrantNode(ctx context.Context, name string) error {
	path, err := objectPath(Nodes, name)
	if err != nil {
		return err
	}
	acl, err := o.acl(ctx, path)
	if err != nil {
		return err
	}
	for _, right := range nodeRights {
		granted := acl[right]
		if slices.Contains(slices.Concat(granted.Actors, granted.Clients), name) {
			continue
		}
		if granted.Clients != nil {
			granted.Actors, granted.Clients = []string{}, append(granted.Clients, name)
		} else {
			granted.Actors = append(granted.Actors, name)
		}
		body, _ := json.Marshal(map[string]holders{right: granted})
		req := request{method: http.MethodPut, path: path + "/_acl/" + right, body: body}
		if _, _, err := call[struct{}](ctx, o, req); err != nil {
			return err
		}
	}
	return nil
}
