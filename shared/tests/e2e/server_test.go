//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

const (
	// patience bounds every wait. It is long because only a broken run reaches it.
	patience     = 3 * time.Minute
	pollInterval = 250 * time.Millisecond
)

// server is a child process that listens on loopback.
type server struct {
	cancel context.CancelFunc
	exited chan struct{}

	mu     sync.Mutex
	output strings.Builder
}

// startServer runs an installed tool, and returns once it accepts connections.
func startServer(
	ctx context.Context, address netip.AddrPort, env []string, name string, args ...string,
) (*server, error) {
	ctx, cancel := context.WithCancel(ctx)
	s := &server{cancel: cancel, exited: make(chan struct{})}
	cmd := exec.CommandContext(ctx, tool(name), args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = env, s, s
	// Killing the emulator outright would leave its function running.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 5 * time.Second
	// A panic or `go test`'s timeout runs no cleanup. The signal follows the starting thread, hence the lock.
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	go func() {
		runtime.LockOSThread()
		fmt.Fprintf(s, "%s ended: %v\n", name, cmd.Run())
		close(s.exited)
	}()
	if !s.listens(ctx, address) {
		s.stop()
		return nil, fmt.Errorf("%s did not listen on %s:\n%s", name, address, s.log())
	}
	return s, nil
}

// serve is startServer for the length of one test, which shows the server's output if it fails.
func serve(t *testing.T, address netip.AddrPort, env []string, name string, args ...string) *server {
	t.Helper()
	s := must(startServer(t.Context(), address, env, name, args...))(t)
	t.Cleanup(func() {
		s.stop()
		if t.Failed() {
			t.Logf("%s %s:\n%s", name, strings.Join(args, " "), s.linesWithout(" RequestId: "))
		}
	})
	return s
}

func (s *server) listens(ctx context.Context, address netip.AddrPort) bool {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		if conn, err := new(net.Dialer).DialContext(ctx, "tcp", address.String()); err == nil {
			return conn.Close() == nil
		}
		select {
		case <-s.exited:
			return false
		case <-time.After(pollInterval):
		}
	}
	return false
}

func (s *server) stop() {
	s.cancel()
	<-s.exited
}

func (s *server) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.output.Write(p)
}

func (s *server) log() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.output.String()
}

func (s *server) linesWithout(noise string) string {
	var kept strings.Builder
	for line := range strings.Lines(s.log()) {
		if !strings.Contains(line, noise) {
			kept.WriteString(line)
		}
	}
	return kept.String()
}

// handedOut keeps a port from going to two servers while the first has yet to bind it.
var handedOut sync.Map

// freeAddress finds a port for a server that cannot choose its own.
func freeAddress(ctx context.Context) (netip.AddrPort, error) {
	for {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
		if err != nil {
			return netip.AddrPort{}, err
		}
		if err := listener.Close(); err != nil {
			return netip.AddrPort{}, err
		}
		if _, taken := handedOut.LoadOrStore(listener.Addr().String(), true); !taken {
			return netip.ParseAddrPort(listener.Addr().String())
		}
	}
}

// must turns a call that cannot fail in a sound scene into its value: must(call())(t).
func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
