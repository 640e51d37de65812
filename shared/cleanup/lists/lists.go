// Package lists has the operations on slices that the standard library lacks. Each keeps the items' order.
package lists

import "slices"

// Map converts each item. It returns nil for none.
func Map[T, R any](items []T, convert func(T) R) []R {
	converted := slices.Grow([]R(nil), len(items))
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}

// First returns the first item that matches.
func First[T any](items []T, matches func(T) bool) (none T, found bool) {
	if i := slices.IndexFunc(items, matches); i >= 0 {
		return items[i], true
	}
	return none, false
}

// Groups puts together the items that have the same key.
func Groups[T any, K comparable](items []T, key func(T) K) [][]T {
	var groups [][]T
	index := map[K]int{}
	for _, item := range items {
		k := key(item)
		if _, known := index[k]; !known {
			index[k], groups = len(groups), append(groups, nil)
		}
		groups[index[k]] = append(groups[index[k]], item)
	}
	return groups
}

// Distinct returns the items without their repeats.
func Distinct[T comparable](items []T) []T {
	seen := make(map[T]bool, len(items))
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool {
		repeated := seen[item]
		seen[item] = true
		return repeated
	})
}
