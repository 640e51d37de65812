package puppet_test

import (
	"testing"

	"github.com/sexton/sexton/shared/cleaners/puppet"
)

// With allow-duplicate-certs the CA shows only a name's newest certificate, and revokes them all.
func TestANameThatAnotherMachineRunsUnderIsNotRevoked(t *testing.T) {
	w := newWorld(t, nil)
	live, dead := w.boot("a"), w.boot("b")
	w.enrol("worker", certificate{Instance: dead})
	w.ca.RunWith("worker", certificate{Instance: live})

	w.end(dead)
	w.force("worker")

	w.kept("worker", puppet.RanSince)
}

func TestAPredecessorsRunDoesNotKeepACertificate(t *testing.T) {
	w := newWorld(t, nil)
	w.enrol("worker", certificate{Instance: "i-0123456789abcdef0"})
	dead := w.boot("b")
	w.ca.Sign("worker", certificate{Instance: dead})

	w.end(dead)

	w.cleaned("worker")
}
