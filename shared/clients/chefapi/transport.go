package chefapi

import (
	"github.com/go-chef/chef"

	"github.com/sexton/sexton/shared/clients/secret"
)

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
