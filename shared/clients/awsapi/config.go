// Package awsapi holds what every AWS client shares: deadlines, retries and
// the meaning of errors.
package awsapi

import (
	"context"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/smithy-go/middleware"
)

const (
	// callTimeout covers a call with all its attempts, so that one that hangs
	// cannot use up the invocation.
	callTimeout = 10 * time.Second
	// attempts ride out a blip. Anything longer backs off in the queue, for free.
	attempts = 3
	// idleConnections lets every parallel call find its connection again.
	idleConnections = 64
)

// Tune returns cfg with a deadline on every call, short retries, and a check
// that a success came from the service.
func Tune(cfg aws.Config) aws.Config {
	cfg.APIOptions = append(slices.Clone(cfg.APIOptions), withDeadline, withReplyCheck)
	if cfg.Retryer == nil {
		cfg.Retryer = func() aws.Retryer { return Retryer(attempts) }
	}
	if cfg.HTTPClient == nil {
		cfg.HTTPClient = awshttp.NewBuildableClient()
	}
	if client, ok := cfg.HTTPClient.(*awshttp.BuildableClient); ok {
		cfg.HTTPClient = client.WithTransportOptions(func(t *http.Transport) { t.MaxIdleConnsPerHost = idleConnections })
	}
	return cfg
}

// Retryer tries a call up to the given number of times, under a second apart.
func Retryer(maxAttempts int) aws.Retryer {
	return retry.NewStandard(func(o *retry.StandardOptions) {
		o.MaxAttempts = maxAttempts
		// The SDK's retry quota would replace the real error with its own.
		o.RateLimiter = ratelimit.None
		o.Backoff = retry.BackoffDelayerFunc(func(attempt int, _ error) (time.Duration, error) {
			return rand.N(min(25*time.Millisecond<<attempt, time.Second)), nil //nolint:gosec // jitter
		})
	})
}

func withDeadline(stack *middleware.Stack) error {
	deadline := func(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler,
	) (middleware.InitializeOutput, middleware.Metadata, error) {
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		return next.HandleInitialize(ctx, in)
	}
	return stack.Initialize.Add(middleware.InitializeMiddlewareFunc("SextonDeadline", deadline), middleware.Before)
}
