package engine

import (
	"context"

	"tidemark/engine/internal/inspect"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/state"
)

// Relations lists the tables and views of a source, or of the profile's own database if from is empty.
func (e *Engine) Relations(ctx context.Context, from string) ([]string, error) {
	names, err := inspect.Relations(ctx, e.registry, from)
	return names, e.explain(err)
}

// Suggestion is what the catalog tells about a table that is not registered yet.
type Suggestion struct {
	Columns []ColumnInfo
	// Key is the primary key or a unique index; empty if there is none.
	Key []string
	// Watermarks are the columns that could be the watermark, the likeliest first.
	Watermarks []string
}

// ColumnInfo is a column's name and its type in the database's own words.
type ColumnInfo struct{ Name, Type string }

// Suggest proposes a key and a watermark column for a source table.
func (e *Engine) Suggest(ctx context.Context, from, source string) (Suggestion, error) {
	s, err := inspect.Suggest(ctx, e.registry, from, source)
	columns := convert(s.Columns, func(c schema.Column) ColumnInfo { return ColumnInfo{Name: c.Name, Type: c.Type.Native} })
	return Suggestion{Columns: columns, Key: s.Key, Watermarks: s.Watermarks}, e.explain(err)
}

// ControlRow is a row of an adopted control table.
type ControlRow struct {
	Name      string
	Watermark Watermark
}

// ControlRows lists the adopted control table; nil if the profile has none.
func (e *Engine) ControlRows(ctx context.Context) ([]ControlRow, error) {
	rows, err := inspect.ControlRows(ctx, e.registry)
	return convert(rows, func(r state.ControlRow) ControlRow {
		return ControlRow{Name: r.Name, Watermark: Watermark(r.Watermark)}
	}), e.explain(err)
}
