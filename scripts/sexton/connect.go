package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cli/deadletter"
	"github.com/sexton/sexton/shared/cli/stack"
	"github.com/sexton/sexton/shared/clients/accounts"
	"github.com/sexton/sexton/shared/clients/awsapi"
	"github.com/sexton/sexton/shared/engine/function"
)

const defaultStack = "sexton"

type loadOption = func(*config.LoadOptions) error

// loaded holds what is read on first use, so that help and mistakes need no AWS.
type loaded struct {
	connection *connection
	stack      *stack.Stack
	accounts   *accounts.Directory
	// queues matches the stack's functions, once openQueues has run. Members' failed forwards follow.
	queues []*deadletter.Queue
}

// connection is AWS, and who the operator is there.
type connection struct {
	// aws has the deadlines and retries of awsapi.Tune. untuned is for function.New, which adds them.
	aws, untuned aws.Config
	account      string
	// caller is the operator's ARN.
	caller string
	// file is nil without --env-vars.
	file *stack.File
}

// connect configures AWS. It needs no stack.
func (a *app) connect(ctx context.Context) (*connection, error) {
	if a.connection != nil {
		return a.connection, nil
	}
	var c connection
	var err error
	if a.flags.envVars != "" {
		if c.file, err = stack.ReadFile(a.catalog, a.flags.envVars, a.stdin); err != nil {
			return nil, err
		}
		for _, warning := range c.file.Warnings {
			a.warn("%s: %s", a.flags.envVars, warning)
		}
	}
	if c.untuned, err = a.configure(ctx, cmp.Or(c.file, &stack.File{})); err != nil {
		return nil, err
	}
	c.aws = awsapi.Tune(c.untuned)
	identity, err := identify(ctx, c.aws)
	if err != nil {
		return nil, fmt.Errorf("find out whose AWS credentials these are: %w\nSign in again, or choose others with --profile",
			err)
	}
	c.account, c.caller = aws.ToString(identity.Account), aws.ToString(identity.Arn)
	a.connection = &c
	return &c, nil
}

func (a *app) configure(ctx context.Context, file *stack.File) (aws.Config, error) {
	region := cmp.Or(a.flags.region, file.Region)
	cfg, err := a.loadAWS(ctx, a.profileOptions(ctx, region)...)
	if err != nil {
		return cfg, fmt.Errorf("load the AWS configuration: %w", err)
	}
	if file.Endpoint != "" {
		// The environment's endpoints are found through ConfigSources, and would outrank this one.
		cfg.BaseEndpoint, cfg.ConfigSources = &file.Endpoint, nil
	}
	if cfg.Region = cmp.Or(region, cfg.Region); cfg.Region == "" {
		return cfg, usagef("no AWS region is set: pass --region, or set AWS_REGION")
	}
	return cfg, nil
}

// profileOptions choose the profile. The region must be among them, since a role is assumed there.
func (a *app) profileOptions(ctx context.Context, region string) []loadOption {
	askForCode := func() (string, error) {
		if !a.interactive {
			return "", errors.New("the profile needs an MFA code, and there is no terminal to ask on")
		}
		return a.log.Prompt(ctx, a.stdin, "MFA code:"), ctx.Err()
	}
	return []loadOption{
		config.WithSharedConfigProfile(a.flags.profile), config.WithRegion(region),
		config.WithAssumeRoleCredentialOptions(func(o *stscreds.AssumeRoleOptions) { o.TokenProvider = askForCode }),
	}
}

// identify gets the credentials first, since that may wait for a person, and a call has a deadline.
func identify(ctx context.Context, cfg aws.Config) (*sts.GetCallerIdentityOutput, error) {
	if _, err := cfg.Credentials.Retrieve(ctx); err != nil {
		return nil, err
	}
	return sts.NewFromConfig(cfg).GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
}

// loadStack reads the functions' settings. It refuses credentials of another
// account, to which every resource would look long gone.
func (a *app) loadStack(ctx context.Context) (*stack.Stack, error) {
	if a.stack != nil {
		return a.stack, nil
	}
	c, err := a.connect(ctx)
	if err != nil {
		return nil, err
	}
	var s *stack.Stack
	if c.file != nil {
		s, err = c.file.Stack(c.aws.Region)
	} else {
		s, err = stack.Deployed(ctx, a.catalog, c.aws, cmp.Or(a.flags.stack, defaultStack))
	}
	switch {
	case errors.Is(err, stack.ErrNotFound):
		return nil, fmt.Errorf("%w, account %s\nChoose another with --stack, --region or --profile, or pass --env-vars",
			err, c.account)
	case err != nil:
		return nil, err
	case s.Account != c.account:
		return nil, fmt.Errorf("%s covers account %s, but these credentials are for %s: choose others with --profile",
			s.Name, s.Account, c.account)
	}
	a.stack = s
	return s, nil
}

// loadStackOrDefaults is loadStack for previews. Where no stack was named and
// the default one is missing or may not be read, it uses stack.Defaults.
func (a *app) loadStackOrDefaults(ctx context.Context) (*stack.Stack, error) {
	if a.flags.scopes.role != "" {
		if a.flags.stack != "" || a.flags.envVars != "" {
			return nil, usagef("--role is for a scan with no stack: a stack's members give you PREFIX-Operator")
		}
		return a.loadDefaults(ctx)
	}
	s, err := a.loadStack(ctx)
	if err == nil || a.connection == nil || a.flags.stack != "" || a.flags.envVars != "" {
		return s, err
	}
	switch {
	case errors.Is(err, stack.ErrNotFound):
		a.log.Line("There is no stack named %s here, so this uses the default settings and no ledger.", defaultStack)
	case cleanup.Classify(err).Reason == cleanup.Forbidden:
		a.log.Line("These credentials may not read the stack %s, so this uses the default settings and no ledger.",
			defaultStack)
	default:
		return nil, err
	}
	return a.loadDefaults(ctx)
}

// loadDefaults stands in for a stack that covers what the flags name.
func (a *app) loadDefaults(ctx context.Context) (*stack.Stack, error) {
	c, err := a.connect(ctx)
	if err != nil {
		return nil, err
	}
	if a.stack, err = stack.Defaults(a.catalog, c.account, c.aws.Region, a.flags.scopes.over(a.getenv)); err != nil {
		return nil, err
	}
	if cover := a.stack.Cover(); a.flags.scopes.role == "" && (cover.Organization || len(cover.Accounts) > 0) {
		return nil, usagef("with no stack, --accounts needs --role: the name of a role to assume in each other account")
	}
	return a.stack, nil
}

// functions returns the stack's functions, or only the one named.
func (a *app) functions(ctx context.Context, only cleanup.Function) ([]stack.Function, error) {
	s, err := a.loadStack(ctx)
	if err != nil {
		return nil, err
	}
	if only == "" {
		return s.Functions, nil
	}
	f, ok := s.Function(only)
	if !ok {
		return nil, fmt.Errorf("%s has no %s function", s.Name, only)
	}
	return []stack.Function{f}, nil
}

// build assembles one of the loaded stack's functions, with the operator's credentials.
func (a *app) build(f stack.Function) (*function.Function, error) {
	return function.New(function.Config{
		Spec: f.Spec, Settings: f.Settings, AWS: a.connection.untuned, Scopes: a.directory(),
		LambdaName: f.LambdaName, Log: io.Discard, Now: a.now,
	})
}
