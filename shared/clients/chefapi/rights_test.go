package chefapi_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/sexton/sexton/shared/clients/chefapi"
	"github.com/sexton/sexton/shared/testkit/sandbox"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakechef"
)

func TestARightIsDeniedOnlyWhenEveryGroupWasRead(t *testing.T) {
	key := sandbox.New(t, sandbox.Options{}).Chef.Org("acme").ClientKey(fakechef.Admin).Private
	groups := map[string]string{
		"/groups/outer": `{"actors":[],"groups":["inner"]}`,
		"/groups/inner": `{"actors":["me"],"groups":[]}`,
		"/groups/loop":  `{"actors":["someone"],"groups":["loop"]}`,
	}
	for _, scene := range []struct {
		deleters string
		allowed  bool
		err      error
	}{
		{`{"actors":["me"],"groups":[]}`, true, nil},
		{`{"groups":["outer"]}`, true, nil},
		{`{"groups":["closed","outer"]}`, true, nil},
		{`{"groups":["loop"]}`, false, nil},
		{`{"groups":["closed","loop"]}`, false, chefapi.ErrRightsHidden},
		{`{"groups":["../groups/inner"]}`, false, chefapi.ErrRightsHidden},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.URL.Path == "/containers/nodes/_acl":
				fmt.Fprintf(w, `{"read":{"actors":["me"],"groups":[]},"update":{"groups":[]},"delete":%s}`, scene.deleters)
			case groups[r.URL.Path] != "":
				fmt.Fprint(w, groups[r.URL.Path])
			default:
				w.WriteHeader(http.StatusForbidden)
			}
		}))
		t.Cleanup(server.Close)
		org, err := chefapi.Open(t.Context(), chefapi.Credentials{URL: server.URL, Client: "me", Key: key})
		if err != nil {
			t.Fatal(err)
		}
		if allowed, err := org.MayDelete(t.Context(), chefapi.NodeKind, ""); allowed != scene.allowed ||
			!errors.Is(err, scene.err) {
			t.Errorf("for %s: got %t, %v; want %t, %v", scene.deleters, allowed, err, scene.allowed, scene.err)
		}
	}
}
