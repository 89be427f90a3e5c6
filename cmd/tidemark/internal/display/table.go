package display

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/rivo/uniseg"

	"tidemark/engine/human"
)

// Column is a heading of a Table.
type Column struct {
	Title string
	Right bool
	// Optional columns are left out if no row has a value for them.
	Optional bool
}

// Optional makes columns that are aligned left, and shown only where they are of use.
func Optional(titles ...string) []Column { return like(Column{Optional: true}, titles) }

// Left makes columns that are aligned left.
func Left(titles ...string) []Column { return like(Column{}, titles) }

// Right makes columns that are aligned right, for numbers.
func Right(titles ...string) []Column { return like(Column{Right: true}, titles) }

func like(model Column, titles []string) []Column {
	columns := make([]Column, len(titles))
	for i, title := range titles {
		columns[i], columns[i].Title = model, title
	}
	return columns
}

// Table writes rows under their headings. Unlike text/tabwriter, it measures in terminal cells.
func Table(w io.Writer, columns []Column, rows [][]string) {
	lines := [][]string{make([]string, len(columns))}
	for i, column := range columns {
		if !column.Optional || slices.ContainsFunc(rows, func(row []string) bool { return row[i] != "" }) {
			lines[0][i] = column.Title
		}
	}
	lines = append(lines, rows...)

	widths := make([]int, len(columns))
	for _, cells := range lines {
		for i, cell := range cells {
			widths[i] = max(widths[i], uniseg.StringWidth(human.Escape(cell)))
		}
	}
	for _, cells := range lines {
		var padded []string
		for i, cell := range cells {
			cell = human.Escape(cell)
			switch padding := strings.Repeat(" ", widths[i]-uniseg.StringWidth(cell)); {
			case columns[i].Optional && widths[i] == 0:
			case columns[i].Right:
				padded = append(padded, padding+cell)
			default:
				padded = append(padded, cell+padding)
			}
		}
		fmt.Fprintln(w, strings.TrimRight(strings.Join(padded, "  "), " "))
	}
}
