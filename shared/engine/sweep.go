package engine

import (
	"cmp"
	"context"
	"fmt"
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
	paused bool
	queued int
}

func (r *run) sweep(ctx context.Context, result *Result) error {
	ctx, cancel := r.working(ctx)
	defer cancel()

	s := &sweeper{run: r, result: result}
	if err := s.begin(ctx); err != nil {
		return err
	}
	for !s.Started.IsZero() && !s.outOfTime(ctx) {
		if err := s.page(ctx); err != nil {
			return err
		}
	}

	plan := skip(result.Work.Ref, cleanup.Swept, fmt.Sprintf("targets queued: %d", s.queued))
	if s.preview {
		plan.Detail = fmt.Sprintf("targets previewed: %d", s.queued)
	}
	if !s.Started.IsZero() {
		plan.Outcome, plan.Reason, plan.Again = cleanup.Waiting, cleanup.Deferred, s.Now()
		result.Waits = []Wait{{Work: s.work(result.Work.Ref, ""), At: plan.Again}}
	}
	result.Decisions = append(result.Decisions, s.announce(ctx, result.Work, plan).Decisions...)
	return nil
}

func (s *sweeper) work(target cleanup.Ref, instance string) cleanup.Work {
	return cleanup.Work{Ref: target, Instance: instance, Origin: cleanup.FromSweep, Received: s.Started}
}

func (s *sweeper) begin(ctx context.Context) (err error) {
	function := s.Address.Function
	if s.Position, err = s.Ledger.Position(ctx, function); err != nil {
		return err
	}
	spent := 0
	if s.Mode == cleanup.Enforce {
		pause, err := s.Ledger.Pause(ctx, function)
		if err != nil {
			return err
		}
		s.paused = pause.Paused
		if spent, err = s.Ledger.Spent(ctx, function); err != nil {
			return err
		}
	}
	if underWay := s.Now().Before(s.work(cleanup.Ref{}, "").Deadline()); !underWay {
		if s.After == "" {
			s.Cursor = ""
		}
		s.Position = ledger.Position{
			Place: s.Place, Started: s.Now().UTC(), Budget: s.limits.PerHour - spent, WrapTo: s.After,
		}
	}
	return nil
}

func (s *sweeper) page(ctx context.Context) error {
	page, err := s.Cleaner.List(ctx, s.facts(), s.Cursor)
	if err != nil {
		return err
	}
	if page.Warning != nil {
		warning := s.announce(ctx, s.result.Work, cleanup.Fail(s.result.Work.Ref, page.Warning))
		s.recordFailures(ctx, []Result{warning})
		s.result.Decisions = append(s.result.Decisions, warning.Decisions...)
	}
	if err := s.saveFacts(ctx, page.Learned); err != nil {
		return err
	}

	before := s.Position
	work := s.advance(page)
	s.queued += len(work)
	if s.preview {
		for _, result := range s.process(ctx, work) {
			s.result.Decisions = append(s.result.Decisions, result.Decisions...)
		}
		return nil
	}
	messages := make([]queue.Delayed, len(work))
	for i, w := range work {
		messages[i].Body = s.Address.Encode(w)
	}
	sendErr := cmp.Or(s.Queue.Send(ctx, messages)...)
	if sendErr != nil {
		// The retry lists this page again, but may not spend its budget twice.
		before.Budget = s.Budget
		s.Position = before
	}
	return cmp.Or(sendErr, s.Ledger.SetPosition(ctx, s.Address.Function, s.Position))
}

// advance takes the page's targets as far as the budget goes, and moves the position past them.
func (s *sweeper) advance(page cleanup.Page) []cleanup.Work {
	var work []cleanup.Work
	for _, found := range page.Found {
		switch {
		case found.Key <= s.After:
			continue
		case s.Wrapped && found.Key > s.WrapTo:
			s.Place, s.Started = ledger.Place{}, time.Time{}
			return work
		case s.paused, !found.Uncapped && s.Budget <= 0:
			s.Started = time.Time{}
			return work
		case !found.Uncapped:
			s.Budget--
		}
		s.After, work = found.Key, append(work, s.work(found.Target, found.Instance))
	}
	switch {
	case page.Next != "":
		s.Cursor = page.Next
	case s.WrapTo != "" && !s.Wrapped:
		s.Place, s.Wrapped = ledger.Place{}, true
	default:
		s.Place, s.Started = ledger.Place{}, time.Time{}
	}
	return work
}
