// Package packer removes the temporary key pairs, security groups and launch templates
// that a killed Packer build leaves. It is part of the builders' cleaner.
package packer

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/awsapi"
	"github.com/sexton/sexton/shared/clients/launch"
	"github.com/sexton/sexton/shared/clients/launch/services"
)

// Cleaner finds and removes leftovers. The zero Cleaner is off, and makes no call but in a survey.
type Cleaner struct {
	Client   launch.Client
	Services services.Client
	On       bool
	// MaxAge is the longest that a build may take.
	MaxAge time.Duration
	Now    func() time.Time
}

// Observe reads each kind once for the whole batch.
func (c Cleaner) Observe(ctx context.Context, work []cleanup.Work) []cleanup.Observation {
	ids := map[cleanup.Kind][]string{}
	for _, w := range work {
		ids[w.Kind] = append(ids[w.Kind], w.ID)
	}
	var listing launch.Listing
	var err error
	if c.On {
		listing, err = c.Client.ByID(ctx, ids)
	}
	var l criteria
	byRef := map[cleanup.Ref]*launch.Resource{}
	if err == nil {
		l, err = c.readUsers(ctx, listing)
	}
	for i, r := range listing.Resources {
		byRef[r.Ref] = &listing.Resources[i]
	}
	observations := make([]cleanup.Observation, len(work))
	for i, w := range work {
		observations[i] = func(now time.Time) []cleanup.Plan {
			switch {
			case !c.On:
				return []cleanup.Plan{{
					Subject: cleanup.Subject{Target: w.Ref},
					Result:  cleanup.Result{Outcome: cleanup.Kept, Reason: Off, Detail: Setting.Variable + " is off"},
				}}
			case err != nil:
				return []cleanup.Plan{cleanup.Fail(w.Ref, err)}
			case byRef[w.Ref] == nil:
				gone := cleanup.Skip(cleanup.AlreadyGone, "EC2 does not list %s", w.ID)
				return []cleanup.Plan{cleanup.Conclude(w.Ref, source, gone)}
			}
			return []cleanup.Plan{l.judge(*byRef[w.Ref], now)}
		}
	}
	return observations
}

// readUsers asks only about what has Packer's signature, since nothing else can go.
// It asks other services only if EC2 and Auto Scaling leave something that may.
func (c Cleaner) readUsers(ctx context.Context, listing launch.Listing) (criteria, error) {
	users, err := c.Client.Users(ctx, listing, signed)
	l := criteria{maxAge: c.MaxAge, users: users}
	if err != nil {
		return l, err
	}
	var kinds []cleanup.Kind
	for _, r := range listing.Resources {
		if l.mayGo(r) {
			kinds = append(kinds, r.Kind)
		}
	}
	if len(kinds) == 0 {
		return l, nil
	}
	uses, err := c.Services.Uses(ctx, kinds...)
	for _, use := range uses {
		users.Note(use.User, use.Used...)
	}
	return l, err
}

// Apply deletes a leftover.
func (c Cleaner) Apply(ctx context.Context, step cleanup.Step) error {
	err := c.Client.Delete(ctx, step.Resource)
	if awsapi.Is(err, "DependencyViolation") {
		return &cleanup.Refusal{Reason: InUse, Detail: "EC2 refused: an interface, a rule or a VPC association uses it"}
	}
	return awsapi.Wrap(err, "%s", step)
}

// ListPage finds the marked leftovers that are old enough in one page of a kind.
func (c Cleaner) ListPage(
	ctx context.Context, kind cleanup.Kind, token string,
) (found []cleanup.Ref, next string, err error) {
	page, next, err := c.Client.Page(ctx, kind, keyPairNames, token)
	now := c.Now()
	for _, r := range page {
		if marked, _ := r.Tags.OptIn(Tag); marked && signed(r) && !now.Before(made(r).Add(c.MaxAge)) {
			found = append(found, r.Ref)
		}
	}
	return found, next, err
}

// Draw picks at most room of the leftovers. The sweep would otherwise walk a whole backlog before it came back
// to the builders, which cost money. Each hour draws others, so that those in use cannot hold up the rest.
func Draw(leftovers []cleanup.Ref, room int, now time.Time) []cleanup.Ref {
	drawn := slices.Clone(leftovers)
	draw := rand.New(rand.NewPCG(uint64(now.Truncate(time.Hour).Unix()), 0)) //nolint:gosec // It only takes turns.
	draw.Shuffle(len(drawn), func(i, j int) { drawn[i], drawn[j] = drawn[j], drawn[i] })
	return drawn[:min(room, len(drawn))]
}

// Check makes each read of a proof.
func (c Cleaner) Check(ctx context.Context) []cleanup.Health {
	if !c.On {
		return nil
	}
	err := c.Client.Probe(ctx)
	if err == nil {
		_, err = c.Services.Uses(ctx, launch.KeyPair, launch.Group, launch.Template)
	}
	return []cleanup.Health{cleanup.Reach("packer-leftovers", "AWS", "list leftovers and all that may use them", err)}
}
