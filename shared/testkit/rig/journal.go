package rig

import (
	"slices"
	"strings"
	"sync"

	"github.com/sexton/sexton/shared/engine"
)

// Journal keeps what the functions log and decide. It is safe for concurrent use.
type Journal struct {
	mu      sync.Mutex
	log     strings.Builder
	reports []engine.Report
}

// Write takes the functions' log.
func (j *Journal) Write(line []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.log.Write(line)
}

func (j *Journal) hear(report engine.Report) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.reports = append(j.reports, report)
}

// Log returns all that has been logged.
func (j *Journal) Log() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.log.String()
}

// Reports returns every report so far, oldest first.
func (j *Journal) Reports() []engine.Report {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.reports)
}

// Last returns the latest report about a target, or the zero Report.
func (j *Journal) Last(targetID string) engine.Report {
	for _, report := range slices.Backward(j.Reports()) {
		if report.Target.ID == targetID {
			return report
		}
	}
	return engine.Report{}
}

// Reset forgets everything.
func (j *Journal) Reset() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.log.Reset()
	j.reports = nil
}
