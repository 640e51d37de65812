package simulation

import (
	"context"
	"net/netip"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/sexton/sexton/shared/cleaners/dns"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/hostedzone"
	"github.com/sexton/sexton/shared/clients/vpclink"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeroute53"
	"github.com/sexton/sexton/shared/tests/simulation/truth"
)

// dnsService is Route 53's zones.
type dnsService struct{}

// dnsPosting is its part of a posting.
type dnsPosting struct {
	zone, record, value string
	recordType          types.RRType
	policy, healthCheck *string
}

func (dnsService) plots() []plot {
	return []plot{
		{"an address that something else takes", nil, (*posting).addressTaken},
		{"a private address of another network", nil, func(l *posting) {
			l.Protected, l.zone, l.value, l.recordType = "it is another network's", publicZone, l.ip, types.RRTypeA
		}},
		{"a CNAME to another region", nil, func(l *posting) {
			l.Protected, l.zone, l.record = "it is another region's", privateZone, l.host+".example.com"
			l.value, l.recordType = l.Owner.Hostname+".eu-west-1.compute.internal", types.RRTypeCname
		}},
		{"a record of a traffic policy", nil, func(l *posting) {
			l.Protected, l.record, l.policy = "a traffic policy manages it", l.host+".example.com", new("policy")
		}},
		{"a record with a health check", nil, (*posting).healthChecked},
		{"a record of external-dns", nil, (*posting).ownedByExternalDNS},
		{"an address that is given to another account", nil, (*posting).addressTransferred},
		{"an address that another VPC takes", nil, (*posting).addressTakenInAnotherVPC},
		{"a PTR record", nil, (*posting).pointer},
		{"a PTR record whose forward record is in use", nil, (*posting).pointerOfRecordInUse},
	}
}

func (dnsService) cleaner(inv *invocation, env cleanup.Env) cleanup.Cleaner {
	api := cloud{inv}
	return adapted(inv, dns.NewWithClients(env, dns.Clients{
		Route53: func(string) hostedzone.API { return api },
		Links: func(cleanup.Scope) vpclink.Client {
			return vpclink.Client{EC2: api, Resolver: api, Profiles: api, Shares: api}
		},
		Lightsail: func(context.Context, cleanup.Scope) (map[netip.Addr]string, error) {
			return map[netip.Addr]string{}, nil
		},
		Regions: func(context.Context, string) ([]string, error) { return []string{region}, nil },
	}))
}

func (dnsService) write(l *posting) {
	zones := l.w.registries.route53
	others := slices.DeleteFunc(zones.Values(l.zone, l.record), func(v string) bool { return v == l.value })
	set := fakeroute53.Record(l.record, l.recordType, append(others, l.value)...)
	set.TrafficPolicyInstanceId, set.HealthCheckId = l.policy, l.healthCheck
	zones.Put(l.zone, set)
	l.ref = cleanup.Ref{Kind: dns.Kind, ID: l.record + "/" + l.value + "/" + l.zone}
}

func (dnsService) present(l *posting) bool {
	return slices.Contains(l.w.registries.route53.Values(l.zone, l.record), l.value)
}

func (l *posting) addressTaken() {
	l.onceFreed(func() {
		l.w.happen("an address taken", l.Name)
		if l.Protected = "something else has its address"; l.value == l.publicIP {
			l.w.ec2.Allocate(l.publicIP)
		} else {
			l.w.ec2.AddNetworkInterface(fakeec2.NetworkInterface{
				Managed: l.w.chance(50), Addresses: fakeec2.Addresses{Private: []string{l.ip}},
			})
		}
	})
}

func (l *posting) addressTransferred() {
	l.zone, l.value, l.recordType = publicZone, l.publicIP, types.RRTypeA
	l.onceFreed(func() {
		l.w.happen("an address transferred", l.Name)
		l.Protected = "another account has its address"
		l.w.ec2.Transfer(l.publicIP, "999999999999")
	})
}

// healthChecked gives the set a check of any kind, which passes or fails.
func (l *posting) healthChecked() {
	w, zones := l.w, l.w.registries.route53
	passes, inverted := w.chance(60), w.chance(30)
	check := fakeroute53.EndpointCheck(pick(w, 0, 2), 14)
	if passes != inverted {
		check = fakeroute53.EndpointCheck(pick(w, 3, 13), 13)
	}
	if w.chance(30) {
		zones.PutHealthCheck(l.host+"-child", check)
		check = fakeroute53.CalculatedCheck(1, l.host+"-child")
	}
	check.Config.Inverted = &inverted
	zones.PutHealthCheck(l.host, check)
	if l.record, l.healthCheck = l.host+".example.com", &l.host; passes {
		l.Unproven = "its health check passes"
	}
}

func (l *posting) ownedByExternalDNS() {
	// The domain is the posting's own, since the mark also keeps records whose first label is part of this one's.
	domain := "." + l.host + ".cluster.example.org"
	l.Protected, l.record = "external-dns owns it", "web"+domain
	mark := pick(l.w, "web", "a-web", "own.cname-web", "web-own") + domain
	l.w.registries.route53.Put(l.zone, fakeroute53.Record(mark, types.RRTypeTxt, `"heritage=external-dns"`))
}

func (c cloud) GetHealthCheck(
	ctx context.Context, in *route53.GetHealthCheckInput, _ ...func(*route53.Options),
) (*route53.GetHealthCheckOutput, error) {
	return forward(ctx, c, reading("route53", "GetHealthCheck"), c.registries.route53.GetHealthCheck, in, nil)
}

func (c cloud) GetHealthCheckStatus(
	ctx context.Context, in *route53.GetHealthCheckStatusInput, _ ...func(*route53.Options),
) (*route53.GetHealthCheckStatusOutput, error) {
	return forward(ctx, c, reading("route53", "GetHealthCheckStatus"), c.registries.route53.GetHealthCheckStatus, in, nil)
}

func (c cloud) GetHostedZone(
	ctx context.Context, in *route53.GetHostedZoneInput, _ ...func(*route53.Options),
) (*route53.GetHostedZoneOutput, error) {
	return forward(ctx, c, reading("route53", "GetHostedZone"), c.registries.route53.GetHostedZone, in, nil)
}

func (c cloud) ListResourceRecordSets(
	ctx context.Context, in *route53.ListResourceRecordSetsInput, _ ...func(*route53.Options),
) (*route53.ListResourceRecordSetsOutput, error) {
	short := *in
	short.MaxItems = c.pageSize(in.MaxItems)
	return forward(ctx, c, reading("route53", "ListResourceRecordSets"),
		c.registries.route53.ListResourceRecordSets, &short, nil)
}

func (c cloud) ChangeResourceRecordSets(
	ctx context.Context, in *route53.ChangeResourceRecordSetsInput, _ ...func(*route53.Options),
) (*route53.ChangeResourceRecordSetsOutput, error) {
	return forward(ctx, c, deleting("route53", "ChangeResourceRecordSets"), c.registries.route53.ChangeResourceRecordSets,
		in, func(call truth.Call, _ *route53.ChangeResourceRecordSetsOutput) { c.audit(call) })
}
