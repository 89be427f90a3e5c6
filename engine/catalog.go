package engine

import (
	"cmp"
	"context"
	"regexp"
	"slices"

	"tidemark/engine/internal/db"
	"tidemark/engine/internal/schema"
)

// Server describes a database that answered.
type Server struct {
	// Source is the name of one of the profile's sources, or empty for its own database.
	Source   string
	Driver   Driver
	Version  string
	Warnings []string
}

// Ping connects anew to the profile's database and then to each of its sources.
func (e *Engine) Ping(ctx context.Context) ([]Server, error) {
	var servers []Server
	for _, p := range e.pools() {
		_ = p.drain() // An idle connection proves nothing.
		l, err := e.connect(ctx, p)
		if err != nil {
			return servers, e.explain(err)
		}
		servers = append(servers, Server{Source: p.source.Name, Driver: l.driver(), Version: l.Server().Version, Warnings: l.Server().Warnings})
		l.release()
	}
	return servers, nil
}

// browse runs work on a source, or on the profile's own database if from is empty.
func browse[T any](ctx context.Context, e *Engine, from string, work func(*link) (T, error)) (result T, err error) {
	p, err := e.source(from)
	if err != nil {
		return result, err
	}
	for again := true; again; {
		var l *link
		if l, err = e.connect(ctx, p); err != nil {
			break
		}
		result, err = work(l)
		again = l.reused && db.Is(err, db.Transient)
		l.spoilt = again
		l.release()
	}
	return result, e.explain(err)
}

// Relations lists the tables and views of a source, or of the profile's own database if from is empty.
func (e *Engine) Relations(ctx context.Context, from string) ([]string, error) {
	return browse(ctx, e, from, func(l *link) (names []string, err error) {
		relations, err := l.Relations(ctx)
		for _, name := range slices.DeleteFunc(relations, isLedgerTable) {
			names = append(names, name.String())
		}
		return names, err
	})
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
	name, err := schema.ParseName(source)
	if err != nil {
		return Suggestion{}, misuse("%v", err).in("source").hint("Write schema.table.")
	}
	return browse(ctx, e, from, func(l *link) (Suggestion, error) {
		tables, err := l.Tables(ctx, name)
		if err != nil {
			return Suggestion{}, err
		}
		if !tables[0].Exists {
			return Suggestion{}, noSuchSource(ctx, l, source, tables[0].Name).because(ErrConfig).in("source")
		}
		return suggest(tables[0]), nil
	})
}

func suggest(table schema.Table) Suggestion {
	var s Suggestion
	for _, index := range table.Indexes {
		if index.Primary || index.Unique && s.Key == nil && !slices.Contains(index.Columns, "") {
			s.Key = index.Columns
		}
	}
	for _, c := range table.Columns {
		s.Columns = append(s.Columns, ColumnInfo{Name: c.Name, Type: c.Type.Native})
	}
	rank := func(c schema.Column) int { return watermarkRank(c, s.Key) }
	candidates := slices.DeleteFunc(slices.Clone(table.Columns), func(c schema.Column) bool { return rank(c) == 0 })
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

// ControlRow is a row of an adopted control table.
type ControlRow struct {
	Name      string
	Watermark Watermark
}

// ControlRows lists the adopted control table; nil if the profile has none.
func (e *Engine) ControlRows(ctx context.Context) ([]ControlRow, error) {
	if e.profile.Control == nil {
		return nil, nil
	}
	return browse(ctx, e, "", func(l *link) (found []ControlRow, err error) {
		tables, err := l.Tables(ctx, e.ledgerNames()...)
		if err != nil {
			return nil, err
		}
		ledger, err := e.ledger(l.dialect, tables)
		if err != nil {
			return nil, err
		}
		err = l.each(ctx, nil, ledger.ReadControl(), func(row db.Row) error {
			found = append(found, ControlRow{Name: row.Text(0), Watermark: Watermark(row.Text(1))})
			return nil
		})
		return found, err
	})
}
