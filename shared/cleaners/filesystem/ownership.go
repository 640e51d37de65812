package filesystem

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/fanout"
	"github.com/sexton/sexton/shared/clients/instance"
)

// The facts kept about a resource. Each is a time, ranked so that it only moves forward.
const (
	// alivePrefix and an owner: the last time that owner is known to have lived.
	alivePrefix = "alive "
	// ownerlessFact is when the grace began. Its rank is the newest evidence at
	// that time, so newer evidence voids it.
	ownerlessFact = "ownerless"
	// clearedFact is when all was seen gone. Only later evidence counts.
	clearedFact = "cleared"
)

// departure is an instance that the batch asks about.
type departure struct {
	id   string
	tags cleanup.Tags
	// at is the time of its termination event, or zero if an operator named it.
	at time.Time
}

// ownership is what is known about one resource's owners.
type ownership struct {
	*resource
	// born is when the resource, or an access point's file system, was made.
	born time.Time
	err  error

	// present holds an unterminated instance for each owner that has one, a live one if there is any.
	present map[owner]instance.Instance
	facts   map[string]cleanup.Fact
	times   map[string]time.Time
	// learned is the evidence that this look adds.
	learned []cleanup.Fact
}

// readOwnerships asks EC2 about every owner, and the ledger about each resource.
func (c *Cleaner) readOwnerships(ctx context.Context, memory cleanup.Facts, all []*ownership, departures []departure) {
	var owners []owner
	for _, o := range all {
		owners = append(owners, o.owners...)
	}
	seenAt := c.Now()
	present, presenceErr := c.presence(ctx, owners)
	errs := fanout.Each(c.Parallel, all, func(o *ownership) error {
		o.present, o.facts, o.times = present, map[string]cleanup.Fact{}, map[string]time.Time{}
		var err error
		if !o.allAlive() {
			err = o.recall(ctx, memory)
		}
		// Evidence from an event is worth saving even if the reads failed.
		o.learn(seenAt, departures)
		return cmp.Or(presenceErr, err)
	})
	for i, o := range all {
		o.err = errs[i]
	}
}

func (c *Cleaner) presence(ctx context.Context, owners []owner) (map[owner]instance.Instance, error) {
	var ids []string
	var groups []owner
	for _, o := range owners {
		if o.id != "" {
			ids = append(ids, o.id)
		} else if !slices.Contains(groups, o) {
			groups = append(groups, o)
		}
	}
	byID, err := instance.ByID(ctx, c.EC2, ids)
	if err != nil {
		return nil, err
	}
	present := map[owner]instance.Instance{}
	for id, inst := range byID {
		if inst.State != instance.Terminated {
			present[owner{id: id}] = inst
		}
	}
	for _, group := range groups {
		filter, value := "tag-key", group.key
		if group.value != "" {
			filter, value = "tag:"+group.key, "*"+group.value+"*" // the wildcards let stray spaces through
		}
		members, err := instance.Unterminated(ctx, c.EC2, filter, value)
		if err != nil {
			return nil, err
		}
		for _, inst := range members {
			if group.includes(inst.ID, inst.Tags) && !present[group].State.Alive() {
				present[group] = inst
			}
		}
	}
	return present, nil
}

func (o *ownership) allAlive() bool {
	return !slices.ContainsFunc(o.owners, func(own owner) bool { return !o.present[own].State.Alive() })
}

func (o *ownership) anyAlive() bool {
	return slices.ContainsFunc(o.owners, func(own owner) bool { return o.present[own].State.Alive() })
}

func (o *ownership) recall(ctx context.Context, memory cleanup.Facts) error {
	facts, err := memory.All(ctx, o.ref.ID)
	if err != nil {
		return err
	}
	for _, fact := range facts {
		o.facts[fact.Name] = fact
		if o.times[fact.Name], err = cleanup.ReadFact[time.Time](fact); err != nil {
			return err
		}
	}
	return nil
}

// learn takes sightings and termination events as evidence.
func (o *ownership) learn(seenAt time.Time, departures []departure) {
	for _, own := range o.owners {
		var lived time.Time
		if inst, sighted := o.present[own]; inst.State.Alive() {
			lived = seenAt
		} else if sighted {
			// EC2 can still say shutting-down after the end, and after a backup was restored.
			lived = cmp.Or(inst.Changed, inst.Launched)
		}
		for _, d := range departures {
			if own.includes(d.id, d.tags) && d.at.After(lived) {
				lived = d.at
			}
		}
		if name := alivePrefix + own.String(); lived.After(o.times[name]) && o.counts(lived) {
			o.times[name] = lived
			o.learned = append(o.learned, o.fact(name, lived, lived))
		}
	}
}

func (o *ownership) fact(name string, rank, value time.Time) cleanup.Fact {
	return cleanup.NewFact(cleanup.FactKey{Subject: o.ref.ID, Name: name}, rank.UnixMilli(), value.UTC())
}

// counts reports whether an owner alive at that time owned the resource as it
// is now, and not the original of a restored backup. Events have whole seconds.
func (o *ownership) counts(lived time.Time) bool {
	return !lived.IsZero() && !lived.Before(o.born.Truncate(time.Second)) && lived.After(o.times[clearedFact])
}

// unproven returns an owner that was never seen alive, if there is one.
func (o *ownership) unproven() (owner, bool) {
	for _, own := range o.owners {
		if !o.counts(o.times[alivePrefix+own.String()]) {
			return own, true
		}
	}
	return owner{}, false
}

// lastOwned is the newest evidence of any owner, former ones included.
func (o *ownership) lastOwned() time.Time {
	var last time.Time
	for name, t := range o.times {
		if strings.HasPrefix(name, alivePrefix) && t.After(last) {
			last = t
		}
	}
	return last
}

// ownerlessSince is when the grace began, which may be now.
func (o *ownership) ownerlessSince(plan *cleanup.Plan, now time.Time) time.Time {
	if fact, known := o.facts[ownerlessFact]; known && fact.Rank >= o.lastOwned().UnixMilli() {
		return o.times[ownerlessFact]
	}
	plan.Learned = append(plan.Learned, o.fact(ownerlessFact, o.lastOwned(), now))
	return now
}

// renewals rewrites the facts that are half-way to expiry. An owner can outlive
// its partner by years, and the record of a clearing must outlast any replay.
func (o *ownership) renewals(now time.Time) []cleanup.Fact {
	var renewed []cleanup.Fact
	for _, name := range slices.Sorted(maps.Keys(o.facts)) {
		if fact := o.facts[name]; fact.Expires.Sub(now) < cleanup.Retention/2 {
			fact.Rank++
			renewed = append(renewed, fact)
		}
	}
	return renewed
}
