package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sexton/sexton/shared/cleanup"
)

type planOptions struct {
	only  cleanup.Function
	force bool
	scan  scanOptions
}

func (a *app) planCommand() *cobra.Command {
	var options planOptions
	cmd := &cobra.Command{
		Use:   "plan [ID...]",
		Short: "Show what would be done, and why",
		Long: `Plan makes every real read, sends and writes nothing, and needs no deployed stack.

With no ID it scans the account: what would go, what is kept and why, and what
Sexton cannot prove. With IDs it shows each guard, what it saw, and the steps.

An ID is an instance, image, file system or access point, or its ARN; or a Chef
node's name, node:NAME or client:NAME.`,
		Example: `  sexton plan
  sexton plan --chef-url https://chef.example.com/organizations/acme --chef-client me --chef-key me.pem
  sexton plan --out plan.jsonl --html plan.html
  sexton plan i-0123456789abcdef0
  sexton plan web-1 client:web-2 --force`,
		ValidArgsFunction: cobra.NoFileCompletions,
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
	a.functionFlag(cmd, &options.only)
	cmd.Flags().BoolVar(&options.force, "force", false, "show what run --force would do")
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
	jobs, err := a.assign(ctx, refs, options.only, options.force)
	if err != nil {
		return err
	}
	decisions := preview(ctx, jobs)
	if err := a.print(listOf(decisions), func() { explainAll(a.out, decisions) }); err != nil {
		return err
	}
	if anyFailed(decisions) {
		return errReported
	}
	return nil
}

func preview(ctx context.Context, jobs []job) []cleanup.Decision {
	var decisions []cleanup.Decision
	for _, j := range jobs {
		for _, result := range j.function.Engine.Preview(ctx, j.work) {
			decisions = append(decisions, result.Decisions...)
		}
	}
	return decisions
}
