// Package fanout runs independent calls side by side, so that neither an error
// nor a panic in one disturbs the others. Nothing outlives the call.
package fanout

import (
	"cmp"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/sexton/sexton/shared/cleanup"
)

// Each calls do for every item, at most limit at a time, and returns an error
// for each. A limit of one runs them in order.
func Each[T any](limit int, items []T, do func(T) error) []error {
	errs := make([]error, len(items))
	if limit <= 1 || len(items) == 1 {
		// A new goroutine would only have to grow its stack.
		for i, item := range items {
			errs[i] = Safely(func() error { return do(item) })
		}
		return errs
	}
	var group errgroup.Group
	group.SetLimit(limit)
	for i, item := range items {
		group.Go(func() error {
			errs[i] = Safely(func() error { return do(item) })
			return nil
		})
	}
	_ = group.Wait() // the errors are in errs
	return errs
}

// All is Each for callers that need every item to succeed. It returns the
// first item's error.
func All[T any](limit int, items []T, do func(T) error) error {
	return cmp.Or(Each(limit, items, do)...)
}

// Together is All for calls of different kinds.
func Together(limit int, calls ...func() error) error {
	return All(limit, calls, func(call func() error) error { return call() })
}

// Safely turns a panic into an error.
func Safely(do func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = &cleanup.Failure{Reason: cleanup.Crashed, Err: fmt.Errorf("panic: %.200v", cause)}
		}
	}()
	return do()
}
