package release

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"strings"
	"testing"

	"github.com/sexton/sexton/shared/cleaners/builder"
	"github.com/sexton/sexton/shared/cleaners/chefnode"
	"github.com/sexton/sexton/shared/cleaners/filesystem"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/chefapi"
	"github.com/sexton/sexton/shared/engine/ledger"
)

func (w world) ledger() *ledger.Store { return w.Functions[chefnode.Function].Engine.Ledger }

// partitions groups the released rows of one kind by the rest of their partition key.
func (w world) partitions(kind string) map[string][]row {
	w.T.Helper()
	groups := map[string][]row{}
	for _, r := range lines[row](w, "ledger.jsonl") {
		if rest, found := strings.CutPrefix(r["pk"].S, "123456789012/us-east-1/"+kind+"/"); found {
			groups[rest] = append(groups[rest], r)
		}
	}
	if len(groups) == 0 {
		w.T.Fatalf("no row is of the kind %s", kind)
	}
	return groups
}

// savedSnapshot unpacks a snapshot without the product's help. It is empty if there is none.
func (w world) savedSnapshot(name, last string) (text json.RawMessage) {
	for _, r := range w.partitions("fact")[instanceID(last)] {
		if r["sk"].S == "snapshot "+w.org+" "+name {
			unpacked, err := gzip.NewReader(bytes.NewReader(r["data"].B))
			w.Must(err)
			w.Must(json.NewDecoder(unpacked).Decode(&text))
		}
	}
	return text
}

func (w world) savedKey(name, last string) string {
	var snapshot struct{ PublicKey string }
	if text := w.savedSnapshot(name, last); text != nil {
		w.Must(json.Unmarshal(text, &snapshot))
	}
	return snapshot.PublicKey
}

func TestEveryReleasedDecisionIsReadWhole(t *testing.T) {
	w := upgraded(t)
	written := w.partitions("history")
	written[""] = w.partitions("day")["2026-03-02"]
	for id, rows := range written {
		history, err := w.ledger().History(t.Context(), id, firstBegan)
		if err != nil || len(history) != len(rows) {
			t.Fatalf("the history of %q has %d of %d decisions: %v", id, len(history), len(rows), err)
		}
		for i, r := range rows {
			whole(w, r["data"].S, history[i])
		}
	}
	for id, rows := range w.partitions("standing") {
		key := strings.Split(rows[0]["sk"].S, " ")
		target := cleanup.Ref{Kind: cleanup.Kind(key[1]), ID: id, Organization: key[2]}
		reading, err := w.ledger().Read(t.Context(), cleanup.Function(key[0]), nil, []cleanup.Ref{target})
		w.Must(err)
		whole(w, rows[0]["data"].S, reading.Last[target].Value)
	}
}

func TestTheReleasedPauseCapAndSweepPositionStillHold(t *testing.T) {
	w := upgraded(t)
	controls := w.partitions("control")[string(builder.Function)]
	pause, err := w.ledger().Pause(t.Context(), builder.Function)
	w.Must(err)
	whole(w, controls[0]["data"].S, pause)
	position, err := w.ledger().Position(t.Context(), builder.Function)
	w.Must(err)
	whole(w, controls[1]["data"].S, position)

	// The release counted two file systems in this hour.
	for id, want := range map[string]ledger.Room{"fs-000000d3": ledger.HasRoom, "fs-000000b2": ledger.NoRoom} {
		room, err := w.ledger().Spend(t.Context(), filesystem.Function, cleanup.Ref{Kind: filesystem.FileSystem, ID: id}, 2)
		if err != nil || room != want {
			t.Errorf("%s finds room %v, want %v: %v", id, room, want, err)
		}
	}
}

func TestANodeThatTheReleaseDeletedIsRestoredWhole(t *testing.T) {
	w := upgraded(t)
	node := cleanup.Ref{Kind: chefapi.NodeKind, ID: "web-1", Organization: w.org}
	snapshot, err := chefnode.LoadSnapshot(t.Context(), w.ledger(), node, instanceID("a1"))
	w.Must(err)
	whole(w, string(w.savedSnapshot("web-1", "a1")), snapshot)

	deletions := chefnode.Deletions(w.History("web-1"))
	if len(deletions) != 1 {
		t.Fatalf("the history shows the deletions %v", deletions)
	}
	cleaner := w.Functions[chefnode.Function].Engine.Cleaner.(*chefnode.Cleaner)
	_, err = cleaner.Restore(t.Context(), w.ledger(), deletions[0])
	w.Must(err)
	whole(w, `{"chef_environment":"production","run_list":["role[web]"],"normal":{"motd":"Grüße <&>"}}`,
		json.RawMessage(w.Org.NodeJSON("web-1")))
	if client, _ := w.Org.Client("web-1"); client.PublicKey == "" || client.PublicKey != w.savedKey("web-1", "a1") {
		t.Errorf("its client has the key %q", client.PublicKey)
	}
}

func TestWhatWasPutBackAfterTheReleaseClearedItStays(t *testing.T) {
	w := upgraded(t)
	replayed := w.Events.InstanceState(instanceID("a1"), "terminated")
	replayed.Time = firstBegan
	w.Send(filesystem.Function, replayed.String())
	w.SweepFully(filesystem.Function)
	w.cleared("fs-000000a1", false)
	w.cleared("fs-000000b2", true)
}
