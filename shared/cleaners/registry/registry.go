// Package registry makes a cleaner out of a place where dead instances leave
// entries, such as a DNS zone or a service catalog. It owns what such cleaners
// share: the proof of death, sexton:keep, claims on names, the saved copy and the sweep.
package registry

import (
	"cmp"
	"context"
	"time"

	"github.com/sexton/sexton/shared/cleaners/proof/holders"
	"github.com/sexton/sexton/shared/cleaners/proof/lifecycle"
	"github.com/sexton/sexton/shared/cleaners/proof/roster"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/stretch"
	"github.com/sexton/sexton/shared/clients/instance"
)

// Registry is what a cleaner knows about its own service. E is one entry, and is saved as JSON.
type Registry[E Entry] interface {
	// Read returns an entry as it is now, or nil if the service itself says that there is none.
	Read(ctx context.Context, entry cleanup.Ref) (*E, error)
	// Inspect makes the further reads that the guards need, for a whole batch. It keeps what it
	// learns in each case's Entry, and sets the Err of a case that it could not inspect.
	Inspect(ctx context.Context, from Sources, cases []*Case[E])
	// Judge adds the cleaner's own guards to c.Plan, the tie to the instance
	// among them, and returns the proof and the steps. It makes no call.
	Judge(c *Case[E], now time.Time) (proof string, steps []cleanup.Step)
	// Apply carries out one step. It returns cleanup.ErrOutdated if the entry has changed.
	Apply(ctx context.Context, facts cleanup.Facts, step cleanup.Step) error
	// Restore puts back what was removed for that instance. It overwrites nothing.
	Restore(ctx context.Context, entry cleanup.Ref, saved E, owner roster.Record) error
	// Check tests the set-up, harmlessly.
	Check(ctx context.Context, from Sources) []cleanup.Health
}

// Sources are what a Registry may read besides its own service, in the scope of the instance.
type Sources struct {
	cleanup.Env
	Holders *holders.Lookup

	marks func(ctx context.Context, facts cleanup.Facts, place string, asked []marksQuestion) ([]Mark, error)
}

// Entry is one record, alarm, node or certificate.
type Entry interface{ Lead() Lead }

// Lead is what points from an entry to an instance. It finds candidates, and proves nothing.
type Lead struct {
	cleanup.Ref
	// Alias is a host name, in lower case and with no final dot, that stands for all the entries which have it.
	Alias string
	// Instances are the IDs that the entry names. One that names any is tied by nothing else.
	Instances []string
	// Names are host names. A live instance that goes by one of them keeps the entry.
	Names []string
	// Addresses has a private address once for each VPC in which it could lie. One with no VPC
	// is matched in any VPC after an event, but a sweep cannot look up whose it was.
	Addresses []instance.Address
	// Computer is the name of an account in Active Directory. Only a host name that an instance reported points to it.
	Computer string
	// Staged is set for an entry that is as a first stage leaves it, such as a disabled account. It can be restored.
	Staged bool
	// Keep is set by sexton:keep, or by whatever stands for that tag.
	Keep bool
	// Place is the zone or the like that holds the entry, if that is not its Organization.
	Place string
	// Mentions are IDs that the entry has, but that the cleaner does not act on, and Unreachable says why.
	// Only a scan reads them.
	Mentions    []string
	Unreachable string
}

func (l Lead) place() string { return cmp.Or(l.Place, l.Organization) }

// Case is one entry, judged for one instance.
type Case[E Entry] struct {
	Work  cleanup.Work
	Ref   cleanup.Ref
	Entry *E
	// Owner always has the instance's ID and, if it is known to be over, its end. The rest is the roster's.
	Owner roster.Record
	Plan  *cleanup.Plan
	Err   error
	// Claim says whether a live instance goes by one of the entry's names, in any scope.
	Claim holders.Answer
	// Stage is set by the Judge of an entry that goes in stages.
	Stage Stage

	death *death
	// graceEnd is when the cleaner's grace ends for this instance.
	graceEnd time.Time
	// lastAbsent is when a complete listing last lacked the entry.
	lastAbsent time.Time
	// later maps each of the owner's addresses to the instance that has held it since.
	later   map[instance.Address]string
	saved   cleanup.Fact
	staged  cleanup.Fact
	removed bool
}

// LaterHolder is the instance that held one of the owner's addresses after it, or empty.
func (c *Case[E]) LaterHolder(address instance.Address) string { return c.later[address] }

