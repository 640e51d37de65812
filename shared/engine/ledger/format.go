package ledger

// This file describes the table's rows. Every later release must read them, so keep the list whole.
//
// A row has the attributes pk, sk, format (1, but for decisions), rank, data and expires. The one conditional write
// replaces a row only with one of higher rank. Reads are consistent and check expires. An unreadable row fails only its
// own target, and is never taken for a missing one. An unreadable pause or hourly count holds the deletes that it
// governs, and an unreadable position starts the sweep afresh.
//
// Every pk begins with ACCOUNT/REGION/. That is the stack's own, except where this list says "by scope". The retention
// is the setting LedgerRetentionDays.
//
//   - "history/ID", "day/DATE" (sk: time, function, target). A decision, under its day, its target, its instance and
//     its owners. Format 2 is gzipped JSON, and format 1 plain JSON. Lasts: the retention.
//   - "day/DATE" (sk: an intent's, then " outcome"; format 2). The only row of a decision that followed that intent
//     within a minute, on the same day. Its rank is its own time, in Unix nanoseconds. Lasts: the retention.
//   - "acts/ID", "acts-day/DATE" (sk: time, act). What a person did. Lasts: the retention.
//   - "standing/ID", by scope (sk: function, kind, organization). The last decision, so that only changes are written.
//     Lasts: the retention.
//   - "unfinished/FUNCTION", by scope (sk: kind, ID, organization). A deletion that was announced and has not been seen
//     to end. A retry, a replay and each sweep look at its target, and record it as "cleaned" if that is gone. Lasts:
//     until the deletion ends, or 14 days.
//   - "fact/SUBJECT", by scope (sk: the fact's name). What a cleaner could not find out later: saved tags, watches,
//     snapshots (gzipped JSON), copies, sightings of owners. Lasts: the retention, and 90 days at least.
//   - "fact/INSTANCE" (sk: "roster"). The instance's record. Beside it, "fact/name …", "fact/address …" and
//     "fact/instance …" give the last holder. Lasts: as other facts, from the instance's end.
//   - "fact/claims LABEL", "fact/claimed NAME" (sk: the instance; "seen"). In a hub, the live instances that go by a
//     name, as the roster and the lookups saw them. "fact/roster ACCOUNT/REGION" dates a scope's last complete sweep.
//     Lasts: 90 days.
//   - "fact/listing FUNCTION PLACE" (sk: the part). The last complete listing of a zone or server, as fingerprints,
//     with when each entry was last absent. Lasts: 90 days.
//   - "fact/address IP", "fact/VPC" (sk: "transfer"; "owner"). An Elastic IP's accepted transfer, and a VPC's owner.
//     Lasts: 10 years.
//   - "fact/vpcs" (sk: ACCOUNT/REGION). A hub's last list of a scope's VPCs, with their ranges. Lasts: as other facts.
//   - "fact/puppet …" (sk: the fact's name). A CA's lease, each certificate's signs of use and pp_instance_id, and the
//     last day's revocations. Lasts: as other facts, or until they lapse.
//   - "fact/computer claims NAME" (sk: the instance). The live instances that go by a computer account's name.
//     "fact/computer NAME" and "fact/host NAME" give the last holder. Lasts: 90 days.
//   - "fact/computer account GUID" (sk: "disabled"), "fact/staged FUNCTION ID" (sk: kind, organization). Who disabled
//     an account, and the record of the instance of an entry between two stages. Lasts: renewed while it waits.
//   - "fact/refused password USER" (sk: a short fingerprint). When a domain refused it. Lasts: an hour.
//   - "fact/roster pages", by scope (sk: the page). The IDs that the roster's sweep has listed so far. Lasts: a day.
//   - "fact/attachment ID" (sk: "holder"; the instance). The last instance that had a volume or an interface, and
//     each one. Lasts: 180 days from when the roster last saw them together.
//   - "fact/VOLUME", "fact/INTERFACE", by scope (sk: "owners"; "groups"; "claim"). What the roster missed or will
//     forget of its instances, and the latest try at a snapshot or a delete. Lasts: as other facts.
//   - "fact/VOLUME", "fact/SNAPSHOT", by scope (sk: "removed"). That Sexton deleted it. Lasts: 10 years.
//   - "fact/SNAPSHOT", "fact/volume copies ID", by scope (sk: "volume"; the snapshot). A snapshot that Sexton took,
//     its volume's settings, and the way to it from either ID. Lasts: 90 days more than the snapshot.
//   - "hour/FUNCTION/HOUR" (sk: "count", "target …"). The cap's count, as its rank, and who is in it. Lasts: 2 hours.
//   - "control/FUNCTION" (sk: "pause"; "sweep", by scope). The pause, and the sweep's position. Lasts: the pause until
//     it is changed, the position 90 days.
