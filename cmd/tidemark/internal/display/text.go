// Package display formats values, tables and progress for people.
package display

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/rivo/uniseg"
)

// Line spells out whatever a terminal would obey, so that data cannot move the cursor or forge a log line.
func Line(text string) string { return escape(text, "") }

// Block is Line for text whose line breaks and tabs are meant.
func Block(text string) string { return escape(text, "\n\t") }

func escape(text, keep string) string {
	var safe strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		invalid := r == utf8.RuneError && size == 1
		if invalid || unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) && !strings.ContainsRune(keep, r) {
			safe.WriteString(strings.Trim(strconv.QuoteToASCII(text[:size]), `"`))
		} else {
			safe.WriteString(text[:size])
		}
		text = text[size:]
	}
	return safe.String()
}

// Indent puts prefix before each line of a Block.
func Indent(prefix, text string) string {
	return prefix + strings.ReplaceAll(Block(strings.TrimRight(text, "\n")), "\n", "\n"+prefix)
}

// Shorten cuts a Line to a number of terminal cells, and marks the cut.
func Shorten(text string, cells int) string {
	text = Line(text)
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

// Count is a number with its noun, as in "1 row" and "2 rows".
func Count(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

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
