package simulation

import "context"

// moreFollows is the token of a page that the simulation put before the model's first.
const moreFollows = "more follows"

// paged makes a listing begin with an empty page in some seeds, as AWS's may. The
// token gives the places of the request's token and of the reply's.
func paged[In, Out, Option any](w *world, model func(context.Context, *In, ...Option) (*Out, error),
	token func(*In, *Out) (request, reply **string),
) func(context.Context, *In, ...Option) (*Out, error) {
	return func(ctx context.Context, in *In, _ ...Option) (*Out, error) {
		request, empty := *in, new(Out)
		switch given, next := token(&request, empty); {
		case *given == nil && w.shortPages && w.chance(50):
			w.tally["a listing of several pages"]++
			*next = new(moreFollows)
			return empty, nil
		case *given != nil && **given == moreFollows:
			*given = nil
		}
		return model(ctx, &request)
	}
}

// pageSize cuts a listing into pages of one item, in those seeds.
func (w *world) pageSize(asked *int32) *int32 {
	if w.shortPages {
		return new(int32(1))
	}
	return asked
}
