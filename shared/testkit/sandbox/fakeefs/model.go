// Package fakeefs models the part of EFS that cleanup needs. Methods named after
// API calls have the SDK's signatures. The others arrange and inspect the world,
// and panic when asked to change something that does not exist.
package fakeefs

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/efs/types"

	"github.com/sexton/sexton/shared/testkit/sandbox/internal/ids"
	"github.com/sexton/sexton/shared/testkit/sandbox/internal/ordered"
)

// Model is one region of EFS. It is safe for concurrent use.
type Model struct {
	now func() time.Time

	mu              sync.Mutex
	timing          Timing
	ids             ids.Sequence
	fileSystems     ordered.Map[*fileSystem]
	mountTargets    ordered.Map[*MountTarget]
	accessPoints    ordered.Map[*AccessPoint]
	replications    ordered.Map[replication]
	removals        []removal
	emptyFirstPages bool
}

// Timing says how long each kind of resource stays in the state deleting.
type Timing struct{ MountTarget, FileSystem time.Duration }

// FileSystem is a file system. An empty ID, time or state is filled in.
type FileSystem struct {
	ID      string
	Created time.Time
	State   types.LifeCycleState
	Tags    map[string]string
}

// MountTarget is a mount target. All but FileSystemID is filled in if empty.
type MountTarget struct {
	ID, FileSystemID    string
	SubnetID, IPAddress string
	SecurityGroups      []string
	State               types.LifeCycleState
}

// AccessPoint is an access point. An empty ID or path is filled in.
type AccessPoint struct {
	ID, FileSystemID string
	Path             string
	UID, GID         int64
	Tags             map[string]string
}

type fileSystem struct {
	FileSystem
	mountTargets ordered.Map[*MountTarget]
	accessPoints ordered.Map[*AccessPoint]
}

type replication struct{ source, destination string }

type removal struct {
	at time.Time
	id string
}

// New returns an empty region, in which a mount target takes 30 seconds to go
// and a file system 5.
func New(now func() time.Time) *Model {
	return &Model{
		now: now, ids: ids.In(ids.Home), timing: Timing{MountTarget: 30 * time.Second, FileSystem: 5 * time.Second},
	}
}

// SetTiming sets how slow later deletes are. The zero Timing makes them instant.
func (m *Model) SetTiming(t Timing) {
	defer m.lock()()
	m.timing = t
}

// SetEmptyFirstPages makes every listing begin with
// a page that has nothing but a token, as AWS allows.
func (m *Model) SetEmptyFirstPages() {
	defer m.lock()()
	m.emptyFirstPages = true
}

// lock finishes the deletes that are due, and returns the function that unlocks.
func (m *Model) lock() (unlock func()) {
	m.mu.Lock()
	now := m.now()
	m.removals = slices.DeleteFunc(m.removals, func(r removal) bool {
		if r.at.After(now) {
			return false
		}
		m.remove(r.id)
		return true
	})
	return m.mu.Unlock
}

// AddFileSystem adds a file system and returns its ID.
func (m *Model) AddFileSystem(fs FileSystem) string {
	defer m.lock()()
	fs.ID = cmp.Or(fs.ID, m.ids.Next("fs"))
	fs.Created = cmp.Or(fs.Created, m.now())
	fs.State = cmp.Or(fs.State, types.LifeCycleStateAvailable)
	fs.Tags = cloneTags(fs.Tags)
	m.fileSystems.Put(fs.ID, &fileSystem{FileSystem: fs})
	return fs.ID
}

// AddMountTarget adds a mount target and returns its ID.
func (m *Model) AddMountTarget(mt MountTarget) string {
	defer m.lock()()
	fs := m.mustFileSystem(mt.FileSystemID)
	mt.ID = cmp.Or(mt.ID, m.ids.Next("fsmt"))
	mt.SubnetID = cmp.Or(mt.SubnetID, m.ids.Next("subnet"))
	mt.IPAddress = cmp.Or(mt.IPAddress, fmt.Sprintf("10.200.%d.10", fs.mountTargets.Len()))
	mt.State = cmp.Or(mt.State, types.LifeCycleStateAvailable)
	if mt.SecurityGroups = slices.Clone(mt.SecurityGroups); mt.SecurityGroups == nil {
		mt.SecurityGroups = []string{m.ids.Next("sg")}
	}
	fs.mountTargets.Put(mt.ID, &mt)
	m.mountTargets.Put(mt.ID, &mt)
	return mt.ID
}

