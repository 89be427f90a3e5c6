package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"tidemark/engine/internal/db"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
	mark "tidemark/engine/internal/watermark"
)

// This file resolves a table's configuration against the source's catalog.

// The look-back of a table that names none.
const (
	defaultLookback    = 5 * time.Minute
	defaultLookbackIDs = 1000
)

func (s *session) resolve(ctx context.Context, source schema.Table) error {
	if !source.Exists {
		return s.gone(s.table.Source, "source", noSuchSource(ctx, s.source, s.table.Source, source.Name))
	}
	if s.source == s.target && source.Name == s.targetTable.Name {
		return misuse("the source and the target of %s are both %s", s.table.Name, source.Name).in("target").hint("Name another table as the target.")
	}
	s.job = &sqlgen.Job{
		Source: s.source.dialect, Target: s.target.dialect, SourceTable: source, TargetTable: s.targetTable,
		Remote: s.source != s.target, Where: userSQL(s.table.Where),
	}
	for _, step := range []func(context.Context) error{s.listFields, s.typeExpressions, s.findKey, s.findMark, s.fitTarget} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	s.checkDrift()
	return nil
}

func userSQL(sql string) string {
	if sql == "" {
		return ""
	}
	return sqlgen.User(sql)
}

// gone reports something that the source lacks: a wrong configuration, unless it loaded before.
func (s *session) gone(name, field string, problem *Error) *Error {
	if last := s.lastDefinition(); last != nil && last.mentions(name) {
		problem.Message += ", though it was there at the last run"
		return problem
	}
	return problem.because(ErrConfig).in(field)
}

// noSuchSource reports a source as it was written, which the catalog would have named so.
func noSuchSource(ctx context.Context, l *link, written string, name schema.Name) *Error {
	relations, _ := l.Relations(ctx) // They only improve the hint.
	names := sqlgen.Each(slices.DeleteFunc(relations, isLedgerTable), func(n schema.Name) string {
		if parsed(written).Schema == "" && n.Schema == name.Schema {
			n.Schema = ""
		}
		return n.String()
	})
	return failure("the source %s does not exist in %s, or this login cannot see it", written, l.pool.connector.Location()).
		hint("%s", choices(written, names, "Correct `source`, and `from` if the table is in another database."))
}

func (s *session) missingColumn(name, field string) *Error {
	source := s.job.SourceTable
	return s.gone(name, field, failure("the source %s has no column %s", s.table.Source, name).
		hint("%s", choices(name, source.ColumnNames(), "Correct `"+field+"`.")))
}

func (s *session) sourceField(name string, c schema.Column) sqlgen.Field {
	return sqlgen.Field{Name: name, Column: c.Name, Expr: s.job.Source.Quote(c.Name), Origin: c.Type, Nullable: c.Nullable}
}

func (s *session) listFields(context.Context) error {
	job := s.job
	if len(s.table.Columns) == 0 {
		for _, column := range job.SourceTable.Columns {
			job.Fields = append(job.Fields, s.sourceField(column.Name, column))
		}
	}
	for _, entry := range s.table.Columns {
		name := schema.Unquote(entry.Name)
		if entry.Expr != "" {
			job.Fields = append(job.Fields, sqlgen.Field{Name: name, Expr: sqlgen.User(entry.Expr), Nullable: true})
			continue
		}
		column, found := job.SourceTable.Column(cmp.Or(entry.From, entry.Name))
		if !found {
			return s.missingColumn(cmp.Or(entry.From, entry.Name), "columns")
		}
		if entry.From == "" {
			name = column.Name
		}
		job.Fields = append(job.Fields, s.sourceField(name, column))
	}
	deletes := s.table.Deletes
	if deletes.TargetFlag == "" {
		job.RemoveWhen = userSQL(deletes.When)
		return nil
	}
	condition := cmp.Or(userSQL(deletes.When), "1 = 0")
	boolean, _ := job.Source.Map(schema.Type{Kind: schema.Bool})
	flag := sqlgen.Field{Name: schema.Unquote(deletes.TargetFlag), Flag: condition, Expr: sqlgen.BoolOf(job.Source, condition), Origin: boolean}
	if i := s.fieldNamed(deletes.TargetFlag); i >= 0 {
		job.Fields = slices.Delete(job.Fields, i, i+1)
	}
	job.Fields = append(job.Fields, flag)
	return nil
}

// fieldNamed finds a field by its own name, or -1.
func (s *session) fieldNamed(name string) int {
	return schema.Find(s.job.Fields, name, func(f sqlgen.Field) string { return f.Name })
}

// typeExpressions asks the source for the types of the user's expressions, which also checks all
// the user's SQL before anything is written.
func (s *session) typeExpressions(ctx context.Context) error {
	job := s.job
	columns := []string{"1 AS tidemark_probe"}
	var computed []*sqlgen.Field
	for i := range job.Fields {
		if f := &job.Fields[i]; f.Column == "" && f.Flag == "" {
			columns, computed = append(columns, f.Expr+" AS "+job.Source.Quote(f.Name)), append(computed, f)
		}
	}
	if len(computed) == 0 && job.Where == "" && s.table.Deletes.When == "" {
		return nil
	}
	query := sqlgen.Select(columns, job.SourceName(), job.Where, userSQL(s.table.Deletes.When))
	types, err := s.source.ResultTypes(ctx, sqlgen.Bindings{}.Inline(job.Source, query))
	if db.Is(err, db.Invalid) || db.Is(err, db.Failure) {
		return s.gone(s.table.ownSQL(), s.sqlField(), failure("the source refuses the SQL of %s: %v", s.table.Name, err).
			hint("Check `where`, `expr` and `deletes.when`. They run on the source, in its dialect."))
	}
	if err != nil {
		return err
	}
	for i, f := range computed {
		f.Origin = types[i+1]
	}
	return nil
}

