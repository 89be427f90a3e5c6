package watermark

import (
	"math"
	"time"
)

// UnixUnit guesses whether a number is a Unix time between 2001 and now, and in which unit.
func UnixUnit(n int64, now time.Time) (unit time.Duration, name string, ok bool) {
	const year2001 = 1_000_000_000
	unit = time.Second
	for _, name := range []string{"seconds", "milliseconds", "microseconds", "nanoseconds"} {
		if seconds := n / int64(time.Second/unit); seconds >= year2001 && seconds <= now.Add(day).Unix() {
			return unit, name, true
		}
		unit /= 1000
	}
	return 0, "", false
}

// FarAbove reports whether a number is too far above another to be the next of the same series. It
// must more than double it, by more than a sequence skips when its server restarts; or else be a
// Unix time in the future.
func (v Value) FarAbove(below Value, now time.Time) bool {
	const skipped = 10_000
	gap := float64(v.id) - float64(below.id)
	if unit, _, ok := UnixUnit(below.id, now); ok {
		return gap > float64(day/unit) && v.id/int64(time.Second/unit) > now.Add(day).Unix()
	}
	return gap > max(math.Abs(float64(below.id)), skipped)
}

// FarOff counts the first of some descending numbers that lie FarAbove the rest, and are fewer.
func FarOff(descending []Value, now time.Time) int {
	for n := (len(descending) - 1) / 2; n > 0; n-- {
		if descending[n-1].FarAbove(descending[n], now) {
			return n
		}
	}
	return 0
}
