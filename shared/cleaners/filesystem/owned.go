package filesystem

import (
	"context"

	"github.com/sexton/sexton/shared/cleanup"
)

// Owned is a file system or an access point that names its owners.
type Owned struct {
	cleanup.Ref
	// Name is its Name tag.
	Name string
	// DeleteData is set for a file system that goes with its dependents. A plan
	// shows that step only once the mount targets have vanished.
	DeleteData bool
}

// Owned lists every target, including those that a sweep passes over because
// an owner lives.
func (c *Cleaner) Owned(ctx context.Context) ([]Owned, error) {
	all, err := c.listAll(ctx)
	if err != nil {
		return nil, err
	}
	var owned []Owned
	for _, r := range all.claimed {
		if !all.goesWithParent(r) {
			deleteData, _ := r.deleteData(c.Settings)
			owned = append(owned, Owned{Ref: r.ref, Name: r.tags["Name"], DeleteData: deleteData && r.ref.Kind == FileSystem})
		}
	}
	return owned, nil
}
