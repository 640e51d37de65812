// Package dns removes a dead instance's addresses, and CNAMEs to its EC2 names, from Route 53 zones.
package dns

import (
	"cmp"
	"context"
	"encoding/json"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"golang.org/x/sync/singleflight"

	"github.com/sexton/sexton/shared/cleaners/registry"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/address"
	"github.com/sexton/sexton/shared/clients/hostedzone"
	"github.com/sexton/sexton/shared/clients/instance"
)

// Zones is the registry.Registry of a stack's zones, which all of a hub's scopes share.
type Zones struct {
	all    []hostedzone.Zone
	keep   []string
	scopes cleanup.Scopes
	ec2    func(cleanup.Scope) address.API
	// listing lets the scopes of one batch share a walk.
	listing singleflight.Group
}

// New returns the cleaner of a stack's home.
func New(env cleanup.Env) (cleanup.Cleaner, error) {
	return NewOn(env,
		func(account string) hostedzone.API {
			return hostedzone.NewAPI(env.Scopes.Config(cleanup.Scope{Account: account, Region: env.Region}))
		},
		func(scope cleanup.Scope) address.API { return ec2.NewFromConfig(env.Scopes.Config(scope)) },
	), nil
}

// NewOn is New with given clients.
func NewOn(
	env cleanup.Env, route53In func(account string) hostedzone.API, ec2In func(cleanup.Scope) address.API,
) registry.Shared[Record] {
	z := &Zones{keep: env.Settings.List(keepSetting), scopes: env.Scopes, ec2: ec2In}
	clients := map[string]hostedzone.API{}
	for _, text := range env.Settings.List(zonesSetting) {
		zone := hostedzone.Zone{ID: text, Account: env.Scopes.Cover().Home.Account}
		if account, id, found := strings.Cut(text, ":"); found {
			zone.Account, zone.ID = account, id
		}
		if clients[zone.Account] == nil {
			clients[zone.Account] = route53In(zone.Account)
		}
		zone.API = clients[zone.Account]
		if !slices.ContainsFunc(z.all, func(other hostedzone.Zone) bool { return other.ID == zone.ID }) {
			z.all = append(z.all, zone)
		}
	}
	options := registry.Options{
		Function: Function, Entries: "DNS records", Needs: cleanup.Actions(reads), Grace: env.Settings.Duration(graceSetting),
		// Route 53 takes a zone's changes one at a time, and values of one set would only outdate each other.
		Limits: cleanup.Limits{PerHour: env.Settings.Count(perHourSetting), PlanAge: time.Minute, Parallel: 1},
	}
	if len(z.all) == 0 {
		options.Skipped = zonesSetting.Variable + " names no zone"
	}
	return registry.NewShared[Record](env, z, options)
}

// zone finds one of the stack's zones, in an account that it covers.
func (z *Zones) zone(ctx context.Context, id string) (hostedzone.Zone, error) {
	i := slices.IndexFunc(z.all, func(zone hostedzone.Zone) bool { return zone.ID == id })
	if i < 0 {
		return hostedzone.Zone{},
			cleanup.Permanent(cleanup.Rejected, "%s does not name the zone %s", zonesSetting.Variable, id)
	}
	return z.all[i], z.scopes.Admit(ctx, cleanup.Scope{Account: z.all[i].Account, Region: z.scopes.Cover().Home.Region})
}

// List implements registry.Registry.
func (z *Zones) List(ctx context.Context, visit func(registry.Lead)) (first error) {
	for _, zone := range z.all {
		shared, err, _ := z.listing.Do(zone.ID, func() (any, error) { return z.leads(ctx, zone.ID) })
		leads, _ := shared.([]registry.Lead)
		for _, lead := range leads {
			visit(lead)
		}
		first = cmp.Or(first, err)
	}
	return first
}

func (z *Zones) leads(ctx context.Context, zoneID string) (leads []registry.Lead, err error) {
	zone, err := z.zone(ctx, zoneID)
	if err != nil {
		return nil, err
	}
	vpcs, err := zone.VPCs(ctx)
	if err != nil {
		return nil, err
	}
	err = zone.Each(ctx, func(set hostedzone.Set) {
		for _, value := range valuesOf(set) {
			lead := Record{Zone: zoneID, Value: value, Set: set, vpcs: vpcs}.Lead()
			if len(lead.Addresses)+len(lead.Instances) > 0 {
				leads = append(leads, lead)
			}
		}
	})
	return leads, err
}

