package simulation

import (
	"fmt"
	"maps"
	"slices"
	"time"

	scaling "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	metrics "github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"

	"github.com/sexton/sexton/shared/cleaners/attachments"
	"github.com/sexton/sexton/shared/cleaners/recorder"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
)

// attachmentStory is one history in a world. Every seed has them all, with times and faults of its own.
type attachmentStory struct {
	*attachmentWorld
	name string
}

var attachmentHistories = []struct {
	name  string
	begin func(attachmentStory)
}{
	{"left by its instance", func(s attachmentStory) { s.leave(s.volume(nil), s.networkInterface()) }},
	{"an instance with nothing attached", func(s attachmentStory) { s.leave() }},
	{"never attached", func(s attachmentStory) { s.volume(nil) }},
	{"in use, and named by a false event", func(s attachmentStory) {
		s.echoes = append(s.echoes, s.Events.InstanceState(s.start(nil, s.volume(nil)), "terminated").String())
	}},
	{"with a mark that says no", func(s attachmentStory) {
		s.leave(s.protect(s.volume(map[string]string{attachments.Tag: "false"}), "it is not marked"))
	}},
	{"tagged to keep in its grace", func(s attachmentStory) {
		th := s.volume(nil)
		s.leave(th)
		s.after(time.Hour, 90*time.Minute, func() {
			if s.exists(th.id) {
				s.EC2.UpdateVolume(th.id, func(v *fakeec2.Volume) { v.Tags[keepTag] = "" })
				s.protect(th, "it has the keep tag")
			}
		})
	}},
	{"a cluster's", func(s attachmentStory) {
		s.leave(s.protect(s.volume(map[string]string{"CSIVolumeName": "pvc-1"}), "Kubernetes manages it"))
	}},
	{"handed to a live instance, and detached", func(s attachmentStory) {
		things := []*thing{s.volume(nil), s.networkInterface()}
		s.leave(things...)
		s.after(time.Hour, 90*time.Minute, func() {
			live := s.start(nil, things...)
			s.after(20*time.Minute, 40*time.Minute, func() {
				for _, th := range things {
					if s.exists(th.id) {
						s.EC2.Detach(th.id, live)
					}
				}
			})
		})
	}},
	{"used again while its snapshot is pending", func(s attachmentStory) {
		th := s.volume(nil)
		s.EC2.UpdateVolume(th.id, func(v *fakeec2.Volume) { v.SnapshotTime = 2 * time.Hour })
		s.leave(th)
		s.after(3*time.Hour+10*time.Minute, 4*time.Hour, func() { s.leave(th) })
	}},
	{"used between two of the roster's looks", func(s attachmentStory) {
		th := s.volume(nil)
		s.leave(th)
		s.after(80*time.Minute, 100*time.Minute, func() {
			s.CloudWatch.Publish(metrics.Metric{
				Namespace: new("AWS/EBS"), MetricName: new("VolumeWriteOps"),
				Dimensions: []metrics.Dimension{{Name: new("VolumeId"), Value: &th.id}},
			}, s.Clock.Now().Add(-5*time.Minute), s.Clock.Now())
			s.protect(th, "a live instance has had it since")
		})
	}},
	{"borrowed between two of the roster's looks", func(s attachmentStory) {
		th := s.networkInterface()
		s.leave(th)
		s.after(80*time.Minute, 100*time.Minute, func() {
			s.CloudTrail.RecordAttach(th.id, s.EC2.Launch(fakeec2.Instance{}))
			s.protect(th, "a live instance has had it since")
		})
	}},
	{"Multi-Attach, with one instance left", func(s attachmentStory) {
		th := s.volume(nil)
		s.EC2.UpdateVolume(th.id, func(v *fakeec2.Volume) { v.MultiAttach = true })
		live := s.start(nil, th)
		s.after(20*time.Minute, 30*time.Minute, func() {
			s.leave(th)
			s.EC2.Detach(th.id, live)
			th.instances = append(th.instances, live)
		})
	}},
	{"handed on by a group that rests at zero", func(s attachmentStory) {
		s.AutoScaling.PutGroup(scaling.AutoScalingGroup{AutoScalingGroupName: new("etcd")})
		th := s.protect(s.volume(nil), "its group would hand it on")
		s.after(10*time.Minute, 20*time.Minute, func() {
			s.endSoon(s.start(map[string]string{"aws:autoscaling:groupName": "etcd"}, th))
		})
	}},
	{"recovered from the Recycle Bin", func(s attachmentStory) {
		th := s.volume(nil)
		binned, _ := s.EC2.Volume(th.id)
		s.leave(th)
		s.after(12*time.Hour, 20*time.Hour, func() {
			if !s.exists(th.id) {
				s.EC2.PutVolume(binned)
				s.protect(th, "someone has recovered it")
			}
		})
	}},
	{"the target of a route", func(s attachmentStory) {
		th := s.protect(s.networkInterface(), "a route names it")
		s.EC2.AddRoute(fakeec2.DefaultVPC, "0.0.0.0/0", th.id)
		s.leave(th)
	}},
	{"with snapshots that fail for a time", func(s attachmentStory) {
		th := s.volume(nil)
		s.EC2.UpdateVolume(th.id, func(v *fakeec2.Volume) { v.SnapshotsFail = true })
		s.leave(th)
		s.after(5*time.Hour, 6*time.Hour, func() {
			if s.exists(th.id) {
				s.EC2.UpdateVolume(th.id, func(v *fakeec2.Volume) { v.SnapshotsFail = false })
			}
		})
	}},
	{"with a snapshot that someone shares", func(s attachmentStory) {
		th := s.volume(nil)
		s.leave(th)
		s.after(12*time.Hour, 20*time.Hour, func() {
			for _, snapshot := range s.EC2.SnapshotsOf(th.id) {
				s.EC2.UpdateSnapshot(snapshot.ID, func(c *fakeec2.SnapshotSettings) { c.SharedWith = []string{otherAccount} })
				s.needed[snapshot.ID] = "another account uses it"
			}
		})
	}},
	{"with a snapshot of someone's own that has Sexton's tag", func(s attachmentStory) {
		th := s.volume(nil)
		id := s.EC2.SnapshotVolume(th.id)
		s.EC2.UpdateSnapshot(id, func(c *fakeec2.SnapshotSettings) { c.Tags[attachments.SnapshotTag] = th.id })
		s.needed[id] = "Sexton did not take it"
		s.leave(th)
	}},
}

