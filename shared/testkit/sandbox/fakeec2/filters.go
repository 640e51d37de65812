package fakeec2

import (
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/sexton/sexton/shared/testkit/sandbox/internal/glob"
	"github.com/sexton/sexton/shared/testkit/sandbox/internal/ordered"
	"github.com/sexton/sexton/shared/testkit/sandbox/wire"
)

const (
	maxFilters      = 50
	maxFilterValues = 200
	maxValueLength  = 255
	minPageSize     = 5
	maxPageSize     = 1000
)

// fields gives, for each filter name, a resource's values under it.
type fields[T any] map[string]func(T) []string

type filter[T any] struct {
	name   string
	values func(T) []string
	exact  map[string]bool
	wild   []glob.Pattern
}

type filters[T any] []filter[T]

// compile checks a request's filters, which match by letter case. Tags is nil for a resource that has none.
func compile[T any](given []types.Filter, known fields[T], tags func(T) map[string]string) (filters[T], error) {
	var all filters[T]
	total := 0
	for _, g := range given {
		f := filter[T]{name: aws.ToString(g.Name), exact: map[string]bool{}}
		if f.values = valuesUnder(f.name, known, tags); f.values == nil {
			return nil, wire.Unsupportedf("the filter %q", f.name)
		}
		if len(g.Values) == 0 {
			return nil, wire.Unsupportedf("a filter with no values: %q", f.name)
		}
		for _, value := range g.Values {
			if len(value) > maxValueLength {
				return nil, wire.Errorf("FilterLimitExceeded",
					"The maximum length for a filter value is %d characters", maxValueLength)
			}
			if p := glob.Compile(value); p.Exact() {
				f.exact[p.Prefix] = true
			} else {
				f.wild = append(f.wild, p)
			}
		}
		total += len(g.Values)
		all = append(all, f)
	}
	if total > maxFilterValues || len(given) > maxFilters {
		return nil, wire.Errorf("FilterLimitExceeded",
			"The maximum number of filter values specified on a single call is %d", maxFilterValues)
	}
	return all, nil
}

func valuesUnder[T any](name string, known fields[T], tags func(T) map[string]string) func(T) []string {
	key, isTag := strings.CutPrefix(name, "tag:")
	switch {
	case tags != nil && name == "tag-key":
		return func(r T) []string { return slices.Collect(maps.Keys(tags(r))) }
	case tags != nil && isTag:
		return func(r T) []string {
			if value, ok := tags(r)[key]; ok {
				return []string{value}
			}
			return nil
		}
	}
	return known[name]
}

func (all filters[T]) match(resource T) bool {
	for _, f := range all {
		if !slices.ContainsFunc(f.values(resource), f.accepts) {
			return false
		}
	}
	return true
}

func (f filter[T]) accepts(value string) bool {
	return f.exact[value] || slices.ContainsFunc(f.wild, func(p glob.Pattern) bool { return p.Match(value) })
}

// index maps a filter's name and value to the IDs that have ever matched it.
// It only narrows a search; the filters still judge each candidate.
type index map[string]map[string][]string

func (x index) add(name, value, id string) {
	if x[name] == nil {
		x[name] = map[string][]string{}
	}
	if known := x[name][value]; len(known) == 0 || known[len(known)-1] != id {
		x[name][value] = append(known, id)
	}
}

func (x index) addTags(tags map[string]string, id string) {
	for key, value := range tags {
		x.add("tag-key", key, id)
		x.add("tag:"+key, value, id)
	}
}

// narrow returns the part of source that can match, by the filter idName or the index.
func (all filters[T]) narrow(source *ordered.Map[T], idName string, x index) *ordered.Map[T] {
	for _, f := range all {
		if len(f.wild) > 0 {
			continue
		}
		if f.name == idName {
			return source.Subset(slices.Collect(maps.Keys(f.exact)))
		}
		if x[f.name] == nil && !strings.HasPrefix(f.name, "tag") {
			continue
		}
		var candidates []string
		for value := range f.exact {
			candidates = append(candidates, x[f.name][value]...)
		}
		// Past a page, sorting the candidates for every page costs more than one scan.
		if len(candidates) <= maxPageSize {
			return source.Subset(candidates)
		}
	}
	return source
}

func page[T any](source *ordered.Map[T], token *string, size *int32, keep func(T) bool) ([]T, *string, error) {
	if size != nil && (*size < minPageSize || *size > maxPageSize) {
		return nil, nil, wire.Errorf("InvalidParameterValue",
			"Value ( %d ) for parameter maxResults is invalid. Expecting a value from %d to %d.",
			*size, minPageSize, maxPageSize)
	}
	found, next, ok := source.Page(token, int(aws.ToInt32(size)), keep)
	if !ok {
		return nil, nil, wire.Errorf("InvalidPaginationToken", "The pagination token is not valid")
	}
	return found, next, nil
}

func sdkTags(tags map[string]string) []types.Tag {
	var list []types.Tag
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		list = append(list, types.Tag{Key: new(key), Value: new(tags[key])})
	}
	return list
}

func optional(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}
