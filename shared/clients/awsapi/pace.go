package awsapi

import (
	"context"
	"fmt"

	"github.com/aws/smithy-go/middleware"
	"golang.org/x/time/rate"
)

const paceID = "SextonPace"

// Pace is an API option that holds each call until its operation's limiter lets it go. It leaves
// room in a quota that Sexton shares with the rest of an account. The wait is outside the call's deadline.
func Pace(limiter func(operation string) *rate.Limiter) func(*middleware.Stack) error {
	return func(stack *middleware.Stack) error {
		if _, settled := stack.Initialize.Get(paceID); settled {
			return nil
		}
		wait := func(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler,
		) (middleware.InitializeOutput, middleware.Metadata, error) {
			if limiter(stack.ID()).Wait(ctx) != nil {
				return middleware.InitializeOutput{}, middleware.Metadata{},
					fmt.Errorf("wait for the rate limit: %w", context.DeadlineExceeded)
			}
			return next.HandleInitialize(ctx, in)
		}
		return stack.Initialize.Add(middleware.InitializeMiddlewareFunc(paceID, wait), middleware.Before)
	}
}

// Unpaced is an API option that overrides any later Pace, for a service that runs on a simulated clock.
func Unpaced(stack *middleware.Stack) error {
	return Pace(func(string) *rate.Limiter { return rate.NewLimiter(rate.Inf, 0) })(stack)
}
