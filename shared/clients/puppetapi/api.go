package puppetapi

import (
	"context"
	"time"
)

// API is one authority and its PuppetDB. Client describes each call.
type API interface {
	Self() string
	PuppetDB() string
	Certnames(ctx context.Context, enough func(name string) bool, read map[string]string) (map[string]string, error)
	Certificate(ctx context.Context, name string) (*Certificate, error)
	Node(ctx context.Context, name string) (*Node, error)
	Activity(ctx context.Context, name string) (*Node, error)
	ServedBy(ctx context.Context, names ...string) (string, error)
	Servers(ctx context.Context) (map[string]string, error)
	LastHeard(ctx context.Context) (time.Time, error)
	Revocations(ctx context.Context) (Revocations, error)
	Clean(ctx context.Context, name string) error
	Deactivate(ctx context.Context, name string, asOf time.Time) error
	Check(ctx context.Context, now time.Time) error
}
