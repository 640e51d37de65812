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
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/smithy-go"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/awsapi"
	"github.com/sexton/sexton/shared/clients/chefapi"
	"github.com/sexton/sexton/shared/clients/instance"
	"github.com/sexton/sexton/shared/engine"
	"github.com/sexton/sexton/shared/engine/function"
	"github.com/sexton/sexton/shared/engine/settings"
)

// attempts is higher than a function's, since a scan has no queue to back off in.
const attempts = 8

// Config is what a scan needs.
type Config struct {
	AWS     aws.Config
	Account string
	// Settings holds each function's. With no table, the ledger reads as empty.
	Settings map[cleanup.Function]settings.Settings
	// Chef is nil when there is no key.
	Chef *chefapi.Directory
	Now  func() time.Time
	// Progress hears how far a part has got. A total of zero is not known yet.
	Progress func(part string, done, total int)
}

// scanner is the state of one scan.
type scanner struct {
	Config
	ec2 *ec2.Client
	// live returns the instances that run or could run again, by ID. It asks EC2 once.
	live  func() (map[string]instance.Instance, error)
	parts []Part
	found map[Cause][]Finding
}

// Run scans every part. It fails only if ctx ends: a part that is denied or
// down says so in the report, and the rest go on.
func Run(ctx context.Context, c Config) (Report, error) {
	if c.AWS.Retryer == nil {
		c.AWS.Retryer = func() aws.Retryer { return awsapi.Retryer(attempts) }
	}
	s := &scanner{Config: c, ec2: ec2.NewFromConfig(awsapi.Tune(c.AWS)), found: map[Cause][]Finding{}}
	s.live = sync.OnceValues(func() (map[string]instance.Instance, error) { return s.listLive(ctx) })
	began := c.Now().UTC().Truncate(time.Second)

	s.scanBuilders(ctx)
	s.scanPacker(ctx)
	s.scanFileSystems(ctx)
	s.scanChef(ctx)
	if err := ctx.Err(); err != nil {
		return Report{}, err
	}
	return Report{Account: c.Account, Region: c.AWS.Region, Time: began, Parts: s.parts, Groups: grouped(s.found)}, nil
}

func (s *scanner) listLive(ctx context.Context) (map[string]instance.Instance, error) {
	all, err := instance.Unterminated(ctx, s.ec2, "instance-state-name", "pending", "running", "stopping", "stopped")
	live := make(map[string]instance.Instance, len(all))
	for _, inst := range all {
		if inst.State.Alive() {
			live[inst.ID] = inst
		}
	}
	return live, err
}

// engine assembles a function as Lambda does, but able only to preview.
func (s *scanner) engine(spec cleanup.Spec) *engine.Engine {
	set := s.Settings[spec.Function]
	set.Mode = cmp.Or(set.Mode, cleanup.DryRun)
	set.Account, set.Region, set.PreviewOnly = s.Account, s.AWS.Region, true
	// these three cannot fail
	f, _ := function.New(function.Config{Spec: spec, Settings: set, AWS: s.AWS, Log: io.Discard, Now: s.Now})
	return f.Engine
}

// withLedger adds the permissions that a function's guards need once there is a stack.
func (s *scanner) withLedger(name cleanup.Function, needs ...string) []string {
	if s.Settings[name].Table == "" {
		return needs
	}
	return slices.Concat(needs, []string{"dynamodb:BatchGetItem", "dynamodb:Query"})
}

// survey is the scan of one part.
type survey struct {
	*scanner
	part Part
}

// survey scans a part, and keeps what it found even if it then failed.
func (s *scanner) survey(ctx context.Context, part Part, scan func(context.Context, *survey) error) {
	if ctx.Err() != nil {
		return
	}
	v := &survey{scanner: s, part: part}
	v.progress(0, 0)
	failedBefore := s.failures()
	err := scan(ctx, v)
	switch judged := v.part.Findings + v.part.Healthy - (s.failures() - failedBefore); {
	case err == nil:
		v.part.Coverage, v.part.Needs = Scanned, nil
	case judged > 0:
		v.part = v.part.cutShort(Partial, err)
	default:
		v.part = v.part.cutShort(NotScanned, err)
	}
	s.parts = append(s.parts, v.part)
}

func (s *scanner) failures() int {
	n := 0
	for cause, findings := range s.found {
		if cause.Status == Failed {
			n += len(findings)
		}
	}
	return n
}

func (p Part) cutShort(coverage Coverage, err error) Part {
	p.Coverage, p.Problem, p.Reason = coverage, plainly(err), cleanup.Classify(err).Reason
	if p.Reason != cleanup.Forbidden {
		p.Needs = nil
	}
	return p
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

func (v *survey) add(cause Cause, f Finding) {
	f.Organization, f.Since = v.part.Organization, f.Since.UTC().Truncate(time.Second)
	v.found[cause] = append(v.found[cause], f)
	v.part.Findings++
}

func (v *survey) progress(done, total int) {
	if v.Progress != nil {
		v.Progress(v.part.Label(), done, total)
	}
}
