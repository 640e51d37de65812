package chefapi

import "context"

// largeReply is the size past which replies are read one at a time. Decoding
// takes several times a reply's size, and sixteen of the largest would fill a function.
const largeReply = 1 << 20

// largeTurn is shared by all organizations, as the process's memory is.
var largeTurn = make(chan struct{}, 1)

// holder is whoever has a reply in memory.
type holder struct{ hasTurn bool }

type holderKey struct{}

// Holding is for a caller that goes on working on a reply's bytes. If a request
// made with the context gets a large reply, the next one is read only after release.
// The context is for one goroutine.
func Holding(ctx context.Context) (held context.Context, release func()) {
	if ctx.Value(holderKey{}) != nil {
		return ctx, func() {}
	}
	h := &holder{}
	return context.WithValue(ctx, holderKey{}, h), func() {
		if h.hasTurn {
			h.hasTurn = false
			<-largeTurn
		}
	}
}

func hasTurn(ctx context.Context) bool {
	h, _ := ctx.Value(holderKey{}).(*holder)
	return h != nil && h.hasTurn
}

// awaitTurn takes a context made by Holding.
func awaitTurn(ctx context.Context) error {
	h, _ := ctx.Value(holderKey{}).(*holder)
	if h.hasTurn {
		return nil
	}
	select {
	case largeTurn <- struct{}{}:
		h.hasTurn = true
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
