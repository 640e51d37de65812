// Package puppet revokes the certificates of terminated instances, and deactivates their nodes in PuppetDB.
package puppet

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sexton/sexton/shared/cleaners/proof/imaged"
	"github.com/sexton/sexton/shared/cleaners/proof/roster"
	"github.com/sexton/sexton/shared/cleaners/registry"
	"github.com/sexton/sexton/shared/cleaners/registry/server"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/instance"
	"github.com/sexton/sexton/shared/clients/puppetapi"
)

const planAge = 30 * time.Second

// certnames is the registry.Registry of the servers in the secret.
type certnames struct {
	servers
	images *imaged.Finder
	now    func() time.Time
	grace  time.Duration
	leases *leases
}

func newCleaner(directory server.Directory[puppetapi.API], env cleanup.Env) *registry.Cleaner[Entry] {
	return NewWith(directory, env, imaged.New(env, instance.Clients(env.Scopes), planAge))
}

// NewWith returns the cleaner of the servers in a directory.
func NewWith(
	directory server.Directory[puppetapi.API], env cleanup.Env, images *imaged.Finder,
) *registry.Cleaner[Entry] {
	lister, listed := newLister(env.Now), product
	listed.List = lister.list
	r := certnames{
		servers: listed.Servers(directory), images: images, now: env.Now,
		grace: env.Settings.Duration(graceSetting), leases: &leases{now: env.Now},
	}
	return server.New(env, r, registry.Options[Entry]{
		Function: Function, Entries: "Puppet certificates",
		Grace: r.grace, ReadsInGrace: true, EachSweep: r.recheck, CannotRestore: r.CannotRestore,
		BeforeListing: lister.recall, AfterListing: lister.save,
		Limits: cleanup.Limits{PerHour: env.Settings.Count(perHourSetting), PlanAge: planAge, Parallel: 8},
	})
}

// Entry is what one server has under a certname: a certificate, an active node or both.
type Entry struct {
	Ref         cleanup.Ref            `json:"ref"`
	Certificate *puppetapi.Certificate `json:"certificate,omitempty"`
	Node        *puppetapi.Node        `json:"node,omitempty"`

	self, puppetDB string
	// served is a node whose last facts it passed on, and lastHeard is when PuppetDB last had facts from any node.
	served    string
	lastHeard time.Time
	// service is one of Puppet's own that its last catalog runs.
	service string
	memory  memory
	trail   imaged.Trail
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

// Read implements registry.Registry.
func (r certnames) Read(ctx context.Context, ref cleanup.Ref) (*Entry, error) {
	e := &Entry{Ref: ref}
	err := r.Use(ctx, ref.Organization, func(s puppetapi.API) (err error) {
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

// Inspect implements registry.Registry. It finds what runs from the images of the cases' instances,
// what the ledger has of each certificate's use, which are servers, and whether PuppetDB still hears from any node.
func (r certnames) Inspect(ctx context.Context, from registry.Sources, cases []*registry.Case[Entry]) {
	r.askServed(ctx, cases)
	cases = slices.DeleteFunc(slices.Clone(cases), func(c *registry.Case[Entry]) bool { return c.Owner.ID == "" })
	sources := make([]imaged.Source, len(cases))
	for i, c := range cases {
		key := cleanup.FactKey{Subject: c.Owner.ID, Name: "puppet images"}
		sources[i] = imaged.Source{Key: key, RootVolumes: c.Owner.RootVolumes, Launched: c.Owner.Launched}
	}
	trails, err := r.images.Follow(ctx, from.Scope, from.Facts, sources, r.enrolled)
	for i, c := range cases {
		c.Entry.trail, c.Err = trails[i], cmp.Or(c.Err, trails[i].Err, err)
	}
	recall(ctx, from.Facts, cases)
	r.askServers(ctx, cases)
	r.askLastHeard(ctx, cases)
}

// enrolled gives the IDs that a certificate holds. One that has only a
// clone's host name may be that of an earlier machine at the same address.
func (r certnames) enrolled(ctx context.Context) (map[string]bool, error) {
	ids := map[string]bool{}
	_, err := r.List(ctx, func(lead registry.Lead) {
		for _, id := range lead.Instances {
			ids[id] = true
		}
	})
	return ids, err
}

const noWayBack = "a revoked certificate cannot be brought back. On the machine, run `puppet ssl clean` and then " +
	"the agent, and sign its new request. Its next run makes it active in PuppetDB again"

// CannotRestore says why a saved entry must stay away.
func (certnames) CannotRestore(context.Context, registry.Sources, Entry, roster.Record) (string, error) {
	return noWayBack, nil
}

// Restore implements registry.Registry.
func (certnames) Restore(context.Context, cleanup.Ref, Entry, roster.Record) error {
	return errors.New(noWayBack)
}
