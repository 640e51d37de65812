package fakeefs

import (
	"cmp"
	"maps"
	"regexp"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/efs/types"

	"github.com/sexton/sexton/shared/testkit/sandbox/internal/ordered"
)

const maxPageSize = 100

var (
	fileSystemID = regexp.MustCompile(
		`^(?:arn:aws[-a-z]*:elasticfilesystem:[0-9a-z-:]+:file-system/)?(fs-[0-9a-f]{8,40})$`)
	accessPointID = regexp.MustCompile(
		`^(?:arn:aws[-a-z]*:elasticfilesystem:[0-9a-z-:]+:access-point/)?(fsap-[0-9a-f]{8,40})$`)
	mountTargetID = regexp.MustCompile(`^(fsmt-[0-9a-f]{8,40})$`)
)

func find[T any](
	source *ordered.Map[T], shape *regexp.Regexp, given *string, notFound func(id string) error,
) (found T, err error) {
	match := shape.FindStringSubmatch(aws.ToString(given))
	if match == nil {
		return found, badRequest("Invalid ID: " + aws.ToString(given))
	}
	found, ok := source.Get(match[1])
	if !ok {
		return found, notFound(match[1])
	}
	return found, nil
}

func (m *Model) findFileSystem(given *string) (*fileSystem, error) {
	return find(&m.fileSystems, fileSystemID, given, func(id string) error {
		return &types.FileSystemNotFound{Message: new("File system '" + id + "' does not exist.")}
	})
}

func (m *Model) findAccessPoint(given *string) (*AccessPoint, error) {
	return find(&m.accessPoints, accessPointID, given, func(id string) error {
		return &types.AccessPointNotFound{Message: new("Access point '" + id + "' does not exist.")}
	})
}

func (m *Model) findMountTarget(given *string) (*MountTarget, error) {
	return find(&m.mountTargets, mountTargetID, given, func(id string) error {
		return &types.MountTargetNotFound{Message: new("Mount target '" + id + "' does not exist.")}
	})
}

func (m *Model) replicationOf(id string) (replication, bool) {
	for r := range m.replications.Values() {
		if r.source == id || r.destination == id {
			return r, true
		}
	}
	return replication{}, false
}

func badRequest(message string) error { return &types.BadRequest{Message: &message} }

const afterEmptyPage = "after-an-empty-page"

func page[T any](m *Model, source *ordered.Map[T], token *string, size *int32, usual int) ([]T, *string, error) {
	if m.emptyFirstPages && token == nil {
		return nil, new(afterEmptyPage), nil
	}
	if aws.ToString(token) == afterEmptyPage {
		token = nil
	}
	if size != nil && *size < 1 {
		return nil, nil, badRequest("The page size must be at least 1")
	}
	found, next, ok := source.Page(token, min(cmp.Or(int(aws.ToInt32(size)), usual), maxPageSize), nil)
	if !ok {
		return nil, nil, badRequest("Invalid pagination token")
	}
	return found, next, nil
}

func (m *Model) fileSystemARN(id string) string {
	return m.ids.ARN("elasticfilesystem", "file-system/"+id)
}
func (m *Model) accessPointARN(id string) string {
	return m.ids.ARN("elasticfilesystem", "access-point/"+id)
}

func sdkTags(tags map[string]string) []types.Tag {
	list := []types.Tag{}
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		list = append(list, types.Tag{Key: new(key), Value: new(tags[key])})
	}
	return list
}

func nameIn(tags map[string]string) *string {
	if name, ok := tags["Name"]; ok {
		return &name
	}
	return nil
}
