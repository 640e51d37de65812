// Package fakepuppet models a Puppet certificate authority and its PuppetDB. The model's
// methods work alone, with no HTTP and no keys, and Listen puts a server in front of them.
package fakepuppet

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"time"
)

// Self is the name on Sexton's certificate, and Host the one on the server's.
const (
	Self = "sexton"
	Host = "puppet.example.com"
)

// Certificate has the same fields as the client's, so that the model can stand in for that.
type Certificate = struct {
	Serial     string    `json:"serial"`
	Instance   string    `json:"instance,omitempty"`
	NotBefore  time.Time `json:"notBefore"`
	AltNames   []string  `json:"altNames,omitempty"`
	Privileged bool      `json:"privileged,omitempty"`
}

// Node likewise has the same fields as the client's.
type Node = struct {
	Active   bool      `json:"active"`
	LastRun  time.Time `json:"lastRun,omitzero"`
	Instance string    `json:"instance,omitempty"`
}

// Model is safe for concurrent use.
type Model struct {
	// DB is PuppetDB's URL, or empty if Sexton is to know of none. Set it before the first call.
	DB string

	now          func() time.Time
	mu           sync.Mutex
	serial       int
	certificates map[string]Certificate
	nodes        map[string]Node
	revoked      map[string]bool
}

// New returns an authority that has signed its server's certificate and Sexton's.
func New(now func() time.Time) *Model {
	m := &Model{now: now, certificates: map[string]Certificate{}, nodes: map[string]Node{}, revoked: map[string]bool{}}
	m.Sign(Host, Certificate{AltNames: []string{"puppet"}, Privileged: true})
	m.Sign(Self, Certificate{})
	return m
}

func (m *Model) lock() (unlock func()) {
	m.mu.Lock()
	return m.mu.Unlock
}

// Sign issues a certificate now, in place of any of that name, and returns its serial.
func (m *Model) Sign(name string, c Certificate) string {
	defer m.lock()()
	m.serial++
	c.Serial, c.NotBefore = strconv.Itoa(m.serial), m.now().Add(-24*time.Hour).Truncate(time.Second)
	c.AltNames = append(slices.Clone(c.AltNames), name)
	m.certificates[name] = c
	return c.Serial
}

// Run is an agent's run now, with the certificate that has the name. It makes the node active.
func (m *Model) Run(name string) {
	defer m.lock()()
	m.nodes[name] = Node{
		Active: true, LastRun: m.now().Truncate(time.Millisecond), Instance: m.certificates[name].Instance,
	}
}

// RunWith is a run with an older certificate of that name, which the authority no longer shows.
func (m *Model) RunWith(name string, c Certificate) {
	defer m.lock()()
	m.nodes[name] = Node{Active: true, LastRun: m.now().Truncate(time.Millisecond), Instance: c.Instance}
}

// Revoked reports whether a serial is on the list of revocations.
func (m *Model) Revoked(serial string) bool {
	defer m.lock()()
	return m.revoked[serial]
}

// Has reports whether a name has a certificate, and whether it has an active node.
func (m *Model) Has(name string) (certificate, activeNode bool) {
	defer m.lock()()
	_, certificate = m.certificates[name]
	return certificate, m.nodes[name].Active
}

// Self is the name on Sexton's certificate.
func (*Model) Self() string { return Self }

// PuppetDB is DB.
func (m *Model) PuppetDB() string { return m.DB }

// Check finds nothing wrong, since the model alone has no credentials.
func (*Model) Check(context.Context, time.Time) error { return nil }

// Certnames gives the pp_instance_id of each certificate whose name is not enough, and of each other active node.
func (m *Model) Certnames(_ context.Context, enough func(name string) bool) (map[string]string, error) {
	defer m.lock()()
	names := map[string]string{}
	for name, node := range m.nodes {
		if node.Active && m.DB != "" {
			names[name] = node.Instance
		}
	}
	for name, c := range m.certificates {
		if names[name] = ""; !enough(name) {
			names[name] = c.Instance
		}
	}
	return names, nil
}

// Certificate returns the one with that name, or nil.
func (m *Model) Certificate(_ context.Context, name string) (*Certificate, error) {
	defer m.lock()()
	if c, found := m.certificates[name]; found {
		return &c, nil
	}
	return nil, nil
}

// Node returns the one with that name, or nil.
func (m *Model) Node(_ context.Context, name string) (*Node, error) {
	defer m.lock()()
	if node, found := m.nodes[name]; found && m.DB != "" {
		return &node, nil
	}
	return nil, nil
}

// Clean revokes and removes whichever certificate has the name. A name that has none is no error.
func (m *Model) Clean(_ context.Context, name string) error {
	defer m.lock()()
	if c, found := m.certificates[name]; found {
		m.revoked[c.Serial] = true
		delete(m.certificates, name)
	}
	return nil
}

// Deactivate does nothing to a node that has run since asOf, and does not say so.
func (m *Model) Deactivate(_ context.Context, name string, asOf time.Time) error {
	defer m.lock()()
	if node := m.nodes[name]; !node.LastRun.After(asOf) {
		m.nodes[name] = Node{LastRun: node.LastRun}
	}
	return nil
}
