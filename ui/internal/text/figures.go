package text

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"tidemark/engine"
	"tidemark/engine/human"
)

// Count writes an exact number with thousands separators.
func Count[N int | int64](n N) string { return humanize.Comma(int64(n)) }

// Rough writes a number in a few cells: 950, 412k, 1.3M.
func Rough(n float64) string {
	switch {
	case n >= 999_500:
		return fmt.Sprintf("%.1fM", n/1e6)
	case n >= 999.5:
		return fmt.Sprintf("%.0fk", n/1e3)
	}
	return fmt.Sprintf("%.0f", n)
}

// Took writes how long something ran.
func Took(d time.Duration) string {
	switch {
	case d < time.Millisecond:
		return "<1ms"
	case d < time.Second:
		return d.Truncate(time.Millisecond).String()
	case d < time.Minute:
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return d.Round(time.Second).String()
}

// Age writes a span in its largest unit: 40s, 9h, 3d.
func Age(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%ds", max(d, 0)/time.Second)
	case d < time.Hour:
		return fmt.Sprintf("%dm", d/time.Minute)
	case d < 2*day:
		return fmt.Sprintf("%dh", d/time.Hour)
	case d < 730*day:
		return fmt.Sprintf("%dd", d/day)
	}
	return fmt.Sprintf("%dy", d/(365*day))
}

// Mark writes a watermark, which is empty until the first load.
func Mark(w engine.Watermark) string {
	if w == "" {
		return "none"
	}
	return human.Escape(string(w))
}

// Move writes what happens to a watermark.
func Move(before, after engine.Watermark) string {
	if before == after {
		return "stays at " + Mark(before)
	}
	return Mark(before) + " → " + Mark(after)
}

// Window writes the bounds of what is read; an empty one is open.
func Window(from, to engine.Watermark) string {
	switch {
	case from == "" && to == "":
		return "everything"
	case from == "":
		return "up to " + Mark(to)
	case to == "":
		return "from " + Mark(from)
	}
	return Mark(from) + " to " + Mark(to)
}

// Spark draws one bar for each value. Zero is a dot, so that it differs from a little.
func Spark(values []int64) string {
	if len(values) == 0 {
		return ""
	}
	bars, top := []rune("▁▂▃▄▅▆▇█"), slices.Max(values)
	var b strings.Builder
	for _, v := range values {
		if v <= 0 {
			b.WriteRune('·')
			continue
		}
		b.WriteRune(bars[(v*int64(len(bars))-1)/top])
	}
	return b.String()
}
