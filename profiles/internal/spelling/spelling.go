// Package spelling matches what people type against the names that exist.
package spelling

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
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

// Hint offers the name that typed is probably a slip for, or else the choices.
func Hint(typed string, names []string) string {
	const longestName, mostChoices = 200, 24
	best, bestDistance := "", max(2, len(typed)/3)+1
	if len(typed) <= longestName {
		for _, name := range names {
			distance := levenshtein.ComputeDistance(strings.ToLower(typed), strings.ToLower(name))
			if distance < min(bestDistance, len(name)) {
				best, bestDistance = name, distance
			}
		}
	}
	switch {
	case best != "":
		return fmt.Sprintf("Did you mean %q?", best)
	case len(names) == 0:
		return "There are none yet."
	case len(names) > mostChoices:
		return fmt.Sprintf("Use one of: %s, and %d more.", strings.Join(names[:mostChoices], ", "), len(names)-mostChoices)
	}
	return fmt.Sprintf("Use one of: %s.", strings.Join(names, ", "))
}
