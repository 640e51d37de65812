// Package chefapi talks to Chef Infra Servers. Keys and node bodies never
// reach its errors.
package chefapi

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/sexton/sexton/shared/cleanup/lists"
	"github.com/sexton/sexton/shared/clients/secret"
)

// DefaultTimeout limits one request.
const DefaultTimeout = 10 * time.Second

// Directory gives the organizations in a secret, which it caches.
type Directory struct {
	secret.Source
	Now func() time.Time
	// Timeout bounds each request. Zero means ten seconds.
	Timeout time.Duration

	cache secret.Cache[[]*Organization]
}

// FromSecret is the Directory in a Secrets Manager secret.
func FromSecret(cfg aws.Config, id string, now func() time.Time) *Directory {
	return &Directory{Source: Secret.In(cfg, id), Now: now}
}

// Organizations returns every organization, in the secret's order.
func (d *Directory) Organizations(ctx context.Context) ([]*Organization, error) {
	return d.cache.Get(ctx, d.Now(), d.load)
}

// load keeps each organization that is still listed, and with it its connections.
func (d *Directory) load(ctx context.Context, old []*Organization) ([]*Organization, error) {
	var orgs []*Organization
	err := Secret.Each(ctx, d.Source, func(entry Credentials) error {
		org, known := lists.First(old, func(o *Organization) bool { return o.url == entry.URL })
		if !known {
			org = newOrganization(entry.URL, d)
		}
		orgs = append(orgs, org)
		return org.use(entry)
	})
	return orgs, err
}
