package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/engine/function"
)

// job is work for one function.
type job struct {
	function *function.Function
	work     []cleanup.Work
}

// parseTargets reads the IDs on a command line, without repeats.
func (a *app) parseTargets(args []string) ([]cleanup.Ref, error) {
	var refs []cleanup.Ref
	for _, arg := range args {
		ref, err := cleanup.ParseRef(arg, a.catalog.Kinds()...)
		if err != nil {
			return nil, usageError{err}
		}
		if !slices.Contains(refs, ref) {
			refs = append(refs, ref)
		}
	}
	return refs, nil
}

// assign gives each target to every function that takes its kind and is not off.
func (a *app) assign(ctx context.Context, refs []cleanup.Ref, only cleanup.Function, force bool) ([]job, error) {
	functions, err := a.functions(ctx, only)
	if err != nil {
		return nil, err
	}
	var jobs []job
	taken := map[cleanup.Ref]bool{}
	for _, f := range functions {
		var work []cleanup.Work
		for _, ref := range refs {
			if f.Settings.Mode != cleanup.Off && f.Spec.Takes(ref.Kind) {
				taken[ref] = true
				work = append(work, cleanup.Work{Ref: ref, Origin: cleanup.FromOperator, Force: force, Caller: a.connection.caller})
			}
		}
		if len(work) > 0 {
			built, err := a.build(f)
			if err != nil {
				return nil, err
			}
			jobs = append(jobs, job{function: built, work: work})
		}
	}
	for _, ref := range refs {
		if !taken[ref] {
			return nil, a.untaken(ref, only)
		}
	}
	return jobs, nil
}

// untaken explains why no function will look at a target.
func (a *app) untaken(ref cleanup.Ref, only cleanup.Function) error {
	takes := func(s cleanup.Spec) bool { return s.Takes(ref.Kind) && (only == "" || only == s.Function) }
	i := slices.IndexFunc(a.catalog, takes)
	if i < 0 {
		return usagef("%s does not work on the %s %s", only, ref.Kind, ref.ID)
	}
	spec := a.catalog[i]
	if missing := spec.Missing(nil); a.stack.Name == "" && len(missing) > 0 {
		return fmt.Errorf("to look up the %s %s with no stack, set %s", ref.Kind, ref.ID, missing[0].Variable)
	}
	return fmt.Errorf("the %s %s is work for %s, which is off or missing in %s",
		ref.Kind, ref.ID, spec.Function, a.stack.Name)
}
