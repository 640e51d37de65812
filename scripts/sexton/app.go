package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cli/terminal"
)

// app is one run of the CLI. Everything outside it is injected, so that tests
// run commands in process.
type app struct {
	catalog cleanup.Catalog
	stdin   io.Reader
	// out takes a command's result. log takes prompts, progress, hints and errors.
	out, log terminal.Printer
	// interactive means that a person can answer a prompt.
	interactive bool
	getenv      func(string) string
	workDir     string
	now         func() time.Time
	sleep       func(context.Context, time.Duration) error
	loadAWS     func(context.Context, ...loadOption) (aws.Config, error)

	flags struct {
		stack, envVars, profile, region string
		json, yes                       bool
		// secret is that of the secret commands.
		secret string
		scopes scopeFlags
	}
	loaded
}

// print writes a command's result: value under --json, or else whatever text prints.
func (a *app) print(value any, text func()) error {
	if a.flags.json {
		return a.out.JSON(value)
	}
	text()
	return nil
}

// printVerdict is print for a result that may show a failure, which then fails the command.
func (a *app) printVerdict(value any, failed bool, text func()) error {
	if err := a.print(value, text); err != nil || !failed {
		return err
	}
	return errReported
}

// confirm shows where a change would be made, and returns nil if it may be.
func (a *app) confirm(ctx context.Context, format string, args ...any) error {
	a.showAccount()
	question := fmt.Sprintf(format, args...)
	switch {
	case a.flags.yes:
		a.log.Line("%s Yes, by --yes.", question)
	case !a.interactive:
		return usagef("%s\nThere is no terminal to ask on, so nothing was changed. Pass --yes to go ahead.", question)
	case !a.log.Ask(ctx, a.stdin, question):
		return errors.New("nothing was changed")
	}
	return nil
}

func (a *app) showAccount() {
	c := a.connection
	a.log.Line("Account %s, region %s, as %s", terminal.Bold.Of(c.account), terminal.Bold.Of(c.aws.Region), c.caller)
}

// sameTarget is a sexton command for the account and stack that this one used, in whichever shell it is pasted.
func (a *app) sameTarget(words ...string) string {
	return a.sameStack(append(words, a.flags.scopes.words()...))
}

// inScope is sameTarget for a command about one of a hub's scopes.
func (a *app) inScope(scope cleanup.Scope, words ...string) string {
	if !a.isHub() || !scope.Plausible() {
		return a.sameTarget(words...)
	}
	return a.sameStack(append(words, "--accounts", scope.Account, "--regions", scope.Region))
}

func (a *app) sameStack(words []string) string {
	profile, region := a.profileInUse(), a.flags.region
	if a.connection != nil && a.flags.envVars == "" {
		region = a.connection.aws.Region
	}
	for _, flag := range [][2]string{
		{"--stack", a.flags.stack}, {"--env-vars", a.flags.envVars}, {"--profile", profile}, {"--region", region},
	} {
		if flag[1] != "" {
			words = append(words, flag[:]...)
		}
	}
	return "sexton " + terminal.Command(words...)
}

func (a *app) profileInUse() string {
	// Keys in the environment outrank AWS_PROFILE, but not --profile.
	if a.flags.profile == "" && a.getenv("AWS_ACCESS_KEY_ID") == "" {
		return a.getenv("AWS_PROFILE")
	}
	return a.flags.profile
}
