package scan

import (
	"cmp"
	"slices"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
)

// Report is all that one scan saw.
type Report struct {
	Account string    `json:"account"`
	Region  string    `json:"region"`
	Time    time.Time `json:"time"`
	Parts   []Part    `json:"parts"`
	// Groups come in the order of Statuses, the largest of each first.
	Groups []Group `json:"groups"`
}

// Coverage says how much of a part was scanned.
type Coverage string

// The coverages. Only a Scanned part with no findings is known to be clean.
const (
	Scanned    Coverage = "scanned"
	Partial    Coverage = "partial"
	NotScanned Coverage = "not-scanned"
	// Skipped is Chef when no key was given.
	Skipped Coverage = "skipped"
)

// Part is one kind of resource, which is scanned or fails on its own.
type Part struct {
	Name         string   `json:"name"`
	Organization string   `json:"organization,omitempty"`
	Coverage     Coverage `json:"coverage"`
	// Findings and Healthy add up to the resources that were looked at.
	Findings int `json:"findings"`
	Healthy  int `json:"healthy"`
	// Problem says why the coverage is not Scanned.
	Problem string `json:"problem,omitempty"`
	// Reason is the code of the failure, if there was one.
	Reason cleanup.Reason `json:"reason,omitempty"`
	// Needs lists the part's permissions, if it was denied one.
	Needs []string `json:"needs,omitempty"`
}

// Status is what Sexton would do about a finding.
type Status string

// The statuses.
const (
	WouldClean Status = "would-clean"
	Waiting    Status = "waiting"
	Kept       Status = "kept"
	// Unproven may well be dead, but Sexton lacks the evidence.
	Unproven Status = "unproven"
	// Leftover is of a kind that Sexton reports and never deletes.
	Leftover Status = "leftover"
	Failed   Status = "failed"
)

// Statuses lists every status, in the order that reports use.
func Statuses() []Status { return []Status{WouldClean, Waiting, Kept, Unproven, Leftover, Failed} }

// Title is the status as a heading.
func (s Status) Title() string {
	return map[Status]string{
		WouldClean: "Would go", Waiting: "Would go after a wait", Kept: "Kept",
		Unproven: "Cannot be proven", Leftover: "Reported, never deleted", Failed: "Could not be read",
	}[s]
}

// The kinds of resource that only a scan knows.
const (
	KeyPair       cleanup.Kind = "key-pair"
	SecurityGroup cleanup.Kind = "security-group"
	VaultItem     cleanup.Kind = "vault-item"
)

// The reasons that only a scan gives.
const (
	NoInstanceID   cleanup.Reason = "no-instance-id"
	Unused         cleanup.Reason = "unused"
	MissingClients cleanup.Reason = "missing-clients"
)

// Cause is what the findings of a group have in common.
type Cause struct {
	Status Status         `json:"status"`
	Kind   cleanup.Kind   `json:"kind"`
	Reason cleanup.Reason `json:"reason"`
}

// Group is the findings that share a cause, oldest first.
type Group struct {
	Cause
	// Advice says what would let Sexton decide, or what a person can do.
	Advice   string    `json:"advice,omitempty"`
	Count    int       `json:"count"`
	Findings []Finding `json:"findings"`
}

// Finding is one resource that is worth a person's attention. Its text comes
// from tags and nodes, so whatever shows it must escape it.
type Finding struct {
	ID string `json:"id"`
	// Name is what people call an AWS resource, if it has a name.
	Name         string `json:"name,omitempty"`
	Organization string `json:"organization,omitempty"`
	Instance     string `json:"instance,omitempty"`
	// Since is when it was launched, made or last seen in use, if that is known.
	Since  time.Time `json:"since,omitzero"`
	Detail string    `json:"detail"`
	// Action sums up what Sexton would do.
	Action string `json:"action,omitempty"`
	// Command is for a person to run in a POSIX shell, once they have checked.
	Command string `json:"command,omitempty"`
}

// Count is the number of findings with any of the statuses.
func (r Report) Count(statuses ...Status) int {
	n := 0
	for _, g := range r.Groups {
		if slices.Contains(statuses, g.Status) {
			n += g.Count
		}
	}
	return n
}

// Healthy is the number of resources that were looked at and need nothing.
func (r Report) Healthy() int {
	n := 0
	for _, p := range r.Parts {
		n += p.Healthy
	}
	return n
}

// Gaps returns the parts that should have been scanned in full and were not.
func (r Report) Gaps() []Part {
	return slices.DeleteFunc(slices.Clone(r.Parts), func(p Part) bool {
		return p.Coverage == Scanned || p.Coverage == Skipped
	})
}

func grouped(found map[Cause][]Finding) []Group {
	groups := make([]Group, 0, len(found))
	for cause, findings := range found {
		slices.SortFunc(findings, oldestFirst)
		groups = append(groups, Group{Cause: cause, Advice: cause.advice(), Count: len(findings), Findings: findings})
	}
	slices.SortFunc(groups, func(a, b Group) int {
		return cmp.Or(
			slices.Index(Statuses(), a.Status)-slices.Index(Statuses(), b.Status),
			b.Count-a.Count, cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Reason, b.Reason))
	})
	return groups
}

// oldestFirst puts findings of unknown age last.
func oldestFirst(a, b Finding) int {
	if a.Since.IsZero() != b.Since.IsZero() {
		return b.Since.Compare(a.Since)
	}
	return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.ID, b.ID), cmp.Compare(a.Organization, b.Organization))
}
