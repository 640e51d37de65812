package fakepuppet

import (
	"context"
	"regexp"
	"slices"
	"time"
)

// Node has the same fields as the client's.
type Node = struct {
	Active   bool      `json:"active"`
	LastRun  time.Time `json:"lastRun,omitzero"`
	Instance string    `json:"instance,omitempty"`
	RanOn    string    `json:"ranOn,omitempty"`
}

// Facts are those of one run.
type Facts struct {
	// Instance is the certificate's pp_instance_id, and RanOn the instance ID among the facts. Either may be empty.
	Instance, RanOn string
	// Compiler is the certname of the server that passes them on.
	Compiler string
}

// record is all that PuppetDB has of a node.
type record struct {
	Node
	compiler string
	// service is the one in its catalog, unless that stops it.
	service string
	// facts is when those were received, and report is the end of the last report, by the agent's clock.
	facts, report time.Time
	// produced is when a compiler last passed anything on. No query of nodes shows it.
	produced    time.Time
	deactivated time.Time
}

// Run is an agent's run now, with the certificate that has the name, on the instance that this names, if any.
func (m *Model) Run(name string) { m.RunOn(name, m.instanceOf(name)) }

// RunOn is Run on that instance or, with none, on a machine that has no EC2 facts.
func (m *Model) RunOn(name, instanceID string) {
	m.StoreFacts(name, Facts{Instance: m.instanceOf(name), RanOn: instanceID, Compiler: Host})
}

func (m *Model) instanceOf(name string) string {
	defer m.lock()()
	return m.certificates[name].Instance
}

// StoreFacts replaces a node's facts now.
func (m *Model) StoreFacts(name string, facts Facts) {
	m.store(name, func(r *record) {
		r.Instance, r.RanOn, r.compiler, r.facts = facts.Instance, facts.RanOn, facts.Compiler, r.produced
	})
}

// StoreCatalog gives a node a catalog with one service. ensure may be empty.
func (m *Model) StoreCatalog(name, service, ensure string) {
	if ensure == "stopped" {
		service = ""
	}
	m.store(name, func(r *record) { r.service = service })
}

// StoreReport passes on a report now, of a run that ended at that time.
func (m *Model) StoreReport(name string, ended time.Time) {
	m.store(name, func(r *record) { r.report = ended.Truncate(time.Millisecond) })
}

// store makes the node active, unless it was deactivated as of a later time.
func (m *Model) store(name string, change func(*record)) {
	defer m.lock()()
	r := m.nodes[name]
	r.produced = m.now().Truncate(time.Millisecond)
	change(&r)
	if r.LastRun = r.facts; r.report.After(r.facts) {
		r.LastRun = r.report
	}
	if r.produced.After(r.deactivated) {
		r.Active, r.deactivated = true, time.Time{}
	}
	m.nodes[name] = r
}

// Purge makes PuppetDB forget a node.
func (m *Model) Purge(name string) {
	defer m.lock()()
	delete(m.nodes, name)
}

// Deactivated is the time as of which a node is deactivated, or zero.
func (m *Model) Deactivated(name string) time.Time {
	defer m.lock()()
	return m.nodes[name].deactivated
}

// Node returns the one with that name, or nil.
func (m *Model) Node(_ context.Context, name string) (*Node, error) {
	defer m.lock()()
	if r, found := m.nodes[name]; found && m.DB != "" {
		return &r.Node, nil
	}
	return nil, nil
}

// Activity is Node without its facts.
func (m *Model) Activity(ctx context.Context, name string) (*Node, error) {
	node, err := m.Node(ctx, name)
	if node != nil {
		node.Instance, node.RanOn = "", ""
	}
	return node, err
}

// ServedBy is the first by name of the other active nodes whose facts one of the compilers passed on, or empty.
func (m *Model) ServedBy(_ context.Context, compilers ...string) (first string, err error) {
	defer m.lock()()
	for name, r := range m.nodes {
		served := slices.Contains(compilers, r.compiler) && name != r.compiler
		if m.DB != "" && r.Active && served && (first == "" || name < first) {
			first = name
		}
	}
	return first, nil
}

var ownService = regexp.MustCompile(`^(pe-)?puppet(server|db)([.]service)?$`)

// Servers gives the service of each node, active or not, whose catalog runs one of Puppet's own.
func (m *Model) Servers(context.Context) (map[string]string, error) {
	defer m.lock()()
	services := map[string]string{}
	for name, r := range m.nodes {
		if m.DB != "" && ownService.MatchString(r.service) {
			services[name] = r.service
		}
	}
	return services, nil
}

// LastHeard is when the latest facts of any node were received.
func (m *Model) LastHeard(context.Context) (last time.Time, err error) {
	defer m.lock()()
	for _, r := range m.nodes {
		if m.DB != "" && r.facts.After(last) {
			last = r.facts
		}
	}
	return last, nil
}

// Deactivate does nothing to a node that has data produced after asOf, and does not say so. It creates an unknown one.
func (m *Model) Deactivate(_ context.Context, name string, asOf time.Time) error {
	defer m.lock()()
	if r := m.nodes[name]; !r.produced.After(asOf) && r.deactivated.Before(asOf) {
		r.Active, r.deactivated = false, asOf
		m.nodes[name] = r
	}
	return nil
}
