package accounts_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/smithy-go/middleware"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/accounts"
	"github.com/sexton/sexton/shared/testkit/sandbox"
)

// hurried has a deadline that is always too near for a wait, and never comes.
type hurried struct{ context.Context } //nolint:containedctx // it is one

func (hurried) Deadline() (time.Time, bool) { return time.Now().Add(time.Millisecond), true }

var errPassed = errors.New("passed")

// stopShort ends a call once it has passed its limiter.
var stopShort = ec2.WithAPIOptions(func(stack *middleware.Stack) error {
	return stack.Finalize.Add(middleware.FinalizeMiddlewareFunc("StopShort",
		func(context.Context, middleware.FinalizeInput, middleware.FinalizeHandler,
		) (middleware.FinalizeOutput, middleware.Metadata, error) {
			return middleware.FinalizeOutput{}, middleware.Metadata{}, errPassed
		}), middleware.Before)
})

const unlimited = 1000

// burstOf counts the calls that pass without a wait.
func burstOf(call func() error) (burst int) {
	for burst < unlimited && errors.Is(call(), errPassed) {
		burst++
	}
	return burst
}

func TestEachScopesCallsArePacedApart(t *testing.T) {
	cover := cleanup.Cover{Home: cleanup.Scope(sandbox.Home), Regions: []string{"eu-west-1", "eu-west-2"}}
	directory := accounts.New(sandbox.New(t, sandbox.Options{}).AWSConfig(), cover, "", time.Now)
	for _, region := range cover.Regions {
		burst := burstOf(func() error {
			client := ec2.NewFromConfig(directory.Config(cleanup.Scope{Account: sandbox.Account, Region: region}))
			_, err := client.DescribeInstances(hurried{t.Context()}, nil, stopShort)
			return err
		})
		if burst < 50 || burst == unlimited {
			t.Errorf("%s took %d calls without a wait", region, burst)
		}
	}
}

func TestAFunctionPacesEachReadApartInItsOwnScope(t *testing.T) {
	cover, ctx := cleanup.Cover{Home: cleanup.Scope(sandbox.Home)}, hurried{t.Context()}
	directory := accounts.New(sandbox.New(t, sandbox.Options{}).AWSConfig(), cover, "", time.Now).
		PacedBy(cleanup.ContainerShare)
	client := func() *ec2.Client { return ec2.NewFromConfig(directory.Config(cover.Home)) }
	for name, read := range map[string]func() error{
		"instances": func() error { _, err := client().DescribeInstances(ctx, nil, stopShort); return err },
		"images":    func() error { _, err := client().DescribeImages(ctx, nil, stopShort); return err },
	} {
		if burst := burstOf(read); burst < 50 || burst == unlimited {
			t.Errorf("%d reads of %s passed without a wait", burst, name)
		}
	}
}
