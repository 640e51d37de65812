package fakeevents

import (
	"time"

	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
	"github.com/sexton/sexton/shared/testkit/sandbox/internal/ids"
)

// NewIn is New for any account and region.
func NewIn(scope gate.Scope, now func() time.Time) *Model {
	m := New(now)
	m.ids = ids.In(scope)
	return m
}
