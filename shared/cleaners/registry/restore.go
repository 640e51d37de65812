package registry

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sexton/sexton/shared/cleaners/roster"
	"github.com/sexton/sexton/shared/cleanup"
)

// savedCopy is an entry as it was just before its first step.
type savedCopy[E Entry] struct {
	Taken time.Time `json:"taken"`
	Entry E         `json:"entry"`
}

func (c *Cleaner[E]) key(what string, entry cleanup.Ref, instanceID string) cleanup.FactKey {
	name := fmt.Sprintf("%s %s %s %s %s", what, c.Function, entry.Kind, entry.Organization, entry.ID)
	return cleanup.FactKey{Subject: instanceID, Name: name}
}

func (c *Cleaner[E]) copyKey(entry cleanup.Ref, instanceID string) cleanup.FactKey {
	return c.key("copy", entry, instanceID)
}

func (c *Cleaner[E]) removedKey(entry cleanup.Ref, instanceID string) cleanup.FactKey {
	return c.key("removed", entry, instanceID)
}

// removed marks an entry as dealt with, so that one found there again is known to have been put back.
func (c *Cleaner[E]) removed(entry cleanup.Ref, instanceID string, now time.Time) cleanup.Fact {
	return cleanup.NewFact(c.removedKey(entry, instanceID), now.UnixMilli(), now.UTC())
}

// RestoreCopy implements cleanup.Restorer.
func (c *Cleaner[E]) RestoreCopy(ctx context.Context, facts cleanup.Facts, entry cleanup.Ref, instanceID string) error {
	key := c.copyKey(entry, instanceID)
	known, err := facts.Get(ctx, []cleanup.FactKey{key, roster.Key(instanceID)})
	if err != nil {
		return err
	}
	if _, found := known[key]; !found {
		return errors.New("the ledger has no copy of it: either that has expired, or the removal never began")
	}
	saved, err := cleanup.ReadFact[savedCopy[E]](known[key])
	if err != nil {
		return err
	}
	owner, err := roster.In(known, instanceID)
	if err != nil {
		return err
	}
	// The mark comes first: a crash may have kept the removal from making it, and a sweep would then remove it again.
	if _, err := facts.Put(ctx, c.removed(entry, instanceID, c.Env.Now())); err != nil {
		return err
	}
	owner.ID = instanceID
	return c.Registry.Restore(ctx, entry, saved.Entry, owner)
}