// Options are a cleaner's choices.
type Options[E Entry] struct {
	Function cleanup.Function
	// One of Lister and Pager is required. It is usually the Registry itself.
	Lister Lister
	Pager  Pager
	// Entries is what a scan calls them, as in "CloudWatch alarms". Needs lists the rights that it takes.
	Entries string
	Needs   []string
	// Skipped says why a scan has nothing to list, as when a required setting is missing.
	Skipped string
	// Grace runs from the instance's end to the first step.
	Grace time.Duration
	// GraceIsProof is set where only silence throughout the grace shows that an entry is unused. No --force is suggested.
	GraceIsProof bool
	Limits       cleanup.Limits
	// Shared is set where all of a hub's scopes leave their entries in the one registry.
	Shared bool
	// ReadsInGrace is set where a sign of use can vanish, so that every look during the grace must read the entry.
	ReadsInGrace bool
	// WeighsUnknownNames is set where Judge deals with a Case.Claim that is Unknown. Otherwise that keeps the entry.
	WeighsUnknownNames bool
	// ForcesUntied is set where Judge has proofs of its own for a forced entry that points to no instance.
	// The case's Owner then has no ID.
	ForcesUntied bool

	// Each of the rest may be nil.

	// EachSweep runs in every scope's sweep, to remember what a later look could not find out.
	EachSweep func(ctx context.Context, from Sources) error
	// BeforeListing and AfterListing read and save what spares a Lister's next listing some of its calls.
	BeforeListing, AfterListing func(ctx context.Context, facts cleanup.Facts) error
	// CannotRestore says why a saved entry must stay away, or is empty. It changes nothing.
	CannotRestore func(ctx context.Context, from Sources, saved E, owner roster.Record) (why string, err error)
	// RiskOfRestore is CannotRestore for a reason that --force waives.
	RiskOfRestore func(ctx context.Context, from Sources, saved E, owner roster.Record) (why string, err error)
	// PrepareRestore adds to a saved entry what Restore needs of the ledger.
	PrepareRestore func(ctx context.Context, facts cleanup.Facts, saved E) (E, error)
	// Stages is set where entries go in stages that are days apart.
	Stages *Stages
	// Search visits the entries that may be those instances'. With it, only a sweep or a person causes a listing.
	Search func(ctx context.Context, dead []roster.Record, visit func(Lead)) error
	// OwnerInDryRun is as in cleanup.Capabilities.
	OwnerInDryRun func(entry cleanup.Ref) bool
}

// Cleaner is the cleanup.Cleaner of a registry, in one scope.
type Cleaner[E Entry] struct {
	Options[E]
	Env      cleanup.Env
	Lives    lifecycle.Reader
	Holders  *holders.Lookup
	Registry Registry[E]

	last      *lastListings
	stretches *stretch.Store[position, swept]
}

// New returns the cleaner of a registry in env's scope.
func New[E Entry](env cleanup.Env, r Registry[E], o Options[E]) *Cleaner[E] {
	return newCleaner(env, r, o, holders.New(env, instance.Clients(env.Scopes), o.Limits.PlanAge))
}

func newCleaner[E Entry](env cleanup.Env, r Registry[E], o Options[E], lookup *holders.Lookup) *Cleaner[E] {
	return &Cleaner[E]{
		Options: o, Env: env, Registry: r, Holders: lookup, last: &lastListings{places: map[string]lastListing{}},
		stretches: &stretch.Store[position, swept]{Function: o.Function, Shared: o.Shared, Now: env.Now},
		Lives: lifecycle.Reader{
			Scope: env.Scope, EC2: lookup.EC2(env.Scope), Roster: true, Holders: lookup, Parallel: o.Limits.Parallel,
		},
	}
}

func (c *Cleaner[E]) sources(facts cleanup.Facts) Sources {
	from := Sources{Env: c.Env, Holders: c.Holders, marks: c.marks}
	from.Facts = facts
	return from
}

// Capabilities says what the cleaner can do.
func (c *Cleaner[E]) Capabilities() cleanup.Capabilities {
	can := cleanup.Capabilities{Cleaner: c, Restorer: c, Scan: c.Survey, OwnerInDryRun: c.OwnerInDryRun}
	if c.Shared {
		can.ForScope = func(env cleanup.Env) cleanup.Capabilities {
			other := newCleaner(env, c.Registry, c.Options, c.Holders)
			other.last = c.last
			return other.Capabilities()
		}
	}
	return can
}

// Limits implements cleanup.Cleaner.
func (c *Cleaner[E]) Limits() cleanup.Limits { return c.Options.Limits }

// Apply implements cleanup.Cleaner.
func (c *Cleaner[E]) Apply(ctx context.Context, facts cleanup.Facts, step cleanup.Step) error {
	return c.Registry.Apply(ctx, facts, step)
}

// Check implements cleanup.Cleaner.
func (c *Cleaner[E]) Check(ctx context.Context) []cleanup.Health {
	checks := []cleanup.Health{instance.Check(ctx, c.Lives.EC2)}
	if c.lists() {
		checks = append(checks, c.Registry.Check(ctx, c.sources(c.Env.Facts))...)
	}
	return checks
}

// lists reports whether it is this scope's to walk the registry in a sweep.
func (c *Cleaner[E]) lists() bool { return !c.Shared || c.Env.Scope == c.Env.Scopes.Cover().Home }
