package engine_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleaners/chefnode"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakechef"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
	"github.com/sexton/sexton/shared/testkit/scene"
)

// daemon stands in for X-Ray's, for the whole test process.
type daemon struct {
	conn net.PacketConn

	mu      sync.Mutex
	packets []string
}

var xray daemon

func (d *daemon) listen() (err error) {
	if d.conn, err = new(net.ListenConfig).ListenPacket(context.Background(), "udp", "127.0.0.1:0"); err != nil {
		return err
	}
	go func() {
		buffer := make([]byte, 64<<10)
		for {
			n, _, err := d.conn.ReadFrom(buffer)
			if err != nil {
				return
			}
			d.mu.Lock()
			d.packets = append(d.packets, string(buffer[:n]))
			d.mu.Unlock()
		}
	}()
	return os.Setenv("AWS_XRAY_DAEMON_ADDRESS", d.conn.LocalAddr().String())
}

// traced returns a context like the one Lambda gives a sampled invocation.
func traced(ctx context.Context, trace int) (context.Context, string) {
	root := fmt.Sprintf("1-5759e988-%024x", trace)
	//nolint:revive,staticcheck // the key is aws-lambda-go's
	return context.WithValue(ctx, "x-amzn-trace-id", "Root="+root+";Parent=53995c3f42cd8ad8;Sampled=1"), root
}

// await returns a trace's segments once each of the wanted texts is in one.
func (d *daemon) await(t *testing.T, root string, wanted ...string) string {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		d.mu.Lock()
		text := strings.Join(slices.DeleteFunc(slices.Clone(d.packets), func(p string) bool {
			return !strings.Contains(p, root)
		}), "\n")
		d.mu.Unlock()
		missing := slices.DeleteFunc(slices.Clone(wanted), func(want string) bool { return strings.Contains(text, want) })
		if len(missing) == 0 {
			return text
		}
		if time.Now().After(deadline) {
			t.Fatalf("no segment has %q:\n%s", missing, text)
		}
	}
}

func TestAWSAndChefCallsGetSubsegments(t *testing.T) {
	w := scene.New(t, nil)
	w.Terminate(w.Server("web-1"))
	ctx, root := traced(t.Context(), 1)
	_, err := w.Deliver(ctx, chefnode.Function)
	w.Must(err)
	xray.await(t, root, `"operation":"DescribeInstances"`, `"operation":"GetSecretValue"`, `"operation":"PutItem"`,
		`"name":"Chef"`, `"namespace":"remote"`, `"method":"DELETE"`, `/organizations/acme/nodes/web-1"`)
}

func TestNoKeyOrNodeBodyReachesALogTraceErrorEventOrDeadLetter(t *testing.T) {
	w := scene.New(t, nil)
	const password = "hunter2-in-user-data"
	ctx, root := traced(t.Context(), 2)
	var seen strings.Builder
	attempt := func(name string) {
		id := w.Launch(nil)
		w.Register(fakechef.Node{
			Name: name, Hostname: name, InstanceID: id, Normal: map[string]any{"db": password},
			Automatic: map[string]any{"userdata": password},
		})
		w.Terminate(id)
		_, err := w.Deliver(ctx, chefnode.Function)
		w.Must(err)
		results, err := w.Invoke(ctx, chefnode.Function, w.Events.InstanceState(id, "terminated").JSON())
		fmt.Fprintln(&seen, results, err)
	}
	attempt("cleaned")
	w.Org.Deny(fakechef.DeleteNodes)
	attempt("refused")
	w.Org.Deny(fakechef.CreateNodes)
	w.Before("DeleteNode", func() { w.Org.PutNode(fakechef.Node{Name: "raced", Normal: map[string]any{"db": password}}) })
	attempt("raced")

	key := w.Chef.Credentials()[0].Key
	for _, secret := range []string{key, `{"url":"` + key + `"}`, `{"key":` + key,
		strings.Replace(w.Chef.Secret(), `\n`, `\n!`, 3)} {
		w.Must(w.SaveSecret(t.Context(), secret))
		w.Must(w.Configure(nil))
		attempt("bad-secret")
	}

	fmt.Fprintln(&seen, w.Journal.Log(), w.DeadLetters(chefnode.Function), w.Events.Published(), w.History(""))
	seen.WriteString(xray.await(t, root, "nodes/refused", "nodes/raced"))
	w.Mentions(seen.String(), "forbidden", "put-back-failed", "bad-secret")
	for _, private := range append(strings.Split(key, "\n")[1:6], password) {
		if strings.Contains(seen.String(), private) {
			t.Errorf("%q leaked", private)
		}
	}
}

