// Package chefapi talks to Chef Infra Servers. Keys and node bodies never
// reach its errors.
package chefapi

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/sexton/sexton/shared/clients/secret"
)

// DefaultTimeout limits one request.
const DefaultTimeout = 10 * time.Second

// Directory gives the organizations in a secret, which it caches.
type Directory struct {
	// Name says in errors where the secret comes from.
	Name string
	Read func(context.Context) ([]byte, error)
	Now  func() time.Time
	// Timeout bounds each request. Zero means ten seconds.
	Timeout time.Duration

	cache secret.Cache[[]*Organization]
}

// FromSecret is the Directory in a Secrets Manager secret.
func FromSecret(cfg aws.Config, id string, now func() time.Time) *Directory {
	source := Secret.In(cfg, id)
	return &Directory{Name: source.Name, Read: source.Read, Now: now}
}

// Organizations returns every organization, in the secret's order.
func (d *Directory) Organizations(ctx context.Context) ([]*Organization, error) {
	return d.cache.Get(ctx, d.Now(), d.load)
}

// load keeps each organization that is still listed, and with it its connections.
func (d *Directory) load(ctx context.Context, old []*Organization) ([]*Organization, error) {
	known := map[string]*Organization{}
	for _, org := range old {
		known[org.url] = org
	}
	var orgs []*Organization
	err := Secret.Each(ctx, secret.Source{Name: d.Name, Read: d.Read}, func(entry Credentials) error {
		org := known[entry.URL]
		if org == nil {
			org = newOrganization(entry.URL, d)
		}
		orgs = append(orgs, org)
		return org.use(entry)
	})
	return orgs, err
}
