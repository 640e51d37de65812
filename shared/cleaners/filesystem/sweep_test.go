package filesystem_test

import (
	"slices"
	"testing"

	"github.com/sexton/sexton/shared/cleaners/filesystem"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeefs"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
	"github.com/sexton/sexton/shared/testkit/scene"
)

func TestADamagedLedgerRowFailsOnlyItsOwnFileSystemInASweep(t *testing.T) {
	w := scene.New(t, noGrace())
	owner := w.Launch(nil)
	damaged, sound := w.AddFileSystem(scene.Tags{ownedBy: owner}), w.AddFileSystem(scene.Tags{ownedBy: owner})
	w.SweepFully(filesystem.Function)
	_, err := w.Functions[filesystem.Function].Engine.Ledger.Put(t.Context(),
		cleanup.Fact{FactKey: cleanup.FactKey{Subject: damaged, Name: "cleared"}, Value: []byte(`{"`), Rank: 1})
	w.Must(err)
	w.EC2.Terminate(owner)

	w.SweepFully(filesystem.Function)
	w.Cleared(sound)
	w.Untouched(damaged)
	w.Expect(damaged, cleanup.Failed, cleanup.BadReply)
}

const listAccessPoints = "DescribeAccessPoints"

// listSlowly sweeps with one page of access points in each invocation, all of them cold, and stops after the last.
func listSlowly(w scene.World, pages int) {
	w.T.Helper()
	w.Gate.Reset()
	w.Slowing(listAccessPoints, filesystem.Spec.Lambda.Timeout)
	w.Sweep(filesystem.Function)
	for page := 1; page <= pages; page++ {
		w.InvokeCold(filesystem.Function)
		if n := w.Gate.Count(gate.EFS, listAccessPoints); n != page {
			w.T.Fatalf("%d page requests in %d invocations", n, page)
		}
	}
	w.StopBreaking()
}

// addPagesOfAccessPoints fills all but the last of that many pages with untagged ones.
func addPagesOfAccessPoints(w scene.World, fs string, pages int) {
	for range (pages - 1) * 100 {
		w.AddAccessPoint(fs, nil)
	}
}

func TestASweepGoesOnFromItsLastPageAfterAColdStart(t *testing.T) {
	const pages = 3
	w := scene.New(t, noGrace())
	dead, live := scene.Tags{ownedBy: w.Launch(nil)}, scene.Tags{ownedBy: w.Launch(nil)}
	ofDead, ofLive, shared := w.AddFileSystem(dead), w.AddFileSystem(live), w.AddFileSystem(nil)
	var going, staying []string
	for range 20 {
		going, staying = append(going, w.AddAccessPoint(shared, dead)), append(staying, w.AddAccessPoint(shared, live))
	}
	addPagesOfAccessPoints(w, shared, pages)
	// These sightings are the only evidence that the dead owner ever lived.
	listSlowly(w, pages)
	w.EC2.Terminate(dead[ownedBy])

	listSlowly(w, pages)
	w.Gate.Reset()
	w.Settle()

	w.Cleared(ofDead)
	w.Untouched(ofLive)
	w.Untouched(shared)
	if slices.ContainsFunc(going, w.EFS.Exists) {
		t.Error("an access point of the dead owner stays")
	}
	for _, ap := range staying {
		if !w.EFS.Exists(ap) {
			t.Errorf("%s went, though its owner lives", ap)
		}
	}
	if slices.ContainsFunc(w.Gate.Calls(), func(c gate.Call) bool { return c.Service == gate.EFS && c.Resource == "*" }) {
		t.Error("a batch listed the account, which takes longer than an invocation")
	}
	w.NoDeadLetters()
}

func TestAResumedSweepLeavesAccessPointsToTheGuardsOfTheirFileSystem(t *testing.T) {
	const pages = 3
	w := scene.New(t, noGrace())
	owner := w.Launch(nil)
	kept := w.AddFileSystem(scene.Tags{ownedBy: owner, "sexton:keep": ""})
	var inside []string
	for range (pages - 1) * 100 {
		inside = append(inside, w.AddAccessPoint(kept, scene.Tags{ownedBy: owner}))
	}
	listSlowly(w, pages)
	w.EC2.Terminate(owner)

	listSlowly(w, pages)
	w.Settle()

	w.Expect(kept, cleanup.Kept, cleanup.KeepTag)
	for _, ap := range inside {
		if outcome := w.Journal.Last(ap).Outcome; outcome != "" || !w.EFS.Exists(ap) {
			t.Fatalf("%s was judged alone, as %q, or is gone", ap, outcome)
		}
	}
}

func TestAResumedSweepReadsAgainWhatAnEarlierStretchFoundOwnerless(t *testing.T) {
	const pages = 2
	w := scene.New(t, noGrace())
	member := w.Launch(scene.Tags{"Role": "web"})
	fs := w.AddFileSystem(scene.Tags{ownedBy: "tag:Role=web"})
	addPagesOfAccessPoints(w, w.AddFileSystem(nil), pages)
	w.SweepFully(filesystem.Function)
	w.EC2.Terminate(member)

	listSlowly(w, pages-1)
	w.Launch(scene.Tags{"Role": "web"})
	w.Settle()

	w.Untouched(fs)
	w.Expect(fs, cleanup.Kept, filesystem.OwnerAlive)
}

func TestAFileSystemIsNotTakenForEmptyBeforeTheLastPage(t *testing.T) {
	const pages = 3
	w := scene.New(t, noGrace())
	unseen := w.Launch(nil)
	w.EC2.Forget(unseen)
	tags := scene.Tags{ownedBy: unseen}
	empty := w.EFS.AddFileSystem(fakeefs.FileSystem{Tags: tags})
	var populated []string
	for range 15 {
		populated = append(populated, w.EFS.AddFileSystem(fakeefs.FileSystem{Tags: tags}))
		w.AddAccessPoint(populated[len(populated)-1], nil)
		if len(populated) == 1 {
			addPagesOfAccessPoints(w, populated[0], pages)
		}
	}

	listSlowly(w, pages)
	w.Settle()

	for _, fs := range populated {
		w.Expect(fs, cleanup.Kept, cleanup.NoEvidence)
	}
	if outcome := w.Journal.Last(empty).Outcome; outcome != "" {
		t.Errorf("the empty file system was queued, and ended as %s", outcome)
	}
}
