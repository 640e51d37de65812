package chefapi

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
)

func serving(t *testing.T, handler http.HandlerFunc) *Organization {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	key, _ := testKey()
	read := func(context.Context) ([]byte, error) { return secretOf(server.URL+"/organizations/acme", key), nil }
	orgs, err := (&Directory{Read: read, Now: time.Now}).Organizations(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return orgs[0]
}

func TestReplyThatIsNotChefsIsNeverASuccess(t *testing.T) {
	saying := func(body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }
	}
	for name, c := range map[string]struct {
		handler http.HandlerFunc
		reason  cleanup.Reason
	}{
		"empty 200":      {saying(""), cleanup.BadReply},
		"null":           {saying("null"), cleanup.BadReply},
		"a login page":   {saying("<html>"), cleanup.BadReply},
		"404 everywhere": {http.NotFound, WrongOrganization},
		"redirect": {func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/elsewhere" {
				http.Redirect(w, r, "/elsewhere", http.StatusFound)
			}
			_, _ = io.WriteString(w, `{"name":"web"}`)
		}, cleanup.Rejected},
		"endless": {func(w http.ResponseWriter, _ *http.Request) {
			for chunk, err := strings.Repeat(" ", 1<<20), error(nil); err == nil; {
				_, err = io.WriteString(w, chunk)
			}
		}, cleanup.BadReply},
	} {
		t.Run(name, func(t *testing.T) {
			org := serving(t, c.handler)
			_, getErr := org.Node(t.Context(), "web")
			_, _, deleteErr := org.DeleteNode(t.Context(), "web")
			_, searchErr := org.Search(t.Context(), NodeKind, "*:*", 1)
			for _, err := range []error{getErr, deleteErr, searchErr, org.DeleteClient(t.Context(), "web")} {
				if err == nil || cleanup.Classify(err).Reason != c.reason {
					t.Errorf("got %v, want %s", err, c.reason)
				}
			}
		})
	}
}

func TestNameThatWouldChangeThePathIsNeverSent(t *testing.T) {
	org := serving(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s %s was sent", r.Method, r.URL) })
	for _, name := range []string{"", ".", "..", "a#b", "a?b", "../clients/x", "a%2Fb"} {
		if _, _, err := org.DeleteNode(t.Context(), name); err == nil || org.DeleteClient(t.Context(), name) == nil {
			t.Errorf("%q was accepted", name)
		}
	}
}

func TestClientWithNoDefaultKeyGivesItsOtherKey(t *testing.T) {
	org := serving(t, func(w http.ResponseWriter, r *http.Request) {
		body, found := map[string]string{
			"web": `{"name":"web"}`, "web/keys": `[{"name":"2026"}]`, "web/keys/2026": `{"public_key":"rotated"}`,
		}[strings.TrimPrefix(r.URL.Path, "/organizations/acme/clients/")]
		if !found {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = io.WriteString(w, body)
	})
	if client, err := org.Client(t.Context(), "web"); err != nil || client.PublicKey != "rotated" {
		t.Errorf("got %+v, %v", client, err)
	}
}
