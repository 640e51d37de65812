package terminal

import (
	"time"

	"github.com/schollz/progressbar/v3"
)

// Progress is a bar on a terminal, and silent anywhere else. It is safe for concurrent use.
type Progress struct{ bar *progressbar.ProgressBar }

// Progress starts a bar. With a total of zero it only counts.
func (p Printer) Progress(label string, total int) Progress {
	if !p.Live {
		return Progress{}
	}
	if total <= 0 {
		total = -1
	}
	return Progress{progressbar.NewOptions(total,
		progressbar.OptionSetWriter(p.To),
		progressbar.OptionSetDescription(Escape(label)),
		progressbar.OptionSetWidth(30),
		progressbar.OptionShowCount(),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionSetSpinnerChangeInterval(0),
		progressbar.OptionClearOnFinish(),
	)}
}

// Add counts work done.
func (p Progress) Add(n int) {
	if p.bar != nil {
		_ = p.bar.Add(n) // it fails only past a total that was an estimate
	}
}

// Done takes the bar off the screen.
func (p Progress) Done() {
	if p.bar != nil {
		_ = p.bar.Finish() // nothing can be done about a terminal that fails
	}
}
