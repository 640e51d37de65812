package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cli/stack"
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

// idHelp says what an ID can be.
func (a *app) idHelp() string {
	help := "An ID is one of these. An AWS ID can be given as its ARN."
	for _, kind := range a.catalog.Kinds() {
		form := kind.Prefix + "-..."
		if kind.Prefix == "" {
			form = string(kind.Kind) + ":NAME"
		}
		if kind.Bare {
			form += ", or NAME"
		}
		help += fmt.Sprintf("\n  %-20s %s", form, kind.Noun)
	}
	return help
}

// refuseForeignARNs is needed because what lies in another account or region would read here as gone.
func (a *app) refuseForeignARNs(args []string) error {
	for _, arg := range args {
		named, err := arn.Parse(strings.TrimSpace(arg))
		switch {
		case err != nil && strings.HasPrefix(strings.TrimSpace(arg), "arn:"):
			return usagef("%.200q is not a whole ARN", arg)
		case err != nil:
		case named.Region != a.stack.Region, named.AccountID != "" && named.AccountID != a.stack.Account:
			return usagef("%.200q is not in account %s, region %s: choose its own with --profile and --region",
				arg, a.stack.Account, a.stack.Region)
		}
	}
	return nil
}

// assign gives each target on a command line to every function that takes its kind and is not off.
func (a *app) assign(ctx context.Context, args []string, narrow narrowing, force bool) ([]job, error) {
	refs, err := a.parseTargets(args)
	if err != nil {
		return nil, err
	}
	if narrow.name != "" {
		return nil, usagef("--name narrows a scan or a plan file, and takes no IDs")
	}
	functions, err := a.functions(ctx, narrow.only)
	if err != nil {
		return nil, err
	}
	if err := a.refuseForeignARNs(args); err != nil {
		return nil, err
	}
	var jobs []job
	left := slices.Clone(refs)
	for _, f := range functions {
		own := slices.DeleteFunc(slices.Clone(refs), func(ref cleanup.Ref) bool { return !f.Spec.Takes(ref.Kind) })
		if f.Settings.Mode == cleanup.Off || len(own) == 0 {
			continue
		}
		j, err := a.newJob(ctx, f, own, narrow, force)
		if err != nil {
			return nil, err
		}
		if len(j.work) > 0 {
			jobs = append(jobs, j)
			left = slices.DeleteFunc(left, func(ref cleanup.Ref) bool { return f.Spec.Takes(ref.Kind) })
		}
	}
	switch {
	case len(left) == 0:
		return jobs, nil
	case narrow.organization != "":
		return nil, usagef("no function with organizations works on the %s %s here", left[0].Kind, left[0].ID)
	}
	return nil, a.untaken(left[0], narrow.only)
}

// newJob has no work if --organization was given and the function has no organizations.
func (a *app) newJob(
	ctx context.Context, f stack.Function, refs []cleanup.Ref, narrow narrowing, force bool,
) (j job, err error) {
	if j.function, err = a.build(f); err != nil {
		return j, err
	}
	var organization string
	if narrow.organization != "" {
		if organization, err = narrow.organizationIn(ctx, j.function.Engine.Cleaner); organization == "" {
			return j, err
		}
	}
	for _, ref := range refs {
		ref.Organization = organization
		j.work = append(j.work, cleanup.Work{
			Ref: ref, Origin: cleanup.FromOperator, Force: force, Caller: a.connection.caller,
		})
	}
	return j, nil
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
