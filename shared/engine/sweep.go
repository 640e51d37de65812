package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/engine/ledger"
	"github.com/sexton/sexton/shared/engine/queue"
)

// sweeper walks a cleaner's listing and queues what it finds. It deletes
// nothing. Its position and budget live in the ledger, so a retry, a
// continuation and an overlapping sweep all go on with the same walk.
type sweeper struct {
	*run
	ledger.Position
	result *Result
	// share is zero outside a hub's sweep.
	share  cleanup.SweepShare
	paused bool
	queued int
}

func (r *run) sweep(ctx context.Context, result *Result) error {
	ctx, cancel := r.working(ctx)
	defer cancel()

	s := &sweeper{run: r, result: result}
	if r.router != nil {
		s.share = result.Work.Share
	}
	if err := s.begin(ctx); err != nil {
		return err
	}
	if !s.paused && s.share.Round < secondRound {
		s.warn(ctx, s.takeMissedEnds(ctx))
	}
	for !s.Started.IsZero() && !s.outOfTime(ctx) {
		if err := s.page(ctx); cleanup.IsRegionNotEnabled(err) {
			return s.skipRegion(ctx)
		} else if err != nil {
			return err
		}
	}

	plan := skip(result.Work.Ref, cleanup.Swept, fmt.Sprintf("targets queued: %d", s.queued))
	if s.preview {
		plan.Detail = fmt.Sprintf("targets previewed: %d", s.queued)
	}
	switch {
	case !s.Started.IsZero():
		plan.Outcome, plan.Reason = cleanup.Waiting, cleanup.Deferred
		plan.Requeue.Again = s.Now()
		result.Waits = []Wait{{Work: s.rest(), At: plan.Requeue.Again}}
	case s.share.Round == firstRound && s.needsSecondRound():
		result.Waits = []Wait{s.secondRoundWait()}
	}
	result.Decisions = append(result.Decisions, s.announce(ctx, result.Work, plan).Decisions...)
	return nil
}

// skipRegion ends the sweep of a scope whose account has not enabled the region.
func (s *sweeper) skipRegion(ctx context.Context) error {
	plan := skip(s.result.Work.Ref, cleanup.RegionNotEnabled, "the account has not enabled this region")
	s.result.Decisions = append(s.result.Decisions, s.announce(ctx, s.result.Work, plan).Decisions...)
	s.Started = time.Time{}
	if s.preview {
		return nil
	}
	return s.Ledger.SetPosition(ctx, s.Address.Function, s.Position)
}

func (s *sweeper) work(target cleanup.Ref, instance string) cleanup.Work {
	return cleanup.Work{Ref: target, Instance: instance, Origin: cleanup.FromSweep, Received: s.Started}
}

// rest is the work that goes on with the walk under way, which may be a later sweep's than the message was.
func (s *sweeper) rest() cleanup.Work {
	work := s.work(s.result.Work.Ref, "")
	if s.share.Round > 0 {
		work.Share = cleanup.SweepShare{Round: s.Round, Limit: s.Budget, Total: s.Total}
	}
	return work
}

func (s *sweeper) begin(ctx context.Context) (err error) {
	function := s.Address.Function
	if s.Position, err = s.Ledger.Position(ctx, function); err != nil {
		return err
	}
	spent := 0
	if s.Mode == cleanup.Enforce {
		pause, err := s.Ledger.Pause(ctx, function)
		if err != nil && !errors.Is(err, cleanup.ErrUnreadable) {
			return err
		}
		// A pause that is unreadable holds, and the sweep still gathers its evidence.
		s.warn(ctx, err)
		s.paused = (pause.Paused || err != nil) && !s.Address.Answers
		if spent, err = s.spent(ctx); err != nil {
			return err
		}
	}
	if s.share.Round > 0 {
		return s.beginRound(ctx)
	}
	if underWay := s.Now().Before(s.work(cleanup.Ref{}, "").Deadline()); !underWay {
		s.startWalk(s.Now().UTC(), s.limits.PerHour-spent)
	}
	return nil
}

// startWalk begins where the last sweep stopped, so that every target is reached.
func (s *sweeper) startWalk(at time.Time, budget int) {
	if s.After == "" {
		s.Cursor = ""
	}
	s.Position = ledger.Position{Place: s.Place, Started: at, Budget: budget, WrapTo: s.After}
}

