//go:build e2e

package e2e

import (
	"errors"

	"github.com/aws/aws-sdk-go-v2/service/efs"
	"github.com/aws/aws-sdk-go-v2/service/efs/types"
)

type fileSystem struct {
	w  *world
	id string
	// dependents are a mount target in each subnet and two untagged access points.
	dependents []thing
}

func (w *world) fileSystem(tagged tags) fileSystem {
	w.t.Helper()
	created := must(w.efs.CreateFileSystem(w.t.Context(), &efs.CreateFileSystemInput{Tags: efsTags(tagged)}))(w.t)
	f := fileSystem{w: w, id: *created.FileSystemId}
	for _, subnet := range w.subnets {
		target := must(w.efs.CreateMountTarget(w.t.Context(), &efs.CreateMountTargetInput{
			FileSystemId: &f.id, SubnetId: &subnet,
		}))(w.t)
		f.dependents = append(f.dependents, mountTarget{w, *target.MountTargetId})
	}
	f.dependents = append(f.dependents, f.accessPoint(nil), f.accessPoint(nil))
	return f
}

func (f fileSystem) String() string { return "file system " + f.id }

func (f fileSystem) exists() bool {
	_, err := f.w.efs.DescribeFileSystems(f.w.t.Context(), &efs.DescribeFileSystemsInput{FileSystemId: &f.id})
	return found[*types.FileSystemNotFound](f.w, err)
}

// whole is the file system with its dependents.
func (f fileSystem) whole() []thing { return append([]thing{f}, f.dependents...) }

type mountTarget struct {
	w  *world
	id string
}

func (m mountTarget) String() string { return "mount target " + m.id }

func (m mountTarget) exists() bool {
	_, err := m.w.efs.DescribeMountTargets(m.w.t.Context(), &efs.DescribeMountTargetsInput{MountTargetId: &m.id})
	return found[*types.MountTargetNotFound](m.w, err)
}

type accessPoint struct {
	w  *world
	id string
}

func (f fileSystem) accessPoint(tagged tags) accessPoint {
	f.w.t.Helper()
	created := must(f.w.efs.CreateAccessPoint(f.w.t.Context(), &efs.CreateAccessPointInput{
		FileSystemId: &f.id, Tags: efsTags(tagged),
	}))(f.w.t)
	return accessPoint{f.w, *created.AccessPointId}
}

func (a accessPoint) String() string { return "access point " + a.id }

func (a accessPoint) exists() bool {
	_, err := a.w.efs.DescribeAccessPoints(a.w.t.Context(), &efs.DescribeAccessPointsInput{AccessPointId: &a.id})
	return found[*types.AccessPointNotFound](a.w, err)
}

// found reads only the resource's own not-found error as "gone".
func found[NotFound error](w *world, err error) bool {
	w.t.Helper()
	if _, gone := errors.AsType[NotFound](err); gone {
		return false
	}
	check(w.t, err)
	return true
}

func efsTags(tagged tags) []types.Tag {
	list := []types.Tag{}
	for key, value := range tagged {
		list = append(list, types.Tag{Key: &key, Value: &value})
	}
	return list
}
