// Package packer removes the temporary key pairs, security groups and launch templates
// that a killed Packer build leaves. It is part of the builders' cleaner.
package packer

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/awsapi"
	"github.com/sexton/sexton/shared/clients/launch"
)

// Deleter is the part of EC2 that removes leftovers.
type Deleter interface {
	DeleteKeyPair(context.Context, *ec2.DeleteKeyPairInput, ...func(*ec2.Options)) (*ec2.DeleteKeyPairOutput, error)
	DeleteSecurityGroup(context.Context, *ec2.DeleteSecurityGroupInput,
		...func(*ec2.Options)) (*ec2.DeleteSecurityGroupOutput, error)
	DeleteLaunchTemplate(context.Context, *ec2.DeleteLaunchTemplateInput,
		...func(*ec2.Options)) (*ec2.DeleteLaunchTemplateOutput, error)
}

// Cleaner finds and removes leftovers. The zero Cleaner is off, and makes no call but in a survey.
type Cleaner struct {
	Reader  launch.Client
	Deleter Deleter
	On      bool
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
	l := &look{maxAge: c.MaxAge}
	var err error
	if c.On {
		err = l.readByID(ctx, c.Reader, ids)
	}
	observations := make([]cleanup.Observation, len(work))
	for i, w := range work {
		observations[i] = func(now time.Time) []cleanup.Plan {
			switch {
			case !c.On:
				return []cleanup.Plan{{
					Target: w.Ref, Outcome: cleanup.Kept, Reason: Off, Detail: Setting.Variable + " is off",
				}}
			case err != nil:
				return []cleanup.Plan{cleanup.Fail(w.Ref, err)}
			}
			return []cleanup.Plan{l.plan(w.Ref, now)}
		}
	}
	return observations
}

// Apply deletes by ID, so that nothing made since under the same name can go.
func (c Cleaner) Apply(ctx context.Context, step cleanup.Step) (err error) {
	switch id := &step.Resource.ID; step.Resource.Kind {
	case launch.KeyPair:
		_, err = c.Deleter.DeleteKeyPair(ctx, &ec2.DeleteKeyPairInput{KeyPairId: id})
	case launch.Group:
		_, err = c.Deleter.DeleteSecurityGroup(ctx, &ec2.DeleteSecurityGroupInput{GroupId: id})
	case launch.Template:
		_, err = c.Deleter.DeleteLaunchTemplate(ctx, &ec2.DeleteLaunchTemplateInput{LaunchTemplateId: id})
	default:
		return fmt.Errorf("cannot %s", step)
	}
	switch {
	case awsapi.Is(err, "InvalidKeyPair.NotFound", "InvalidGroup.NotFound", "InvalidLaunchTemplateId.NotFound"):
		return nil
	case awsapi.Is(err, "DependencyViolation"):
		return &cleanup.Refusal{Reason: InUse, Detail: "EC2 refused: an interface, a rule or a VPC association uses it"}
	}
	return awsapi.Wrap(err, "%s", step)
}

// List finds at most room marked leftovers that are old enough, in order of ID. The sweep would otherwise
// walk a whole backlog before it came back to the builders, which cost money. Each hour draws others,
// so that those in use cannot hold up the rest.
func (c Cleaner) List(ctx context.Context, room int) ([]cleanup.Found, error) {
	if !c.On {
		return nil, nil
	}
	var found []cleanup.Found
	now := c.Now()
	for _, kind := range Kinds {
		l := &look{maxAge: c.MaxAge}
		if err := l.readAll(ctx, c.Reader, kind.Kind); err != nil {
			return nil, err
		}
		for _, r := range l.targets {
			if signed(r) && marked(r) && !now.Before(made(r).Add(c.MaxAge)) {
				found = append(found, cleanup.Found{Key: r.ID, Target: r.Ref})
			}
		}
	}
	draw := rand.New(rand.NewPCG(uint64(now.Truncate(time.Hour).Unix()), 0)) //nolint:gosec // It only takes turns.
	draw.Shuffle(len(found), func(i, j int) { found[i], found[j] = found[j], found[i] })
	found = found[:min(room, len(found))]
	slices.SortFunc(found, func(a, b cleanup.Found) int { return strings.Compare(a.Key, b.Key) })
	return found, nil
}

// Check makes each read of a proof, about resources that do not exist.
func (c Cleaner) Check(ctx context.Context) []cleanup.Health {
	if !c.On {
		return nil
	}
	const none = "-00000000000000000"
	l, ids := &look{}, map[cleanup.Kind][]string{}
	var absent []launch.Resource
	for _, kind := range Kinds {
		id := kind.Prefix + none
		ids[kind.Kind] = []string{id}
		absent = append(absent, launch.Resource{Ref: cleanup.Ref{Kind: kind.Kind, ID: id}, Name: id})
	}
	err := l.readByID(ctx, c.Reader, ids)
	if err == nil {
		if _, err = c.Reader.Users(ctx, absent, nil, nil); awsapi.Is(err, "InvalidGroup.NotFound") {
			err = nil
		}
	}
	health := cleanup.Reach("packer-leftovers", "AWS", "list leftovers and all that may use them", err)
	return []cleanup.Health{health}
}