// AddAccessPoint adds an access point and returns its ID.
func (m *Model) AddAccessPoint(ap AccessPoint) string {
	defer m.lock()()
	fs := m.mustFileSystem(ap.FileSystemID)
	ap.ID, ap.Path, ap.Tags = cmp.Or(ap.ID, m.ids.Next("fsap")), cmp.Or(ap.Path, "/"), cloneTags(ap.Tags)
	fs.accessPoints.Put(ap.ID, &ap)
	m.accessPoints.Put(ap.ID, &ap)
	return ap.ID
}

// Replicate makes source replicate to destination. Either may be an ID that is
// not here, which stands for a file system in another region.
func (m *Model) Replicate(source, destination string) {
	defer m.lock()()
	m.replications.Put(source, replication{source, destination})
}

// StopReplication removes the replication of source.
func (m *Model) StopReplication(source string) {
	defer m.lock()()
	m.replications.Delete(source)
}

// Tag sets one tag of a file system or an access point.
func (m *Model) Tag(id, key, value string) {
	defer m.lock()()
	m.mustTags(id)[key] = value
}

// Untag removes one tag of a file system or an access point.
func (m *Model) Untag(id, key string) {
	defer m.lock()()
	delete(m.mustTags(id), key)
}

// Tags returns the tags of a file system or an access point, or nil if it is gone.
func (m *Model) Tags(id string) map[string]string {
	defer m.lock()()
	return maps.Clone(m.tags(id))
}

// Remove makes a resource of any kind vanish at once, with its dependents.
func (m *Model) Remove(id string) {
	defer m.lock()()
	m.remove(id)
}

// Exists reports whether a resource of any kind is there, even if it is being deleted.
func (m *Model) Exists(id string) bool {
	defer m.lock()()
	_, isMountTarget := m.mountTargets.Get(id)
	return isMountTarget || m.tags(id) != nil
}

// FileSystems returns every file system, oldest first.
func (m *Model) FileSystems() []FileSystem {
	defer m.lock()()
	var all []FileSystem
	for fs := range m.fileSystems.Values() {
		c := fs.FileSystem
		c.Tags = cloneTags(c.Tags)
		all = append(all, c)
	}
	return all
}

// MountTargets returns a file system's mount targets, those being deleted too.
func (m *Model) MountTargets(fileSystemID string) []MountTarget {
	defer m.lock()()
	var all []MountTarget
	if fs, ok := m.fileSystems.Get(fileSystemID); ok {
		for mt := range fs.mountTargets.Values() {
			c := *mt
			c.SecurityGroups = slices.Clone(c.SecurityGroups)
			all = append(all, c)
		}
	}
	return all
}

// AccessPoints returns a file system's access points.
func (m *Model) AccessPoints(fileSystemID string) []AccessPoint {
	defer m.lock()()
	var all []AccessPoint
	if fs, ok := m.fileSystems.Get(fileSystemID); ok {
		for ap := range fs.accessPoints.Values() {
			c := *ap
			c.Tags = cloneTags(c.Tags)
			all = append(all, c)
		}
	}
	return all
}

func (m *Model) remove(id string) {
	if mt, ok := m.mountTargets.Get(id); ok {
		m.mustFileSystem(mt.FileSystemID).mountTargets.Delete(id)
		m.mountTargets.Delete(id)
	}
	if ap, ok := m.accessPoints.Get(id); ok {
		m.mustFileSystem(ap.FileSystemID).accessPoints.Delete(id)
		m.accessPoints.Delete(id)
	}
	if fs, ok := m.fileSystems.Get(id); ok {
		for mt := range fs.mountTargets.Values() {
			m.mountTargets.Delete(mt.ID)
		}
		for ap := range fs.accessPoints.Values() {
			m.accessPoints.Delete(ap.ID)
		}
		m.fileSystems.Delete(id)
	}
}

func (m *Model) mustFileSystem(id string) *fileSystem {
	fs, ok := m.fileSystems.Get(id)
	if !ok {
		panic("fakeefs: no file system " + id)
	}
	return fs
}

func (m *Model) tags(id string) map[string]string {
	if fs, ok := m.fileSystems.Get(id); ok {
		return fs.Tags
	}
	if ap, ok := m.accessPoints.Get(id); ok {
		return ap.Tags
	}
	return nil
}

func (m *Model) mustTags(id string) map[string]string {
	tags := m.tags(id)
	if tags == nil {
		panic("fakeefs: no file system or access point " + id)
	}
	return tags
}

func cloneTags(tags map[string]string) map[string]string {
	c := make(map[string]string, len(tags))
	maps.Copy(c, tags)
	return c
}
