// Package text measures, cuts and wraps text in terminal cells, and words numbers and times.
package text

import (
	"strings"

	"github.com/charmbracelet/x/ansi"

	"tidemark/engine/human"
)

// Width counts the cells of s, which may be styled.
func Width(s string) int { return ansi.StringWidth(s) }

// Cut shortens s to at most width cells, and shows that it did.
func Cut(s string, width int) string {
	if width <= 0 {
		return ""
	}
	return ansi.Truncate(s, width, "…")
}

// Head escapes and cuts a value that may be megabytes long, without reading all of it.
func Head(s string, width int) string {
	const bytesPerCell = 16 // room for emoji sequences and combining marks
	if limit := (width + 1) * bytesPerCell; len(s) > limit {
		s = strings.ToValidUTF8(s[:limit], "") + "…"
	}
	return Cut(human.Escape(s), width)
}

// Fit makes s exactly width cells wide.
func Fit(s string, width int) string {
	s, gap := within(s, width)
	return s + gap
}

// FitRight is Fit, aligned to the right.
func FitRight(s string, width int) string {
	s, gap := within(s, width)
	return gap + s
}

func within(s string, width int) (cut, gap string) {
	used := Width(s)
	if used > width {
		s = Cut(s, width)
		used = Width(s)
	}
	return s, Spaces(width - used)
}

// Spread puts left and right at the two ends of a line. Left gives way if both do not fit.
func Spread(left, right string, width int) string {
	right = Cut(right, width)
	return Fit(left, width-Width(right)) + right
}

// Spaces returns n spaces, or none if n is negative.
func Spaces(n int) string { return Repeat(" ", n) }

// Repeat is strings.Repeat for counts that a small window may make negative.
func Repeat(s string, n int) string { return strings.Repeat(s, max(n, 0)) }

// Lines splits s at its line breaks, and escapes each line.
func Lines(s string) []string {
	lines := strings.Split(strings.TrimRight(s, "\r\n"), "\n")
	for i, line := range lines {
		lines[i] = human.Escape(strings.ReplaceAll(strings.TrimSuffix(line, "\r"), "\t", "    "))
	}
	return lines
}

// Wrap escapes s and breaks it into lines of at most width cells.
func Wrap(s string, width int) []string {
	var wrapped []string
	for _, line := range Lines(s) {
		for Width(line) > width {
			head := Prefix(line, width)
			if space := strings.LastIndexByte(line[:min(len(head)+1, len(line))], ' '); space > 0 {
				head = line[:space]
			}
			wrapped = append(wrapped, head)
			line = strings.TrimPrefix(line[len(head):], " ")
		}
		wrapped = append(wrapped, line)
	}
	return wrapped
}

// Prefix returns as much of escaped text as fits in width cells, and at least one character.
func Prefix(s string, width int) string {
	end := 0
	for end < len(s) {
		cluster, cells := ansi.FirstGraphemeCluster(s[end:], ansi.GraphemeWidth)
		if width -= cells; width < 0 && end > 0 {
			break
		}
		end += len(cluster)
	}
	return s[:end]
}

// Break cuts escaped text into pieces of at most width cells, keeping every space.
func Break(s string, width int) []string {
	var pieces []string
	for {
		head := Prefix(s, width)
		pieces = append(pieces, head)
		if s = s[len(head):]; s == "" {
			return pieces
		}
	}
}
