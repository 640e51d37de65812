package chefnode

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/chefapi"
)

// maxSnapshot leaves room for the keys in DynamoDB's 400 KB item.
const maxSnapshot = 380 << 10

// Snapshot is enough to put a node and its client back. It is stored as gzipped JSON.
type Snapshot struct {
	Taken time.Time `json:"taken"`
	// Node is the node less its automatic attributes, or empty if there was none.
	Node      json.RawMessage `json:"node,omitempty"`
	HadClient bool            `json:"hadClient"`
	PublicKey string          `json:"publicKey,omitempty"`
	// CheckedIn lets a retry see that the node has been saved since.
	CheckedIn time.Time `json:"checkedIn,omitzero"`
}

func snapshotKey(node cleanup.Ref, instanceID string) cleanup.FactKey {
	return cleanup.FactKey{
		Subject: cmp.Or(instanceID, "node:"+node.ID), Name: "snapshot " + node.Organization + " " + node.ID,
	}
}

// LoadSnapshot returns what was saved before a node of that instance was
// deleted, or nil. The instance is empty for a node that was tied to none.
func LoadSnapshot(ctx context.Context, memory cleanup.Facts, node cleanup.Ref, instanceID string) (*Snapshot, error) {
	key := snapshotKey(node, instanceID)
	facts, err := memory.Get(ctx, []cleanup.FactKey{key})
	fact, found := facts[key]
	if err != nil || !found {
		return nil, err
	}
	snapshot, err := decodeSnapshot(fact)
	if err != nil {
		return nil, err
	}
	return &snapshot, nil
}

func (s *candidate) snapshotKey() cleanup.FactKey {
	return snapshotKey(s.ref(chefapi.NodeKind), s.instanceID)
}

func (s *candidate) takeSnapshot() Snapshot {
	snapshot := Snapshot{
		Taken: s.Now().UTC(), HadClient: s.client != nil, PublicKey: s.publicKey(), CheckedIn: s.checkedIn(),
	}
	if s.node != nil {
		snapshot.Node = s.node.Saved
	}
	return snapshot
}

// bound reports whether this is a retry of a deletion that saved a snapshot. A
// name with no instance can be used and deleted again, so there it lasts a day.
func (s *candidate) bound(now time.Time) bool {
	return s.saved != nil && (s.instanceID != "" || now.Sub(s.saved.Taken) < 24*time.Hour)
}

// backup is nil on a retry: the first snapshot has the client, which may be gone by now.
func (s *candidate) backup(now time.Time) *cleanup.Fact {
	if s.bound(now) {
		return nil
	}
	return &cleanup.Fact{FactKey: s.snapshotKey(), Value: s.snapshot, Rank: s.savedRank + 1}
}

// A compressor takes most of a megabyte, so all goroutines share one.
var compressor struct {
	sync.Mutex
	*gzip.Writer
}

func (s Snapshot) encode() ([]byte, error) {
	compressor.Lock()
	defer compressor.Unlock()
	var packed bytes.Buffer
	if compressor.Writer == nil {
		compressor.Writer, _ = gzip.NewWriterLevel(nil, gzip.BestSpeed) // a valid level
	}
	compressor.Reset(&packed)
	if json.NewEncoder(compressor.Writer).Encode(s) != nil || compressor.Close() != nil {
		return nil, errors.New("the node cannot be written as a snapshot")
	}
	return packed.Bytes(), nil
}

// decodeSnapshot drops the decoder's error, which can quote the node.
func decodeSnapshot(fact cleanup.Fact) (Snapshot, error) {
	var snapshot Snapshot
	unpacked, err := gzip.NewReader(bytes.NewReader(fact.Value))
	if err != nil || json.NewDecoder(unpacked).Decode(&snapshot) != nil {
		return Snapshot{}, cleanup.Permanent(cleanup.BadReply, "the ledger's %s is unreadable", fact.Name)
	}
	return snapshot, nil
}
