package imaged

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/lists"
	"github.com/sexton/sexton/shared/clients/instance"
)

// Clone is an unterminated instance that may have the key on one of its disks.
type Clone struct {
	instance.Instance
	// elsewhere is its scope, unless that is the imaged instance's.
	elsewhere cleanup.Scope
	// origin is the image that it was launched from, or the snapshot or volume that volume was made from.
	// It is empty if volume is the root volume itself.
	origin, volume string
}

// describe says how it came by the disk of source.
func (c Clone) describe(source string) string {
	who := fmt.Sprintf("%s instance %s", c.State, c.ID)
	if c.elsewhere != (cleanup.Scope{}) {
		who += " in " + c.elsewhere.Path()
	}
	switch {
	case c.volume == "":
		return fmt.Sprintf("%s was launched from %s, an image of %s", who, c.origin, source)
	case c.origin == "":
		return fmt.Sprintf("%s has %s, the root volume of %s", who, c.volume, source)
	case isVolume(c.origin):
		return fmt.Sprintf("%s has %s, a copy of %s, which had the disk of %s", who, c.volume, c.origin, source)
	}
	return fmt.Sprintf("%s has %s, made from %s, a snapshot of %s", who, c.volume, c.origin, source)
}

func (s *search) findClones(ctx context.Context) error {
	return ask(ctx, s, s.answering, s.clonesIn, func(scope cleanup.Scope, clones []Clone) {
		for _, clone := range clones {
			if scope != s.from {
				clone.elsewhere = scope
			}
			s.clones = append(s.clones, clone)
		}
	})
}

// clonesIn lists an instance once for its image, and once for each volume.
func (s *search) clonesIn(ctx context.Context, scope cleanup.Scope) ([]Clone, error) {
	launched, err := instance.Unterminated(ctx, s.EC2(scope), "image-id", only(s.ids, isImage)...)
	if err != nil {
		return nil, err
	}
	users, err := usersOf(ctx, s.EC2(scope), s.volumes[scope], launched)
	clones := lists.Map(launched, func(inst instance.Instance) Clone {
		return Clone{Instance: inst, origin: inst.ImageID}
	})
	for _, volume := range s.volumes[scope] {
		for _, id := range volume.Users {
			if user, found := users[id]; found {
				clones = append(clones, Clone{Instance: user, origin: cmp.Or(volume.Source, volume.Snapshot), volume: volume.ID})
			}
		}
	}
	return clones, err
}

// usersOf gives the unterminated instances that have the volumes, by ID. It asks only about those not yet known.
func usersOf(
	ctx context.Context, api EC2, volumes []instance.Volume, known []instance.Instance,
) (map[string]instance.Instance, error) {
	users := map[string]instance.Instance{}
	for _, inst := range known {
		users[inst.ID] = inst
	}
	ids := slices.Concat(lists.Map(volumes, func(v instance.Volume) []string { return v.Users })...)
	ids = slices.DeleteFunc(ids, func(id string) bool { return users[id].ID != "" })
	found, err := instance.Unterminated(ctx, api, "instance-id", ids...)
	for _, inst := range found {
		users[inst.ID] = inst
	}
	return users, err
}

// clonesOf lists each instance once. The source may itself have been restored from one of its snapshots.
func (s *search) clonesOf(source Source, set copies) (clones []Clone) {
	listed := map[string]bool{source.id(): true}
	for _, clone := range s.clones {
		if (set.has(clone.origin) || set.has(clone.volume)) && !listed[clone.ID] {
			clones, listed[clone.ID] = append(clones, clone), true
		}
	}
	return clones
}
