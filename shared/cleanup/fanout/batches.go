package fanout

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/sexton/sexton/shared/cleanup"
)

// Batches reads items a batch at a time, and returns the first failure. It gives up
// once a whole batch has failed, or a server that hangs would cost a timeout for every item.
func Batches[T any](ctx context.Context, items []T, size int, progress cleanup.Progress, read func([]T) []error) error {
	var first error
	done, failed := 0, 0
	for batch := range slices.Chunk(items, size) {
		progress(done, len(items))
		errs := slices.DeleteFunc(read(batch), func(err error) bool { return err == nil })
		first, done, failed = cmp.Or(first, cmp.Or(errs...)), done+len(batch), failed+len(errs)
		if len(errs) == len(batch) || ctx.Err() != nil {
			break
		}
	}
	if first == nil {
		return nil
	}
	return fmt.Errorf("%d of %d could not be read: %w", failed+len(items)-done, len(items), first)
}
