package fakesqs

import (
	"time"

	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
	"github.com/sexton/sexton/shared/testkit/sandbox/internal/ids"
)

// NewIn is New for any account and region.
func NewIn(scope gate.Scope, now func() time.Time, endpoint string) *Model {
	m := New(now, endpoint)
	m.ids = ids.In(scope)
	return m
}
