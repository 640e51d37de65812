package attachments

import (
	"cmp"
	"context"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/lists"
	"github.com/sexton/sexton/shared/clients/attachment"
)

const (
	// firstRank is that of the row which first names a snapshot.
	firstRank = 1
	// forYears is the lifetime of a row that nothing could replace.
	forYears = 10 * 365 * day
)

// savedVolume is the ledger's row about a snapshot that Sexton took. It lets that snapshot expire, and holds
// the rest of what a restore needs. It is stored as JSON.
type savedVolume struct {
	Snapshot string            `json:"snapshot"`
	ID       string            `json:"id"`
	Volume   attachment.Volume `json:"volume"`
	Tags     cleanup.Tags      `json:"tags,omitempty"`
	Instance string            `json:"instance"`
	Ended    time.Time         `json:"ended,omitzero"`
	// Deleted is written just before the volume's delete, and Expired just before the snapshot's. Either may then
	// have failed. Each write raises the rank by one, so two plans that read the same row cannot both go on.
	Deleted time.Time `json:"deleted,omitzero"`
	Expired bool      `json:"expired,omitempty"`

	// Archived is set once a sweep has seen the snapshot so. Whoever brings it back means to use it.
	Archived bool `json:"archived,omitempty"`

	rank int64
}

func savedKey(snapshotID string) cleanup.FactKey {
	return cleanup.FactKey{Subject: snapshotID, Name: "volume"}
}

// indexSubject has a row for each snapshot from which an instance's volume, or a volume, can be restored.
func indexSubject(instanceOrVolumeID string) string { return "volume copies " + instanceOrVolumeID }

// removedKey is written once a volume or a snapshot has gone. Its value is the instance that it went with.
func removedKey(id string) cleanup.FactKey { return cleanup.FactKey{Subject: id, Name: "removed"} }

// removedFact lasts for years, since nothing else would show that a person has recovered the resource.
func removedFact(id, instanceID string, now time.Time) []cleanup.Fact {
	fact := cleanup.NewFact(removedKey(id), now.UnixMilli(), instanceID)
	fact.Lifetime = forYears
	return []cleanup.Fact{fact}
}

// savedIn gives the zero savedVolume for a snapshot that the ledger does not name.
func savedIn(known map[cleanup.FactKey]cleanup.Fact, snapshotID string) (savedVolume, error) {
	saved, err := cleanup.FactIn[savedVolume](known, savedKey(snapshotID))
	saved.rank = known[savedKey(snapshotID)].Rank
	return saved, err
}

func (t *target) describe() savedVolume {
	return savedVolume{
		Snapshot: t.snapshot.ID, ID: t.ID, Volume: t.Volume, Tags: t.Tags,
		Instance: t.claim.Instance, Ended: t.lastOwner().Ended, rank: firstRank,
	}
}

func (s savedVolume) fact(snapshotLife time.Duration) cleanup.Fact {
	return outlasting(snapshotLife, cleanup.NewFact(savedKey(s.Snapshot), s.rank, s))
}

func (s savedVolume) indexFacts(snapshotLife time.Duration) []cleanup.Fact {
	return lists.Map([]string{s.Instance, s.ID}, func(id string) cleanup.Fact {
		key := cleanup.FactKey{Subject: indexSubject(id), Name: s.Snapshot}
		return outlasting(snapshotLife, cleanup.NewFact(key, s.rank, s.ID))
	})
}

func outlasting(snapshotLife time.Duration, fact cleanup.Fact) cleanup.Fact {
	fact.Lifetime = snapshotLife + cleanup.Retention
	return fact
}

// recallDeletes gives each volume that is gone its row, so that a delete whose reply was lost is reported whole.
func recallDeletes(ctx context.Context, facts cleanup.Facts, volumes []*target) error {
	claims, err := facts.Get(ctx, lists.Map(volumes, func(t *target) cleanup.FactKey { return claimKey(t.ID) }))
	var keys []cleanup.FactKey
	for _, t := range volumes {
		if t.claim, t.err = cleanup.FactIn[claim](claims, claimKey(t.ID)); t.claim.Snapshot != "" {
			keys = append(keys, savedKey(t.claim.Snapshot))
		}
	}
	known, savedErr := facts.Get(ctx, keys)
	for _, t := range choose(volumes, func(t *target) bool { return t.claim.Snapshot != "" }) {
		t.saved, t.err = savedIn(known, t.claim.Snapshot)
	}
	return cmp.Or(err, savedErr)
}
