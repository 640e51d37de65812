// Package puppet revokes the certificates of terminated instances, and deactivates their nodes in PuppetDB.
package puppet

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/sexton/sexton/shared/cleaners/imaged"
	"github.com/sexton/sexton/shared/cleaners/registry"
	"github.com/sexton/sexton/shared/cleaners/roster"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/instance"
	"github.com/sexton/sexton/shared/clients/puppetapi"
	"github.com/sexton/sexton/shared/clients/secret"
)

// Server is what the cleaner needs of one authority and its PuppetDB. puppetapi.Client describes each call.
type Server interface {
	Self() string
	PuppetDB() string
	Certnames(ctx context.Context, enough func(name string) bool) (map[string]string, error)
	Certificate(ctx context.Context, name string) (*puppetapi.Certificate, error)
	Node(ctx context.Context, name string) (*puppetapi.Node, error)
	Clean(ctx context.Context, name string) error
	Deactivate(ctx context.Context, name string, asOf time.Time) error
	Check(ctx context.Context, now time.Time) error
}

// Servers are those in the secret.
type Servers interface {
	Addresses(ctx context.Context) ([]string, error)
	Use(ctx context.Context, address string, call func(Server) error) error
}

// Registry is the registry.Registry of Puppet's certnames.
type Registry struct {
	Servers Servers
	// EC2 gives the client of a scope.
	EC2 func(cleanup.Env) imaged.EC2
	Now func() time.Time

	// cleaning is held for each revocation. Puppet Server 7 rewrites its list of
	// revocations with no lock, so that of two at once one can be lost.
	cleaning sync.Mutex
}

// New returns the cleaner for the servers in the settings' secret.
func New(env cleanup.Env) (cleanup.Cleaner, error) {
	return NewWith(env, &Registry{
		Servers: &secret.Directory[puppetapi.Credentials, Server]{
			Format: puppetapi.Secret, Source: puppetapi.Secret.In(env.Home, env.Settings.Text(SecretSetting)), Now: env.Now,
			Open: func(c puppetapi.Credentials) (Server, error) { return puppetapi.Open(c) },
		},
		EC2: func(env cleanup.Env) imaged.EC2 { return ec2.NewFromConfig(env.AWS) },
		Now: env.Now,
	}), nil
}

// NewWith returns the cleaner of a registry.
func NewWith(env cleanup.Env, r *Registry) registry.Shared[Entry] {
	return registry.NewShared(env, r, registry.Options{
		Function: Function, Entries: "Puppet certificates", Needs: []string{"secretsmanager:GetSecretValue"},
		Limits: cleanup.Limits{PerHour: env.Settings.Count(perHourSetting), PlanAge: 30 * time.Second, Parallel: 8},
	})
}

// Entry is what one server has under a certname: a certificate, an active node or both.
type Entry struct {
	Ref         cleanup.Ref            `json:"ref"`
	Certificate *puppetapi.Certificate `json:"certificate,omitempty"`
	Node        *puppetapi.Node        `json:"node,omitempty"`

	self, puppetDB string
	images         imaged.Images
	learned        []cleanup.Fact
	// clone is a live instance that runs from one of the images, and has no certificate of its own.
	clone instance.Instance
}

// instance is its pp_instance_id. A node's is that of an earlier certificate, for all that anyone knows.
func (e Entry) instance() string {
	if e.Certificate != nil {
		return e.Certificate.Instance
	}
	return e.Node.Instance
}

// Lead implements registry.Entry.
func (e Entry) Lead() registry.Lead { return lead(e.Ref, e.instance()) }

func lead(ref cleanup.Ref, ppInstanceID string) registry.Lead {
	ids := instance.IDsIn(ref.ID)
	if cleanup.ValidInstanceID(ppInstanceID) {
		ids = append(ids, ppInstanceID)
	}
	return registry.Lead{Ref: ref, Instances: slices.Compact(ids), Names: []string{ref.ID}}
}

