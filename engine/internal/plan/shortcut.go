package plan

// Shortcuts is a set of ways to leave work out of a plan. A plan takes one only if every feature
// in use allows it. The zero value allows none, so no shortcut can skip a new feature unasked.
type Shortcuts uint8

// The shortcuts.
const (
	// Append copies rows into an empty target, and neither stages nor compares them.
	Append Shortcuts = 1 << iota
	// OnePass lets the MERGE do the comparing, so the staged rows are not labelled.
	OnePass
	// DirectRanges commits each range before the next is read, so no check sees all the rows.
	DirectRanges
)

// Has reports whether the set holds a shortcut.
func (s Shortcuts) Has(shortcut Shortcuts) bool { return s&shortcut != 0 }
