package awsapi

import "context"

// Paginator is any of the SDK's.
type Paginator[Page, Option any] interface {
	HasMorePages() bool
	NextPage(context.Context, ...Option) (Page, error)
}

// EachPage visits every page of a listing. A failure says that it could not describe what.
func EachPage[Page, Option any](ctx context.Context, pages Paginator[Page, Option], what string, see func(Page)) error {
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return Wrap(err, "describe %s", what)
		}
		see(page)
	}
	return nil
}
