// Package spelling matches what people type against the names that exist.
package spelling

import (
	"slices"
	"strings"
)

// Index finds name as it is or, if that is not ambiguous, in another letter case. It is -1 otherwise.
func Index(names []string, name string) int {
	if i := slices.Index(names, name); i >= 0 {
		return i
	}
	folded := func(other string) bool { return strings.EqualFold(other, name) }
	i := slices.IndexFunc(names, folded)
	if i < 0 || slices.ContainsFunc(names[i+1:], folded) {
		return -1
	}
	return i
}