func (s *sweeper) page(ctx context.Context) error {
	page, err := s.Cleaner.List(ctx, s.facts(), s.Cursor)
	if err != nil {
		return err
	}
	s.warn(ctx, page.Warning)
	if err := s.saveFacts(ctx, page.Learned); err != nil {
		return err
	}

	before := s.Position
	sweep := s.Started
	taken, err := s.advanceWithinTotal(ctx, page)
	if err != nil {
		return err
	}
	s.queued += len(taken)
	messages := make([]queue.Delayed, len(taken))
	byScope := map[cleanup.Scope][]cleanup.Work{}
	for i, found := range taken {
		work := s.work(found.Target, found.Instance)
		work.Received, work.State = sweep, found.State
		address := s.Address
		address.Scope = cmp.Or(found.Scope, address.Scope)
		messages[i].Body = address.Encode(work)
		byScope[address.Scope] = append(byScope[address.Scope], work)
	}
	if s.preview {
		s.previewAll(ctx, byScope)
		return nil
	}
	sendErr := cmp.Or(s.Queue.Send(ctx, messages)...)
	if sendErr != nil {
		// The retry lists this page again, but may not spend its budget twice.
		before.Budget, before.Taken = s.Budget, s.Taken
		s.Position = before
	}
	return cmp.Or(sendErr, s.Ledger.SetPosition(ctx, s.Address.Function, s.Position))
}

// warn reports a failure that does not stop the sweep.
func (s *sweeper) warn(ctx context.Context, err error) {
	if err != nil && !cleanup.IsRegionNotEnabled(err) {
		warning := s.announce(ctx, s.result.Work, cleanup.Fail(s.result.Work.Ref, err))
		s.giveUp(ctx, []Result{warning})
		s.result.Decisions = append(s.result.Decisions, warning.Decisions...)
	}
}

func (s *sweeper) previewAll(ctx context.Context, work map[cleanup.Scope][]cleanup.Work) {
	for _, scope := range slices.SortedFunc(maps.Keys(work), cleanup.Scope.Compare) {
		r := s.run
		if scope != s.Address.Scope {
			r = s.router.runIn(ctx, scope)
		}
		if r.refusal != nil {
			continue // the scope's own sweep reports it
		}
		for _, result := range r.process(ctx, work[scope]) {
			s.result.Decisions = append(s.result.Decisions, result.Decisions...)
		}
	}
}

// advance takes the page's targets as far as the budget goes, and moves the position past them.
func (s *sweeper) advance(page cleanup.Page) []cleanup.Found {
	var taken []cleanup.Found
	for _, found := range page.Found {
		switch {
		case found.Key <= s.After:
			continue
		case s.Wrapped && found.Key > s.WrapTo:
			s.Place, s.Started = ledger.Place{}, time.Time{}
			return taken
		case !s.paused && s.inDryRun(found):
			// A backlog that is only watched must not hold up the scopes that enforce.
			s.DryRunQueued++
			if s.DryRunQueued > s.limits.PerHour {
				continue
			}
		case s.paused, !found.Uncapped && s.Budget <= 0:
			s.Started = time.Time{}
			s.StoppedAtShare = s.share.Round > 0 && !s.paused
			return taken
		case !found.Uncapped:
			s.Budget--
			s.Taken++
		}
		s.After = found.Key
		taken = append(taken, found)
	}
	switch {
	case page.Next != "":
		s.Cursor = page.Next
	case s.WrapTo != "" && !s.Wrapped:
		s.Place, s.Wrapped = ledger.Place{}, true
	default:
		s.Place, s.Started = ledger.Place{}, time.Time{}
	}
	return taken
}

// inDryRun reports whether an enforcing sweep has found a target whose scope, or whose owner, is in a dry run.
func (s *sweeper) inDryRun(found cleanup.Found) bool {
	if s.modeFor(found.Target) != s.Mode {
		return true
	}
	return s.router != nil && found.Scope != cleanup.Scope{} &&
		s.router.Scopes.Cover().ModeIn(found.Scope, s.Mode) != s.Mode
}
