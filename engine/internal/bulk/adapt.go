package bulk

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"tidemark/engine/internal/adapt"
	"tidemark/engine/internal/db"
	"tidemark/engine/internal/mapping"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/watermark"
)

// ErrOverflow is the cause of an error about a value that the target's database cannot hold unchanged.
var ErrOverflow = errors.New("a value does not fit")

func overflow(f mapping.Field, key string, cell any) error {
	err := problem.Failure("the row with %s has %s", key, unfit(f, cell)).Because(ErrOverflow).
		Advise("Correct the row, or convert the column with `{name: %s, expr: ...}` under `columns`. If that gives it another type, change the target's column too.", f.Name)
	err.BlamesRows = !f.Key
	return err
}

func unfit(f mapping.Field, cell any) string {
	return fmt.Sprintf("a value of %s that does not fit %s: %+.60q", f.Name, f.Type.Native, db.Text(cell))
}

// Adapt returns a copy of a source's row as a db.RowSource must yield it. If the last field is a
// mapping.UnfitColumn, a cell outside the key that does not fit becomes NULL, and is described there.
func Adapt(fields []mapping.Field, cells []any) ([]any, error) {
	row := make([]any, len(cells))
	for i, cell := range cells {
		if cell == nil {
			continue
		}
		var fits bool
		f := &fields[i]
		if f.Approximate && f.Type.Kind.Dated() {
			row[i] = approximate(f.Type, cell)
		} else if row[i], fits = adapt.Cell(&f.Type, cell, f.Cut); !fits {
			last := len(fields) - 1
			if f.Key || fields[last].Name != mapping.UnfitColumn {
				return nil, overflow(fields[i], keyText(fields, cells), cell)
			}
			row[i], row[last] = nil, unfit(*f, cell)
		}
	}
	return row, nil
}

func keyText(fields []mapping.Field, cells []any) string {
	var parts []string
	keyless := !slices.ContainsFunc(fields, func(f mapping.Field) bool { return f.Key })
	for i, f := range fields {
		if f.Key || keyless && i < mapping.NamingFields {
			parts = append(parts, f.Name+" = "+db.Text(cells[i]))
		}
	}
	return strings.Join(parts, ", ")
}

// approximate gives NULL for what is no date, which then sorts as undated.
func approximate(t schema.Type, cell any) any {
	moment, ok := watermark.ParseMoment(db.Text(cell))
	if !ok {
		return nil
	}
	if t.TextDate {
		axis := watermark.Axis{Type: t}
		value, _ := axis.Parse(db.Text(cell))
		return axis.Text(value)
	}
	return watermark.Truncate(moment.Time.UTC(), t.Scale)
}
