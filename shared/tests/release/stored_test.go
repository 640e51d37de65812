package release

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleaners/builder"
	"github.com/sexton/sexton/shared/cleaners/chefnode"
	"github.com/sexton/sexton/shared/cleaners/filesystem"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/chefapi"
	"github.com/sexton/sexton/shared/engine/ledger"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakechef"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeefs"
	"github.com/sexton/sexton/shared/testkit/scene"
)

// storedItem is a line of testdata/ledger-format-1.jsonl, which holds items as
// they lie in people's tables. Never change that file; add another.
type storedItem struct {
	PK, SK string
	Format int
	Rank   int64
	Text   string
	Binary []byte
}

const (
	storedOrg     = "https://chef.example.com/organizations/acme"
	storedDead    = "i-0000000000000dead"
	storedBuilder = "i-0000000000000b1d0"
)

// written is when the items were.
var written = time.Date(2026, 1, 2, 3, 0, 0, 0, time.UTC)

// withStoredLedger loads the items, for the sandbox's organization and with no expiry.
func withStoredLedger(t *testing.T) (scene.World, string) {
	w := scene.New(t, rig.Env{"SEXTON_BUILDER_GRACE": "1h"})
	text, err := os.ReadFile("testdata/ledger-format-1.jsonl")
	w.Must(err)
	org := strings.TrimRight(w.Chef.Credentials()[0].URL, "/")
	var items []ledger.Item
	for line := range strings.Lines(strings.ReplaceAll(string(text), storedOrg, org)) {
		var stored storedItem
		w.Must(json.Unmarshal([]byte(line), &stored))
		items = append(items, ledger.Item{
			Key: ledger.Key{Partition: stored.PK, Sort: stored.SK}, Format: stored.Format, Rank: stored.Rank,
			Data: append(stored.Binary, stored.Text...),
		})
	}
	w.Must(ledger.Dynamo(w.AWSConfig(), w.Table).Put(t.Context(), items))
	return w, org
}

func TestStoredDecisionsSnapshotsAndControlsOpenWhole(t *testing.T) {
	w, org := withStoredLedger(t)
	then := ledger.New(ledger.Dynamo(w.AWSConfig(), w.Table), "123456789012", "us-east-1", func() time.Time {
		return written
	})
	node := cleanup.Ref{Kind: chefapi.NodeKind, ID: "web-1", Organization: org}

	for _, id := range []string{"web-1", ""} {
		history, err := then.History(t.Context(), id, written)
		if err != nil || len(history) != 1 || history[0].Target != node || history[0].Instance != storedDead ||
			history[0].Outcome != cleanup.Cleaned || len(history[0].Steps) != 2 || !history[0].Checks[0].Passed {
			t.Errorf("history of %q: %+v, %v", id, history, err)
		}
	}
	reading, err := then.Read(t.Context(), chefnode.Function, nil, []cleanup.Ref{node})
	if err != nil || reading.Last[node].Value.Outcome != cleanup.Cleaned {
		t.Errorf("last decision: %+v, %v", reading, err)
	}
	snapshot, err := chefnode.LoadSnapshot(t.Context(), then, node, storedDead)
	if err != nil || snapshot == nil || snapshot.PublicKey != "old key" || !snapshot.HadClient ||
		!strings.Contains(string(snapshot.Node), "role[web]") {
		t.Errorf("snapshot: %+v, %v", snapshot, err)
	}
	pause, pauseErr := then.Pause(t.Context(), builder.Function)
	spent, spentErr := then.Spent(t.Context(), filesystem.Function)
	position, positionErr := then.Position(t.Context(), filesystem.Function)
	if pauseErr != nil || spentErr != nil || positionErr != nil || !pause.Paused || spent != 7 ||
		position.After != "fs-00000001" {
		t.Errorf("controls: %+v %v, %d %v, %+v %v", pause, pauseErr, spent, spentErr, position, positionErr)
	}
}

func TestStoredEvidenceStillDecides(t *testing.T) {
	w, _ := withStoredLedger(t)
	before := written.Add(-time.Hour)
	ownerless := w.EFS.AddFileSystem(fakeefs.FileSystem{
		ID: "fs-0000aaaa", Created: before, Tags: scene.Tags{"sexton:owned-by": storedDead},
	})
	rebuilt := w.EFS.AddFileSystem(fakeefs.FileSystem{
		ID: "fs-0000bbbb", Created: before, Tags: scene.Tags{"sexton:owned-by": storedDead},
	})
	goes, stays := w.AddAccessPoint(ownerless, nil), w.AddAccessPoint(rebuilt, nil)
	w.Register(fakechef.Node{Name: "tagged"})
	w.EC2.Launch(fakeec2.Instance{ID: storedBuilder, Launched: before, Tags: scene.Tags{"sexton:builder": "true"}})
	w.EC2.AddImage(fakeec2.Image{
		ID: "ami-0000cccc", SourceInstanceID: storedBuilder, Created: w.Clock.Now().Add(-2 * time.Hour),
	})

	w.Send(chefnode.Function, w.Events.InstanceState(storedDead, "terminated").String())
	w.AnnounceImage("ami-0000cccc", "available")
	w.Sweep(filesystem.Function)
	w.Drain()
	if w.EFS.Exists(goes) || !w.EFS.Exists(stays) {
		t.Errorf("the access point past its grace exists: %t, and the one put back: %t",
			w.EFS.Exists(goes), w.EFS.Exists(stays))
	}
	// It is past its grace by the saved time, and so comes as far as the saved pause.
	w.Expect(storedBuilder, cleanup.Waiting, cleanup.Paused)
	// Only the saved tag leads to this node, and only the saved watch shows that its key is new.
	w.Expect("tagged", cleanup.Kept, chefnode.KeyChanged)
}
