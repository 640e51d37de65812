package cleanup

import "time"

// RosterSetting is the mode of the function that keeps the roster. Every other function is told it too.
var RosterSetting = Setting{
	Variable: "SEXTON_ROSTER", Parameter: "Roster", Default: string(Off), Format: OneOf(Off, On),
	Help: "on writes down each instance's names and addresses while it lives, and announces its end. " +
		"A function that needs the roster switches it on.",
}

// RosterKept reports whether the stack keeps the roster.
func (v Values) RosterKept() bool { return v.Text(RosterSetting) == string(On) }

// MissedEnd is the end of an instance that the roster found with no event to announce it.
// The sweep of each function that hears terminations takes it in place of that event.
type MissedEnd struct {
	Instance string `json:"instance"`
	// Ended is the last time that it is known to have lived.
	Ended   time.Time `json:"ended"`
	Noticed time.Time `json:"noticed"`
}

// MissedEndsOn is the subject of the facts about the ends that were noticed on a day.
func MissedEndsOn(day time.Time) string { return "missed ends " + day.UTC().Format(time.DateOnly) }

// Fact files the end under the day on which it was noticed.
func (e MissedEnd) Fact() Fact {
	return NewFact(FactKey{Subject: MissedEndsOn(e.Noticed), Name: e.Instance}, 0, e)
}

// Notice is an EventBridge event that a plan publishes, at least once, with the source "sexton".
type Notice struct {
	DetailType string
	// Detail is JSON.
	Detail []byte
}
