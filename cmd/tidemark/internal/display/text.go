// Package display formats values, tables and progress for people.
package display

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/rivo/uniseg"

	"tidemark/engine/human"
)

// Block escapes text whose line breaks and tabs are meant.
func Block(text string) string { return human.Escape(text, '\n', '\t') }

// Indent puts prefix before each line of a Block.
func Indent(prefix, text string) string {
	return prefix + strings.ReplaceAll(Block(strings.TrimRight(text, "\n")), "\n", "\n"+prefix)
}

// Shorten escapes text, cuts it to a number of terminal cells, and marks the cut.
func Shorten(text string, cells int) string {
	text = human.Escape(text)
	if uniseg.StringWidth(text) <= cells {
		return text
	}
	clusters, used := uniseg.NewGraphemes(text), 0
	for clusters.Next() {
		if used += clusters.Width(); used >= cells {
			break
		}
	}
	end, _ := clusters.Positions()
	return text[:end] + "…"
}

// Number groups digits in threes.
func Number(n int64) string { return humanize.Comma(n) }

// Duration shows at most two units.
func Duration(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d < 0:
		return "-" + Duration(-max(d, -1<<62))
	case d < time.Second:
		return fmt.Sprintf("%dms", d.Milliseconds())
	case d < time.Minute:
		return strings.TrimSuffix(fmt.Sprintf("%.1f", d.Truncate(100*time.Millisecond).Seconds()), ".0") + "s"
	case d < time.Hour:
		return units(d/time.Minute, "m", d%time.Minute/time.Second, "s")
	case d < day:
		return units(d/time.Hour, "h", d%time.Hour/time.Minute, "m")
	}
	return units(d/day, "d", d%day/time.Hour, "h")
}

func units(large time.Duration, largeUnit string, small time.Duration, smallUnit string) string {
	if small == 0 {
		return fmt.Sprintf("%d%s", large, largeUnit)
	}
	return fmt.Sprintf("%d%s%d%s", large, largeUnit, small, smallUnit)
}
