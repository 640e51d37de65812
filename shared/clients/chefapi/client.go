package chefapi

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/sexton/sexton/shared/cleanup"
)

// Client is an API client: a machine's identity.
type Client struct {
	Validator bool
	// PublicKey is empty for a client with no key.
	PublicKey string
}

type wireClient struct {
	Name       string `json:"name,omitempty"`
	ClientName string `json:"clientname,omitempty"`
	Validator  bool   `json:"validator"`
	PublicKey  string `json:"public_key,omitempty"`
}

// Client returns the client of that name, or nil if there is none.
func (o *Organization) Client(ctx context.Context, name string) (*Client, error) {
	if ValidNodeName(name) && !ValidClientName(name) {
		return nil, nil // a node's name may hold a colon, and a client's may not
	}
	path, err := objectPath(Clients, name)
	if err != nil {
		return nil, err
	}
	req := request{method: http.MethodGet, path: path}
	wire, _, err := call[wireClient](ctx, o, req)
	if gone, err := o.absent(ctx, err); gone || err != nil {
		return nil, err
	}
	if cmp.Or(wire.Name, wire.ClientName) != name {
		return nil, &cleanup.Failure{
			Reason: cleanup.BadReply, Err: fmt.Errorf("%s: the reply is not that client", o.describe(req)),
		}
	}
	client := &Client{Validator: wire.Validator, PublicKey: wire.PublicKey}
	if client.PublicKey == "" {
		if client.PublicKey, err = o.publicKey(ctx, path); err != nil {
			return nil, err
		}
	}
	return client, nil
}

// publicKey reads the default key or, where rotation has removed that, the first.
func (o *Organization) publicKey(ctx context.Context, clientPath string) (string, error) {
	key, _, err := call[wireClient](ctx, o, request{method: http.MethodGet, path: clientPath + "/keys/default"})
	if gone, err := o.absent(ctx, err); !gone {
		return key.PublicKey, err
	}
	keys, _, err := call[[]struct{ Name string }](ctx, o, request{method: http.MethodGet, path: clientPath + "/keys"})
	if gone, err := o.absent(ctx, err); gone || err != nil || len(keys) == 0 || !ValidNodeName(keys[0].Name) {
		return "", err
	}
	key, _, err = call[wireClient](ctx, o, request{method: http.MethodGet, path: clientPath + "/keys/" + keys[0].Name})
	_, err = o.absent(ctx, err)
	return key.PublicKey, err
}

// DeleteClient deletes a client. One that is already gone is no error.
func (o *Organization) DeleteClient(ctx context.Context, name string) error {
	path, err := objectPath(Clients, name)
	if err != nil {
		return err
	}
	_, _, err = call[struct{}](ctx, o, request{method: http.MethodDelete, path: path})
	_, err = o.absent(ctx, err)
	return err
}

// CreateClient makes a client with a known public key. It never overwrites one: see ErrExists.
func (o *Organization) CreateClient(ctx context.Context, name, publicKey string) error {
	body, _ := json.Marshal(wireClient{Name: name, PublicKey: publicKey})
	_, _, err := call[struct{}](ctx, o, request{method: http.MethodPost, path: "clients", body: body})
	return err
}
