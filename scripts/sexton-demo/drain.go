package main

import (
	"context"
	"time"

	"github.com/sexton/sexton/shared/cleaners/drain"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeautoscaling"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakessm"
)

// tourSettings deploy the optional functions that the last acts need.
func tourSettings() rig.Env {
	return rig.Env{
		"SEXTON_DNS_ZONES": zone, "AlarmsMode": "enforce", "SEXTON_DRAIN_DOCUMENTS": "sexton-push-logs,sexton-unmount-nfs",
	}
}

func (s *story) scaleIn(context.Context) ([]claim, error) {
	s.SSM.PutDocument("sexton-push-logs", fakessm.Document{Takes: 20 * time.Second})
	s.SSM.PutDocument("sexton-unmount-nfs", fakessm.Document{Fails: true})
	group := fakeautoscaling.Group{Name: "web", Hooks: map[string]time.Duration{"sexton": 0}, Retains: true}
	leaving := func(steps string) string {
		id := s.EC2.Launch(fakeec2.Instance{Tags: tags{drain.Tag: steps}})
		s.AutoScaling.Join(group, id)
		s.ScaleIn(id)
		return id
	}
	return []claim{
		{"logs pushed", leaving("sexton-push-logs"), drain.Function, cleanup.Cleaned, "terminated"},
		{"retained", leaving("sexton-push-logs sexton-unmount-nfs"), drain.Function, cleanup.Failed, "running"},
		{what: "its event", id: deadLetters, after: holding(1)},
	}, nil
}
