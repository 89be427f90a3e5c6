package engine

import (
	"context"

	"tidemark/engine/internal/inspect"
	"tidemark/engine/internal/register"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/state"
)

// Relations lists the tables and views of a source, or of the profile's own database if from is empty.
func (e *Engine) Relations(ctx context.Context, from string) ([]string, error) {
	relations, err := inspect.Relations(ctx, e.registry, from)
	return convert(relations, schema.Relation.String), e.explain(err)
}

// Suggestion is what the catalog tells about a table that is not registered yet.
type Suggestion struct {
	Columns []ColumnInfo
	// Key is the primary key or a unique index; empty if there is none.
	Key []string
	// Watermarks are the columns that could be the watermark, the likeliest first.
	Watermarks []string
	// Evident is the column that evidently tracks modification, or is empty.
	Evident string
	// Mode is safe without a person's word, so it is ModeWatermark only with an Evident column. Why gives the reasons.
	Mode Mode
	Why  string
	// IncreasingID is a column that would show new rows but no updates, or is empty.
	IncreasingID string
}

// ColumnInfo is a column's name and its type in the database's own words.
type ColumnInfo struct{ Name, Type string }

// Suggest proposes a mode, a key and a watermark column for a source table.
func (e *Engine) Suggest(ctx context.Context, from, source string) (Suggestion, error) {
	return e.suggestion(register.Suggest(ctx, e.registry, from, source))
}

// SuggestFor is Suggest for a table's Source, or for its Query.
func (e *Engine) SuggestFor(ctx context.Context, t Table) (Suggestion, error) {
	if t.Query == "" {
		return e.Suggest(ctx, t.From, t.Source)
	}
	return e.suggestion(register.SuggestQuery(ctx, e.registry, t.From, t.Query))
}

func (e *Engine) suggestion(s register.Suggestion, err error) (Suggestion, error) {
	columns := convert(s.Columns, func(c schema.Column) ColumnInfo { return ColumnInfo{Name: c.Name, Type: c.Type.Native} })
	return Suggestion{Columns: columns, Key: s.Key, Watermarks: s.Watermarks, Evident: s.Evident, Mode: Mode(s.Mode), Why: s.Why, IncreasingID: s.IncreasingID}, e.explain(err)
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
