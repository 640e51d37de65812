package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/sexton/sexton/shared/cleaners/chefnode"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/sandbox"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakechef"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
)

func TestAFunctionReachesTheSandboxUnderAnotherHostName(t *testing.T) {
	t.Parallel()
	r := rig.NewIn(t, sandbox.New(t, sandbox.Options{ChefSecurity: fakechef.SelfSigned}), nil)
	text, err := settingsVia(t.Context(), r, "localhost")
	check(t, err)
	var envs map[cleanup.Function]rig.Env
	check(t, json.Unmarshal(text, &envs))
	env := envs[chefnode.Function]
	check(t, r.Configure(env))

	id := r.EC2.Launch(fakeec2.Instance{})
	r.Org.Bootstrap("web-1", id)
	r.EC2.Terminate(id)
	_, err = r.Invoke(t.Context(), chefnode.Function, r.Events.InstanceState(id, "terminated").JSON())
	check(t, err)

	via := r.Journal.Last("web-1").Target.Organization
	if r.Org.HasNode("web-1") || !strings.HasPrefix(via, "https://localhost:") ||
		!strings.HasPrefix(env["AWS_ENDPOINT_URL"], "http://localhost:") {
		t.Errorf("node left: %t, through Chef at %q and AWS at %q", r.Org.HasNode("web-1"), via, env["AWS_ENDPOINT_URL"])
	}
}
