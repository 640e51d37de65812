package scan

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sexton/sexton/shared/cleaners/builder"
	"github.com/sexton/sexton/shared/cleaners/chefnode"
	"github.com/sexton/sexton/shared/cleaners/filesystem"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/fanout"
	"github.com/sexton/sexton/shared/engine"
)

const (
	// batchSize is how many resources share their calls, and a step of progress.
	batchSize = 100
	// parallel is the number of reads in flight that no cleaner makes.
	parallel = 16
)

// candidate is a resource to put before the guards.
type candidate struct {
	ref      cleanup.Ref
	instance string
	name     string
	// warning is added to the action of a target that would go.
	warning string
}

// inBatches goes through items with progress, and returns the first failure.
// It gives up once a whole batch has failed, or a server that hangs would cost
// a timeout for every item.
func inBatches[T any](ctx context.Context, v *survey, items []T, size int, do func([]T) []error) error {
	var first error
	done, failed := 0, 0
	for batch := range slices.Chunk(items, size) {
		v.progress(done, len(items))
		errs := slices.DeleteFunc(do(batch), func(err error) bool { return err == nil })
		first, done, failed = cmp.Or(first, cmp.Or(errs...)), done+len(batch), failed+len(errs)
		if len(errs) == len(batch) || ctx.Err() != nil {
			break
		}
		v.progress(done, len(items))
	}
	if first == nil {
		return nil
	}
	return fmt.Errorf("%d of %d could not be read: %w", failed+len(items)-done, len(items), first)
}

// readEach reads items side by side, and hands over each result in order.
func readEach[T, R any](ctx context.Context, v *survey, items []T, read func(T) (R, error), take func(T, R)) error {
	type reading struct {
		item   T
		result R
	}
	return inBatches(ctx, v, items, batchSize, func(batch []T) []error {
		readings := make([]*reading, len(batch))
		for i, item := range batch {
			readings[i] = &reading{item: item}
		}
		errs := fanout.Each(parallel, readings, func(r *reading) (err error) {
			r.result, err = read(r.item)
			return err
		})
		for i, r := range readings {
			if errs[i] == nil {
				take(r.item, r.result)
			}
		}
		return errs
	})
}

// judge previews candidates as a sweep's work, and files each decision.
func (v *survey) judge(ctx context.Context, e *engine.Engine, candidates []candidate, size int) error {
	return inBatches(ctx, v, candidates, size, func(batch []candidate) []error {
		work := make([]cleanup.Work, len(batch))
		for i, c := range batch {
			work[i] = cleanup.Work{Ref: c.ref, Instance: c.instance, Origin: cleanup.FromSweep}
		}
		errs := make([]error, len(batch))
		for i, result := range e.Preview(ctx, work) {
			errs[i] = result.Err
			for _, d := range result.Decisions {
				v.file(batch[i], d)
			}
		}
		return errs
	})
}

func (v *survey) file(c candidate, d cleanup.Decision) {
	status, found := statusOf(d)
	if !found {
		v.part.Healthy++
		return
	}
	f := Finding{ID: c.ref.ID, Name: c.name, Instance: d.Instance, Since: d.Since, Detail: d.Detail}
	switch {
	case status == WouldClean:
		f.Action = strings.Join(nonEmpty(summarize(d.Steps), c.warning), "; ")
	case status == Waiting:
		f.Action = strings.Join(nonEmpty("wait, then look again", c.warning), "; ")
	case d.Reason == cleanup.NoEvidence && c.ref.Kind != cleanup.Instance:
		// The guard ends with the same hint in words.
		f.Detail, _, _ = strings.Cut(f.Detail, "; if ")
		f.Command = forceCommand(c.ref)
	}
	v.add(Cause{Status: status, Kind: c.ref.Kind, Reason: d.Reason}, f)
}

// lacksEvidence holds the refusals that a better tag, or a stack elsewhere, could lift.
var lacksEvidence = []cleanup.Reason{
	cleanup.NoEvidence, chefnode.OtherAccount, builder.NotMarked, filesystem.OwnerUnreadable, cleanup.TagSpelling,
}

// statusOf reports false for a resource that needs nobody's attention.
func statusOf(d cleanup.Decision) (Status, bool) {
	switch {
	case d.Reason == builder.StillYoung:
		return Kept, true
	case d.Outcome == cleanup.Nothing, d.Reason == cleanup.InstanceAlive:
		return "", false
	case d.Outcome == cleanup.Kept && slices.Contains(lacksEvidence, d.Reason):
		return Unproven, true
	}
	return Status(d.Outcome), true
}

// summarize counts steps, of which a file system can have thousands:
// "delete 2 access points and 1 mount target".
func summarize(steps []string) string {
	var action string
	var kinds []cleanup.Kind
	counts := map[cleanup.Kind]int{}
	for _, step := range steps {
		words := strings.Fields(step)
		kind := cleanup.Kind(words[1])
		if action = words[0]; counts[kind] == 0 {
			kinds = append(kinds, kind)
		}
		counts[kind]++
	}
	objects := make([]string, len(kinds))
	for i, kind := range kinds {
		if objects[i] = "the " + noun(kind); counts[kind] > 1 {
			objects[i] = Quantity(counts[kind], noun(kind))
		}
	}
	return action + " " + strings.Join(objects, " and ")
}

func nonEmpty(texts ...string) []string {
	return slices.DeleteFunc(texts, func(text string) bool { return text == "" })
}
