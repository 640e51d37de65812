package chefnode

import (
	"context"

	"github.com/sexton/sexton/shared/clients/instance"
)

// findClaimants gives each candidate a live instance that goes by its name, if there is one.
func (c *Cleaner) findClaimants(ctx context.Context, candidates []*candidate) error {
	names := make([]string, len(candidates))
	for i, s := range candidates {
		names[i] = s.name
	}
	claims := instance.Claims{API: c.EC2, Tags: []string{"Name", c.Settings.NameTag}, Lives: c.lives, Parallel: c.Parallel}
	claimants, err := claims.Find(ctx, names)
	for i, s := range candidates {
		s.claimant = claimants[i]
	}
	return err
}

// lives counts an instance that is shutting down for as long as its own node would be left alone.
func (c *Cleaner) lives(inst instance.Instance) bool {
	return inst.State.Alive() || inst.State == instance.ShuttingDown && !c.Settings.AtShuttingDown
}
