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

// holders are those who have one right.
type holders struct {
	Actors []string `json:"actors"`
	Groups []string `json:"groups"`
}

// GrantNode gives the client of the same name its rights on a node. A node
// that Sexton creates again belongs to Sexton's client, not to the machine's.
func (o *Organization) GrantNode(ctx context.Context, name string) error {
	path, err := objectPath(Nodes, name)
	if err != nil {
		return err
	}
	acl, _, err := call[map[string]holders](ctx, o, request{method: http.MethodGet, path: path + "/_acl"})
	if err != nil {
		return err
	}
	for _, right := range nodeRights {
		if slices.Contains(acl[right].Actors, name) {
			continue
		}
		granted := holders{
			Actors: append(slices.Clone(acl[right].Actors), name), Groups: append([]string{}, acl[right].Groups...),
		}
		body, _ := json.Marshal(map[string]holders{right: granted})
		if _, err := o.do(ctx, request{method: http.MethodPut, path: path + "/_acl/" + right, body: body}); err != nil {
			return err
		}
	}
	return nil
}
