//go:build e2e

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	sqstypes "github.com/aws/aws-sdk-go-v2/service/sqs/types"
)

// function is a built bootstrap under the Lambda emulator.
type function struct {
	*server
	w   *world
	id  string
	url string
}

// function starts the emulator on first use, with the environment of the deployed function.
// Each override is NAME=VALUE.
func (w *world) function(id string, overrides ...string) *function {
	t := w.t
	t.Helper()
	if f, started := w.functions[id]; started {
		return f
	}
	deployed := must(lambda.NewFromConfig(w.config).GetFunctionConfiguration(t.Context(),
		&lambda.GetFunctionConfigurationInput{FunctionName: aws.String(w.physical[id])}))(t)
	var env []string
	for name, value := range deployed.Environment.Variables {
		env = append(env, name+"="+value)
	}
	daemon := must(new(net.ListenConfig).ListenPacket(t.Context(), "udp", "127.0.0.1:0"))(t)
	t.Cleanup(func() { check(t, daemon.Close()) })
	// The last value wins, so the endpoint replaces the template's empty one.
	env = slices.Concat(env, overrides, w.env(), []string{
		"AWS_LAMBDA_FUNCTION_NAME=" + *deployed.FunctionName,
		"AWS_LAMBDA_FUNCTION_TIMEOUT=" + fmt.Sprint(*deployed.Timeout),
		"AWS_LAMBDA_FUNCTION_MEMORY_SIZE=" + fmt.Sprint(*deployed.MemorySize),
		"AWS_XRAY_DAEMON_ADDRESS=" + daemon.LocalAddr().String(),
	})

	address, runtimeAPI := must(freeAddress(t.Context()))(t), must(freeAddress(t.Context()))(t)
	emulator := serve(t, address, env, "aws-lambda-rie", "--log-level", "warn",
		"--runtime-interface-emulator-address", address.String(), "--runtime-api-address", runtimeAPI.String(),
		filepath.Join(suite.built, id, "bootstrap"))
	w.functions[id] = &function{
		emulator, w, id, "http://" + address.String() + "/2015-03-31/functions/function/invocations",
	}
	return w.functions[id]
}

// reply has the keys of every answer that a function gives.
type reply struct {
	events.SQSEventResponse
	Results      []struct{ Target, Outcome, Reason string }
	Checks       []struct{ Name, State, Detail string }
	ErrorMessage string
}

func (f *function) invoke(payload []byte) reply {
	t := f.w.t
	t.Helper()
	request := must(http.NewRequestWithContext(t.Context(), http.MethodPost, f.url, bytes.NewReader(payload)))(t)
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	defer response.Body.Close()
	body := must(io.ReadAll(response.Body))(t)
	var r reply
	if err := json.Unmarshal(body, &r); err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("%s answered %s: %s", f.id, response.Status, body)
	}
	return r
}

// drain stands in for the event source mapping until no work is left, delayed work included.
// No scene has a passing fault, so an item that is handed back fails the test.
func (f *function) drain() {
	w, queue := f.w, f.w.physical[f.id+"Queue"]
	w.t.Helper()
	for deadline := time.Now().Add(patience); w.depth(queue) > 0; time.Sleep(pollInterval) {
		batch := w.receive(queue, w.declared.Functions[f.id].Mapping().BatchSize)
		if time.Now().After(deadline) {
			w.t.Fatalf("%s still has work after %s", f.id, patience)
		}
		if len(batch) == 0 {
			continue
		}
		r := f.invoke(f.sqsEvent(queue, batch))
		if r.ErrorMessage != "" || len(r.BatchItemFailures) > 0 {
			w.t.Fatalf("%s failed a batch: %+v", f.id, r)
		}
		for _, message := range batch {
			must(w.sqs.DeleteMessage(w.t.Context(), &sqs.DeleteMessageInput{
				QueueUrl: &queue, ReceiptHandle: message.ReceiptHandle,
			}))(w.t)
		}
	}
}

func (f *function) sqsEvent(queue string, batch []sqstypes.Message) []byte {
	var event events.SQSEvent
	arn := f.w.queueARN(queue)
	for _, message := range batch {
		event.Records = append(event.Records, events.SQSMessage{
			MessageId: *message.MessageId, ReceiptHandle: *message.ReceiptHandle,
			Body: *message.Body, Md5OfBody: *message.MD5OfBody, Attributes: message.Attributes,
			EventSource: "aws:sqs", EventSourceARN: arn, AWSRegion: region,
		})
	}
	return must(json.Marshal(event))(f.w.t)
}

// sweep fires the function's schedule, which moto has no clock for, and drains what follows.
func (f *function) sweep() {
	w := f.w
	w.t.Helper()
	w.fire("default", w.physical[f.id+"Sweep"], w.event("aws.events", "Scheduled Event", nil))
	f.drain()
}
