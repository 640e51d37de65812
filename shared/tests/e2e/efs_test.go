//go:build e2e

package e2e

import (
	"slices"
	"testing"
)

const (
	ownedBy    = "sexton:owned-by"
	deleteData = "sexton:delete-data"
)

func TestWhatATerminatedInstanceOwnedIsClearedAndItsNeighboursAreNot(t *testing.T) {
	t.Parallel()
	w := deploy(t, nil)
	dead, live := w.launch(nil), w.launch(nil)
	scratch := w.fileSystem(tags{ownedBy: dead.id, deleteData: "true"})
	data := w.fileSystem(tags{ownedBy: dead.id})
	shared := w.fileSystem(tags{ownedBy: dead.id + " " + live.id, deleteData: "true"})
	kept := w.fileSystem(tags{ownedBy: dead.id, deleteData: "true", "sexton:keep": ""})
	untagged := w.fileSystem(nil)
	deadPoint, livePoint := untagged.accessPoint(tags{ownedBy: dead.id}), untagged.accessPoint(tags{ownedBy: live.id})

	w.announce(dead.terminate())
	w.function(clearEfs).drain()

	w.wantGone(slices.Concat(scratch.whole(), data.dependents, []thing{deadPoint})...)
	w.wantIntact(slices.Concat(shared.whole(), kept.whole(), untagged.whole(), []thing{data, livePoint})...)
	w.wantOutcome(scratch.id, "cleaned", "owners-gone")
	w.wantOutcome(shared.id, "kept", "owner-alive")
	w.wantOutcome(kept.id, "kept", "keep-tag")
	w.wantNoDeadLetters(clearEfs)
}

func TestTheEFSSweepClearsAfterAFleetThatItSawAliveAndNotAfterATypo(t *testing.T) {
	t.Parallel()
	w := deploy(t, nil)
	member := w.launch(tags{"fleet": "render"})
	w.launch(tags{"fleet": "web"})
	render := w.fileSystem(tags{ownedBy: "tag:fleet=render", deleteData: "true"})
	web := w.fileSystem(tags{ownedBy: "tag:fleet=web", deleteData: "true"})
	typo := w.fileSystem(tags{ownedBy: "tag:fleet=rendre", deleteData: "true"})
	f := w.function(clearEfs)
	f.sweep()
	w.wantIntact(render.whole()...)

	member.terminate()
	f.sweep()

	w.wantGone(render.whole()...)
	w.wantIntact(slices.Concat(web.whole(), typo.whole())...)
	w.wantNoDeadLetters(clearEfs)
}