// place is where a record's ID points, with the set that is there now. That has no values if there is none.
type place struct {
	hostedzone.Zone
	value string
	set   hostedzone.Set
}

func (z *Zones) find(ctx context.Context, entry cleanup.Ref) (p place, err error) {
	parts := append(strings.SplitN(entry.ID, "/", 4), "")
	if len(parts) < 4 {
		return p, cleanup.Permanent(cleanup.MalformedID, "%.80q is not NAME/VALUE/ZONE", entry.ID)
	}
	key := hostedzone.Key{Name: parts[0], Type: types.RRTypeCname, Identifier: parts[3]}
	if ip, _ := netip.ParseAddr(parts[1]); ip.Is4() {
		key.Type = types.RRTypeA
	} else if ip.Is6() {
		key.Type = types.RRTypeAaaa
	}
	if p.Zone, err = z.zone(ctx, parts[2]); err != nil {
		return p, err
	}
	set, err := p.Get(ctx, key)
	if p.value = parts[1]; set != nil {
		p.set = *set
	}
	return p, err
}

func (p place) has(value string) bool { return slices.Contains(valuesOf(p.set), value) }

// Read implements registry.Registry.
func (z *Zones) Read(ctx context.Context, entry cleanup.Ref) (*Record, error) {
	p, err := z.find(ctx, entry)
	if err != nil || !p.has(p.value) {
		return nil, err
	}
	name := hostedzone.KeyOf(p.set).Name
	keep := slices.ContainsFunc(z.keep, func(kept string) bool { return cleanup.MatchesName(hostedzone.Tidy(kept), name) })
	return &Record{Zone: p.ID, Value: p.value, Set: p.set, keep: keep}, nil
}

// Apply implements registry.Registry. The set may have lost other values since the plan, as it does
// when several instances leave it together. Any other change outdates the plan.
func (z *Zones) Apply(ctx context.Context, step cleanup.Step) error {
	var seen hostedzone.Set
	if err := json.Unmarshal(step.Seen, &seen); err != nil {
		return err
	}
	p, err := z.find(ctx, step.Resource)
	if err != nil || !p.has(p.value) {
		return err
	}
	if !reflect.DeepEqual(only(seen, p.has), p.set) {
		return cleanup.ErrOutdated
	}
	err = p.Replace(ctx, p.set, only(p.set, func(value string) bool { return value != p.value }))
	if !hostedzone.Refused(err) {
		return err
	}
	// Route 53 has one code for a lost race and for a change that it will never take.
	switch after, readErr := z.find(ctx, step.Resource); {
	case readErr != nil:
		return readErr
	case !reflect.DeepEqual(after.set, p.set):
		return cleanup.ErrOutdated
	}
	return err
}

// Check implements registry.Registry.
func (z *Zones) Check(ctx context.Context) []cleanup.Health {
	api := z.ec2(z.scopes.Cover().Home)
	_, holdersErr := address.Holders(ctx, api, []instance.Address{{IP: netip.IPv4Unspecified()}})
	_, vpcsErr := address.VPCs(ctx, api, []string{"vpc-00000000"})
	checks := []cleanup.Health{cleanup.Reach("addresses", "EC2", "see who has an address", cmp.Or(holdersErr, vpcsErr))}
	for _, zone := range z.all {
		checks = append(checks, cleanup.Probe("zone "+zone.ID, z.checkZone(ctx, zone.ID),
			"the function can read the zone, and see each of its VPCs",
			"Check "+zonesSetting.Parameter+", and the function's role in the zone's account. "+
				"The stack must cover the account and region of each of a private zone's VPCs."))
	}
	return checks
}

func (z *Zones) checkZone(ctx context.Context, zoneID string) error {
	zone, err := z.zone(ctx, zoneID)
	if err != nil {
		return err
	}
	if _, err := zone.Get(ctx, hostedzone.Key{Name: "invalid", Type: types.RRTypeA}); err != nil {
		return err
	}
	view := z.view(ctx, zoneID, z.scopes.Cover().Home.Account)
	if i := slices.IndexFunc(view.networks, func(n network) bool { return n.Owner == "" }); i >= 0 && view.err == nil {
		return cleanup.Permanent(VPCUnasked, "%s cannot be seen, so every private address is kept", view.networks[i].id)
	}
	return view.err
}