// sqlField is the key that holds the user's SQL, if only one does.
func (s *session) sqlField() string {
	switch strings.TrimSpace(s.table.ownSQL()) {
	case strings.TrimSpace(s.table.Where):
		return "where"
	case strings.TrimSpace(s.table.Deletes.When):
		return "deletes"
	}
	if s.table.Where+s.table.Deletes.When == "" {
		return "columns"
	}
	return ""
}

func (s *session) findKey(context.Context) error {
	var columns []string
	for position, name := range s.table.Key {
		i := s.fieldNamed(name)
		if i < 0 {
			i = schema.Find(s.job.Fields, name, func(f sqlgen.Field) string { return f.Column })
		}
		if _, inSource := s.job.SourceTable.Column(name); i < 0 && !inSource {
			return s.missingColumn(name, "key")
		}
		if i < 0 || s.job.Fields[i].Flag != "" {
			return misuse("the key column %s is not among the loaded columns", name).in("key").hint("Add it to `columns`.")
		}
		s.job.Fields[i].Key, s.job.Fields[i].KeyPosition = true, position
		if column := s.job.Fields[i].Column; column != "" {
			columns = append(columns, column)
		}
	}
	s.job.UniqueKey = s.job.SourceTable.UniqueOn(columns)
	return nil
}

func (s *session) findMark(ctx context.Context) (err error) {
	job, name := s.job, s.table.Watermark
	if i := s.fieldNamed(name); i >= 0 {
		job.Mark = job.Fields[i]
	} else if column, found := job.SourceTable.Column(name); found {
		job.Mark = s.sourceField(column.Name, column)
	} else {
		return s.missingColumn(name, "watermark")
	}
	job.Mark.Key = false
	if s.table.Lookback != "" {
		s.lookback, _ = mark.ParseSpan(s.table.Lookback)
	}
	if job.Mark.Origin, err = s.markType(ctx); err != nil {
		return err
	}
	t := job.Mark.Origin
	s.axis = mark.Axis{Type: t}
	if s.table.Timezone != "" {
		s.axis.Zone, _ = time.LoadLocation(s.table.Timezone)
	}
	if t.Kind == schema.Decimal || t.Kind == schema.RowVersion {
		t = schema.Type{Kind: schema.Int, Bits: 64}
	}
	job.Mark.Type, _ = job.Target.Map(t)
	if err := s.lookback.Suits(s.axis); err != nil {
		return misuse("`lookback` of %s: %v", s.table.Name, err).in("lookback").hint("The watermark column is %s.", job.Mark.Name)
	}
	if s.table.Lookback == "" && job.Mark.Origin.Kind != schema.RowVersion {
		s.lookback = mark.Span{Duration: defaultLookback, IDs: defaultLookbackIDs}
	}
	return nil
}

// markType is the watermark column's type, if that can be one.
func (s *session) markType(ctx context.Context) (schema.Type, error) {
	f := s.job.Mark
	t := f.Origin
	if t.TextDate {
		// The declared type promises nothing, so the data decides.
		sample, err := s.sample(ctx, f)
		if err != nil {
			return t, err
		}
		switch sample.(type) {
		case int64:
			t.Kind, t.Bits, t.TextDate = schema.Int, 64, false
		case string:
			t.Kind, t.Scale = schema.Timestamp, 9
		case nil:
			if t.Kind, t.Scale = schema.Timestamp, 9; s.lookback.IDs > 0 {
				t.Kind, t.Bits, t.TextDate = schema.Int, 64, false
			}
		default:
			t.Kind = schema.Other
		}
	}
	switch {
	case t.Kind == schema.RowVersion && s.job.SourceTable.Name.Database != "":
		return t, misuse("the rowversion %s is in another database, whose open transactions this connection cannot see", f.Name).
			in("watermark").hint("List that database under `sources`, and name it in `from`.")
	case t.Kind.Dated(), t.Kind == schema.Int, t.Kind == schema.RowVersion, t.Kind == schema.Decimal && t.Precision > 0 && t.Scale == 0:
		return t, nil
	default:
		return t, misuse("the watermark column %s is of type %s, and holds no dates, times or whole numbers", f.Name, cmp.Or(t.Native, "any")).
			in("watermark").hint("Choose another column, or convert this one with an `expr` under `columns` and name that entry.")
	}
}

// sample reads one of a field's values, or nil if it has none.
func (s *session) sample(ctx context.Context, f sqlgen.Field) (any, error) {
	row, err := s.source.first(ctx, nil, sqlgen.Sample(s.job.Source, s.job.SourceTable.Name, f.Expr))
	if row == nil {
		return nil, err
	}
	return row[0], nil
}
