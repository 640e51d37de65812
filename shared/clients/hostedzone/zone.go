// Package hostedzone reads and changes the record sets of a Route 53 zone.
package hostedzone

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/address"
	"github.com/sexton/sexton/shared/clients/awsapi"
)

const (
	pageSize = 300
	// Route 53's quota is for a whole account, in all regions together, so most of it is left to others.
	callsPerSecond, burst = 4, 10
	// misfit is Route 53's code for a change that does not fit the zone.
	misfit = "InvalidChangeBatch"
)

// API is the part of Route 53 that this package uses.
type API interface {
	GetHostedZone(
		context.Context, *route53.GetHostedZoneInput, ...func(*route53.Options),
	) (*route53.GetHostedZoneOutput, error)
	ListResourceRecordSets(
		context.Context, *route53.ListResourceRecordSetsInput, ...func(*route53.Options),
	) (*route53.ListResourceRecordSetsOutput, error)
	ChangeResourceRecordSets(
		context.Context, *route53.ChangeResourceRecordSetsInput, ...func(*route53.Options),
	) (*route53.ChangeResourceRecordSetsOutput, error)
	GetHealthCheck(
		context.Context, *route53.GetHealthCheckInput, ...func(*route53.Options),
	) (*route53.GetHealthCheckOutput, error)
	GetHealthCheckStatus(
		context.Context, *route53.GetHealthCheckStatusInput, ...func(*route53.Options),
	) (*route53.GetHealthCheckStatusOutput, error)
}

// NewAPI returns a client that keeps to the rate limit. An account's zones must share one.
func NewAPI(cfg aws.Config, limiters cleanup.Limiters) *route53.Client {
	pace := awsapi.Pace(route53.ServiceID, limiters.New(callsPerSecond, burst))
	return route53.NewFromConfig(cfg, route53.WithAPIOptions(pace))
}

// Zone is one hosted zone.
type Zone struct {
	ID, Account string
	API         API

	// Name, and all that follows, is set by Describe.
	Name    string
	Private bool
	// VPCs are those of a private zone. Route 53 does not say whose they are.
	VPCs []address.VPC
	// LinkedService is the service that made the zone, such as Cloud Map. Only that can change it.
	LinkedService string
}

// IDPrefix comes before a zone's ID in Route 53's own replies, and so in what people copy from them.
const IDPrefix = "/hostedzone/"

// ListFormat is that of a setting which lists zones: each is an ID, or ACCOUNT:ID for a member's.
func ListFormat() cleanup.Format {
	const zone = `([0-9]{12}:)?(` + IDPrefix + `)?Z[A-Z0-9]{1,31}`
	format := cleanup.Matching(`^$|^`+zone+`(,`+zone+`)*$`, "zone IDs such as Z0123ABC or ACCOUNT:Z0123ABC")
	strict := format.Read
	format.Read = func(text string) (string, error) {
		list, err := strict(strings.ReplaceAll(text, " ", ""))
		return strings.ReplaceAll(list, IDPrefix, ""), err
	}
	return format
}

// Directory is the zones in such a setting.
type Directory struct {
	// IDs has each zone once, in the setting's order.
	IDs      []string
	zones    map[string]Zone
	variable string
	scopes   cleanup.Scopes
	// public has the public zones that have been described, by ID.
	public *sync.Map
}

// NewDirectory reads the setting, and makes one client for each account.
func NewDirectory(env cleanup.Env, list cleanup.Setting, apiIn func(account string) API) Directory {
	d := Directory{zones: map[string]Zone{}, variable: list.Variable, scopes: env.Scopes, public: &sync.Map{}}
	clients := map[string]API{}
	for _, text := range env.Settings.List(list) {
		zone := Zone{ID: text, Account: env.Scopes.Cover().Home.Account}
		if account, id, found := strings.Cut(text, ":"); found {
			zone.Account, zone.ID = account, id
		}
		if clients[zone.Account] == nil {
			clients[zone.Account] = apiIn(zone.Account)
		}
		zone.API = clients[zone.Account]
		if _, repeated := d.zones[zone.ID]; !repeated {
			d.IDs, d.zones[zone.ID] = append(d.IDs, zone.ID), zone
		}
	}
	return d
}

// admit finds a listed zone, in an account that the stack covers.
func (d Directory) admit(ctx context.Context, id string) (Zone, error) {
	zone, listed := d.zones[id]
	if !listed {
		return zone, cleanup.Permanent(cleanup.Rejected, "%s does not name the zone %s", d.variable, id)
	}
	return zone, d.scopes.Admit(ctx, cleanup.Scope{Account: zone.Account, Region: d.scopes.Cover().Home.Region})
}

// Describe describes a listed zone.
func (d Directory) Describe(ctx context.Context, id string) (Zone, error) {
	zone, err := d.admit(ctx, id)
	if err != nil {
		return zone, err
	}
	if zone, err = zone.Describe(ctx); err == nil && !zone.Private {
		d.public.Store(id, zone)
	}
	return zone, err
}

// DescribeOnce is Describe with no further call for a public zone. Of all that a Zone
// holds, only the VPCs can change, and Route 53 never gives a public zone any.
func (d Directory) DescribeOnce(ctx context.Context, id string) (Zone, error) {
	known, _ := d.public.Load(id)
	if zone, described := known.(Zone); described {
		return zone, nil
	}
	return d.Describe(ctx, id)
}

