package main

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sexton/sexton/shared/cleanup"
)

type planOptions struct {
	narrowing
	verbose bool
	force   bool
	scan    scanOptions
}

func (a *app) planCommand() *cobra.Command {
	var options planOptions
	cmd := &cobra.Command{
		Use:   "plan [ID...]",
		Short: "Show what would be done, and why",
		Long: `Plan makes every real read, sends and writes nothing, and needs no deployed stack.

With no ID it scans the account: what would go, what is kept and why, and what
Sexton cannot prove. With IDs it shows the verdict, the steps and the guard that
decided; --verbose lists the other guards.

` + a.idHelp(),
		Example: `  sexton plan
  sexton plan --chef-url https://chef.example.com/organizations/acme --chef-client me --chef-key me.pem
  sexton plan --out plan.jsonl --html plan.html
  sexton plan --accounts organization --regions us-east-1,eu-west-1 --role ReadOnly
  sexton plan i-0123456789abcdef0 --verbose
  sexton plan web-1 client:web-2 --force --organization acme`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return a.scan(cmd.Context(), options)
			}
			if err := options.scan.refuseWithIDs(); err != nil {
				return err
			}
			return a.plan(cmd.Context(), args, options)
		},
	}
	a.narrowingFlags(cmd, &options.narrowing)
	cmd.Flags().BoolVarP(&options.verbose, "verbose", "v", false, "with IDs, list every guard and every step")
	cmd.Flags().BoolVar(&options.force, "force", false, "show what run --force would do")
	cmd.Flags().Func("role", "use no stack, and assume the role of this `name` in the other accounts",
		func(text string) error {
			if a.flags.scopes.role = strings.Trim(text, " /"); strings.Contains(text, ":") {
				return errors.New("want a role's name, not its ARN")
			}
			return notEmpty(a.flags.scopes.role)
		})
	options.scan.addTo(cmd)
	return cmd
}

func (a *app) plan(ctx context.Context, args []string, options planOptions) error {
	refs, err := a.parseTargets(args)
	if err != nil {
		return err
	}
	if _, err := a.loadStackOrDefaults(ctx); err != nil {
		return err
	}
	a.adoptChef(ctx, options.only, refs)
	jobs, err := a.assign(ctx, args, options.narrowing, options.force)
	if err != nil {
		return err
	}
	decisions := a.checkForce(ctx, slices.Collect(preview(ctx, jobs)))
	failed := slices.ContainsFunc(decisions, func(d cleanup.Decision) bool { return d.Outcome == cleanup.Failed })
	return a.printVerdict(listOf(decisions), failed, func() { a.explainAll(a.out, decisions, options.verbose) })
}
