//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	bustypes "github.com/aws/aws-sdk-go-v2/service/eventbridge/types"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
)

func TestTheExampleSubscriberActsOnARealEnd(t *testing.T) {
	t.Parallel()
	w := deploy(t, parameters{"Roster": "on"})
	name := aws.String("ends")
	ends := *must(w.sqs.CreateQueue(t.Context(), &sqs.CreateQueueInput{QueueName: name}))(t).QueueUrl
	must(w.bus.PutRule(t.Context(), &eventbridge.PutRuleInput{
		Name: name, EventPattern: aws.String(`{"source":["sexton"],"detail-type":["Sexton Instance Gone"]}`),
	}))(t)
	must(w.bus.PutTargets(t.Context(), &eventbridge.PutTargetsInput{
		Rule: name, Targets: []bustypes.Target{{Id: name, Arn: aws.String(w.queueARN(ends))}},
	}))(t)
	dead := w.launch(tags{"Name": "web-1"})
	w.announce(dead.terminate())
	w.function("RecordInstance").drain()
	published := w.receive(ends, 1)
	if len(published) != 1 || !strings.Contains(*published[0].Body, "web-1") {
		t.Fatalf("the roster published %+v", published)
	}

	asked := make(chan string, 1)
	icinga := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		var query struct {
			Vars struct{ ID string } `json:"filter_vars"`
		}
		_ = json.NewDecoder(r.Body).Decode(&query) // an empty ID fails the test
		user, _, _ := r.BasicAuth()
		asked <- strings.Join([]string{r.Method, r.RequestURI, user, query.Vars.ID}, " ")
		fmt.Fprint(reply, `{"results":[{"code":200}]}`)
	}))
	defer icinga.Close()
	subscriber := exec.CommandContext(t.Context(), tool("python"), "-c",
		"import json, sys, subscriber; subscriber.handle(json.load(sys.stdin), None)")
	subscriber.Dir = filepath.Join(suite.root, "infra", "subscriber")
	subscriber.Env = isolatedEnv("ICINGA_URL="+icinga.URL, "ICINGA_LOGIN=sexton:password")
	subscriber.Stdin = strings.NewReader(*published[0].Body)
	if output, err := subscriber.CombinedOutput(); err != nil || len(asked) == 0 {
		t.Fatalf("the subscriber did not reach Icinga: %v\n%s", err, output)
	}

	if got, want := <-asked, "DELETE /v1/objects/hosts sexton "+dead.id; got != want {
		t.Errorf("Icinga got %q, want %q", got, want)
	}
}
