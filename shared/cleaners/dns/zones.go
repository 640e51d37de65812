// Package dns removes a dead instance's addresses, their PTR records, and CNAMEs to its EC2 names from Route 53 zones.
package dns

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/netip"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/route53"

	"github.com/sexton/sexton/shared/cleaners/proof/holders"
	"github.com/sexton/sexton/shared/cleaners/registry"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/address"
	"github.com/sexton/sexton/shared/clients/hostedzone"
	"github.com/sexton/sexton/shared/clients/ipranges"
	"github.com/sexton/sexton/shared/clients/lightsailip"
	"github.com/sexton/sexton/shared/clients/region"
	"github.com/sexton/sexton/shared/clients/vpclink"
)

// Zones is the registry.Registry of a stack's zones, which all of a hub's scopes share.
type Zones struct {
	all     hostedzone.Directory
	keep    []hostedzone.Pattern
	cover   cleanup.Cover
	clients Clients
	now     func() time.Time

	// ranges are AWS's. They are read when a forced value first needs them.
	ranges       *ipranges.Ranges
	rangesSource string
	readRanges   sync.Once
}

// Clients are the ways into each account and scope.
type Clients struct {
	Route53   func(account string) hostedzone.API
	Links     func(cleanup.Scope) vpclink.Client
	Lightsail holders.ListLightsail
	// Regions lists those that an account has enabled.
	Regions func(ctx context.Context, account string) ([]string, error)
}

// New returns the cleaner of a stack's home.
func New(env cleanup.Env) (cleanup.Capabilities, error) {
	z := newZones(env, Clients{
		Route53: func(account string) hostedzone.API { return route53In(env, account) },
		Links:   func(scope cleanup.Scope) vpclink.Client { return vpclink.New(env.Scopes.Config(scope)) },
		Lightsail: func(ctx context.Context, scope cleanup.Scope) (map[netip.Addr]string, error) {
			return lightsailip.Holders(ctx, env.Scopes.Config(scope))
		},
		Regions: func(ctx context.Context, account string) ([]string, error) {
			list, err := region.Read(ctx, ec2.NewFromConfig(configIn(env, account)))
			return list.Enabled, err
		},
	})
	cleaner := z.cleaner(env)
	can := cleaner.Capabilities()
	can.Scan = func(_ context.Context, env cleanup.Env) cleanup.Survey { return z.survey(cleaner, env) }
	return can, nil
}

func configIn(env cleanup.Env, account string) aws.Config {
	return env.Scopes.Config(cleanup.Scope{Account: account, Region: env.Region})
}

func route53In(env cleanup.Env, account string) *route53.Client {
	return hostedzone.NewAPI(configIn(env, account), env.Limiters)
}

// NewWithClients is New with given clients.
func NewWithClients(env cleanup.Env, clients Clients) *registry.Cleaner[Record] {
	return newZones(env, clients).cleaner(env)
}

func newZones(env cleanup.Env, clients Clients) *Zones {
	keep, _ := hostedzone.ParsePatterns(env.Settings.Text(keepSetting)) // the setting's format has checked them
	return &Zones{
		all: hostedzone.NewDirectory(env, zonesSetting, clients.Route53), keep: keep, clients: clients,
		rangesSource: env.Settings.Text(RangesSetting),
		cover:        env.Scopes.Cover(), now: env.Now,
	}
}

func (z *Zones) cleaner(env cleanup.Env) *registry.Cleaner[Record] {
	return registry.New(env, z, registry.Options[Record]{
		Function: Function, Pager: z, Entries: "DNS records",
		Grace: env.Settings.Duration(graceSetting),
		// Route 53 takes a zone's changes one at a time, and values of one set would only outdate each other.
		Limits: cleanup.Limits{PerHour: env.Settings.Count(perHourSetting), PlanAge: time.Minute, Parallel: 1},
		Shared: true, ForcesUntied: true, EachSweep: z.remember, OwnerInDryRun: z.OwnerInDryRun,
		CannotRestore: z.CannotRestore, RiskOfRestore: riskOfTakeover, PrepareRestore: z.PrepareRestore,
	})
}

// remember notes what EC2 will stop showing: a scope's transfers of Elastic IPs, and who owns the zones' VPCs.
func (z *Zones) remember(ctx context.Context, from registry.Sources) error {
	first := from.Holders.NoteTransfers(ctx, from.Facts, from.Scope)
	if from.Scope != z.cover.Home {
		return first
	}
	var vpcs []address.VPC
	for _, id := range z.all.IDs {
		zone, err := z.all.Describe(ctx, id)
		vpcs, first = append(vpcs, zone.VPCs...), cmp.Or(first, err)
	}
	_, err := from.Holders.Networks(ctx, from.Facts, from.Scope, vpcs)
	return cmp.Or(first, err)
}

// OwnerInDryRun reports whether the zone's account does not enforce.
// A zone has no region, so those of the hub's account follow its mode.
func (z *Zones) OwnerInDryRun(entry cleanup.Ref) bool {
	owner := cleanup.Scope{Account: z.all.AccountOf(entry.ID), Region: z.cover.Home.Region}
	return owner.Account != "" && z.cover.ModeIn(owner, cleanup.Enforce) != cleanup.Enforce
}

// Read implements registry.Registry.
func (z *Zones) Read(ctx context.Context, entry cleanup.Ref) (*Record, error) {
	p, err := z.all.Find(ctx, entry.ID)
	if err != nil || !p.Filled() {
		return nil, err
	}
	keep := hostedzone.Keeps(z.keep, hostedzone.KeyOf(p.Set), p.Value)
	return &Record{Zone: p.ID, Value: p.Value, Set: p.Set, keep: keep}, nil
}

// Apply implements registry.Registry.
func (z *Zones) Apply(ctx context.Context, _ cleanup.Facts, step cleanup.Step) error {
	var seen hostedzone.Set
	if err := json.Unmarshal(step.Seen, &seen); err != nil {
		return err
	}
	p, err := z.all.Find(ctx, step.Resource.ID)
	if err != nil || !p.Filled() {
		return err
	}
	err = p.Remove(ctx, seen)
	if err != nil && cleanup.Classify(err).Reason == cleanup.Forbidden && p.Account != z.cover.Home.Account {
		return fmt.Errorf("%s is in EnforceIn, so its member stack needs DnsMode=enforce, and the zone in DnsZones: %w",
			p.Account, err)
	}
	return err
}
