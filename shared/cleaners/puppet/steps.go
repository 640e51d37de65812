package puppet

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/puppetapi"
)

const (
	revoke     cleanup.Action = "revoke"
	deactivate cleanup.Action = "deactivate"
	nodeKind   cleanup.Kind   = "puppetdb-node"
)

// judged is what a plan rests on. Its steps carry it, to notice a change.
type judged struct {
	Serial  string
	LastRun time.Time
	// At is when the plan was made, and AsOf is the date for the deactivation, which is no later.
	At, AsOf time.Time
}

func (j judging) steps() (steps []cleanup.Step) {
	// Only a run after the deactivation's date makes a node active, so one in the future would hide a replacement.
	basis := judged{At: j.now, AsOf: earlier(j.goneBy.Add(lateRun), j.now)}
	if j.Certificate != nil {
		basis.Serial = j.Certificate.Serial
	}
	if j.Node != nil {
		basis.LastRun = j.Node.LastRun
	}
	seen, _ := json.Marshal(basis) // it is plain data
	if j.Certificate != nil {
		steps = append(steps, cleanup.Step{
			Action: revoke, Resource: j.Ref, Irreversible: true, Settings: "serial " + basis.Serial, Seen: seen,
		})
	}
	if active(j.Node) {
		node := cleanup.Ref{Kind: nodeKind, ID: j.Ref.ID, Organization: j.Ref.Organization}
		steps = append(steps, cleanup.Step{Action: deactivate, Resource: node, Seen: seen})
	}
	return steps
}

func earlier(a, b time.Time) time.Time { return slices.MinFunc([]time.Time{a, b}, time.Time.Compare) }

// Apply implements registry.Registry.
func (r certnames) Apply(ctx context.Context, facts cleanup.Facts, step cleanup.Step) error {
	var basis judged
	if err := json.Unmarshal(step.Seen, &basis); err != nil {
		return err
	}
	return r.Use(ctx, step.Resource.Organization, func(server puppetapi.API) error {
		if step.Action == revoke {
			return r.revoke(ctx, facts, server, step.Resource, basis)
		}
		return deactivateNode(ctx, server, step.Resource.ID, basis)
	})
}

func (r certnames) revoke(
	ctx context.Context, facts cleanup.Facts, server puppetapi.API, ref cleanup.Ref, basis judged,
) error {
	began := r.now()
	sent := revocation{Name: ref.ID, Serial: basis.Serial, At: began.UTC()}
	err := r.leases.hold(ctx, facts, ref.Organization, func() error {
		if _, err := facts.Put(ctx, sent.fact(ref.Organization)); err != nil {
			return err
		}
		if present, err := unchanged(ctx, server, ref.ID, basis); err != nil || !present {
			return err
		}
		if r.now().Sub(began) > startWithin {
			return errTooSlow
		}
		return clean(ctx, server, ref.ID)
	})
	if err != nil {
		return err
	}
	list, err := server.Revocations(ctx)
	if err != nil {
		return fmt.Errorf("it is cleaned, but whether that revoked it is left for the sweep to check: %w", err)
	}
	if sent.missingFrom(list) {
		return cleanup.Harmful(sent.lost(ref.Organization))
	}
	return nil
}

// unchanged reads the certificate again, since Puppet revokes by name, and a replacement may have been signed.
func unchanged(ctx context.Context, server puppetapi.API, name string, basis judged) (present bool, err error) {
	node, err := server.Activity(ctx, name)
	if err != nil {
		return false, err
	}
	certificate, err := server.Certificate(ctx, name)
	switch {
	case err != nil || certificate == nil:
		return false, err
	case certificate.Serial != basis.Serial, node != nil && node.LastRun.After(basis.LastRun):
		return false, cleanup.ErrOutdated
	}
	return true, nil
}

func clean(ctx context.Context, server puppetapi.API, name string) error {
	err := server.Clean(ctx, name)
	if err == nil {
		return nil
	}
	// With no answer, or only a proxy's, nothing says that the authority has stopped.
	unanswered := []int{0, http.StatusBadGateway, http.StatusGatewayTimeout}
	if failure := cleanup.Classify(err); !failure.Permanent && slices.Contains(unanswered, failure.Status) {
		return unfinished{err}
	}
	return err
}

// deactivateNode confirms the command, since PuppetDB ignores one that is older than any of the node's data, and does
// not say so. That data is dated by a compiler's clock, so the last run itself can defeat the first date for ever.
func deactivateNode(ctx context.Context, server puppetapi.API, name string, basis judged) error {
	for _, asOf := range slices.CompactFunc([]time.Time{basis.AsOf, basis.At}, time.Time.Equal) {
		if err := server.Deactivate(ctx, name, asOf); err != nil {
			return err
		}
		switch node, err := server.Activity(ctx, name); {
		case err != nil || !active(node):
			return err
		case node.LastRun.After(basis.LastRun):
			return cleanup.ErrOutdated
		}
	}
	return notNow("PuppetDB has not deactivated it: it is behind, or a compiler's clock is ahead")
}
