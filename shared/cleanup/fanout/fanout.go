// Package fanout runs independent calls side by side, so that neither an error
// nor a panic in one disturbs the others. Nothing outlives the call.
package fanout

import (
	"cmp"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/sexton/sexton/shared/cleanup"
)

// Gather calls do for every item, at most limit at a time, and returns a result
// and an error for each. A limit of one runs them in order.
func Gather[T, R any](limit int, items []T, do func(T) (R, error)) ([]R, []error) {
	results, errs := make([]R, len(items)), make([]error, len(items))
	var group errgroup.Group
	group.SetLimit(limit)
	for i, item := range items {
		call := func() error {
			errs[i] = Safely(func() (err error) { results[i], err = do(item); return err })
			return nil
		}
		if limit <= 1 || len(items) == 1 {
			_ = call() // a new goroutine would only have to grow its stack
		} else {
			group.Go(call)
		}
	}
	_ = group.Wait() // the errors are in errs
	return results, errs
}

// Each is Gather for calls that have no result.
func Each[T any](limit int, items []T, do func(T) error) []error {
	_, errs := Gather(limit, items, func(item T) (struct{}, error) { return struct{}{}, do(item) })
	return errs
}

// Concat is Gather for calls that each find a list. It joins the lists in order, and returns the first item's error.
func Concat[T, R any](limit int, items []T, do func(T) ([]R, error)) ([]R, error) {
	found, errs := Gather(limit, items, do)
	return slices.Concat(found...), cmp.Or(errs...)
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
