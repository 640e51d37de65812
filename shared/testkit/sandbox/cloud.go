// Package sandbox is a local cloud for the demo, the tests and the benchmarks:
// one AWS endpoint and one Chef server, both on loopback and on one clock.
//
// Each service is a model in a sub-package. Most also work alone, with no HTTP.
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"runtime/debug"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/testkit/sandbox/clock"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeaccounts"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakechef"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakedynamodb"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakesecrets"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakesqs"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
	"github.com/sexton/sexton/shared/testkit/sandbox/internal/ids"
	"github.com/sexton/sexton/shared/testkit/sandbox/wire"
)

// The account and region of the home scope.
const (
	Account = ids.Account
	Region  = ids.Region
)

// Options configures a cloud. The zero value is a good one.
type Options struct {
	// Port and ChefPort are on 127.0.0.1. Zero picks a free one.
	Port, ChefPort int
	// Frozen stops the clock at the present second, so that only Advance moves it.
	Frozen bool
	// At is where a frozen clock stops, if not at the present.
	At           time.Time
	ChefSecurity fakechef.Security

	inProcess bool
}

// Cloud is a running sandbox. Many can run in one process.
type Cloud struct {
	// Models are the home's, unless In chose another scope.
	*Models
	*Common
}

// Common is what all of a cloud's scopes share.
type Common struct {
	// URL is the endpoint of every AWS service.
	URL   string
	Clock *clock.Clock
	Gate  *gate.Gate

	Accounts *fakeaccounts.Model
	SQS      *fakesqs.Model
	// Chef starts with no organization: Chef.Org(name) makes one.
	Chef *fakechef.Server

	tables  *fakedynamodb.Model
	secrets *fakesecrets.Model

	inProcess bool
	// traces holds a port for X-Ray segments, so that none reaches a real daemon.
	traces net.PacketConn

	mu      sync.Mutex
	scopes  map[gate.Scope]*Models
	closers []func() error
}

// Start starts an empty cloud.
func Start(options Options) (*Cloud, error) {
	c := &Cloud{Common: &Common{
		Clock: &clock.Clock{}, Accounts: fakeaccounts.New(), scopes: map[gate.Scope]*Models{},
		tables: fakedynamodb.New(), secrets: fakesecrets.New(), inProcess: options.inProcess,
	}}
	if options.Frozen {
		c.Clock = clock.Frozen(cmp.Or(options.At, time.Now()).Truncate(time.Second))
	}
	c.Gate = gate.New(c.Clock.Now)
	if err := c.listen(options); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// New starts a cloud for a test or a benchmark, and closes it when that ends. The test
// fails if it made a call that the sandbox does not model.
//
// A test's frozen clock starts at the next noon, UTC, unless At is set. Whether it meets the end of
// an hour or a day then never depends on when it is run. Its AWS calls also skip the network.
func New(tb testing.TB, options Options) *Cloud {
	tb.Helper()
	if _, isTest := tb.(*testing.T); isTest {
		CollectLessOften()
		options.At, options.inProcess = cmp.Or(options.At, nextNoon()), options.Frozen
	}
	c, err := Start(options)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := c.Close(); err != nil {
			tb.Error(err)
		}
	})
	return c
}

func nextNoon() time.Time {
	const day = 24 * time.Hour
	return time.Now().Add(day / 2).Truncate(day).Add(day / 2)
}

// CollectLessOften trades memory for time, since each collection walks all of the SDK's schemas.
// It gives way to a GOGC of the caller's, such as the one that `make test` sets.
func CollectLessOften() { setGCPercent() }

var setGCPercent = sync.OnceFunc(func() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(400)
	}
})

func (c *Cloud) listen(options Options) (err error) {
	ctx, now := context.Background(), c.Clock.Now
	if c.traces, err = new(net.ListenConfig).ListenPacket(ctx, "udp", "127.0.0.1:0"); err != nil {
		return fmt.Errorf("listen for traces: %w", err)
	}
	c.onClose(c.traces.Close)
	if c.Chef, err = fakechef.New(now, c.Gate).Listen(options.ChefPort, options.ChefSecurity); err != nil {
		return err
	}
	c.onClose(c.Chef.Close)
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:"+strconv.Itoa(options.Port))
	if err != nil {
		return fmt.Errorf("listen for AWS: %w", err)
	}
	c.URL = "http://" + listener.Addr().String()
	c.Models = c.In(Home).Models
	c.SQS = c.ScopeSQS
	server := &http.Server{Handler: wire.WholeRequests(http.HandlerFunc(c.route)), ReadHeaderTimeout: time.Minute}
	c.onClose(server.Close)
	go server.Serve(listener) //nolint:errcheck // It returns only when closed.
	return nil
}

func (c *Cloud) onClose(f func() error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closers = append(c.closers, f)
}

// Unexpected returns the calls and filters received that the sandbox does not model.
func (c *Cloud) Unexpected() []string { return c.Gate.Unexpected() }

// Close stops the cloud. Its error includes whatever Unexpected returns.
func (c *Cloud) Close() error {
	c.Gate.Close()
	c.mu.Lock()
	closers := c.closers
	c.closers = nil
	c.mu.Unlock()
	var errs []error
	for _, f := range slices.Backward(closers) {
		errs = append(errs, f())
	}
	for _, what := range slices.Compact(c.Unexpected()) {
		errs = append(errs, errors.New(what))
	}
	return errors.Join(errs...)
}
