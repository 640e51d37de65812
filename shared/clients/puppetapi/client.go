package puppetapi

import (
	"bytes"
	"context"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/secret"
)

const (
	timeout = 15 * time.Second
	// listTimeout is long because the authority parses every certificate before it answers.
	listTimeout = 2 * time.Minute
	// maxReply bounds every reply but the list of revocations, and a listing, which is read as a stream.
	maxReply = 1 << 20
	// expiryWarning is the time left to get Sexton a new certificate.
	expiryWarning = 14 * 24 * time.Hour
)

// Client is one entry of the secret. It is safe for concurrent use.
type Client struct {
	ca, db service
	self   *x509.Certificate
}

// service is the authority or PuppetDB.
type service struct {
	http *http.Client
	url  string
	// entry is the authority's URL, which names both in the ledger.
	entry string
	// rights says what to do about a refusal.
	rights string
}

// Open makes the client of tidy credentials, with no call.
func Open(c Credentials) (*Client, error) {
	identity, err := c.identity()
	if err != nil {
		return nil, err
	}
	name := identity.Leaf.Subject.CommonName
	client := &Client{
		self: identity.Leaf,
		ca:   service{url: c.URL, entry: c.URL, rights: "auth.conf must admit " + name + "; see docs/registries.md"},
		db:   service{url: c.PuppetDB, entry: c.URL, rights: "PuppetDB's certificate-allowlist must have " + name},
	}
	if client.ca.http, err = secret.HTTPClient(c.URL, c.CA, identity); err != nil {
		return nil, err
	}
	client.db.http, err = secret.HTTPClient(c.PuppetDB, c.CA, identity)
	return client, err
}

// Self is the name on Sexton's own certificate.
func (c *Client) Self() string { return c.self.Subject.CommonName }

// PuppetDB is that server's URL, or empty if there is none.
func (c *Client) PuppetDB() string { return c.db.url }

// request is one call to a service. Its body, if any, is sent as JSON.
type request struct {
	service
	method, path string
	body         any
}

func (r request) String() string {
	path, _, _ := strings.Cut(r.path, "?")
	return r.method + " " + r.url + path
}

func (r request) send(ctx context.Context) (*http.Response, error) {
	var body []byte
	if r.body != nil {
		body, _ = json.Marshal(r.body) // bodies hold only strings
	}
	req, err := http.NewRequestWithContext(ctx, r.method, r.url+r.path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Accept", "application/json, text/plain")
	response, err := r.http.Do(req)
	if err != nil {
		return nil, Secret.Unreachable(r.entry, r.String(), err)
	}
	return response, nil
}

// reply is a whole answer.
type reply struct {
	request
	status int
	text   []byte
	// fromCA is set by a header that the authority gives every answer, and a proxy's own pages lack.
	fromCA bool
}

func (r request) do(ctx context.Context) (reply, error) { return r.doUpTo(ctx, maxReply) }

func (r request) doUpTo(ctx context.Context, size int64) (reply, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	response, err := r.send(ctx)
	if err != nil {
		return reply{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(io.LimitReader(response.Body, size))
	if err != nil {
		return reply{}, Secret.Unreachable(r.entry, r.String(), err)
	}
	return reply{r, response.StatusCode, text, response.Header.Get("X-Puppet-Version") != ""}, nil
}

// unexpected is the failure of a reply that is none of those that the caller knows.
func (r reply) unexpected() error {
	if r.status/100 == 2 || r.status == http.StatusNotFound {
		return r.untrusted(fmt.Sprint("a ", r.status, " that Puppet would not send"))
	}
	return secret.Refused(r.entry, r.String(), r.status, r.rights)
}

func (r request) untrusted(what string) error {
	return &cleanup.Failure{Reason: cleanup.BadReply, Organization: r.entry, Err: fmt.Errorf(
		"%s: %s; a proxy may be answering for the server, or the secret has the wrong URL", r, what)}
}

// each visits the items of a JSON array without holding them all.
func each[T any](ctx context.Context, r request, visit func(T)) error {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	response, err := r.send(ctx)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return reply{request: r, status: response.StatusCode}.unexpected()
	}
	decoder := json.NewDecoder(response.Body)
	token, err := decoder.Token()
	if err == nil && token != json.Delim('[') {
		return r.untrusted("the answer is not a list")
	}
	for err == nil && decoder.More() {
		var item T
		if err = decoder.Decode(&item); err == nil {
			visit(item)
		}
	}
	if err == nil {
		_, err = decoder.Token()
	}
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return Secret.Unreachable(r.entry, r.String(), ctx.Err())
	}
	return r.untrusted("the answer is not a whole list")
}

// Probe tries each right that Sexton needs, and changes nothing.
func (c *Client) Probe(ctx context.Context) error {
	if _, err := c.statuses(ctx); err != nil {
		return err
	}
	// A request that names no certificate gets as far as its 400 only if auth.conf admits it.
	r, err := c.clean(ctx, map[string][]string{})
	if err != nil {
		return err
	}
	if r.status != http.StatusBadRequest || !r.fromCA {
		return r.unexpected()
	}
	if _, err := c.Revocations(ctx); err != nil {
		return err
	}
	if _, err := c.inventory(ctx, both(is("certname", c.Self()), anyState)); err != nil {
		return err
	}
	if _, err := c.ServedBy(ctx, c.Self()); err != nil {
		return err
	}
	if _, err := c.Servers(ctx); err != nil {
		return err
	}
	_, err = c.LastHeard(ctx)
	return err
}

// Check is Probe for `sexton doctor`, which also says when Sexton's own certificate is about to expire.
func (c *Client) Check(ctx context.Context, now time.Time) error {
	if c.self.NotAfter.Sub(now) < expiryWarning {
		return fmt.Errorf("the certificate of %s is valid only until %s", c.Self(), cleanup.Stamp(c.self.NotAfter))
	}
	return c.Probe(ctx)
}
