package sandbox

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/sivchari/kumo"

	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
	"github.com/sexton/sexton/shared/testkit/sandbox/internal/ids"
	"github.com/sexton/sexton/shared/testkit/sandbox/wire"
)

// kumoURL starts kumo on first use. Its state is global to the process, so a
// server for each cloud would isolate nothing.
var kumoURL = sync.OnceValue(func() string { return kumo.NewServer().URL })

var kumoClient = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}

// kumo's ARNs name an account of its own.
var (
	kumoAccount = []byte(":000000000000:")
	ownAccount  = []byte(":" + Account + ":")
)

// UniqueName returns name with a suffix that is this cloud's own. All clouds in
// a process share their tables and secrets, so those need one.
func (c *Cloud) UniqueName(name string) string { return fmt.Sprintf("%s-%d", name, c.number) }

// forward answers a JSON call with kumo's reply, after mend has corrected it.
func forward(w http.ResponseWriter, r *http.Request, body []byte, mend func([]byte) []byte) {
	status, reply, err := askKumo(r, body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	wire.Write(w, status, r.Header.Get("Content-Type"), mend(reply))
}

func askKumo(r *http.Request, body []byte) (status int, reply []byte, err error) {
	request, err := http.NewRequestWithContext(r.Context(), http.MethodPost, kumoURL(), bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	request.Header.Set("Content-Type", r.Header.Get("Content-Type"))
	request.Header.Set("X-Amz-Target", r.Header.Get("X-Amz-Target"))
	response, err := kumoClient.Do(request) //nolint:gosec // The address is always that of our own kumo.
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close() //nolint:errcheck // It is only read.
	reply, err = io.ReadAll(response.Body)
	return response.StatusCode, reply, err
}

func withOwnAccount(reply []byte) []byte { return bytes.ReplaceAll(reply, kumoAccount, ownAccount) }

var secretActions = map[string]bool{
	"GetSecretValue": true, "DescribeSecret": true, "CreateSecret": true, "PutSecretValue": true,
	"UpdateSecret": true, "DeleteSecret": true,
}

func (c *Cloud) serveSecrets(w http.ResponseWriter, r *http.Request) {
	protocol, action, body := wire.Inspect(r)
	service := wire.Service{Name: gate.SecretsManager, Protocol: protocol, Gate: c.Gate}
	var in struct{ SecretID, Name string }
	if !secretActions[action] || json.Unmarshal(body, &in) != nil {
		service.Fail(w, wire.Unsupportedf("the call %s", action))
		return
	}
	call := gate.Call{Action: action, Resource: in.SecretID}
	if !strings.HasPrefix(in.SecretID, "arn:") {
		// A secret's ARN ends in six random characters, which policies must allow for.
		call.Resource = ids.ARN("secretsmanager", "secret:"+in.SecretID+in.Name+"-a1B2c3")
	}
	service.Guard(w, r, func() gate.Call { return call }, func(w http.ResponseWriter) {
		forward(w, r, bytes.ReplaceAll(body, ownAccount, kumoAccount), withOwnAccount)
	})
}
