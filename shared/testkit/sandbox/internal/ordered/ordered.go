// Package ordered has a map that lists its values in the order they arrived,
// with page tokens that stay valid while values come and go.
package ordered

import (
	"cmp"
	"iter"
	"slices"
	"strconv"
	"strings"
)

// Map is an insertion-ordered map. Its zero value is empty and ready.
type Map[V any] struct {
	byKey   map[string]*entry[V]
	entries []*entry[V]
	last    int
}

type entry[V any] struct {
	position int
	value    V
	deleted  bool
}

// Put adds a value at the end, or replaces it where it stands.
func (m *Map[V]) Put(key string, value V) {
	if e, ok := m.byKey[key]; ok {
		e.value = value
		return
	}
	if m.byKey == nil {
		m.byKey = map[string]*entry[V]{}
	}
	m.last++
	e := &entry[V]{position: m.last, value: value}
	m.byKey[key] = e
	m.entries = append(m.entries, e)
}

// Get returns the value under key.
func (m *Map[V]) Get(key string) (value V, ok bool) {
	if e, ok := m.byKey[key]; ok {
		return e.value, true
	}
	return value, false
}

// Delete removes key, if it is there.
func (m *Map[V]) Delete(key string) {
	e, ok := m.byKey[key]
	if !ok {
		return
	}
	e.deleted = true
	delete(m.byKey, key)
	// Compacting only when half is dead keeps a mass delete linear. The clone
	// leaves an iteration that is under way undisturbed.
	if len(m.entries) > 2*len(m.byKey) {
		m.entries = slices.DeleteFunc(slices.Clone(m.entries), func(e *entry[V]) bool { return e.deleted })
	}
}

// Len returns the number of values.
func (m *Map[V]) Len() int { return len(m.byKey) }

// Values yields every value in order.
func (m *Map[V]) Values() iter.Seq[V] {
	return func(yield func(V) bool) {
		for _, e := range m.entries {
			if !e.deleted && !yield(e.value) {
				return
			}
		}
	}
}

// Subset returns a read-only view of the given keys, in the map's own order.
func (m *Map[V]) Subset(keys []string) *Map[V] {
	var found []*entry[V]
	for _, key := range keys {
		if e, ok := m.byKey[key]; ok {
			found = append(found, e)
		}
	}
	slices.SortFunc(found, func(a, b *entry[V]) int { return cmp.Compare(a.position, b.position) })
	return &Map[V]{entries: slices.Compact(found)}
}

const tokenPrefix = "page-"

// Page returns up to limit values that pass keep, starting at token, and the
// token of the next page. A nil keep passes all, and a limit of 0 means none.
// It reports false for a token that it did not issue.
func (m *Map[V]) Page(token *string, limit int, keep func(V) bool) (page []V, next *string, ok bool) {
	from := 0
	if token != nil {
		digits, ours := strings.CutPrefix(*token, tokenPrefix)
		var err error
		if from, err = strconv.Atoi(digits); err != nil || !ours {
			return nil, nil, false
		}
	}
	start, _ := slices.BinarySearchFunc(m.entries, from, func(e *entry[V], position int) int {
		return cmp.Compare(e.position, position)
	})
	for _, e := range m.entries[start:] {
		if e.deleted || keep != nil && !keep(e.value) {
			continue
		}
		if limit > 0 && len(page) == limit {
			return page, new(tokenPrefix + strconv.Itoa(e.position)), true
		}
		page = append(page, e.value)
	}
	return page, nil, true
}
