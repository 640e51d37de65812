package registry

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/fanout"
)

// No registry dates its entries. But an entry that a complete listing lacked was made after that
// listing, so the ledger keeps the last listing of each place, and for each entry the last one without it.

const (
	// entriesInPart keeps each part of a listing well within one ledger item.
	entriesInPart = 12_000
	// An entry is stored as its fingerprint and a time, in eight bytes each.
	entrySize = 16
)

// fingerprint stands for an entry in a stored listing.
type fingerprint uint64

func fingerprintOf(entry cleanup.Ref) fingerprint {
	sum := sha256.Sum256([]byte(entry.ID))
	return fingerprint(binary.BigEndian.Uint64(sum[:]))
}

// listingPart is the share of one listing whose fingerprints leave Index when divided by Count. It is stored as JSON.
type listingPart struct {
	Began   time.Time   `json:"began"`
	Index   fingerprint `json:"index"`
	Count   fingerprint `json:"count"`
	Entries []byte      `json:"entries"`

	lastAbsent map[fingerprint]time.Time
}

// listings is what the ledger has of one place.
type listings struct {
	subject string
	parts   []listingPart
}

func (c *Cleaner[E]) readListings(ctx context.Context, facts cleanup.Facts, place string) (listings, error) {
	l := listings{subject: fmt.Sprintf("listing %s %s", c.Function, place)}
	stored, err := facts.AllShared(ctx, l.subject)
	if err != nil {
		return l, err
	}
	for _, fact := range stored {
		part, err := cleanup.ReadFact[listingPart](fact)
		if err != nil || part.Count == 0 || len(part.Entries)%entrySize != 0 {
			// It may have lacked any entry, so it counts as a listing that lacked all. Later ends are not held up.
			part = listingPart{Began: c.Env.Now(), Count: 1}
			if fact.Rank > 0 {
				part.Began = time.UnixMilli(fact.Rank)
			}
		}
		part.lastAbsent = make(map[fingerprint]time.Time, len(part.Entries)/entrySize)
		for rest := part.Entries; len(rest) > 0; rest = rest[entrySize:] {
			milliseconds := int64(binary.BigEndian.Uint64(rest[8:])) //nolint:gosec // it was written from an int64
			part.lastAbsent[fingerprint(binary.BigEndian.Uint64(rest))] = time.UnixMilli(milliseconds)
		}
		l.parts = append(l.parts, part)
	}
	return l, nil
}

// lastAbsent is when the last listing without the entry began. It is long ago if every listing has had it.
func (l listings) lastAbsent(entry fingerprint) time.Time {
	var latest listingPart
	for _, part := range l.parts {
		if entry%part.Count == part.Index && part.Began.After(latest.Began) {
			latest = part
		}
	}
	return cmp.Or(latest.lastAbsent[entry], latest.Began)
}

// listedAfter reports whether all the parts of one listing that began after t are stored.
func (l listings) listedAfter(t time.Time) bool {
	parts := map[fingerprint]fingerprint{}
	for _, part := range l.parts {
		if part.Began.After(t) {
			if parts[part.Count]++; parts[part.Count] == part.Count {
				return true
			}
		}
	}
	return false
}

// next returns the facts that store a further listing.
func (l listings) next(entries []fingerprint, began time.Time) []cleanup.Fact {
	parts := make([]listingPart, len(entries)/entriesInPart+1)
	count := fingerprint(len(parts))
	for _, entry := range entries {
		part := &parts[entry%count]
		part.Entries = binary.BigEndian.AppendUint64(part.Entries, uint64(entry))
		milliseconds := max(l.lastAbsent(entry).UnixMilli(), 0)
		part.Entries = binary.BigEndian.AppendUint64(part.Entries, uint64(milliseconds))
	}
	facts := make([]cleanup.Fact, count)
	for index := range count {
		part := listingPart{Began: began.UTC(), Index: index, Count: count, Entries: parts[index].Entries}
		key := cleanup.FactKey{Subject: l.subject, Name: fmt.Sprintf("part %d of %d", index+1, count), Shared: true}
		facts[index] = cleanup.NewFact(key, began.UnixMilli(), part)
	}
	return facts
}

// remember stores each whole listing of a place, unless a later one is stored, or one that began after needed.
func (c *Cleaner[E]) remember(ctx context.Context, facts cleanup.Facts, listed listing, needed time.Time) error {
	listed = slices.DeleteFunc(slices.Clone(listed), func(l placeListing) bool { return l.Place == "" || !l.whole() })
	return fanout.All(c.Limits().Parallel, listed, func(l placeListing) error {
		stored, err := c.readListings(ctx, facts, l.Place)
		if err != nil || stored.listedAfter(cmp.Or(needed, l.Began)) {
			return err
		}
		for _, fact := range stored.next(l.Entries, l.Began) {
			if _, err := facts.Put(ctx, fact); err != nil {
				return err
			}
		}
		return nil
	})
}

// dateEntries tells each case that only the roster ties when its entry was last seen to be absent.
func (c *Cleaner[E]) dateEntries(ctx context.Context, facts cleanup.Facts, cases []*Case[E]) {
	type read struct {
		listings
		err error
	}
	places := map[string]read{}
	for _, k := range cases {
		lead := (*k.Entry).Lead()
		if len(lead.Instances) > 0 || lead.place() == "" {
			continue
		}
		if _, known := places[lead.place()]; !known {
			stored, err := c.readListings(ctx, facts, lead.place())
			places[lead.place()] = read{stored, err}
		}
		place := places[lead.place()]
		k.lastAbsent, k.Err = place.lastAbsent(fingerprintOf(k.Ref)), place.err
	}
}
