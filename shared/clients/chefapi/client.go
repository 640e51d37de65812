package chefapi

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
)

const defaultKey = "default"

// Client is an API client: a machine's identity.
type Client struct {
	Validator bool `json:"validator,omitempty"`
	// Admin is a flag that only servers without ACLs have.
	Admin bool `json:"admin,omitempty"`
	// PublicKey is its default key or, where rotation has removed that, its
	// first. It is empty for a client with no key.
	PublicKey string `json:"publicKey,omitempty"`
	// KeyName is set when only the keys API shows the key, so that a delete's reply will not.
	KeyName string `json:"keyName,omitempty"`
	// Expires is zero for a key that never does. For the default key, see Expiry.
	Expires time.Time `json:"expires,omitzero"`
}

// Is reports whether a client that was read is the one in a delete's reply.
func (c Client) Is(deleted Client) bool {
	unshown := c.KeyName != "" && deleted.PublicKey == ""
	return c.Validator == deleted.Validator && c.Admin == deleted.Admin &&
		(unshown || SameKey(c.PublicKey, deleted.PublicKey))
}

// SameKey compares public keys in PEM, which a server may give back with other white space.
func SameKey(a, b string) bool {
	return strings.Join(strings.Fields(a), "") == strings.Join(strings.Fields(b), "")
}

type wireClient struct {
	Name       string `json:"name,omitempty"`
	ClientName string `json:"clientname,omitempty"`
	Validator  bool   `json:"validator"`
	Admin      bool   `json:"admin,omitempty"`
	PublicKey  string `json:"public_key,omitempty"`
}

type wireKey struct {
	Name      string `json:"name"`
	PublicKey string `json:"public_key"`
	// Expires is a time, or "infinity".
	Expires string `json:"expiration_date"`
}

func (k wireKey) expiry() time.Time {
	expires, _ := time.Parse(time.RFC3339, k.Expires)
	return expires
}

// Client returns the client of that name, or nil if there is none.
func (o *Organization) Client(ctx context.Context, name string) (*Client, error) {
	if ValidNodeName(name) && !ValidClientName(name) {
		return nil, nil // a node's name may hold a colon, and a client's may not
	}
	client, err := o.clientCall(ctx, http.MethodGet, name)
	if client == nil || client.PublicKey != "" {
		return client, err
	}
	key, err := o.key(ctx, name, defaultKey)
	if key.PublicKey == "" && err == nil {
		key, err = o.firstKey(ctx, name)
	}
	if err != nil {
		return nil, err
	}
	client.PublicKey, client.KeyName, client.Expires = key.PublicKey, key.Name, key.expiry()
	return client, nil
}

// Expiry returns when a client's default key expires, which takes a request of
// its own. It is zero for never, for no such key, and without the right to the keys API.
func (o *Organization) Expiry(ctx context.Context, name string) (time.Time, error) {
	if !ValidClientName(name) {
		return time.Time{}, nil
	}
	key, err := o.key(ctx, name, defaultKey)
	if err != nil && cleanup.Classify(err).Reason == cleanup.Forbidden {
		err = nil
	}
	return key.expiry(), err
}

// DeleteClient deletes a client, and returns it as it was at that moment, with
// its default key but no expiry. It returns nil if the client was already gone.
func (o *Organization) DeleteClient(ctx context.Context, name string) (*Client, error) {
	return o.clientCall(ctx, http.MethodDelete, name)
}

// clientCall asks for API v0, the only one whose replies hold the key.
func (o *Organization) clientCall(ctx context.Context, method, name string) (*Client, error) {
	path, err := objectPath(Clients, name)
	if err != nil {
		return nil, err
	}
	req := request{method: method, path: path, about: name, v0: true}
	wire, _, err := call[wireClient](ctx, o, req)
	if gone, err := o.absent(ctx, err); gone || err != nil {
		return nil, err
	}
	if cmp.Or(wire.Name, wire.ClientName) != name {
		return nil, o.untrusted(req, "that client")
	}
	return &Client{Validator: wire.Validator, Admin: wire.Admin, PublicKey: wire.PublicKey}, nil
}

// key is empty if the client has none of that name.
func (o *Organization) key(ctx context.Context, client, name string) (wireKey, error) {
	req := request{method: http.MethodGet, path: "clients/" + client + "/keys/" + name}
	key, _, err := call[wireKey](ctx, o, req)
	if gone, err := o.absent(ctx, err); gone || err != nil {
		return wireKey{}, err
	}
	if key.PublicKey == "" {
		return wireKey{}, o.untrusted(req, "a key")
	}
	key.Name = name
	return key, nil
}

type listedKey struct {
	Name    string
	Expired bool
}

// firstKey prefers a key that has not expired.
func (o *Organization) firstKey(ctx context.Context, client string) (wireKey, error) {
	req := request{method: http.MethodGet, path: "clients/" + client + "/keys", about: client}
	keys, _, err := call[[]listedKey](ctx, o, req)
	if gone, err := o.absent(ctx, err); gone || err != nil || len(keys) == 0 {
		return wireKey{}, err
	}
	first := keys[max(slices.IndexFunc(keys, func(key listedKey) bool { return !key.Expired }), 0)]
	if !ValidNodeName(first.Name) {
		return wireKey{}, o.untrusted(req, "a list of keys")
	}
	return o.key(ctx, client, first.Name)
}

// CreateClient makes a client with a known key. It never overwrites one, or
// adds a key to one that has any: see ErrExists.
func (o *Organization) CreateClient(ctx context.Context, name string, c Client) error {
	if !ValidClientName(name) {
		return cleanup.Permanent(cleanup.MalformedID, "%.80q is not a valid name for a client", name)
	}
	wire, key := wireClient{Name: name, Validator: c.Validator, Admin: c.Admin}, wireKey{
		Name: cmp.Or(c.KeyName, defaultKey), PublicKey: c.PublicKey, Expires: "infinity",
	}
	if !c.Expires.IsZero() {
		key.Expires = cleanup.Stamp(c.Expires)
	} else if key.Name == defaultKey {
		wire.PublicKey = c.PublicKey
		body, _ := json.Marshal(wire)
		return o.create(ctx, "clients", body)
	}
	// A key that comes with its client never expires, so this one comes after it.
	body, _ := json.Marshal(wire)
	err := o.create(ctx, "clients", body)
	if errors.Is(err, ErrExists) {
		err = o.unlessKeyless(ctx, name, err)
	}
	if err != nil {
		return err
	}
	body, _ = json.Marshal(key)
	return o.create(ctx, "clients/"+name+"/keys", body)
}

// unlessKeyless drops the error if the client is what an interrupted CreateClient leaves.
func (o *Organization) unlessKeyless(ctx context.Context, name string, exists error) error {
	standing, err := o.Client(ctx, name)
	if err != nil || standing != nil && standing.PublicKey == "" {
		return err
	}
	return exists
}