// after makes a change at some time between the two.
func (s attachmentStory) after(least, most time.Duration, change func()) {
	wait := least + time.Duration(s.random.Int64N(int64(most-least)))
	s.twists = append(s.twists, attachmentTwist{at: s.Clock.Now().Add(wait), change: change})
}

func (s attachmentStory) add(id string) *thing {
	s.things[id] = &thing{id: id, history: s.name}
	return s.things[id]
}

// volume adds a marked one, whose snapshots take up to an hour.
func (s attachmentStory) volume(more map[string]string) *thing {
	tags := map[string]string{attachments.Tag: "true"}
	maps.Copy(tags, more)
	takes := time.Duration(s.random.IntN(3)) * 30 * time.Minute
	return s.add(s.EC2.PutVolume(fakeec2.Volume{Tags: tags, SnapshotTime: takes}))
}

func (s attachmentStory) networkInterface() *thing {
	tags := map[string]string{attachments.Tag: "true"}
	return s.add(s.EC2.AddNetworkInterface(fakeec2.NetworkInterface{Standalone: true, Tags: tags}))
}

func (s attachmentStory) protect(th *thing, why string) *thing {
	th.protected = why
	return th
}

// start launches an instance that has those of the things which still exist, and writes to its volumes.
func (s attachmentStory) start(tags map[string]string, things ...*thing) string {
	id := s.EC2.Launch(fakeec2.Instance{Tags: tags})
	for _, th := range things {
		if !s.exists(th.id) {
			continue
		}
		s.EC2.Attach(th.id, id)
		s.CloudTrail.RecordAttach(th.id, id)
		if _, isVolume := s.EC2.Volume(th.id); isVolume {
			s.EC2.UpdateVolume(th.id, func(v *fakeec2.Volume) { v.Data = fmt.Sprint("written by ", id) })
		}
		th.instances = []string{id}
	}
	s.AnnounceState(id, "running")
	return id
}

// endSoon terminates an instance within the hour. The cleaner's event may be lost, and may come again later.
func (s attachmentStory) endSoon(id string) {
	s.after(10*time.Minute, 50*time.Minute, func() {
		s.EC2.Terminate(id)
		for _, th := range s.things {
			if slices.Contains(th.instances, id) {
				th.freed = s.Clock.Now()
			}
		}
		event := s.Events.InstanceState(id, "terminated").String()
		s.Send(recorder.Function, event)
		if s.echoes = append(s.echoes, event); s.random.IntN(4) > 0 {
			s.Send(attachments.Function, event)
		}
	})
}

func (s attachmentStory) leave(things ...*thing) { s.endSoon(s.start(nil, things...)) }
