package instance

import "time"

// maxPatterns lets two periods share one filter.
const maxPatterns = MaxFilterValues / 2

// Period is a stretch of time, with both of its ends.
type Period struct{ From, Until time.Time }

// Widened returns the period with a margin at each end.
func (p Period) Widened(margin time.Duration) Period {
	return Period{From: p.From.Add(-margin), Until: p.Until.Add(margin)}
}

// patterns gives the values of a filter that matches every time in the period. EC2 compares a time
// only as text, so they name its hours. If those are too many they name its days, or else any time.
func (p Period) patterns() []string {
	for _, unit := range []struct {
		length time.Duration
		layout string
	}{{time.Hour, "2006-01-02T15"}, {24 * time.Hour, time.DateOnly}} {
		first := p.From.UTC().Truncate(unit.length)
		if p.Until.Before(first) || p.Until.Sub(first) >= maxPatterns*unit.length {
			continue
		}
		var patterns []string
		for at := first; !at.After(p.Until); at = at.Add(unit.length) {
			patterns = append(patterns, at.Format(unit.layout)+"*")
		}
		return patterns
	}
	return []string{"*"}
}
