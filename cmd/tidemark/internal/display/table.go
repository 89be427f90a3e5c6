package display

import (
	"fmt"
	"io"
	"strings"

	"github.com/rivo/uniseg"

	"tidemark/engine/human"
)

// Column is a heading of a Table.
type Column struct {
	Title string
	Right bool
}

// Left makes columns that are aligned left.
func Left(titles ...string) []Column { return aligned(titles, false) }

// Right makes columns that are aligned right, for numbers.
func Right(titles ...string) []Column { return aligned(titles, true) }

func aligned(titles []string, right bool) []Column {
	columns := make([]Column, len(titles))
	for i, title := range titles {
		columns[i] = Column{title, right}
	}
	return columns
}

// Table writes rows under their headings. Unlike text/tabwriter, it measures in terminal cells.
func Table(w io.Writer, columns []Column, rows [][]string) {
	lines := [][]string{make([]string, len(columns))}
	for i, column := range columns {
		lines[0][i] = column.Title
	}
	lines = append(lines, rows...)

	widths := make([]int, len(columns))
	for _, cells := range lines {
		for i, cell := range cells {
			widths[i] = max(widths[i], uniseg.StringWidth(human.Escape(cell)))
		}
	}
	for _, cells := range lines {
		padded := make([]string, len(cells))
		for i, cell := range cells {
			cell = human.Escape(cell)
			padding := strings.Repeat(" ", widths[i]-uniseg.StringWidth(cell))
			if padded[i] = cell + padding; columns[i].Right {
				padded[i] = padding + cell
			}
		}
		fmt.Fprintln(w, strings.TrimRight(strings.Join(padded, "  "), " "))
	}
}
