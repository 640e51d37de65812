package instance

import (
	"context"
	"errors"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/sexton/sexton/shared/clients/awsapi"
)

// Live lists every instance that runs or could run again.
func Live(ctx context.Context, api API) ([]Instance, error) {
	return matching(ctx, api, "instance-state-name", []string{"pending", "running", "stopping", "stopped"})
}

// EachListed visits every instance that EC2 lists, the lately terminated included, a page at a time.
func EachListed(ctx context.Context, api API, visit func(Instance)) error {
	return each(ctx, api, anyState(), pageSize, func(inst Instance) bool {
		visit(inst)
		return true
	})
}

// ErrTokenRefused means that a listing must begin again, as when its token has expired.
var ErrTokenRefused = errors.New("EC2 no longer takes the token of that page")

// ListedPage is one page of what EachListed visits. The first has no token, and the last no next.
func ListedPage(ctx context.Context, api API, token string) (found []Instance, next string, err error) {
	return resumePage(ctx, api, anyState(), token)
}

// UnterminatedPage is one page of the instances, stopped and shutting down included, that match a filter.
func UnterminatedPage(
	ctx context.Context, api API, filter types.Filter, token string,
) (found []Instance, next string, err error) {
	return resumePage(ctx, api, []types.Filter{filter, unterminated()}, token)
}

func resumePage(
	ctx context.Context, api API, filters []types.Filter, token string,
) (found []Instance, next string, err error) {
	found, next, err = readPage(ctx, api, filters, pageSize, token)
	if token != "" && awsapi.Is(err, "InvalidPaginationToken", "InvalidNextToken", "InvalidParameterValue") {
		return nil, "", ErrTokenRefused
	}
	return found, next, err
}

func anyState() []types.Filter {
	states := unterminated()
	states.Values = append(states.Values, string(Terminated))
	return []types.Filter{states}
}