// List implements registry.Registry. It includes the nodes whose certificate has gone, so that a retry finds them.
func (r *Registry) List(ctx context.Context, visit func(registry.Lead)) error {
	addresses, err := r.Servers.Addresses(ctx)
	for _, address := range addresses {
		var names map[string]string
		err = errors.Join(err, r.Servers.Use(ctx, address, func(s Server) (err error) {
			names, err = s.Certnames(ctx, func(name string) bool { return instance.NamedIn(name) != "" })
			return err
		}))
		for _, name := range slices.Sorted(maps.Keys(names)) {
			visit(lead(cleanup.Ref{Kind: puppetapi.Certificates.Kind, ID: name, Organization: address}, names[name]))
		}
	}
	return err
}

// Read implements registry.Registry.
func (r *Registry) Read(ctx context.Context, ref cleanup.Ref) (*Entry, error) {
	e := &Entry{Ref: ref}
	err := r.Servers.Use(ctx, ref.Organization, func(s Server) (err error) {
		e.self, e.puppetDB = s.Self(), s.PuppetDB()
		if e.Certificate, err = s.Certificate(ctx, ref.ID); err == nil {
			e.Node, err = s.Node(ctx, ref.ID)
		}
		return err
	})
	if err != nil || e.Certificate == nil && !active(e.Node) {
		return nil, err
	}
	return e, nil
}

func active(node *puppetapi.Node) bool { return node != nil && node.Active }

// Apply implements registry.Registry.
func (r *Registry) Apply(ctx context.Context, step cleanup.Step) error {
	return r.Servers.Use(ctx, step.Resource.Organization, func(s Server) error {
		if step.Action == revoke {
			return r.revoke(ctx, s, step.Resource.ID, string(step.Seen))
		}
		var asOf time.Time
		if err := asOf.UnmarshalText(step.Seen); err != nil {
			return err
		}
		if err := s.Deactivate(ctx, step.Resource.ID, asOf); err != nil {
			return err
		}
		node, err := s.Node(ctx, step.Resource.ID)
		if active(node) {
			return fmt.Errorf("PuppetDB has not deactivated it, so is behind, or %w", cleanup.ErrOutdated)
		}
		return err
	})
}

// revoke looks once more, since Puppet revokes by name, and a replacement may have been signed since the plan.
func (r *Registry) revoke(ctx context.Context, s Server, name, serial string) error {
	r.cleaning.Lock()
	defer r.cleaning.Unlock()
	switch certificate, err := s.Certificate(ctx, name); {
	case err != nil || certificate == nil:
		return err
	case certificate.Serial != serial:
		return cleanup.ErrOutdated
	}
	return s.Clean(ctx, name)
}

const noWayBack = "a revoked certificate cannot be brought back. On the machine, run `puppet ssl clean` and then " +
	"the agent, and sign its new request. Its next run makes it active in PuppetDB again"

// CannotRestore implements registry.Limited.
func (*Registry) CannotRestore(context.Context, cleanup.Env, Entry, roster.Record) (string, error) {
	return noWayBack, nil
}

// Restore implements registry.Registry.
func (*Registry) Restore(context.Context, cleanup.Ref, Entry, roster.Record) error {
	return errors.New(noWayBack)
}

// Check implements registry.Registry.
func (r *Registry) Check(ctx context.Context) []cleanup.Health {
	const fix = "Fix the entry with `sexton puppet secret add`, or the server's rules as docs/registries.md shows."
	addresses, err := r.Servers.Addresses(ctx)
	checks := []cleanup.Health{cleanup.Probe("puppet secret", err, "it can be read and used", fix)}
	for _, address := range addresses {
		err := r.Servers.Use(ctx, address, func(s Server) error { return s.Check(ctx, r.Now()) })
		checks = append(checks, cleanup.Probe(address, err, "it lets Sexton list and clean certificates", fix))
	}
	return checks
}
