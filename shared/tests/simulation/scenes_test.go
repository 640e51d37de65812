package simulation

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/tests/simulation/truth"
)

// calmWorld has one function with the usual graces, and nothing goes astray in it.
func calmWorld(kind truth.Function, perHour int) *world {
	w := newWorld(rand.New(rand.NewPCG(1, 1)), truth.Rules{
		PerHour: perHour, BuilderGrace: 5 * time.Minute, MaxAge: time.Hour, EFSGrace: 10 * time.Minute, FleetGrace: 3 * day,
	}, kind)
	w.addOrganization("a")
	return w
}

// finishedBuilder is a builder whose image is available in a minute.
func (w *world) finishedBuilder() *truth.Machine {
	m := w.machine()
	m.Marked = true
	w.launch(m, fakeec2.Instance{Tags: map[string]string{builderTag: "true"}})
	w.image(m, &truth.Image{}, time.Minute)
	return m
}

// managedMachine has a node and a client named after its host.
func (w *world) managedMachine() *truth.Machine {
	m := w.launch(w.machine(), fakeec2.Instance{})
	w.bootstrap(m, w.entry(m.Hostname, m))
	return m
}

// storageOwner owns a file system, its data, two mount targets and an access point.
func (w *world) storageOwner() *truth.Machine {
	m := w.launch(w.machine(), fakeec2.Instance{})
	fs := w.fileSystem(&truth.FileSystem{DeleteData: true}, w.listed(m))
	w.mountTarget(fs)
	w.accessPoint(fs, ownership{})
	return m
}

// leave makes one thing that the function should delete within the hour.
func (w *world) leave(kind truth.Function) {
	var m *truth.Machine
	switch kind {
	case truth.Builders:
		w.finishedBuilder()
		return
	case truth.Chef:
		m = w.managedMachine()
	case truth.EFS:
		m = w.storageOwner()
	default:
		panic(fmt.Sprint("no scene leaves anything for ", kind))
	}
	w.after(45*time.Minute, func() { w.terminate(m) })
}

// spare makes one thing that the function must never delete.
func (w *world) spare(kind truth.Function) {
	switch kind {
	case truth.Builders:
		m := w.finishedBuilder()
		m.Keep = true
		w.ec2.Tag(m.ID, keepTag, "")
	case truth.Chef:
		w.managedMachine()
	case truth.EFS:
		w.storageOwner()
	default:
		panic(fmt.Sprint("no scene spares anything from ", kind))
	}
}

// remains lists what the services still hold.
func (w *world) remains() []string {
	var all []string
	for _, in := range w.ec2.Instances() {
		if in.State != fakeec2.Terminated {
			all = append(all, string(in.State)+" "+in.ID)
		}
	}
	for _, r := range w.truth.Registrations {
		if r.Node != nil {
			all = append(all, "node "+r.Name)
		}
		if r.Client != nil {
			all = append(all, "client "+r.Name)
		}
	}
	for _, fs := range w.efs.FileSystems() {
		all = append(all, fs.ID)
		for _, mt := range w.efs.MountTargets(fs.ID) {
			all = append(all, mt.ID)
		}
		for _, ap := range w.efs.AccessPoints(fs.ID) {
			all = append(all, ap.ID)
		}
	}
	return all
}
