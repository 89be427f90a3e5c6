package inspect

import (
	"cmp"
	"context"
	"regexp"
	"slices"

	"tidemark/engine/internal/config"
	"tidemark/engine/internal/conn"
	"tidemark/engine/internal/mapping"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/state"
	"tidemark/engine/internal/table"
)

// This file holds the questions that come before a table is registered. In each, from names one of
// the profile's sources, or is empty for its own database.

// Relations lists a database's tables and views, apart from Tidemark's own.
func Relations(ctx context.Context, r *table.Registry, from string) ([]string, error) {
	return table.WithConn(ctx, r, from, func(c *conn.Reader) (names []string, err error) {
		relations, err := c.Relations(ctx)
		for _, name := range slices.DeleteFunc(relations, config.IsStateTable) {
			names = append(names, name.String())
		}
		return names, err
	})
}

// ControlRows lists the adopted control table, or nothing if the profile has none.
func ControlRows(ctx context.Context, r *table.Registry) ([]state.ControlRow, error) {
	if r.Profile.Control == nil {
		return nil, nil
	}
	return table.WithConn(ctx, r, "", func(c *conn.Reader) ([]state.ControlRow, error) {
		described, err := c.Tables(ctx, state.Names(r.Profile)...)
		if err != nil {
			return nil, err
		}
		tables, err := state.NewTables(c.Pool.Dialect(c.Driver), r.Profile, described)
		if err != nil {
			return nil, err
		}
		return tables.Control.Rows(ctx, c)
	})
}

// Suggestion is a table's columns, its likely key, and its likely watermark columns from the likeliest.
type Suggestion struct {
	Columns         []schema.Column
	Key, Watermarks []string
}

// Suggest proposes a key and a watermark column for a source table.
func Suggest(ctx context.Context, r *table.Registry, from, source string) (Suggestion, error) {
	name, err := schema.ParseName(source)
	if err != nil {
		return Suggestion{}, problem.Misuse("%v", err).In("source").Advise("Write schema.table.")
	}
	return table.WithConn(ctx, r, from, func(c *conn.Reader) (Suggestion, error) {
		described, err := c.Tables(ctx, name)
		if err != nil {
			return Suggestion{}, err
		}
		if !described[0].Exists {
			return Suggestion{}, mapping.NoSuchSource(ctx, c, source, described[0].Name).Because(problem.ErrConfig).In("source")
		}
		return suggest(described[0]), nil
	})
}

func suggest(t schema.Table) Suggestion {
	s := Suggestion{Columns: t.Columns}
	for _, index := range t.Indexes {
		if index.Primary || index.Unique && s.Key == nil && !slices.Contains(index.Columns, "") {
			s.Key = index.Columns
		}
	}
	rank := func(c schema.Column) int { return watermarkRank(c, s.Key) }
	candidates := slices.DeleteFunc(slices.Clone(t.Columns), func(c schema.Column) bool { return rank(c) == 0 })
	slices.SortStableFunc(candidates, func(a, b schema.Column) int { return cmp.Compare(rank(b), rank(a)) })
	s.Watermarks = schema.Table{Columns: candidates}.ColumnNames()
	return s
}

var (
	namesChange = regexp.MustCompile(`(?i)modif|updat|chang|alter|atualiz|actualiz|edit`)
	namesTime   = regexp.MustCompile(`(?i)dat[ae]|time|creat|_at$|_em$|^ts$`)
)

// watermarkRank is zero for a column that cannot be a watermark.
func watermarkRank(c schema.Column, key []string) int {
	dated := c.Type.Kind.Dated() || c.Type.TextDate && !c.Type.Kind.Numeric() && (namesTime.MatchString(c.Name) || namesChange.MatchString(c.Name))
	switch {
	case c.Type.Kind == schema.RowVersion:
		return 5
	case dated && namesChange.MatchString(c.Name):
		return 4
	case dated:
		return 3
	case c.Type.Kind == schema.Int && (c.Identity || slices.Equal(key, []string{c.Name})):
		return 2
	case c.Type.Kind == schema.Int:
		return 1
	default:
		return 0
	}
}
