// Package widget holds the parts that panes and dialogs are drawn from. A drawing is a slice of
// styled lines.
package widget

import (
	"github.com/charmbracelet/x/ansi"

	"tidemark/ui/internal/text"
	"tidemark/ui/internal/theme"
)

// What a Panel's border and padding take from its size.
const (
	PanelSides = 4
	PanelEnds  = 2
)

// Panel is a box with a title.
type Panel struct {
	Title string
	// Aside follows the title, and Foot sits in the bottom border.
	Aside, Foot string
	Lines       []string
	// Width is the room for Lines that a dialog asks for.
	Width int
	// Danger draws the border of a destructive dialog.
	Danger bool
}

type border struct{ topLeft, topRight, bottomLeft, bottomRight, across, down string }

// The focus has a border of another shape, because NO_COLOR leaves nothing else to tell it by.
var (
	light = border{"╭", "╮", "╰", "╯", "─", "│"}
	heavy = border{"┏", "┓", "┗", "┛", "━", "┃"}
)

// Draw returns exactly height lines of width cells.
func (p Panel) Draw(width, height int, focused bool) []string {
	if width < PanelSides || height < PanelEnds {
		return Blank(width, height)
	}
	b, ink, titleInk := light, theme.Dim, theme.Strong
	if focused {
		b, ink = heavy, theme.Accent
		if p.Danger {
			ink = theme.Bad
		}
		titleInk = ink.Bold()
	}

	title := " " + titleInk.Paint(p.Title) + " "
	if p.Aside != "" {
		title += theme.Dim.Paint("· "+p.Aside) + " "
	}
	title = text.Cut(title, width-3)
	lines := make([]string, 0, height)
	lines = append(lines, ink.Paint(b.topLeft)+title+ink.Paint(text.Repeat(b.across, width-2-text.Width(title))+b.topRight))

	side := ink.Paint(b.down)
	for i := range height - PanelEnds {
		line := ""
		if i < len(p.Lines) {
			line = p.Lines[i]
		}
		lines = append(lines, side+" "+text.Fit(line, width-PanelSides)+" "+side)
	}

	foot := ""
	if p.Foot != "" {
		foot = text.Cut(" "+theme.Plain.Paint(p.Foot)+" ", width-3)
	}
	rule := b.bottomLeft + text.Repeat(b.across, width-3-text.Width(foot))
	return append(lines, ink.Paint(rule)+foot+ink.Paint(b.across+b.bottomRight))
}

// Blank returns an empty drawing.
func Blank(width, height int) []string {
	lines := make([]string, max(height, 0))
	for i := range lines {
		lines[i] = text.Spaces(width)
	}
	return lines
}

// Overlay dims a drawing of the given width, and puts box over its middle.
func Overlay(under, box []string, width int) []string {
	top := (len(under) - len(box)) / 3
	lines := make([]string, len(under))
	for i, line := range under {
		line = ansi.Strip(line)
		if i < top || i >= top+len(box) {
			lines[i] = theme.Dim.Paint(line)
			continue
		}
		boxWidth := text.Width(box[i-top])
		left := (width - boxWidth) / 2
		right := width - left - boxWidth
		tail := ansi.TruncateLeft(line, left+boxWidth, "")
		if text.Width(tail) > right { // the edge fell inside a wide character
			tail = " " + ansi.TruncateLeft(line, left+boxWidth+1, "")
		}
		lines[i] = theme.Dim.Paint(text.Fit(ansi.Truncate(line, left, ""), left)) + box[i-top] + theme.Dim.Paint(tail)
	}
	return lines
}

// Row draws a line of a list behind its cursor mark.
func Row(line string, width int, selected, focused bool) string {
	switch {
	case !selected:
		return "  " + line
	case focused:
		return theme.Selected.Paint(text.Fit("> "+ansi.Strip(line), width))
	}
	return theme.Accent.Bold().Paint(">") + " " + line
}

// ProgressBar draws how much of a whole is done.
func ProgressBar(part, whole int64, width int) string {
	filled := 0
	if whole > 0 {
		filled = int(min(part, whole) * int64(width) / whole)
	}
	return theme.Accent.Paint(text.Repeat("━", filled)) + theme.Dim.Paint(text.Repeat("─", width-filled))
}
