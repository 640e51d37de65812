package truth

import (
	"encoding/json"
	"slices"
	"time"
)

const (
	// listingLag is the longest that EC2 takes to show a new instance.
	listingLag = 5 * time.Minute
	// tagsKept is how long EC2 shows the tags of a terminated instance.
	tagsKept = 20 * time.Minute
	// workLifetime is how long an event may wait on the queue.
	workLifetime = 24 * time.Hour
)

// Invocation is one run of a function, as seen from outside.
type Invocation struct {
	Name     string
	Function Function
	Started  time.Time
	// Operator is set for `sexton run`, which uses no queue.
	Operator bool
	// Troubled is set once a call has failed or been slow.
	Troubled, Died bool

	// Acknowledged, Requeued and Buried are the bodies that left the work queue,
	// joined it, and joined the dead-letter queue.
	Acknowledged, Requeued, Buried []string
	Decisions                      []Decision
	Restored                       map[string]bool
	// RestoresFailed counts failed put-backs, and Denied is set if one lacked the right.
	RestoresFailed int
	Denied         bool

	looks          int
	looked         time.Time
	alone          bool
	messages       []message
	heard          []*Machine
	owed           []debt
	lastClient     *Registration
	lastClientSent time.Time
}

// Decision is an outcome that an invocation reported.
type Decision struct {
	Target, Instance, Outcome, Reason string
	Again                             time.Time
}

// message is an EventBridge event or a piece of requeued work.
type message struct {
	Type   string `json:"detail-type"`
	Detail struct {
		Instance string `json:"instance-id"`
		Image    string `json:"ImageId"`
		State    string `json:"state"`
	} `json:"detail"`
	Work struct {
		ID, Origin string
		Received   time.Time
	} `json:"work"`
}

func (m message) subject() string { return m.Detail.Instance + m.Detail.Image + m.Work.ID }
func (m message) scheduled() bool { return m.Type == "Scheduled Event" }
func (m message) ofSweep() bool   { return m.scheduled() || m.Work.Origin == "sweep" }

func (w *World) read(bodies []string) []message {
	messages := make([]message, len(bodies))
	for i, body := range bodies {
		if err := json.Unmarshal([]byte(body), &messages[i]); err != nil {
			w.Violate("a queue holds %q: %v", body, err)
		}
	}
	return messages
}

func (inv *Invocation) swept() bool { return slices.ContainsFunc(inv.messages, message.scheduled) }

// Begin notes the start of an invocation.
func (w *World) Begin(name string, function Function) *Invocation {
	w.running++
	return &Invocation{Name: name, Function: function, Started: w.Now()}
}

// Looks notes that the invocation begins to read about that many items of work.
func (w *World) Looks(inv *Invocation, items int) {
	inv.looks++
	inv.looked, inv.alone = w.Now(), items == 1 && inv.looks > 2
}

// End judges what an invocation left behind.
func (w *World) End(inv *Invocation) {
	if w.running--; w.running == 0 {
		w.past = nil
	}
	for _, d := range inv.owed {
		w.collect(inv, d)
	}
	inv.messages = w.read(inv.Acknowledged)
	for i, m := range inv.messages {
		if !m.ofSweep() && !slices.Contains(inv.Buried, inv.Acknowledged[i]) && !w.answered(inv, m) {
			w.Violate("%s: acknowledged with no outcome, successor or dead letter: %s", inv.Name, inv.Acknowledged[i])
		}
	}
	if slices.ContainsFunc(w.read(inv.Buried), message.ofSweep) {
		w.Violate("%s: dead-lettered a sweep's work", inv.Name)
	}
	if !inv.Troubled {
		w.learn(inv)
	}
}

// answered reports whether the message reached an outcome or has a successor.
func (w *World) answered(inv *Invocation, m message) bool {
	received := m.Work.Received
	if received.IsZero() {
		received = inv.Started
	}
	subjects := w.related(m.subject())
	for _, d := range inv.Decisions {
		if !slices.Contains(subjects, d.Target) && d.Instance != m.subject() {
			continue
		}
		leftToSweep := inv.Function == EFS && d.Outcome == "waiting" && d.Again.Sub(received) >= workLifetime
		if leftToSweep || d.Outcome != "waiting" && d.Outcome != "failed" {
			return true
		}
		subjects = append(subjects, d.Target)
	}
	return slices.ContainsFunc(w.read(inv.Requeued), func(next message) bool {
		return !next.ofSweep() && slices.Contains(subjects, next.subject())
	})
}

// related lists a resource and the targets that an event about it can lead to.
func (w *World) related(id string) []string {
	ids := []string{id}
	for _, m := range w.Machines {
		if slices.ContainsFunc(m.Images, func(i *Image) bool { return i.ID == id }) {
			ids = append(ids, m.ID)
		}
	}
	for _, fs := range w.FileSystems {
		for _, c := range append([]*Claim{&fs.Claim}, fs.AccessPoints...) {
			// A resource that was retagged or is unreadable may have named the instance.
			if c.Unreadable || c.Since.After(fs.Created) || slices.ContainsFunc(c.Owners, func(o *Owner) bool {
				return slices.ContainsFunc(o.Members, func(m *Machine) bool { return m.ID == id })
			}) {
				ids = append(ids, c.ID)
			}
		}
	}
	return ids
}

// learn notes what Sexton has been shown, and must therefore know from now on.
func (w *World) learn(inv *Invocation) {
	for _, m := range w.Machines {
		announces := func(e message) bool { return e.Detail.Instance == m.ID && e.Detail.State == "terminated" }
		if slices.ContainsFunc(inv.messages, announces) && w.Now().Sub(m.Ended) < tagsKept {
			m.Heard[inv.Function], inv.heard = true, append(inv.heard, m)
		}
	}
	if inv.Function == EFS && (inv.swept() || len(inv.heard) > 0) {
		w.Changing()
		w.witness(inv)
	}
}
