package puppet_test

import (
	"testing"

	"github.com/sexton/sexton/shared/cleaners/proof/imaged"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
	"github.com/sexton/sexton/shared/testkit/scene"
)

func TestASharedImageKeepsTheCertificateUntilSomeoneForcesIt(t *testing.T) {
	w := newWorld(t, nil)
	id := w.agent("golden")
	image := w.EC2.AddImage(fakeec2.Image{SourceInstanceID: id})
	w.EC2.ShareImage(image, "999999999999")
	w.end(id)
	w.EC2.SetImageState(image, fakeec2.ImageDeregistered)
	w.Clock.Advance(8 * scene.Day)
	w.SweepFully()
	w.kept("golden", imaged.KeyInImage)

	w.force("golden")
	w.cleaned("golden")
}

func TestADeniedRegionKeepsTheCertificateUntilSomeoneForcesIt(t *testing.T) {
	w := newWorld(t, nil)
	denied := cleanup.Scope{Account: rig.Home.Account, Region: "ap-southeast-2"}
	w.EC2.SetRegionsEnabled(denied.Region)
	w.FaultIn(denied, gate.Deny)
	id := w.agent("golden")
	w.EC2.AddImage(fakeec2.Image{SourceInstanceID: id})
	w.end(id)
	w.Clock.Advance(8 * scene.Day)
	w.SweepFully()
	w.kept("golden", cleanup.ScopeUnanswered)
	w.Mentions(w.Journal.Last("golden").Detail, denied.Path(), "service control policy", "--force")

	w.force("golden")
	w.cleaned("golden")
}
