package main

import (
	"context"
	"time"

	"github.com/sexton/sexton/shared/cleaners/builder"
	"github.com/sexton/sexton/shared/cleaners/chefnode"
	"github.com/sexton/sexton/shared/cleaners/filesystem"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cli/deadletter"
	"github.com/sexton/sexton/shared/engine/settings"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakechef"
)

// An act changes the sandbox and queues events. The functions run after it.
type act struct {
	title string
	stage func(context.Context) ([]claim, error)
}

// A claim is how one thing should end up. Whatever has no claim must not change.
type claim struct {
	what, id string
	// function is the one whose decision is shown, if any decides.
	function cleanup.Function
	outcome  cleanup.Outcome
	after    string
}

// story holds what later acts need from earlier ones.
type story struct {
	fleet
	web, abandoned string
}

func acts(f fleet) []act {
	s := &story{fleet: f}
	f.Route53.PutZone(zone)
	return []act{
		{"Two images finish, and two instances terminate.", s.ordinaryDay},
		{"One of those events arrives a second time.", s.duplicate},
		{"The Chef server refuses a delete with 403.", s.refusal},
		{"An admin fixes the ACL, and the dead letter is replayed.", s.fixAndReplay},
		{"An event is dropped and a build is killed. The hourly sweep finds both.", s.sweep},
		{"A day later, nobody has claimed the stopped builder.", s.nextDay},
		{"The DNS and alarm cleaners are optional. Two servers end, and one is replaced.", s.recordsAndAlarms},
		{"A group scales in. Each instance runs its steps first, and one step fails.", s.scaleIn},
	}
}

func (s *story) ordinaryDay(context.Context) ([]claim, error) {
	builderID, db := s.builder(time.Hour), s.server("db-1")
	s.web = s.server("web-1")
	scratch, shared := s.fileSystem("scratch", s.web), s.fileSystem("shared", s.web, db)

	s.AnnounceImage(s.image(builderID), "available")
	s.AnnounceImage(s.image(db), "available")
	s.Terminate(s.web)
	s.AnnounceTermination(s.staleTag("db-1"))
	return []claim{
		{"AMI builder", builderID, builder.Function, cleanup.Cleaned, "terminated"},
		{"dead server", "web-1", chefnode.Function, cleanup.Cleaned, gone},
		{"its file system", scratch, filesystem.Function, cleanup.Cleaned, dependents(0, 0)},
		{"imaged server", db, builder.Function, cleanup.Nothing, "running"},
		{"live server", "db-1", chefnode.Function, cleanup.Kept, registered},
		{"shared storage", shared, filesystem.Function, cleanup.Kept, dependents(2, 2)},
	}, nil
}

func (s *story) duplicate(context.Context) ([]claim, error) {
	s.AnnounceTermination(s.web)
	return []claim{{"duplicate", s.web, chefnode.Function, cleanup.Nothing, "terminated"}}, nil
}

func (s *story) refusal(context.Context) ([]claim, error) {
	s.Org.Deny(fakechef.DeleteClients)
	s.Terminate(s.server("worker-1"))
	return []claim{
		{"dead server", "worker-1", chefnode.Function, cleanup.Failed, registered},
		{what: "its event", id: deadLetters, after: holding(1)},
	}, nil
}

func (s *story) fixAndReplay(ctx context.Context) ([]claim, error) {
	s.Org.Deny()
	return []claim{
		{"dead server", "worker-1", chefnode.Function, cleanup.Cleaned, gone},
		{what: "its event", id: deadLetters, after: holding(0)},
	}, s.replay(ctx)
}

func (s *story) sweep(context.Context) ([]claim, error) {
	s.EC2.Terminate(s.server("batch-1"))
	s.abandoned = s.builder(2 * day)
	s.Sweep()
	return []claim{
		{"dropped event", "batch-1", chefnode.Function, cleanup.Cleaned, gone},
		{"killed build", s.abandoned, builder.Function, cleanup.Cleaned, "stopped"},
	}, nil
}

func (s *story) nextDay(context.Context) ([]claim, error) {
	s.Clock.Advance(day + time.Hour)
	s.Sweep()
	return []claim{{"killed build", s.abandoned, builder.Function, cleanup.Cleaned, "terminated"}}, nil
}

// replay does what `sexton dlq replay --all --function chef` does.
func (s *story) replay(ctx context.Context) error {
	env := s.Functions[chefnode.Function].Env
	parsed, err := settings.Parse(chefnode.Spec, func(name string) string { return env[name] })
	if err != nil {
		return err
	}
	queue := deadletter.New(s.AWSConfigFor(rig.Operator), chefnode.Spec, parsed)
	contents, err := queue.Read(ctx)
	if err != nil {
		return err
	}
	_, err = queue.Replay(ctx, contents.Letters)
	return err
}