func TestEveryLogLineIsJSONAndMetricsAreEmbedded(t *testing.T) {
	w := scene.New(t, nil)
	w.Terminate(w.Server("web-1"))
	w.Send(chefnode.Function, "not json")
	_, err := w.Deliver(t.Context(), chefnode.Function)
	w.Must(err)
	var line struct {
		FunctionName          string
		Cleaned, DeadLettered int
		AWS                   struct {
			Timestamp         int64
			CloudWatchMetrics json.RawMessage
		} `json:"_aws"`
	}
	for text := range strings.Lines(w.Journal.Log()) {
		w.Must(json.Unmarshal([]byte(text), &line))
	}
	want := `[{"Namespace":"Sexton","Dimensions":[["FunctionName"]],"Metrics":[` +
		`{"Name":"Cleaned","Unit":"Count"},{"Name":"DeadLettered","Unit":"Count"},{"Name":"Failed","Unit":"Count"}]}]`
	if line.FunctionName != string(chefnode.Function) || line.Cleaned != 1 || line.DeadLettered != 1 ||
		line.AWS.Timestamp == 0 || string(line.AWS.CloudWatchMetrics) != want {
		t.Errorf("metrics = %+v %s", line, line.AWS.CloudWatchMetrics)
	}
}

func TestOutcomeEventsArePublishedOnceForCleanedKeptAndDeadLettered(t *testing.T) {
	w := scene.New(t, nil)
	cleaned, kept, refused := w.Server("cleaned"), w.Launch(nil), w.Server("refused")
	w.Register(fakechef.Node{Name: "kept", InstanceID: kept, Tags: []string{"sexton:keep"}})
	for _, id := range []string{cleaned, kept, kept} {
		w.Terminate(id)
		w.Settle()
	}
	w.Org.Deny(fakechef.DeleteClients)
	w.Terminate(refused)
	w.Send(chefnode.Function, w.Events.Published()[0].String()) // as a rule that is too broad would
	w.Settle()

	var got []string
	for _, e := range w.Events.Published() {
		var d struct {
			Version                       int
			Outcome, NodeName, InstanceID string
		}
		w.Must(json.Unmarshal(e.Detail, &d))
		got = append(got, fmt.Sprint(e.Source, " ", e.DetailType, " ", d))
	}
	want := []string{
		"sexton Sexton Outcome {1 cleaned cleaned " + cleaned + "}",
		"sexton Sexton Outcome {1 kept kept " + kept + "}",
		"sexton Sexton Outcome {1 dead-lettered refused " + refused + "}",
	}
	if !slices.Equal(got, want) {
		t.Errorf("published %q\n     want %q", got, want)
	}
}

func TestFailureToPublishIsCountedAndFailsNoCleanup(t *testing.T) {
	w := scene.New(t, nil)
	w.Breaking("PutEvents", gate.Deny)
	w.Terminate(w.Server("web-1"))
	delivery, err := w.Deliver(t.Context(), chefnode.Function)
	if w.Expect("web-1", cleanup.Cleaned, cleanup.InstanceGone); err != nil || delivery.Failed != 0 {
		t.Errorf("delivery = %+v, %v", delivery, err)
	}
	w.Mentions(w.Journal.Log(), `"PublishFailed":1`, "outcome events were not published")
}
