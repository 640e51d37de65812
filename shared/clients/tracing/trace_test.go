package tracing

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
)

const inChild = "SEXTON_TEST_TRACE_CHILD"

// The X-Ray SDK reads its address and takes hold of standard output when the
// process starts, so the calls are made in a child.
func TestWithNoDaemonOrTraceHeaderCallsWorkAndPrintNothing(t *testing.T) {
	if os.Getenv(inChild) != "" {
		makeCalls(t)
		return
	}
	daemon, err := new(net.ListenConfig).ListenPacket(t.Context(), "udp", "127.0.0.1:0")
	if err != nil || daemon.Close() != nil {
		t.Fatal("no free port: ", err)
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = []string{
		inChild + "=1", "AWS_XRAY_DAEMON_ADDRESS=" + daemon.LocalAddr().String(), "GOCOVERDIR=" + t.TempDir(),
	}
	out, err := child.CombinedOutput()
	if before, _, passed := strings.Cut(string(out), "PASS"); err != nil || !passed || before != "" {
		t.Errorf("%v:\n%s", err, out)
	}
}

func makeCalls(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte("{}"))
	}))
	defer server.Close()
	client := sqs.NewFromConfig(AWS(aws.Config{
		Region: "us-east-1", BaseEndpoint: &server.URL, Credentials: aws.AnonymousCredentials{},
	}))

	//nolint:revive,staticcheck // the key is aws-lambda-go's
	sampled := context.WithValue(t.Context(), "x-amzn-trace-id",
		"Root=1-5759e988-bd862e3fe1be46a994272793;Parent=53995c3f42cd8ad8;Sampled=1")
	for _, ctx := range []context.Context{t.Context(), sampled, sampled} {
		HTTP(ctx, "Chef", http.MethodGet, server.URL)(http.StatusOK, nil)
		if _, err := client.ListQueues(ctx, &sqs.ListQueuesInput{}); err != nil {
			t.Error(err)
		}
	}
}
