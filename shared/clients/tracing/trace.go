// Package tracing reports calls to X-Ray.
package tracing

import (
	"context"
	"io"
	"slices"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-xray-sdk-go/v2/instrumentation/awsv2"
	"github.com/aws/aws-xray-sdk-go/v2/strategy/ctxmissing"
	"github.com/aws/aws-xray-sdk-go/v2/xray"
	"github.com/aws/aws-xray-sdk-go/v2/xraylog"
)

// quiet stops the X-Ray SDK from logging an error for each call that has no
// trace header or no daemon. Tracing is never worth noise or a failure.
var quiet = sync.OnceFunc(func() {
	xray.SetLogger(xraylog.NewDefaultLogger(io.Discard, xraylog.LogLevelError))
	_ = xray.Configure(xray.Config{ContextMissingStrategy: ctxmissing.NewDefaultIgnoreErrorStrategy()})
})

// AWS returns cfg with a subsegment for every call.
func AWS(cfg aws.Config) aws.Config {
	quiet()
	cfg.APIOptions = slices.Clone(cfg.APIOptions)
	awsv2.AWSV2Instrumentor(&cfg.APIOptions)
	return cfg
}

// HTTP begins a subsegment for a call to a service outside AWS. The
// returned function ends it; a status of zero means that nothing answered.
func HTTP(ctx context.Context, service, method, url string) func(status int, err error) {
	quiet()
	_, segment := xray.BeginSubsegment(ctx, service)
	if segment == nil {
		return func(int, error) {}
	}
	return func(status int, err error) {
		segment.Lock()
		segment.Namespace = "remote"
		request := segment.GetHTTP().GetRequest()
		request.Method, request.URL = method, url
		segment.GetHTTP().GetResponse().Status = status
		segment.Error = status/100 == 4
		segment.Unlock()
		if status/100 == 4 {
			err = nil // a 4xx is an error of the caller's, and X-Ray would mark err as a fault
		}
		segment.Close(err)
	}
}
