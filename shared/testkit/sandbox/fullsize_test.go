package sandbox_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
)

func TestFullSizeRepliesAreAsLargeAsRealOnes(t *testing.T) {
	m := fakeec2.New(time.Now)
	m.SetFullSize()
	m.AddImage(fakeec2.Image{SourceInstanceID: m.Launch(fakeec2.Instance{})})
	for action, want := range map[string]int{"DescribeImages": 2300, "DescribeInstances": 5000} {
		reply := httptest.NewRecorder()
		request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", strings.NewReader("Action="+action))
		if m.Handler(gate.New(time.Now)).ServeHTTP(reply, request); reply.Body.Len() < want || reply.Body.Len() > want*5/4 {
			t.Errorf("%s has %d bytes, want %d or a little more", action, reply.Body.Len(), want)
		}
	}
}
