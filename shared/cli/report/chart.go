package report

import (
	"math"
	"slices"
	"time"

	"github.com/sexton/sexton/shared/cli/scan"
)

const day = 24 * time.Hour

// band is a range of ages, from the end of the one before.
type band struct {
	label string
	under time.Duration
}

// bands ends with the one for findings whose age is not known.
var bands = []band{
	{"Under a day", day},
	{"1 to 7 days", 7 * day},
	{"7 to 30 days", 30 * day},
	{"30 to 90 days", 90 * day},
	{"90 days to a year", 365 * day},
	{"Over a year", math.MaxInt64},
	{label: "Age not known"},
}

func bandOf(r scan.Report, f scan.Finding) int {
	i := slices.IndexFunc(bands, func(b band) bool { return r.Time.Sub(f.Since) < b.under })
	if f.Since.IsZero() || i < 0 {
		return len(bands) - 1
	}
	return i
}

// chart is the backlog by age. What is kept on purpose is no backlog.
type chart struct {
	Statuses []scan.Status
	Bars     []bar
	Total    int
}

type bar struct {
	Label    string
	Total    int
	Segments []segment
}

type segment struct {
	Status scan.Status
	Count  int
	// Width is a percentage of the longest bar.
	Width float64
}

func chartOf(r scan.Report) chart {
	c := chart{
		Statuses: []scan.Status{scan.WouldClean, scan.Waiting, scan.Unproven, scan.Leftover}, Bars: make([]bar, len(bands)),
	}
	for i, b := range bands {
		c.Bars[i] = bar{Label: b.label, Segments: make([]segment, len(c.Statuses))}
	}
	longest := 1
	for _, g := range r.Groups {
		column := slices.Index(c.Statuses, g.Status)
		if column < 0 {
			continue
		}
		for _, f := range g.Findings {
			b := &c.Bars[bandOf(r, f)]
			b.Segments[column].Count++
			b.Total++
			longest = max(longest, b.Total)
		}
		c.Total += len(g.Findings)
	}
	for _, b := range c.Bars {
		for i := range b.Segments {
			s := &b.Segments[i]
			s.Status, s.Width = c.Statuses[i], 100*float64(s.Count)/float64(longest)
		}
	}
	return c
}
