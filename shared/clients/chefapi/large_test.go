package chefapi

import (
	"context"
	"fmt"
	"net/http"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleanup/fanout"
	"github.com/sexton/sexton/shared/clients/secret"
)

// largeAndSmall returns a reader of nodes, of which the one named "large" is.
func largeAndSmall(t *testing.T, onLarge func()) func(context.Context, string) error {
	t.Helper()
	org := serving(t, func(w http.ResponseWriter, r *http.Request) {
		name, padding := path.Base(r.URL.Path), ""
		if name == "large" {
			padding = strings.Repeat("x", largeReply)
			onLarge()
		}
		fmt.Fprintf(w, `{"name":%q,"automatic":{"padding":%q}}`, name, padding)
	})
	return func(ctx context.Context, name string) error {
		_, err := org.Node(ctx, name)
		return err
	}
}

func TestLargeRepliesAreReadOneAtATimeAndHoldUpNoSmallOne(t *testing.T) {
	read := largeAndSmall(t, func() {})
	held, release := Holding(t.Context())
	if err := read(held, "large"); err != nil {
		t.Fatal(err)
	}

	impatient, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	if read(impatient, "large") == nil {
		t.Error("a second large reply was read while the first was held")
	}

	// More wait for their turn than there are places for requests.
	waiters, done := make([]int, maxInFlight+1), make(chan error)
	go func() {
		done <- fanout.All(len(waiters), waiters, func(int) error { return read(t.Context(), "large") })
	}()
	for range maxInFlight {
		if err := read(t.Context(), "small"); err != nil {
			t.Error(err)
			break
		}
	}
	release()
	if err := <-done; err != nil {
		t.Error(err)
	}
}

func TestWhoeverHasTheTurnFinishesWhileLargeRepliesHoldEveryOtherConnection(t *testing.T) {
	const waiters = secret.MaxConnections + 8
	begun := make(chan struct{}, waiters+1)
	read := largeAndSmall(t, func() { begun <- struct{}{} })
	held, release := Holding(t.Context())
	defer release()
	if err := read(held, "large"); err != nil {
		t.Fatal(err)
	}
	done := make(chan error, 1)
	go func() {
		done <- fanout.All(waiters, make([]int, waiters), func(int) error { return read(t.Context(), "large") })
	}()
	for range secret.MaxConnections {
		<-begun
	}
	if err := read(held, "small"); err != nil {
		t.Error(err)
	}
	release()
	if err := <-done; err != nil {
		t.Error(err)
	}
}
