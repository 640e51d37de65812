package chefapi

import (
	"bytes"
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/go-chef/chef"

	"github.com/sexton/sexton/shared/clients/secret"
)

// signatureLine is the length of each header that carries part of the signature.
const signatureLine = 60

// newSigner makes a go-chef client. It is used only to build and sign requests
// and to hold the HTTP client: go-chef's own I/O has no context, follows
// redirects and leaks connections.
func newSigner(c Credentials) (*chef.Client, error) {
	client, err := secret.HTTPClient(c.URL, c.CA)
	if err != nil {
		return nil, err
	}
	return chef.NewClient(&chef.Config{
		Name: c.Client, Key: c.Key, AuthenticationVersion: "1.3",
		// Without the slash, go-chef drops the organization from every path.
		BaseURL: c.URL + "/",
		Client:  client,
	})
}

func (s *session) sign(ctx context.Context, req request) (*http.Request, error) {
	target := req.path
	if req.query != "" {
		target += "?" + req.query
	}
	if s.Key == "" {
		return s.unsigned(ctx, req, target)
	}
	if req.v0 {
		return s.signV0(ctx, req)
	}
	if req.body == nil {
		return s.signer.NewRequest(req.method, target, nil)
	}
	return s.signer.NewRequest(req.method, target, bytes.NewReader(req.body))
}

// signV0 signs a request with no query or body from go-chef's own pieces. Its
// NewRequest always asks for version 1, and the version is part of what is signed.
func (s *session) signV0(ctx context.Context, req request) (*http.Request, error) {
	signed, err := http.NewRequestWithContext(ctx, req.method, s.URL+"/"+req.path, nil)
	if err != nil {
		return nil, err
	}
	fields := map[string]string{
		"Accept": "application/json", "X-Chef-Version": s.signer.Auth.ServerVersion,
		"X-Ops-Server-API-Version": "0", "X-Ops-Sign": "version=" + chef.AuthVersion13, "X-Ops-UserId": s.Client,
		"X-Ops-Timestamp": time.Now().UTC().Format(time.RFC3339), "X-Ops-Content-Hash": chef.HashStr256(""),
	}
	for name, value := range fields {
		signed.Header.Set(name, value)
	}
	fields["Method"], fields["Path"] = req.method, signed.URL.Path
	signature, err := chef.GenerateDigestSignature(s.signer.Auth.PrivateKey, s.signer.Auth.SignatureContent(fields))
	for i, line := range chef.Base64BlockEncode(signature, signatureLine) {
		signed.Header.Set("X-Ops-Authorization-"+strconv.Itoa(i+1), line)
	}
	return signed, err
}

// Unsigned is an organization behind a transport that needs no signature, such as a model in memory.
func Unsigned(url, client string, transport http.RoundTripper) *Organization {
	o := newOrganization(url, &Directory{})
	o.session.Store(&session{
		Credentials: Credentials{URL: url, Client: client},
		signer:      &chef.Client{Client: &http.Client{Transport: transport, CheckRedirect: secret.StayPut}},
	})
	return o
}

func (s *session) unsigned(ctx context.Context, req request, target string) (*http.Request, error) {
	plain, err := http.NewRequestWithContext(ctx, req.method, s.URL+"/"+target, bytes.NewReader(req.body))
	if err != nil {
		return nil, err
	}
	plain.Header.Set("X-Ops-UserId", s.Client)
	if plain.Header.Set("X-Ops-Server-API-Version", "1"); req.v0 {
		plain.Header.Set("X-Ops-Server-API-Version", "0")
	}
	return plain, nil
}
