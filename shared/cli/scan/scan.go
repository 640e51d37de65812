// Package scan surveys an account: what Sexton would delete, what it would
// keep, and what it cannot prove. It only reads, and needs no deployed stack.
package scan

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/smithy-go"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/awsapi"
	"github.com/sexton/sexton/shared/engine"
	"github.com/sexton/sexton/shared/engine/function"
	"github.com/sexton/sexton/shared/engine/settings"
)

// attempts is higher than a function's, since a scan has no queue to back off in.
const attempts = 8

// Config is what a scan needs.
type Config struct {
	cleanup.Scope
	AWS     aws.Config
	Catalog cleanup.Catalog
	// Settings holds each function's. With no table, the ledger reads as empty.
	Settings map[cleanup.Function]settings.Settings
	Now      func() time.Time
	// Progress hears how far a part has got. A total of zero is not known yet.
	Progress func(part string, done, total int)
	// Command writes a command for a person to run against this scope.
	Command func(words ...string) string

	// Organization, if it is set, picks the one organization to scan among a cleaner's.
	Organization func(context.Context, cleanup.Cleaner) (url string, err error)
	// Wants, if it is set, picks the resources to judge and count.
	Wants func(function cleanup.Function, target cleanup.Ref, name string) bool
	// Named means that the operator chose the cleaners, so that one which is off is scanned too.
	Named bool
	// Force also plans for the unproven findings that may be forced.
	Force bool
}

// scanner is the scan of one cleaner.
type scanner struct {
	Config
	spec   cleanup.Spec
	survey cleanup.Survey
	engine *engine.Engine
	found  map[Cause][]Finding
}

// Run scans every part of every survey. A part that is denied or down says so in the report, and the rest go on.
func Run(ctx context.Context, c Config) (Report, error) {
	if c.AWS.Retryer == nil {
		c.AWS.Retryer = func() aws.Retryer { return awsapi.Retryer(attempts) }
	}
	r := Report{Scope: c.Scope, Time: c.Now().UTC().Truncate(time.Second), Parts: []Part{}, Groups: []Group{}}
	for _, spec := range c.Catalog {
		// Those who have not switched such a cleaner on may well lack the rights to scan for it.
		if off := cmp.Or(c.Settings[spec.Function].Mode, cleanup.Off) == cleanup.Off; off && spec.NeedsRoster && !c.Named {
			continue
		}
		s, err := newScanner(ctx, c, spec)
		if err != nil {
			return Report{}, err
		}
		parts, err := s.parts(ctx)
		if err != nil {
			return Report{}, err
		}
		for _, part := range parts {
			if r.Parts = append(r.Parts, s.scan(ctx, part)); ctx.Err() != nil {
				return Report{}, ctx.Err()
			}
		}
		r.Groups = append(r.Groups, s.groups()...)
	}
	slices.SortFunc(r.Groups, largestFirst)
	return r, nil
}

// newScanner assembles a function as Lambda does, but able only to preview.
func newScanner(ctx context.Context, c Config, spec cleanup.Spec) (*scanner, error) {
	set := c.Settings[spec.Function]
	set.Scope, set.Mode, set.PreviewOnly = c.Scope, cmp.Or(set.Mode, cleanup.DryRun), true
	f, err := function.New(function.Config{Spec: spec, Settings: set, AWS: c.AWS, Log: io.Discard, Now: c.Now})
	if err != nil {
		return nil, err
	}
	s := &scanner{Config: c, spec: spec, engine: f.Engine, found: map[Cause][]Finding{}}
	if surveyor, takesPart := f.Engine.Cleaner.(cleanup.Surveyor); takesPart {
		s.survey = surveyor.Survey(ctx, f.Env)
	}
	return s, nil
}

func (s *scanner) parts(ctx context.Context) ([]cleanup.Part, error) {
	parts := s.survey.Parts
	switch _, divided := s.engine.Cleaner.(cleanup.Divided); {
	case s.Organization == nil:
		return parts, nil
	case !divided:
		return nil, nil
	case !slices.ContainsFunc(parts, func(p cleanup.Part) bool { return p.Organization != "" }):
		return parts, nil // they say why no organization is known
	}
	url, err := s.Organization(ctx, s.engine.Cleaner)
	return slices.DeleteFunc(parts, func(p cleanup.Part) bool { return p.Organization != url }), err
}

// scan keeps what a part found even if it then failed.
func (s *scanner) scan(ctx context.Context, source cleanup.Part) Part {
	part := Part{Name: source.Name, Organization: source.Organization, Coverage: Scanned}
	if source.Skipped != "" {
		part.Coverage, part.Problem = Skipped, source.Skipped
		return part
	}
	progress := func(done, total int) { s.Progress(part.Label(), done, total) }
	progress(0, 0)
	items, err := source.List(ctx, s.engine.PreviewFacts(), progress)
	var open []cleanup.Item
	for _, item := range items {
		switch {
		case s.Wants != nil && !s.Wants(s.spec.Function, item.Ref, item.Name):
		case item.Status == "":
			open = append(open, item)
		default:
			s.file(&part, item, Finding{})
		}
	}
	if err = cmp.Or(err, s.judge(ctx, &part, open, cmp.Or(source.Batch, batchSize), progress)); err == nil {
		return part
	}

	part.Coverage, part.Problem, part.Reason = NotScanned, plainly(err), cleanup.Classify(err).Reason
	if part.Findings+part.Healthy > part.failed {
		part.Coverage = Partial
	}
	if part.Reason == cleanup.Forbidden {
		part.Needs = source.Needs
		if refused, ok := errors.AsType[*smithy.OperationError](err); ok && refused.ServiceID == "DynamoDB" {
			part.Needs = []string{"dynamodb:BatchGetItem", "dynamodb:Query"}
		}
	}
	return part
}

// plainly leaves out the SDK's account of the request, which buries what AWS said.
func plainly(err error) string {
	operation, fromAWS := errors.AsType[*smithy.OperationError](err)
	refusal, answered := errors.AsType[smithy.APIError](err)
	if !fromAWS || !answered {
		return err.Error()
	}
	return strings.Replace(err.Error(), operation.Error(), refusal.ErrorCode()+": "+refusal.ErrorMessage(), 1)
}

// file counts an item whose status is known, and completes its finding.
func (s *scanner) file(part *Part, item cleanup.Item, f Finding) {
	if item.Status == cleanup.NoFinding {
		part.Healthy++
		return
	}
	if part.Findings++; item.Status == Failed {
		part.failed++
	}
	f.ID, f.Name, f.Organization, f.Instance = item.ID, item.Name, item.Organization, item.Instance
	if item.Elsewhere {
		part.elsewhere++
	}
	f.Since, f.Detail, f.Elsewhere = item.Since.UTC().Truncate(time.Second), item.Detail, item.Elsewhere
	if item.Command != nil {
		f.Command = s.Command(item.Command...)
	}
	cause := Cause{Status: item.Status, Kind: item.Kind, Reason: item.Reason}
	s.found[cause] = append(s.found[cause], f)
}

func (s *scanner) groups() []Group {
	var groups []Group
	for cause, findings := range s.found {
		slices.SortFunc(findings, oldestFirst)
		kind, _ := s.spec.Kind(cause.Kind)
		groups = append(groups, Group{
			Cause: cause, Function: s.spec.Function, Noun: cmp.Or(kind.Noun, noun(cause.Kind)),
			Advice: s.survey.Readings[cause.Reason].Advice, Count: len(findings), Findings: findings,
		})
	}
	return groups
}
