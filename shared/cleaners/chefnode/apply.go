package chefnode

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/chefapi"
)

const (
	// putBackTime lets a put-back use the time that the engine keeps for settling.
	putBackTime = 4 * time.Second
	// putBackTries are made at once, since no later invocation has the deleted node.
	putBackTries = 3
)

// seen is the node as the plan saw it, and the key to go with it if it must be put back.
type seen struct {
	InstanceID string
	CheckedIn  time.Time
	PublicKey  string
}

func (s *candidate) seen() []byte {
	key := s.publicKey()
	if key == "" && s.saved != nil {
		key = s.saved.PublicKey
	}
	encoded, _ := json.Marshal(seen{InstanceID: s.node.InstanceID, CheckedIn: s.node.CheckedIn, PublicKey: key})
	return encoded
}

// Apply deletes a client or a node.
func (c *Cleaner) Apply(ctx context.Context, step cleanup.Step) error {
	org, err := c.Organization(ctx, step.Resource.Organization)
	if err != nil {
		return err
	}
	name := step.Resource.ID
	if step.Resource.Kind == chefapi.ClientKind {
		return org.DeleteClient(ctx, name)
	}
	var planned seen
	if err := json.Unmarshal(step.Seen, &planned); err != nil {
		return fmt.Errorf("%s has no record of the node: %w", step, err)
	}
	// Chef has no conditional delete, but its reply shows what was deleted.
	deleted, body, err := org.DeleteNode(ctx, name)
	if err != nil || deleted == nil {
		return err
	}
	if deleted.InstanceID == planned.InstanceID && deleted.CheckedIn.Equal(planned.CheckedIn) && !deleted.Keep {
		return nil
	}
	return putBack(ctx, org, name, body, planned.PublicKey)
}

// putBack undoes the deletion of a node that changed after it was read.
func putBack(ctx context.Context, org Organization, name string, node []byte, publicKey string) error {
	ctx, cancel := undoContext(ctx)
	defer cancel()
	// The node comes first: its newest state is nowhere else.
	errs := []error{recreate(func() error { return org.CreateNode(ctx, node) })}
	if publicKey != "" {
		errs = append(errs, recreate(func() error { return org.CreateClient(ctx, name, publicKey) }))
	}
	if err := errors.Join(errs...); err != nil {
		return cleanup.Permanent(PutBackFailed,
			"node %s changed just before it was deleted, and could not be put back; run `sexton chef restore %s`: %w",
			name, name, err)
	}
	detail := "it changed between the last look and the delete, so it was put back; check that its machine's next " +
		"run succeeds"
	if publicKey != "" && org.GrantNode(ctx, name) != nil {
		detail += ", and run `knife " + chefapi.GrantArguments(name) + "`"
	}
	return &cleanup.Refusal{Reason: PutBack, Detail: detail}
}

// undoContext outlasts ctx a little, and is not ended by Ctrl-C.
func undoContext(ctx context.Context) (context.Context, context.CancelFunc) {
	deadline, limited := ctx.Deadline()
	if !limited {
		return context.WithCancel(context.WithoutCancel(ctx))
	}
	return context.WithDeadline(context.WithoutCancel(ctx), deadline.Add(putBackTime))
}

func recreate(create func() error) (err error) {
	for range putBackTries {
		if err = unlessExists(create()); err == nil || cleanup.Classify(err).Permanent {
			break
		}
	}
	return err
}

func unlessExists(err error) error {
	if errors.Is(err, chefapi.ErrExists) {
		return nil
	}
	return err
}
