package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeefs"
)

const day = 24 * time.Hour

type tags = map[string]string

// fleet builds things in the sandbox.
type fleet struct{ *rig.Rig }

func (f fleet) ago(d time.Duration) time.Time { return f.Clock.Now().Add(-d) }

// server launches an instance that Chef manages under the same name.
func (f fleet) server(name string) string {
	id := f.EC2.Launch(fakeec2.Instance{Launched: f.ago(30 * day), Tags: tags{"Name": name}})
	f.Org.Bootstrap(name, id)
	return id
}

func (f fleet) builder(age time.Duration) string {
	return f.EC2.Launch(fakeec2.Instance{
		Launched: f.ago(age), Tags: tags{"Name": "ami-builder", "sexton:builder": "true"},
	})
}

func (f fleet) image(instanceID string) string {
	return f.EC2.AddImage(fakeec2.Image{SourceInstanceID: instanceID, Created: f.ago(time.Minute)})
}

func (f fleet) fileSystem(name string, owners ...string) string {
	id := f.EFS.AddFileSystem(fakeefs.FileSystem{
		Created: f.ago(7 * day), Tags: tags{"Name": name, "sexton:owned-by": strings.Join(owners, " ")},
	})
	for i := range 2 {
		f.EFS.AddMountTarget(fakeefs.MountTarget{FileSystemID: id})
		f.EFS.AddAccessPoint(fakeefs.AccessPoint{FileSystemID: id, Path: fmt.Sprintf("/job-%d", i+1)})
	}
	return id
}

// staleTag ends an instance whose name tag points to the node of a live one.
func (f fleet) staleTag(node string) string {
	id := f.EC2.Launch(fakeec2.Instance{Launched: f.ago(60 * day), Tags: tags{"sexton:chef-node": node}})
	f.EC2.Terminate(id)
	return id
}

// world is the state of each thing in the sandbox, in words, by its ID.
type world map[string]string

const (
	gone        = "gone"
	registered  = "node, client"
	deadLetters = "dead-letter queues"
)

func (w world) of(id string) string {
	if state, exists := w[id]; exists {
		return state
	}
	return gone
}

// look reads the sandbox's own state, and nothing that Sexton says about it.
func (f fleet) look() world {
	w := world{}
	for _, instance := range f.EC2.Instances() {
		w[instance.ID] = string(f.EC2.State(instance.ID))
	}
	for _, name := range f.Org.NodeNames() {
		w[name] = "node"
	}
	for _, name := range f.Org.ClientNames() {
		w[name] = strings.TrimPrefix(w[name]+", client", ", ")
	}
	for _, fs := range f.EFS.FileSystems() {
		w[fs.ID] = dependents(len(f.EFS.MountTargets(fs.ID)), len(f.EFS.AccessPoints(fs.ID)))
	}
	f.lookAtRegistries(w)
	letters := 0
	for name := range f.Functions {
		letters += len(f.DeadLetters(name))
	}
	w[deadLetters] = holding(letters)
	return w
}

func dependents(mountTargets, accessPoints int) string {
	if mountTargets+accessPoints == 0 {
		return "data only"
	}
	return fmt.Sprintf("data, %d MT, %d AP", mountTargets, accessPoints)
}

func holding(letters int) string { return fmt.Sprintf("holding %d", letters) }
