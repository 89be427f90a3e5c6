package mapping

import (
	"context"
	"strings"

	"tidemark/engine/internal/conn"
	"tidemark/engine/internal/db"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
)

// readResolver finds out what a query of the source will meet: locks, row versions or data masks.
type readResolver struct {
	*Mapping
	source, target *conn.Reader
}

func (r readResolver) resolve(ctx context.Context) (hazards problem.Hazards, err error) {
	source := r.SourceTable
	r.Reads = source.Reads
	// A snapshot has to be allowed in every database that a statement reads, and is refused for a table in memory.
	if r.Reads == schema.Snapshot && (source.InMemory || !r.Remote && r.TargetTable.Reads != schema.Snapshot) {
		r.Reads = schema.Locking
	}
	// The catalog does not say what lies behind a view or a subquery.
	if source.Masks || source.View || r.Config.NamesTables() {
		err = r.probeSource(ctx)
	}
	if db.Is(err, db.Unsupported) && r.Reads == schema.Snapshot {
		r.Reads = schema.Locking
		err = r.probeSource(ctx)
	}
	if err == nil && r.TargetTable.Masks {
		err = r.probeTarget(ctx)
	}
	switch r.Reads {
	case schema.Locking:
		hazards.Note(problem.Data, "%s is read with locks, so the load and those who write there can wait for each other. %s says how to avoid that.",
			source.Name, problem.Doctor.For(r.Config.Name))
	case schema.Dirty:
		hazards.Add(problem.Dirty, "%s is read uncommitted, so a row that is later rolled back can be loaded. %s has the statement that ends this.",
			source.Name, problem.Doctor.For(r.Config.Name))
	}
	return hazards, err
}

func (r readResolver) probeSource(ctx context.Context) error {
	fields := r.Fields
	if r.HasWatermark() && fieldNamed(fields, r.Watermark.Name) < 0 {
		fields = append([]Field{r.Watermark}, fields...)
	}
	if r.RemoveWhen != "" {
		fields = append([]Field{{Name: "deletes.when", Expr: sqlgen.Flag(r.RemoveWhen)}}, fields...)
	}
	names := sqlgen.Each(fields, func(f Field) string { return f.Name })
	return refuseMasked(ctx, r.source, r.SourceTable.Name, names, r.Read(fields), r.InSnapshot)
}

// probeTarget is needed because a mask spreads to the comparison's label, which then says nothing.
func (r readResolver) probeTarget(ctx context.Context) error {
	names := sqlgen.Each(r.FieldsThat(func(f Field) bool { return !f.Added }), func(f Field) string { return f.Name })
	query := sqlgen.Select(sqlgen.Each(names, r.Target.Quote), r.TargetName())
	return refuseMasked(ctx, r.target, r.TargetTable.Name, names, query, func(sql string) string { return sql })
}

// refuseMasked asks the server, which alone knows every grant and everything that a column is computed from.
func refuseMasked(ctx context.Context, c *conn.Reader, table schema.Name, columns []string, query string, isolated func(string) string) error {
	d := c.Dialect
	masks, hasMasks := d.(sqlgen.Masks)
	if !hasMasks {
		return nil
	}
	tests := sqlgen.Each(columns, func(column string) string { return masks.Unmasked("s." + d.Quote(column)) })
	row, err := c.First(ctx, nil, isolated(sqlgen.Select(tests, sqlgen.Nest(d.Page(query, 0, 1))+" AS s")))
	var masked []string
	for i := range min(len(row), len(columns)) {
		if !row.Bool(i) {
			masked = append(masked, columns[i])
		}
	}
	if masked == nil {
		return err
	}
	return problem.Failure("this login sees only a data mask in place of %s of %s", strings.Join(masked, ", "), table).
		Advise("Ask a DBA to GRANT UNMASK to it, or leave those out of `columns`.")
}
