package simulation

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/hashicorp/consul/api"

	"github.com/sexton/sexton/shared/cleaners/alarms"
	"github.com/sexton/sexton/shared/cleaners/dns"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/consulapi"
	"github.com/sexton/sexton/shared/clients/puppetapi"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakecloudwatch"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeconsul"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakepuppet"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeroute53"
	"github.com/sexton/sexton/shared/tests/simulation/truth"
)

// posting is an entry as its service shows it. A plot may change it before it is first written.
type posting struct {
	*truth.Entry
	w   *world
	ref cleanup.Ref
	// host, ip and publicIP are what its machine, and any replacement, goes by.
	host, ip, publicIP string
	// byID is set where a node or a certificate records its machine's ID.
	byID bool
	// life is how long the machine runs. With none it never ends, and a foreign one is in another account.
	life    time.Duration
	foreign bool
	// removed is called when Sexton has removed it.
	removed func()

	alter func(*fakecloudwatch.Alarm)

	zone, record, value string
	recordType          types.RRType
	policy              *string

	agent, server bool
	meta          map[string]string

	certificate fakepuppet.Certificate
}

func (w *world) newPosting() *posting {
	r, m, n := w.registries, w.machine(), len(w.machines)-1
	l := &posting{
		Entry: &truth.Entry{Function: r.kind, Owner: m, Grace: r.grace, Undated: w.chance(20)}, w: w,
		host: fmt.Sprint("host-", n), ip: fmt.Sprint("10.0.0.", n), publicIP: fmt.Sprint("203.0.113.", n),
		byID: w.chance(50), life: w.between(time.Minute, 80*time.Minute), removed: func() {},
		alter: func(*fakecloudwatch.Alarm) {}, agent: w.chance(60), meta: map[string]string{},
	}
	l.zone, l.record, l.value, l.recordType = privateZone, l.host+".example.com", l.ip, types.RRTypeA
	switch w.rand.IntN(4) {
	case 0:
		l.zone, l.value = publicZone, l.publicIP
	case 1:
		l.value, l.recordType = m.PrivateDNS, types.RRTypeCname
	case 2:
		l.record = "pool.example.com"
	}
	return l
}

// boot launches a machine with the posting's name and addresses.
func (l *posting) boot(m *truth.Machine) {
	m.PrivateDNS = l.Owner.PrivateDNS
	l.w.enrol(m, fakeec2.Instance{
		PrivateIP: l.ip, PublicIP: l.publicIP, Tags: map[string]string{"Name": l.host}, PowersOff: l.Undated,
	})
}

// enrol launches a machine, and tells the roster.
func (w *world) enrol(m *truth.Machine, spec fakeec2.Instance) {
	w.launch(m, spec)
	w.announce(truth.Roster, instanceEvent(m.ID, "running"), func() {})
}

// write makes the entry for its owner, in place of any of its name.
func (l *posting) write() {
	r, id := l.w.registries, l.Owner.ID
	switch l.Gone = false; l.Function {
	case truth.Alarms:
		alarm := fakecloudwatch.CPUAlarm(l.host, id)
		l.alter(&alarm)
		l.w.metrics.PutAlarm(alarm)
		l.ref = cleanup.Ref{Kind: alarms.Kind, ID: l.host}
	case truth.DNS:
		others := slices.DeleteFunc(r.route53.Values(l.zone, l.record), func(v string) bool { return v == l.value })
		set := fakeroute53.Record(l.record, l.recordType, append(others, l.value)...)
		set.TrafficPolicyInstanceId = l.policy
		r.route53.Put(l.zone, set)
		l.ref = cleanup.Ref{Kind: dns.Kind, ID: l.record + "/" + l.value + "/" + l.zone}
	case truth.Consul:
		l.writeNode()
		l.ref = cleanup.Ref{Kind: consulapi.NodeKind, ID: l.host, Organization: consulServer}
	default:
		if l.byID {
			l.certificate.Instance = id
		} else if l.Grace = time.Hour; r.puppet.DB == "" {
			l.Unproven = "only a name ties it, and there is no PuppetDB"
		}
		r.puppet.Sign(l.host, l.certificate)
		r.puppet.Run(l.host)
		l.ref = cleanup.Ref{Kind: puppetapi.Certificates.Kind, ID: l.host, Organization: puppetServer}
	}
	l.Name = l.ref.ID
}

func (l *posting) writeNode() {
	catalog, m := l.w.registries.consul, l.Owner
	if l.byID {
		l.meta["instance-id"] = m.ID
	}
	if !l.agent {
		node := &api.CatalogRegistration{Node: l.host, Address: l.ip, NodeMeta: l.meta}
		if err := catalog.Register(context.Background(), node); err != nil {
			panic(err)
		}
		return
	}
	catalog.Join(fakeconsul.Agent{Name: l.host, Address: l.ip, Meta: l.meta, Server: l.server})
	l.afterEnd(m, func() {
		l.w.after(l.w.between(0, time.Minute), func() {
			if l.Owner == m && l.agent {
				catalog.SetStatus(l.host, fakeconsul.Failed)
			}
		})
	})
}

func (l *posting) present() bool {
	switch r := l.w.registries; l.Function {
	case truth.Alarms:
		_, found := l.w.metrics.Alarm(l.host)
		return found
	case truth.DNS:
		return slices.Contains(r.route53.Values(l.zone, l.record), l.value)
	case truth.Consul:
		node, _ := r.consul.Has(l.host)
		return node
	default:
		certificate, active := r.puppet.Has(l.host)
		return certificate && active
	}
}

func (l *posting) afterEnd(m *truth.Machine, next func()) {
	l.w.registries.atEnd[m] = append(l.w.registries.atEnd[m], next)
}
