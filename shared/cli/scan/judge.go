package scan

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/fanout"
	"github.com/sexton/sexton/shared/cli/terminal"
)

// batchSize is how many resources share their calls, and a step of progress.
const batchSize = 100

// judge previews items as a sweep's work, and files each decision.
func (s *scanner) judge(
	ctx context.Context, part *Part, items []cleanup.Item, size int, progress cleanup.Progress,
) error {
	return fanout.Batches(ctx, items, size, progress, func(batch []cleanup.Item) []error {
		work := make([]cleanup.Work, len(batch))
		for i, item := range batch {
			work[i] = cleanup.Work{Ref: item.Ref, Instance: item.Instance, Origin: cleanup.FromSweep}
		}
		errs := make([]error, len(batch))
		for i, result := range s.engine.Preview(ctx, work) {
			errs[i] = result.Err
			for _, d := range result.Decisions {
				s.file(part, s.decided(batch[i], d), Finding{Action: summarize(d)})
			}
		}
		return errs
	})
}

func (s *scanner) decided(item cleanup.Item, d cleanup.Decision) cleanup.Item {
	item.Status, item.Instance, item.Since, item.Detail = s.statusOf(d), d.Instance, d.Since, d.Detail
	if d.Reason != cleanup.NoEvidence || item.Reason == "" {
		item.Reason = d.Reason
	}
	switch {
	case item.Status != cleanup.Unproven:
	case d.Forcible():
		item.Command = s.forceCommand(item.Ref)
	default:
		// A later guard may have seen life, which matters more than the evidence that is missing.
		for _, check := range d.Checks {
			if !check.Passed && !check.Forcible && check.Saw != d.Detail {
				item.Detail += "; " + check.Saw
			}
		}
	}
	return item
}

func (s *scanner) statusOf(d cleanup.Decision) cleanup.Status {
	switch read := s.survey.Readings[d.Reason].Status; {
	case d.Outcome != cleanup.Kept && d.Outcome != cleanup.Nothing:
		return cleanup.Status(d.Outcome)
	case read != "":
		return read
	case d.Outcome == cleanup.Nothing, d.Reason == cleanup.InstanceAlive:
		return cleanup.NoFinding
	case d.Reason == cleanup.NoEvidence, d.Reason == cleanup.TagSpelling:
		return cleanup.Unproven
	}
	return Kept
}

// forceCommand reaches only what was judged. It prefixes a name, which could pass for an AWS ID or a flag.
func (s *scanner) forceCommand(target cleanup.Ref) []string {
	words := []string{"sexton", "run", "--force", target.ID}
	if kind, _ := s.spec.Kind(target.Kind); kind.Prefix == "" {
		words[3] = string(target.Kind) + ":" + target.ID
	}
	if target.Organization != "" {
		words = append(words, "--organization", target.Organization)
	}
	if len(s.spec.Aliases) == 0 {
		return append(words, "--function", string(s.spec.Function))
	}
	return append(words, "--function", s.spec.Aliases[0])
}

// waitWord begins the action of a finding that is waiting.
const waitWord = "wait,"

// summarize counts the steps ahead, of which one target can have thousands:
// "delete 2 access points and the file system (cannot be undone)".
func summarize(d cleanup.Decision) string {
	var sorts []cleanup.Change
	counts := map[cleanup.Change]int{}
	for _, change := range d.Outlook {
		if change.ID = ""; !slices.Contains(sorts, change) {
			sorts = append(sorts, change)
		}
		counts[change]++
	}
	phrases := make([]string, len(sorts))
	for i, sort := range sorts {
		if phrases[i] = "the " + noun(sort.Kind); counts[sort] > 1 {
			phrases[i] = terminal.Count(counts[sort], noun(sort.Kind))
		}
		if i == 0 || sort.Action != sorts[i-1].Action {
			phrases[i] = string(sort.Action) + " " + phrases[i]
		}
		if sort.Irreversible {
			phrases[i] += " (cannot be undone)"
		}
	}
	steps := strings.Join(phrases, " and ")
	if d.Outcome == cleanup.Waiting {
		return waitWord + " then " + cmp.Or(steps, "look again")
	}
	return steps
}
