package bench

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/testkit/rig"
)

const (
	chefFunction     = "../../../functions/deregister-chef"
	baselineFunction = "./baseline"
	bareFunction     = "./bare"
)

// build compiles a function as the Makefile does, but for this machine.
func build(b *testing.B, pkg string) string {
	b.Helper()
	binary := filepath.Join(b.TempDir(), "bootstrap")
	cmd := exec.CommandContext(b.Context(), "go", "build", "-trimpath", "-tags", "lambda.norpc,grpcnotrace", "-ldflags",
		"-s -w", "-o", binary, pkg)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	return binary
}

// process is a function in a process of its own, so that its time and memory
// are not mixed with the sandbox's. It stands behind Lambda's runtime API.
type process struct {
	b       *testing.B
	cmd     *exec.Cmd
	timeout time.Duration
	events  chan []byte
	replies chan reply
	server  *httptest.Server
}

type reply struct {
	body   []byte
	failed bool
}

func start(b *testing.B, r *rig.Rig, name cleanup.Function, binary string) *process {
	b.Helper()
	deployed := r.Functions[name]
	p := &process{b: b, timeout: deployed.Spec.Lambda.Timeout, events: make(chan []byte, 1), replies: make(chan reply, 1)}
	p.server = httptest.NewServer(p)
	traces, err := new(net.ListenConfig).ListenPacket(b.Context(), "udp", "127.0.0.1:0")
	must(b, err)
	b.Cleanup(func() { _ = traces.Close() })

	p.cmd = exec.CommandContext(b.Context(), binary)
	p.cmd.Env = append(r.EnvironFor(string(name)),
		"AWS_LAMBDA_RUNTIME_API="+p.server.Listener.Addr().String(), "AWS_XRAY_DAEMON_ADDRESS="+traces.LocalAddr().String())
	for variable, value := range deployed.Env {
		p.cmd.Env = append(p.cmd.Env, variable+"="+value)
	}
	p.cmd.Stderr = os.Stderr
	must(b, p.cmd.Start())
	return p
}

func (p *process) stop() {
	_ = p.cmd.Process.Kill()
	_ = p.cmd.Wait()
	p.server.Close()
}

func (p *process) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodPost {
		body, _ := io.ReadAll(r.Body)
		w.WriteHeader(http.StatusAccepted)
		p.replies <- reply{body: body, failed: strings.HasSuffix(r.URL.Path, "/error")}
		return
	}
	select {
	case event := <-p.events:
		w.Header().Set("Lambda-Runtime-Aws-Request-Id", "bench")
		w.Header().Set("Lambda-Runtime-Deadline-Ms", strconv.FormatInt(time.Now().Add(p.timeout).UnixMilli(), 10))
		w.Header().Set("Lambda-Runtime-Trace-Id",
			"Root=1-5759e988-bd862e3fe1be46a994272793;Parent=53995c3f42cd8ad8;Sampled=1")
		_, _ = w.Write(event)
	case <-r.Context().Done():
	}
}

func (p *process) invoke(_ context.Context, event []byte) ([]byte, error) {
	p.events <- event
	select {
	case r := <-p.replies:
		if r.failed {
			return nil, fmt.Errorf("the function failed: %s", r.body)
		}
		return r.body, nil
	case <-time.After(p.timeout):
		return nil, context.DeadlineExceeded
	}
}

func (p *process) proc(file string) string {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", p.cmd.Process.Pid, file))
	must(p.b, err)
	return string(text)
}

// cpu is user and system time so far. The kernel counts it in hundredths of a second.
func (p *process) cpu() time.Duration {
	fields := strings.Fields(p.proc("stat"))
	user, _ := strconv.Atoi(fields[13])
	system, _ := strconv.Atoi(fields[14])
	return time.Duration(user+system) * 10 * time.Millisecond
}

// peakMB is the most memory that was ever resident.
func (p *process) peakMB() float64 {
	_, rest, _ := strings.Cut(p.proc("status"), "VmHWM:")
	kB, err := strconv.ParseFloat(strings.Fields(rest)[0], 64)
	must(p.b, err)
	return kB * 1024 / 1e6
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}
