// Package human reads what people type and writes what they read. The engine, the configuration
// and both front ends share it, so that they all accept and say the same things.
package human

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Suggest answers a name that matches none of the choices. It offers the one that was probably
// meant, or else lists them. Where there are none or too many, it returns otherwise, if that is set.
func Suggest(typed string, choices []string, otherwise string) string {
	const mostListed = 24
	if meant, found := nearest(typed, choices); found {
		return fmt.Sprintf("Did you mean %q?", meant)
	}
	switch {
	case otherwise != "" && (len(choices) == 0 || len(choices) > mostListed):
		return otherwise
	case len(choices) == 0:
		return "There are none yet."
	case len(choices) > mostListed:
		return fmt.Sprintf("Use one of: %s, and %d more.", strings.Join(choices[:mostListed], ", "), len(choices)-mostListed)
	default:
		return fmt.Sprintf("Use one of: %s.", strings.Join(choices, ", "))
	}
}

// nearest allows two slips, or one in three letters, and ignores letter case.
func nearest(typed string, choices []string) (meant string, found bool) {
	// The distance takes quadratic time, and nothing this long is a slip for a name.
	const longestName = 200
	if len(typed) > longestName {
		return "", false
	}
	least := max(2, len(typed)/3) + 1
	for _, choice := range choices {
		distance := levenshtein.ComputeDistance(strings.ToLower(typed), strings.ToLower(choice))
		if distance < min(least, len(choice)) {
			meant, found, least = choice, true, distance
		}
	}
	return meant, found
}
