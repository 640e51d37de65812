// Package directory retires the computer accounts of terminated instances in Active Directory.
// It disables an account on proof, and deletes it much later if nobody has missed it.
package directory

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/sexton/sexton/shared/cleaners/proof/holders"
	"github.com/sexton/sexton/shared/cleaners/proof/imaged"
	"github.com/sexton/sexton/shared/cleaners/proof/roster"
	"github.com/sexton/sexton/shared/cleaners/registry"
	"github.com/sexton/sexton/shared/cleaners/registry/server"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/lists"
	"github.com/sexton/sexton/shared/clients/adapi"
	"github.com/sexton/sexton/shared/clients/hostname"
	"github.com/sexton/sexton/shared/clients/instance"
)

const planAge = time.Minute

// accounts is the registry.Registry of the domains in the secret.
type accounts struct {
	domains
	images    *imaged.Finder
	hostNames holders.HostNames
	now       func() time.Time

	grace, deleteAfter time.Duration
	keep               []keepPattern
}

func newCleaner(directory server.Directory[adapi.API], env cleanup.Env) *registry.Cleaner[Entry] {
	var clients sync.Map
	hostNames := func(scope cleanup.Scope) ssm.DescribeInstanceInformationAPIClient {
		client, made := clients.Load(scope)
		if !made {
			client, _ = clients.LoadOrStore(scope, ssm.NewFromConfig(env.Scopes.Config(scope)))
		}
		return client.(*ssm.Client)
	}
	return NewWith(directory, env, imaged.New(env, instance.Clients(env.Scopes), planAge), hostNames)
}

// NewWith returns the cleaner of the domains in a directory.
func NewWith(
	directory server.Directory[adapi.API], env cleanup.Env, images *imaged.Finder, hostNames holders.HostNames,
) *registry.Cleaner[Entry] {
	r := accounts{
		domains: product.Servers(directory), images: images, hostNames: hostNames, now: env.Now,
		grace: env.Settings.Duration(graceSetting), deleteAfter: deleteAfter(env.Settings),
		keep: lists.Map(env.Settings.List(keepSetting), compileKeep),
	}
	return server.New(env, r, registry.Options[Entry]{
		Function: Function, Entries: "computer accounts", Needs: []string{"ssm:DescribeInstanceInformation"},
		// A logon shows only at the controller that served it, and that may be replaced before the grace ends.
		Grace: r.grace, GraceIsProof: true, ReadsInGrace: true, Stages: &registry.Stages{Wait: r.deleteAfter},
		Search: r.search, CannotRestore: r.cannotRestore,
		Limits: cleanup.Limits{PerHour: env.Settings.Count(perHourSetting), PlanAge: planAge, Parallel: 8},
	})
}

// Entry is one computer account.
type Entry struct {
	Domain   string         `json:"domain"`
	Computer adapi.Computer `json:"computer"`

	kept   bool
	record record
	// makerEnded is set if the roster has seen the end of the instance whose long name is its dNSHostName.
	makerEnded bool
	// namesake describes a live instance that goes by its name, if there is one.
	namesake string
	trail    imaged.Trail
}

// Lead implements registry.Entry.
func (e Entry) Lead() registry.Lead { return lead(e.Domain, e.Computer.Listed, e.kept) }

func lead(domain string, computer adapi.Listed, kept bool) registry.Lead {
	return registry.Lead{
		Ref:   cleanup.Ref{Kind: adapi.Computers.Kind, ID: computer.Name, Organization: domain},
		Alias: strings.ToLower(computer.Name), Instances: stampedIDs(computer), Computer: computer.Name,
		Keep: kept, Staged: computer.Flags.Has(adapi.Disabled), Place: place(computer.Unit),
	}
}

// place makes each unit a listing of its own, so that the accounts of one that is added later do not seem new.
func place(unit string) string { return strings.ToLower(unit) }

// List implements registry.Lister. A second call by Use may visit an account again.
func (r accounts) List(ctx context.Context, visit func(registry.Lead)) (complete []string, _ error) {
	err := r.inEachDomain(ctx, func(name string, domain adapi.API) error {
		for _, unit := range domain.Units() {
			err := domain.List(ctx, unit, func(one adapi.Listed) { visit(lead(name, one, isKept(r.keep, one))) })
			if err != nil {
				return err
			}
			complete = append(complete, place(unit))
		}
		return nil
	})
	return lists.Distinct(complete), err
}

// search spares a batch of events the listing.
func (r accounts) search(ctx context.Context, dead []roster.Record, visit func(registry.Lead)) error {
	return r.inEachDomain(ctx, func(name string, domain adapi.API) error {
		found, err := find(ctx, domain, dead)
		for _, one := range found {
			visit(lead(name, one, isKept(r.keep, one)))
		}
		return err
	})
}

// find returns the accounts that may be those instances'.
func find(ctx context.Context, domain adapi.API, instances []roster.Record) ([]adapi.Listed, error) {
	var names, ids []string
	for _, inst := range instances {
		names, ids = append(names, lists.Map(roster.Values(inst.HostNames), roster.ComputerName)...), append(ids, inst.ID)
	}
	return domain.Find(ctx, names, ids)
}

// inEachDomain goes on past a domain that fails.
func (r accounts) inEachDomain(ctx context.Context, call func(name string, domain adapi.API) error) error {
	names, err := r.Addresses(ctx)
	for _, name := range names {
		err = errors.Join(err, r.Use(ctx, name, func(domain adapi.API) error { return call(name, domain) }))
	}
	return err
}

// Read implements registry.Registry. It asks the first controller, and leaves the others to Inspect.
func (r accounts) Read(ctx context.Context, ref cleanup.Ref) (*Entry, error) {
	var computer *adapi.Computer
	err := r.Use(ctx, ref.Organization, func(domain adapi.API) (err error) {
		computer, err = domain.Read(ctx, ref.ID)
		return err
	})
	if err != nil || computer == nil {
		return nil, err
	}
	return &Entry{Domain: ref.Organization, Computer: *computer, kept: isKept(r.keep, computer.Listed)}, nil
}

// Check implements registry.Registry.
func (r accounts) Check(ctx context.Context, from registry.Sources) []cleanup.Health {
	return append(r.domains.Check(ctx, from), hostname.Check(ctx, r.hostNames(from.Scope)))
}
