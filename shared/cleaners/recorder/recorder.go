// Package recorder keeps the roster. It deletes nothing.
package recorder

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/sexton/sexton/shared/cleaners/proof/holders"
	"github.com/sexton/sexton/shared/cleaners/proof/lifecycle"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/hostname"
	"github.com/sexton/sexton/shared/clients/instance"
)

// lookupTime bounds a question to a hub's other scopes, well within the function's timeout.
const lookupTime = time.Minute

// Cleaner is the cleanup.Cleaner that keeps the roster.
type Cleaner struct {
	cleanup.Scope
	EC2     instance.API
	Holders *holders.Lookup
	Grace   time.Duration
	// HostNames is nil in a stack without the directory function.
	HostNames hostname.API
	// Hub is set where other scopes need to see this one's names.
	Hub      bool
	Now      func() time.Time
	Parallel int

	recentRows atomic.Pointer[rowList]
}

// New returns the recorder of a scope.
func New(env cleanup.Env) (cleanup.Capabilities, error) {
	c := &Cleaner{
		Scope: env.Scope, EC2: ec2.NewFromConfig(env.AWS), Grace: env.Settings.Duration(graceSetting),
		Hub: env.Scopes.Cover().IsHub(), Now: env.Now, Parallel: 8,
		Holders: holders.New(env, instance.Clients(env.Scopes), lookupTime),
	}
	if env.Settings.Text(directorySetting) != "" {
		c.HostNames = ssm.NewFromConfig(env.AWS)
	}
	return cleanup.Capabilities{Cleaner: c}, nil
}

// Limits implements cleanup.Cleaner. With no steps there is no cap, and no plan grows old.
func (c *Cleaner) Limits() cleanup.Limits { return cleanup.Limits{Parallel: c.Parallel} }

// Apply implements cleanup.Cleaner.
func (c *Cleaner) Apply(_ context.Context, _ cleanup.Facts, step cleanup.Step) error {
	return fmt.Errorf("cannot %s", step)
}

// Check implements cleanup.Cleaner.
func (c *Cleaner) Check(ctx context.Context) []cleanup.Health {
	checks := []cleanup.Health{instance.Check(ctx, c.EC2)}
	if c.HostNames != nil {
		checks = append(checks, hostname.Check(ctx, c.HostNames))
	}
	return checks
}

// Observe implements cleanup.Cleaner.
func (c *Cleaner) Observe(ctx context.Context, facts cleanup.Facts, work []cleanup.Work) []cleanup.Observation {
	questions, rowKeys := make([]lifecycle.Question, len(work)), make([]cleanup.FactKey, len(work))
	for i, w := range work {
		questions[i].ID, rowKeys[i] = w.ID, rowKey(w.ID)
		if announcesEnd(w) {
			questions[i].Announced = w.EventTime
		}
	}
	asked := c.Now().UTC()
	reader := lifecycle.Reader{Scope: c.Scope, EC2: c.EC2, Roster: true, Holders: c.Holders, Parallel: c.Parallel}
	lives, known := reader.Read(ctx, facts, questions, rowKeys...)
	looks, errs := make([]observation, len(work)), make([]error, len(work))
	var indexKeys []cleanup.FactKey
	for i, w := range work {
		looks[i] = observation{Cleaner: c, work: w, life: lives[i], asked: asked}
		errs[i] = cmp.Or(lives[i].Err, looks[i].recallRow(known))
		indexKeys = append(indexKeys, looks[i].indexKeys()...)
	}
	c.askHostNames(ctx, looks)
	var index map[cleanup.FactKey]cleanup.Fact
	var err error
	if len(indexKeys) > 0 {
		index, err = facts.Get(ctx, indexKeys)
	}
	observations := make([]cleanup.Observation, len(work))
	for i, l := range looks {
		l.index = index
		if err := cmp.Or(errs[i], err); err != nil {
			observations[i] = cleanup.Settled(cleanup.Fail(l.work.Ref, err))
		} else {
			observations[i] = func(now time.Time) []cleanup.Plan { return []cleanup.Plan{l.failWithoutHostName(l.plan(now))} }
		}
	}
	return observations
}
