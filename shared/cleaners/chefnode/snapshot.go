package chefnode

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/gzipped"
	"github.com/sexton/sexton/shared/clients/chefapi"
)

const snapshotPrefix = "snapshot "

// maxSnapshot leaves room for the keys in DynamoDB's 400 KB item.
const maxSnapshot = 380 << 10

// keyRoom is what a revision may add to that: two public keys.
const keyRoom = 4 << 10

// Snapshot is enough to put a node and its client back. It is stored as gzipped JSON.
type Snapshot struct {
	Taken time.Time `json:"taken"`
	// Node is the node less its automatic attributes, or empty if there was none.
	Node      json.RawMessage `json:"node,omitempty"`
	HadClient bool            `json:"hadClient"`
	PublicKey string          `json:"publicKey,omitempty"`
	KeyName   string          `json:"keyName,omitempty"`
	Expires   time.Time       `json:"expires,omitzero"`
	// OtherKeys are the client's keys besides PublicKey.
	OtherKeys []chefapi.Key `json:"otherKeys,omitempty"`
	// CheckedIn lets a retry see that the node has been saved since.
	CheckedIn time.Time `json:"checkedIn,omitzero"`
	// EC2 is what the node recorded of its instance.
	EC2 Recorded `json:"ec2,omitzero"`
	// Owed is the client that Chef said it had deleted, when the node's delete or a put-back then failed.
	Owed *chefapi.Client `json:"owed,omitempty"`
	// PutBack is set only on the copy that a put-back saves of what it must make again.
	PutBack *putBackState `json:"putBack,omitempty"`
}

// Recorded are the automatic attributes that a sweep finds a node by, under ohai's names.
type Recorded struct {
	InstanceID string `json:"instance_id,omitempty"`
	Account    string `json:"account_id,omitempty"`
	Region     string `json:"region,omitempty"`
}

// client is the one that was deleted, as far as is known.
func (s Snapshot) client() chefapi.Client {
	if s.Owed != nil {
		return *s.Owed
	}
	return chefapi.Client{PublicKey: s.PublicKey, KeyName: s.KeyName, Expires: s.Expires, OtherKeys: s.OtherKeys}
}

// hasKeysOf reports whether the client has gained no key since the snapshot.
func (s Snapshot) hasKeysOf(client chefapi.Client) bool {
	saved := chefapi.Client{PublicKey: s.PublicKey, OtherKeys: s.OtherKeys}
	return s.HadClient && s.PublicKey == client.PublicKey &&
		!slices.ContainsFunc(client.OtherKeys, func(key chefapi.Key) bool { return !saved.HasKey(key.PublicKey) })
}

// rekeyed reports whether the client that was deleted was not the one that was planned for.
func (s Snapshot) rekeyed() bool {
	return s.Owed != nil && (s.Owed.Validator || !chefapi.SameKey(s.Owed.PublicKey, s.PublicKey))
}

func (s *Snapshot) setNode(node *chefapi.Node) {
	s.Node, s.EC2 = node.Saved, Recorded{InstanceID: node.InstanceID, Account: node.Account, Region: node.Region}
}

func snapshotKey(node cleanup.Ref, instanceID string) cleanup.FactKey {
	return cleanup.FactKey{
		Subject: cmp.Or(instanceID, "node:"+node.ID), Name: snapshotPrefix + node.Organization + " " + node.ID,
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
	snapshot := Snapshot{Taken: s.Now().UTC(), CheckedIn: s.checkedIn()}
	if c := s.client; c != nil {
		snapshot.HadClient, snapshot.PublicKey, snapshot.KeyName, snapshot.Expires = true, c.PublicKey, c.KeyName, c.Expires
		snapshot.OtherKeys = c.OtherKeys
	}
	if s.node != nil {
		snapshot.setNode(s.node)
	}
	return snapshot
}

// bound reports whether this is a retry of a deletion that saved a snapshot. A
// name with no instance can be used and deleted again, so there it lasts a day.
func (s *candidate) bound(now time.Time) bool {
	return s.saved != nil && (s.instanceID != "" || now.Sub(s.saved.Taken) < 24*time.Hour)
}

// backup is the snapshot to save before a step. On a retry it has the node as it
// is now, and the client and the times of the first try. With no node left, that one stands.
func (s *candidate) backup(now time.Time) *cleanup.Fact {
	fact := cleanup.Fact{FactKey: s.snapshotKey(), Value: s.snapshot, Rank: s.savedRank + 1}
	if !s.bound(now) {
		return &fact
	}
	if s.node == nil {
		return nil
	}
	return revised(fact, func(fresh *Snapshot) {
		first := *s.saved
		first.Node, first.EC2 = fresh.Node, fresh.EC2
		if !first.rekeyed() {
			first.Owed = nil // a step that fails notes it again
		}
		if s.client != nil {
			first.KeyName, first.Expires, first.OtherKeys = fresh.KeyName, fresh.Expires, fresh.OtherKeys
		}
		*fresh = first
	})
}

// revised returns a snapshot's fact after a change, or nil if the ledger could not hold that.
func revised(fact cleanup.Fact, change func(*Snapshot)) *cleanup.Fact {
	snapshot, err := decodeSnapshot(fact)
	if err != nil {
		return nil
	}
	change(&snapshot)
	if fact.Value, err = snapshot.encode(); err != nil || len(fact.Value) > maxSnapshot+keyRoom {
		return nil
	}
	return &fact
}

func (s Snapshot) encode() ([]byte, error) {
	text, err := json.Marshal(s)
	if err != nil {
		return nil, errors.New("the node cannot be written as a snapshot")
	}
	return gzipped.Compress(text), nil
}

// decodeSnapshot drops the decoder's error, which can quote the node.
func decodeSnapshot(fact cleanup.Fact) (Snapshot, error) {
	var snapshot Snapshot
	if fact.Err != nil {
		return snapshot, fact.Err
	}
	unpacked, err := gzipped.Decompress(fact.Value)
	if err != nil || json.Unmarshal(unpacked, &snapshot) != nil {
		return Snapshot{}, cleanup.Permanent(cleanup.BadReply, "the ledger's %s is unreadable", fact.Name)
	}
	return snapshot, nil
}