// Describe returns the zone with the VPCs that are associated with it.
func (z Zone) Describe(ctx context.Context) (Zone, error) {
	out, err := z.API.GetHostedZone(ctx, &route53.GetHostedZoneInput{Id: &z.ID})
	if err != nil {
		return z, z.wrap(err, "describe")
	}
	if out.HostedZone == nil {
		return z, cleanup.Permanent(cleanup.BadReply, "GetHostedZone did not describe the zone %s", z.ID)
	}
	z.Name = Tidy(aws.ToString(out.HostedZone.Name))
	z.Private = len(out.VPCs) > 0 || out.HostedZone.Config != nil && out.HostedZone.Config.PrivateZone
	if linked := out.HostedZone.LinkedService; linked != nil {
		z.LinkedService = cmp.Or(aws.ToString(linked.ServicePrincipal), "another service")
	}
	for _, vpc := range out.VPCs {
		z.VPCs = append(z.VPCs, address.VPC{ID: aws.ToString(vpc.VPCId), Region: string(vpc.VPCRegion)})
	}
	return z, nil
}

// Set is a record set.
type Set = types.ResourceRecordSet

// Key names a set within its zone. Name is as Tidy gives it.
type Key struct {
	Name       string
	Type       types.RRType
	Identifier string
}

// KeyOf returns a set's key.
func KeyOf(set Set) Key {
	return Key{Name: Tidy(aws.ToString(set.Name)), Type: set.Type, Identifier: aws.ToString(set.SetIdentifier)}
}

// Tidy writes a name as people do: in lower case, with no final dot, and with its wildcard unescaped.
func Tidy(name string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSuffix(name, ".")), `\052`, "*")
}

// Each visits every set.
func (z Zone) Each(ctx context.Context, visit func(Set)) error {
	return z.walk(ctx, route53.ListResourceRecordSetsInput{MaxItems: aws.Int32(pageSize)}, func(set Set) bool {
		visit(set)
		return true
	})
}

// get returns a set, which has no values if the zone has none. Route 53 can only list from a name onwards.
func (z Zone) get(ctx context.Context, key Key) (found Set, err error) {
	from := route53.ListResourceRecordSetsInput{
		StartRecordName: startName(key.Name), StartRecordType: key.Type,
		MaxItems: aws.Int32(1),
	}
	if key.Identifier != "" {
		from.MaxItems = aws.Int32(pageSize) // the sets of one name and type have no documented order
	}
	err = z.walk(ctx, from, func(set Set) bool {
		at := KeyOf(set)
		if at == key {
			found = set
		}
		return at != key && at.Name == key.Name && at.Type == key.Type && key.Identifier != ""
	})
	return found, err
}

// startName is the reverse of Tidy.
func startName(name string) *string { return new(strings.ReplaceAll(name, "*", `\052`) + ".") }

func (z Zone) walk(ctx context.Context, in route53.ListResourceRecordSetsInput, visit func(Set) bool) error {
	return z.walkPages(ctx, in, func(page *route53.ListResourceRecordSetsOutput) bool {
		return !slices.ContainsFunc(page.ResourceRecordSets, func(set Set) bool { return !visit(set) })
	})
}

func (z Zone) walkPages(
	ctx context.Context, in route53.ListResourceRecordSetsInput, visit func(*route53.ListResourceRecordSetsOutput) bool,
) error {
	for in.HostedZoneId = &z.ID; ; {
		page, err := z.API.ListResourceRecordSets(ctx, new(in))
		if err != nil {
			return z.wrap(err, "list the records of")
		}
		if !visit(page) || !page.IsTruncated {
			return nil
		}
		in.StartRecordName, in.StartRecordType = page.NextRecordName, page.NextRecordType
		in.StartRecordIdentifier = page.NextRecordIdentifier
	}
}

// replace swaps one set for another atomically. Either may have no values, and is then left out.
// Route 53 refuses unless the zone has exactly the old set, so a change by someone else is never lost.
func (z Zone) replace(ctx context.Context, old, next Set) error {
	batch := types.ChangeBatch{Comment: new("Sexton")}
	if len(old.ResourceRecords) > 0 {
		batch.Changes = append(batch.Changes, types.Change{Action: types.ChangeActionDelete, ResourceRecordSet: &old})
	}
	if len(next.ResourceRecords) > 0 {
		batch.Changes = append(batch.Changes, types.Change{Action: types.ChangeActionCreate, ResourceRecordSet: &next})
	}
	_, err := z.API.ChangeResourceRecordSets(ctx,
		&route53.ChangeResourceRecordSetsInput{HostedZoneId: &z.ID, ChangeBatch: &batch})
	return z.wrap(err, "change a record in")
}

func (z Zone) wrap(err error, doing string) error {
	if awsapi.Is(err, misfit, "NoSuchHostedZone") {
		return cleanup.Permanent(cleanup.Rejected, "%s the zone %s: %w", doing, z.ID, err)
	}
	return awsapi.Wrap(err, "%s the zone %s", doing, z.ID)
}
