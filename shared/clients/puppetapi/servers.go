package puppetapi

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/secret"
)

// API is one authority and its PuppetDB. Client describes each call.
type API interface {
	Self() string
	PuppetDB() string
	Certnames(ctx context.Context, enough func(name string) bool) (map[string]string, error)
	Certificate(ctx context.Context, name string) (*Certificate, error)
	Node(ctx context.Context, name string) (*Node, error)
	Clean(ctx context.Context, name string) error
	Deactivate(ctx context.Context, name string, asOf time.Time) error
	Check(ctx context.Context, now time.Time) error
}

// Directory gives the servers in a secret.
type Directory interface {
	Addresses(ctx context.Context) ([]string, error)
	Use(ctx context.Context, address string, call func(API) error) error
}

// NewDirectory reaches each server over HTTPS.
func NewDirectory(source secret.Source, now func() time.Time) Directory {
	open := func(c Credentials) (API, error) { return Open(c) }
	return &secret.Directory[Credentials, API]{Format: Secret, Source: source, Now: now, Open: open}
}

// Servers makes the changes that take more than one call.
type Servers struct {
	Directory
	// cleaning is held for each revocation. Puppet Server 7 rewrites its list of
	// revocations with no lock, so that of two at once one can be lost.
	cleaning sync.Mutex
}

// Revoke cleans the certificate if it still has that serial. Puppet revokes by name, and a
// replacement may have been signed since it was read.
func (s *Servers) Revoke(ctx context.Context, ref cleanup.Ref, serial string) error {
	return s.Use(ctx, ref.Organization, func(server API) error {
		s.cleaning.Lock()
		defer s.cleaning.Unlock()
		switch certificate, err := server.Certificate(ctx, ref.ID); {
		case err != nil || certificate == nil:
			return err
		case certificate.Serial != serial:
			return cleanup.ErrOutdated
		}
		return server.Clean(ctx, ref.ID)
	})
}

// Deactivate deactivates a node as of a time, and confirms it.
func (s *Servers) Deactivate(ctx context.Context, ref cleanup.Ref, asOf time.Time) error {
	return s.Use(ctx, ref.Organization, func(server API) error {
		if err := server.Deactivate(ctx, ref.ID, asOf); err != nil {
			return err
		}
		node, err := server.Node(ctx, ref.ID)
		if node != nil && node.Active {
			return fmt.Errorf("PuppetDB has not deactivated it, so is behind, or %w", cleanup.ErrOutdated)
		}
		return err
	})
}
