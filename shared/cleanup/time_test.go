package cleanup

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
)

func TestEverySpellingOfATimeIsTheSameInstant(t *testing.T) {
	want := time.Date(2026, 12, 25, 11, 46, 0, 0, time.UTC)
	for _, text := range []string{
		"2026-12-25T11:46:00Z", "2026-12-25 11:46:00Z", "2026-12-25t11:46:00z", " 2026-12-25T11:46:00.000Z\u00a0",
		"2026-12-25T11:46:00+0000", "2026-12-25T12:46:00+01:00", "2026-12-25 06:46:00-05", "2026-12-25T11:46Z",
		"2026-12-25 11:46:00 UTC", "2026-12-25 11:46:00 +0000 UTC", "2026-12-25 17:16:00 +0530", "20261225T114600Z",
	} {
		var inFile Time
		quoted, _ := json.Marshal(text)
		inFlag, err := ParseTimeOrDate(text)
		if err != nil || json.Unmarshal(quoted, &inFile) != nil || !inFlag.Equal(want) || !inFile.Equal(want) {
			t.Errorf("%q: %v in a flag and %v in a file, %v", text, inFlag, inFile, err)
		}
	}
}

func TestAnAmbiguousTimeIsRefusedInPlainWords(t *testing.T) {
	for value, want := range map[string]string{
		`"2026-12-25 11:46:46"`: "has no zone", `"01/02/2026"`: "is not a time like", `1798199206`: "is not a time like",
		`"2026-12-25 11:46:46 CST"`: "is not a time like", `"2026-13-25T11:46:46Z"`: "is not a time like",
	} {
		if err := json.Unmarshal([]byte(value), new(Time)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", value, err, want)
		}
	}
}

func TestAFlagWithNoZoneIsInUTC(t *testing.T) {
	for text, want := range map[string]string{
		"2026-12-25": "2026-12-25T00:00:00Z", "2026-12-25 11:46:46": "2026-12-25T11:46:46Z",
	} {
		if got, err := ParseTimeOrDate(text); err != nil || Stamp(got) != want {
			t.Errorf("%q: %v, %v", text, got, err)
		}
	}
}
