package accounts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/fanout"
	"github.com/sexton/sexton/shared/clients/awsapi"
	"github.com/sexton/sexton/shared/clients/region"
)

// regionsLifetime lets one listing serve all of an account's regions in a sweep.
const regionsLifetime = 5 * time.Minute

// regions remembers one account's list.
type regions struct {
	mu     sync.Mutex
	list   region.List
	listed time.Time
}

// regionsOf gives the covered regions of each account. The first account is the home's.
func (d *Directory) regionsOf(ctx context.Context, accounts []string) ([][]string, error) {
	if !d.cover.AllRegions {
		return slices.Repeat([][]string{d.cover.Regions}, len(accounts)), nil
	}
	listed, errs := fanout.Gather(checksAtOnce, accounts, func(account string) (region.List, error) {
		return d.listRegions(ctx, account)
	})
	if errs[0] != nil {
		return nil, errs[0]
	}
	covered := make([][]string, len(accounts))
	for i := range accounts {
		covered[i] = listed[i].Enabled
		if errs[i] != nil {
			// It may have enabled any of them, so each must answer for itself.
			covered[i] = slices.Concat(listed[0].Enabled, listed[0].NotEnabled)
		}
	}
	return covered, nil
}

// rejectsCredentials reports whether the error is what a service says in a region that
// is not enabled. Bad credentials get the same answer, so it proves nothing by itself.
func rejectsCredentials(err error) bool {
	response, answered := errors.AsType[*smithyhttp.ResponseError](err)
	return answered && response.Response != nil && response.HTTPStatusCode() == http.StatusUnauthorized ||
		awsapi.Is(err, "AuthFailure", "UnrecognizedClientException", "InvalidClientTokenId")
}

// explainingRegion is an API option that gives such an error the reason RegionNotEnabled, if EC2's list says so.
func (d *Directory) explainingRegion(scope cleanup.Scope) func(*middleware.Stack) error {
	explain := func(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler,
	) (middleware.InitializeOutput, middleware.Metadata, error) {
		out, metadata, err := next.HandleInitialize(ctx, in)
		if !rejectsCredentials(err) {
			return out, metadata, err
		}
		switch list, listErr := d.listRegions(ctx, scope.Account); {
		case listErr != nil:
			// Only the first is wrapped, since it is the one to classify.
			err = fmt.Errorf("%w; whether the region is enabled is not known: %s", err, listErr.Error())
		case slices.Contains(list.NotEnabled, scope.Region):
			err = cleanup.Permanent(cleanup.RegionNotEnabled, "the account %s has not enabled %s", scope.Account, scope.Region)
		}
		return out, metadata, err
	}
	return func(stack *middleware.Stack) error {
		return stack.Initialize.Add(middleware.InitializeMiddlewareFunc("SextonRegion", explain), middleware.Before)
	}
}

// listRegions asks as that account, in the hub's own region.
func (d *Directory) listRegions(ctx context.Context, account string) (region.List, error) {
	d.mu.Lock()
	known := cmp.Or(d.regions[account], &regions{})
	d.regions[account] = known
	d.mu.Unlock()

	known.mu.Lock()
	defer known.mu.Unlock()
	if d.now().Sub(known.listed) < regionsLifetime {
		return known.list, nil
	}
	client := ec2.NewFromConfig(d.Config(cleanup.Scope{Account: account, Region: d.cover.Home.Region}))
	list, err := region.Read(ctx, client)
	if err != nil {
		return list, err
	}
	known.list, known.listed = list, d.now()
	return list, nil
}
