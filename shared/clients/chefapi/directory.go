// Package chefapi talks to Chef Infra Servers. Keys and node bodies never
// reach its errors.
package chefapi

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/awsapi"
)

const (
	// secretLifetime bounds how long a warm function overlooks a new organization.
	secretLifetime = 5 * time.Minute
	defaultTimeout = 10 * time.Second
)

// Directory gives the organizations in a secret, which it caches.
type Directory struct {
	// Name says in errors where the secret comes from.
	Name string
	Read func(context.Context) ([]byte, error)
	Now  func() time.Time
	// Timeout bounds each request. Zero means ten seconds.
	Timeout time.Duration

	mu   sync.Mutex
	orgs []*Organization
	// fresh is the time until which orgs stand.
	fresh time.Time
	// reads counts the reads of the secret, so that requests that were refused
	// together cause only one more.
	reads int
}

// FromSecret is the Directory in a Secrets Manager secret.
func FromSecret(cfg aws.Config, id string, now func() time.Time) *Directory {
	api := secretsmanager.NewFromConfig(cfg)
	read := func(ctx context.Context) ([]byte, error) {
		out, err := api.GetSecretValue(ctx, &secretsmanager.GetSecretValueInput{SecretId: &id})
		if err != nil {
			return nil, awsapi.Wrap(err, "read the secret %s (SEXTON_CHEF_SECRET)", id)
		}
		if out.SecretString == nil {
			return out.SecretBinary, nil
		}
		return []byte(*out.SecretString), nil
	}
	return &Directory{Name: "the secret " + id + " (SEXTON_CHEF_SECRET)", Read: read, Now: now}
}

// Organizations returns every organization, in the secret's order.
func (d *Directory) Organizations(ctx context.Context) ([]*Organization, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.Now().Before(d.fresh) {
		if err := d.load(ctx); err != nil {
			return nil, err
		}
	}
	return d.orgs, nil
}

// forget makes the next use read the secret again.
func (d *Directory) forget() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.fresh = time.Time{}
}

// load keeps each organization that is still listed, and with it its connections.
func (d *Directory) load(ctx context.Context) error {
	secret, err := d.Read(ctx)
	if err != nil {
		return err
	}
	entries, err := ParseSecret(secret)
	if err == nil && len(entries) == 0 {
		err = errors.New("it lists no organization; add one with `sexton chef secret add`")
	}
	if err != nil {
		return cleanup.Permanent(cleanup.BadSecret, "%s: %w", d.Name, err)
	}
	known := map[string]*Organization{}
	for _, org := range d.orgs {
		known[org.url] = org
	}
	orgs := make([]*Organization, len(entries))
	for i, entry := range entries {
		if orgs[i] = known[entry.URL]; orgs[i] == nil {
			orgs[i] = &Organization{url: entry.URL, directory: d, slots: make(chan struct{}, maxInFlight)}
		}
		if err := orgs[i].use(entry); err != nil {
			return cleanup.Permanent(cleanup.BadSecret, "%s: entry %d: %w", d.Name, i+1, err)
		}
	}
	d.orgs, d.fresh, d.reads = orgs, d.Now().Add(secretLifetime), d.reads+1
	return nil
}

func (d *Directory) readCount() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.reads
}

// reload reads the secret again, unless that has happened since the count was taken.
func (d *Directory) reload(ctx context.Context, count int) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.reads != count {
		return nil
	}
	return d.load(ctx)
}
