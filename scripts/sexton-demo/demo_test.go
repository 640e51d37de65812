package main

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/sexton/sexton/shared/cleaners/catalog"
	"github.com/sexton/sexton/shared/cleaners/chefnode"
	"github.com/sexton/sexton/shared/cli/deadletter"
	"github.com/sexton/sexton/shared/cli/stack"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
)

func execute(ctx context.Context, out io.Writer, args ...string) error {
	root := newRoot()
	root.SetArgs(append([]string{}, args...))
	root.SetOut(out)
	return root.ExecuteContext(ctx)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want one with %q", err, text)
	}
}

func TestTheDemoShowsEachKindOfCleanupAndEachRefusal(t *testing.T) {
	var out strings.Builder
	check(t, execute(t.Context(), &out))
	for _, row := range []string{
		`i-\w+ +cleaned +image-available +running +terminated`,
		`web-1 +cleaned +instance-gone +node, client +gone`,
		`fs-\w+ +cleaned +owners-gone +data, 2 MT, 2 AP +data only`,
		`i-\w+ +nothing +not-ours +running +running`,
		`db-1 +kept +other-instance +node, client +node, client`,
		`fs-\w+ +kept +owner-alive +data, 2 MT, 2 AP +data, 2 MT, 2 AP`,
		`duplicate +i-\w+ +nothing`,
		`worker-1 +failed +forbidden +node, client +node, client`,
		`holding 0 +holding 1`,
		`worker-1 +cleaned +instance-gone +node, client +gone`,
		`holding 1 +holding 0`,
		`batch-1 +cleaned +instance-gone +node, client +gone`,
		`cleaned +abandoned +running +stopped`,
		`cleaned +abandoned +stopped +terminated`,
		`api.example.com +cleaned +instance-gone +203.0.113.5 +gone`,
		`api-cpu +cleaned +instance-gone +alarm +gone`,
		`shop.example.com +kept +[a-z-]+ +203.0.113.6 +203.0.113.6`,
		`cleaned +drained +running +terminated`,
		`failed +drain-failed +running +running`,
	} {
		if !regexp.MustCompile(row).MatchString(out.String()) {
			t.Errorf("no row matches %q in:\n%s", row, &out)
		}
	}
}

func TestTheDemoFailsWhenNothingIsCleaned(t *testing.T) {
	r := rig.New(t, tourSettings())
	check(t, r.Configure(rig.Env{"SEXTON_MODE": "dry-run"}))
	wantError(t, tour(t.Context(), io.Discard, fleet{r}), `web-1: "node, client", not "gone"`)
}

func TestTheDemoFailsWhenABystanderIsDeleted(t *testing.T) {
	f := fleet{rig.New(t, tourSettings())}
	f.server("bystander")
	f.Gate.SetBefore(func(call gate.Call) {
		if call.Action == "DeleteNode" {
			f.Org.DeleteClient("bystander")
		}
	})
	wantError(t, tour(t.Context(), io.Discard, f), `bystander: "node", not "node, client"`)
}

// served is a sandbox that --serve is running.
type served struct {
	dir    string
	output *rig.Journal
	stop   func() error
}

func startServe(t *testing.T, dir string) served {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan struct{})
	var err error
	s := served{dir: dir, output: &rig.Journal{}, stop: func() error { cancel(); <-ended; return err }}
	go func() { err = execute(ctx, s.output, "--serve", "--dir", dir); close(ended) }()
	t.Cleanup(func() { check(t, s.stop()) })
	s.await(t, "Ctrl-C stops")
	return s
}

// await gives up only after a time that no sound run comes near.
func (s served) await(t *testing.T, pattern string) {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !regexp.MustCompile(pattern).MatchString(
		s.output.Log()); time.Sleep(pollInterval) {
		if time.Now().After(deadline) {
			t.Fatalf("%q never appeared in:\n%s", pattern, s.output.Log())
		}
	}
}

func TestAServedSandboxFinishesItsEventsAndItsDeadLetter(t *testing.T) {
	t.Parallel()
	s := startServe(t, t.TempDir())
	file, err := stack.ReadFile(catalog.All, filepath.Join(s.dir, settingsFile), nil)
	check(t, err)
	if !strings.HasPrefix(file.Endpoint, "http://127.0.0.1:") {
		t.Fatalf("the endpoint is %s", file.Endpoint)
	}
	deployed, err := file.Stack(file.Region)
	check(t, err)
	cfg := aws.Config{
		Region: file.Region, BaseEndpoint: &file.Endpoint,
		Credentials: credentials.NewStaticCredentialsProvider(rig.Operator, "dummy", ""),
	}

	for i, name := range []string{"terminate-builder", "deregister-chef", "clear-efs"} {
		event, err := os.ReadFile(filepath.Join(s.dir, "events", name+".json"))
		check(t, err)
		_, err = sqs.NewFromConfig(cfg).SendMessage(t.Context(),
			&sqs.SendMessageInput{QueueUrl: &deployed.Functions[i].Settings.QueueURL, MessageBody: new(string(event))})
		check(t, err)
	}
	chef, _ := deployed.Function(chefnode.Function)
	queue := deadletter.New(cfg, chef.Spec, chef.Settings)
	contents, err := queue.Read(t.Context())
	check(t, err)
	_, err = queue.Replay(t.Context(), contents.Letters)
	check(t, err)

	for _, line := range []string{`worker-1 +cleaned`, `web-1 +cleaned`, `i-\w+ +cleaned +image-available`,
		`fs-\w+ +cleaned`, `fs-\w+ +kept`} {
		s.await(t, line)
	}
}

func TestAStoppedSandboxLeavesNoServerAndItsFolderCanBeUsedAgain(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "new folder")
	check(t, startServe(t, dir).stop())
	wantError(t, execute(t.Context(), io.Discard, "invoke", "ClearEfs", "event.json", "--dir", dir), "has stopped")

	startServe(t, dir)
	wantError(t, execute(t.Context(), io.Discard, "invoke", "Efs", "event.json", "--dir", dir),
		"want one of [TerminateBuilder")
}

func TestServeOverwritesNobodysFiles(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, settingsFile)
	check(t, os.WriteFile(path, []byte("mine"), 0o600))
	wantError(t, execute(t.Context(), io.Discard, "--serve", "--dir", dir), "holds other files")
	if text, _ := os.ReadFile(path); string(text) != "mine" {
		t.Errorf("the file now holds %q", text)
	}
}

func TestInvokeRefusesSettingsThatNameNoSandbox(t *testing.T) {
	dir := t.TempDir()
	args := []string{"invoke", "ClearEfs", "event.json", "--dir", dir}
	wantError(t, execute(t.Context(), io.Discard, args...), "sexton-demo --serve")

	check(t, os.WriteFile(filepath.Join(dir, settingsFile), []byte(`{"ClearEfs":{"AWS_ENDPOINT_URL":""}}`), 0o600))
	wantError(t, execute(t.Context(), io.Discard, args...), "is not a sandbox")
}

func TestInvokeFailsWhenTheFunctionDoes(t *testing.T) {
	check(t, printReply(io.Discard, []byte(`{"results":[]}`)))
	wantError(t, printReply(io.Discard, []byte(`{"errorMessage":"forbidden"}`)), "the function failed")
	wantError(t, printReply(io.Discard, []byte("Task timed out")), "Task timed out")
}
