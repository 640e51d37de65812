package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cli/terminal"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

// errReported fails a command whose output has already said why.
var errReported = errors.New("failed")

// usageError is a mistake in the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "sexton",
		Short: "Preview, explain, replay and stop Sexton's cleanups",
		Long: `Sexton cleans up after EC2 instances: AMI builders, Chef nodes and EFS dependents.
This command shares the functions' engine, and reads their settings from a
deployed stack or from an env-vars file.`,
		Example: `  sexton status                      # is anything wrong?
  sexton pause                       # stop all deletes now
  sexton dlq list                    # what failed, and why
  sexton history web-1               # what deleted this, and on what proof
  sexton plan i-0123456789abcdef0    # what would happen to this`,
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRun: func(*cobra.Command, []string) {
			if a.flags.stack == "" && a.flags.envVars == "" {
				a.flags.stack = strings.TrimSpace(a.getenv("SEXTON_STACK"))
			}
		},
	}
	flags := root.PersistentFlags()
	flags.StringVar(&a.flags.stack, "stack", "",
		"`name` of the CloudFormation stack (default $SEXTON_STACK, or \""+defaultStack+"\")")
	flags.StringVar(&a.flags.envVars, "env-vars", "",
		"read the settings from this `file`, as sam local invoke does, not from a stack")
	flags.StringVar(&a.flags.profile, "profile", "", "`name` of the AWS profile")
	flags.StringVar(&a.flags.region, "region", "", "`name` of the AWS region")
	flags.BoolVar(&a.flags.json, "json", false, "print JSON")
	flags.BoolVarP(&a.flags.yes, "yes", "y", false, "make changes without asking")
	a.flags.scopes.addTo(flags)
	root.MarkFlagsMutuallyExclusive("stack", "env-vars")

	root.AddCommand(a.planCommand())
	root.AddCommand(a.runCommand())
	root.AddCommand(a.restoreCommand())
	root.AddCommand(a.doctorCommand())
	root.AddCommand(a.drainCommand())
	root.AddCommand(a.chefCommand(), a.consulCommand(), a.puppetCommand())
	root.AddCommand(a.dlqCommand(), a.historyCommand(), a.statusCommand(), a.pauseCommand(), a.resumeCommand())
	return root
}

// execute runs a command line, and returns the exit code.
func (a *app) execute(ctx context.Context, args []string) int {
	if err := a.refusePastedKey(args); err != nil {
		a.complain(err)
		return exitUsage
	}
	root := a.rootCommand()
	root.SetArgs(append([]string{}, args...)) // cobra reads os.Args in place of nil
	root.SetIn(a.stdin)
	root.SetOut(a.out.To)
	root.SetErr(a.log.To)
	root.InitDefaultCompletionCmd()
	started := false
	prepare(root, &started)

	cmd, err := root.ExecuteContextC(ctx)
	_, misused := errors.AsType[usageError](err)
	switch {
	case err == nil:
		return 0
	case misused, !started:
		a.complain(err)
		a.log.Line("See `%s --help`.", cmd.CommandPath())
		return exitUsage
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		a.complain(errors.New("interrupted"))
	case !errors.Is(err, errReported):
		a.complain(err)
	}
	return exitFailure
}

// prepare notes when a command starts, since any error before that is one of
// usage. It also makes a group refuse an unknown subcommand, where cobra would exit 0.
func prepare(cmd *cobra.Command, started *bool) {
	if run := cmd.RunE; run != nil {
		cmd.ValidArgsFunction = cobra.NoFileCompletions // no command's argument is a file
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			*started = true
			return run(cmd, args)
		}
	} else if cmd.HasParent() && cmd.HasSubCommands() {
		cmd.Args = cobra.NoArgs
		cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	}
	for _, child := range cmd.Commands() {
		prepare(child, started)
	}
}

func (a *app) warn(format string, args ...any) {
	a.log.Line("%s "+format, append([]any{terminal.Yellow.Of("warning:")}, args...)...)
}

// complain indents an error's later lines, so that none can pass for other output.
func (a *app) complain(err error) {
	lines := strings.Split(strings.TrimSpace(cleanup.HideKeys(err.Error())), "\n")
	a.log.Line("%s %s", terminal.Red.Of("sexton:"), lines[0])
	for _, line := range lines[1:] {
		a.log.Line("  %s", strings.TrimLeft(line, "\t"))
	}
}
