package simulation

import (
	"slices"
	"sort"
	"time"
)

// scheduler runs one thing at a time, in order of virtual time, so that a seed
// replays exactly. It must be used inside a synctest bubble, whose clock also
// drives the product's context deadlines.
type scheduler struct {
	// agenda has the next thing last.
	agenda []appointment
	// idle is signalled when the running goroutine sleeps or ends.
	idle chan struct{}
}

type appointment struct {
	at time.Time
	do func()
}

func now() time.Time { return time.Now().UTC() }

func (s *scheduler) after(d time.Duration, do func()) {
	at := now().Add(max(d, 0))
	i := sort.Search(len(s.agenda), func(i int) bool { return !s.agenda[i].at.After(at) })
	s.agenda = slices.Insert(s.agenda, i, appointment{at, do})
}

func (s *scheduler) dueBy(t time.Time) bool {
	return len(s.agenda) > 0 && !s.agenda[len(s.agenda)-1].at.After(t)
}

func (s *scheduler) step() {
	last := len(s.agenda) - 1
	next := s.agenda[last]
	s.agenda = s.agenda[:last]
	time.Sleep(time.Until(next.at))
	next.do()
}

func (s *scheduler) runFor(d time.Duration) {
	over := false
	s.after(d, func() { over = true })
	for !over {
		s.step()
	}
}

// spawn runs a function that may call sleep, until it does so or returns.
func (s *scheduler) spawn(run func()) {
	go func() {
		run()
		s.idle <- struct{}{}
	}()
	<-s.idle
}

// sleep lets all that is due within d happen first.
func (s *scheduler) sleep(d time.Duration) {
	if end := now().Add(d); !s.dueBy(end) {
		time.Sleep(d)
		return
	}
	wake := make(chan struct{})
	s.after(d, func() {
		wake <- struct{}{}
		<-s.idle
	})
	s.idle <- struct{}{}
	<-wake
}
