package engine

import (
	"context"
	"slices"
	"strings"

	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
)

// This file fits the loaded columns to the target's, or designs a target that is missing.

func (s *session) fitTarget(ctx context.Context) error {
	job := s.job
	var fitted []sqlgen.Field
	for _, f := range job.Fields {
		if strings.HasPrefix(strings.ToLower(f.Name), "tidemark_") {
			return misuse("the column %s has a name that Tidemark uses for its own", f.Name).in("columns").
				hint("Load it under another name, with `{name: ..., from: %s}` under `columns`.", f.Name)
		}
		column, found := s.targetTable.Column(f.Name)
		if s.targetTable.Exists {
			loaded, err := s.admit(&f, column, found)
			if err != nil {
				return err
			}
			if !loaded {
				continue
			}
		}
		if err := s.fit(ctx, &f, column, found); err != nil {
			return err
		}
		fitted = append(fitted, f)
	}
	job.Fields = fitted
	if !s.targetTable.Exists {
		job.TargetTable.Columns = job.TargetColumns()
		if !job.Target.Traits().Warehouse {
			job.TargetTable.Indexes = []schema.Index{{Columns: job.KeyNames(), Unique: true, Primary: true}}
		}
	}
	return nil
}

// admit decides whether a field is loaded into a target that exists.
func (s *session) admit(f *sqlgen.Field, column schema.Column, found bool) (bool, error) {
	target, policy := s.targetTable.Name, s.table.OnNewColumn
	switch {
	case f.Key && (!found || column.Generated):
		return false, s.gone(f.Name, "key", failure("the target %s has no column %s that can take the key", target, f.Name).
			hint("%s", choices(f.Name, s.targetTable.ColumnNames(), "Add the column, or map the key under `columns`.")))
	case found:
		return !column.Generated, nil
	case f.Flag != "":
		f.Added = true
	case policy == AddNewColumn:
		f.Added = true
		s.warn(HazardChanged, "The new column %s is added to %s. Older rows get NULL there until a backfill: `tidemark reset %s --full`.", f.Name, target, s.table.Name)
	case len(s.table.Columns) > 0 || s.lastDefinition().loaded(f.Name):
		return false, s.gone(f.Name, "columns", failure("the target %s has no column %s", target, f.Name).
			hint("Add it there, set `on_new_column: add`, or leave it out of `columns`."))
	case policy == FailOnNewColumn:
		s.refuse(failure("the source has a new column, %s, that the target %s lacks", f.Name, target).
			hint("Add it to the target, set `on_new_column: add`, or list the wanted `columns`."))
	default:
		s.warn(HazardChanged, "The source column %s is not loaded, because %s lacks it. `on_new_column: add` would add it.", f.Name, target)
	}
	return f.Added, nil
}

// fit gives a field its staged type and its target column.
func (s *session) fit(ctx context.Context, f *sqlgen.Field, column schema.Column, found bool) error {
	job, strict := s.job, !f.Origin.CaseInsensitive
	if job.Remote {
		if err := s.makePortable(ctx, f); err != nil {
			return err
		}
	}
	mapped, ok := job.Target.Map(f.Origin)
	if !ok && found && f.Origin.Kind == schema.Decimal {
		// Its digits can travel as text, and be checked against the column that the user chose.
		mapped, ok = job.Target.Map(schema.Type{Kind: schema.Text})
	}
	if !ok || job.Remote && f.Origin.Local {
		return s.unmappable(*f)
	}
	designed := mapped
	if f.Key {
		designed = job.Target.KeyType(mapped, len(s.table.Key), strict)
	}
	if !found {
		column = schema.Column{Name: f.Name, Type: designed, Nullable: !f.Key}
	}
	if f.Flag != "" && !slices.Contains([]schema.Kind{schema.Bool, schema.Int, schema.Decimal, schema.Any}, column.Type.Kind) {
		return misuse("`target_flag` %s is of type %s", column.Name, column.Type.Native).in("deletes").hint("Use a boolean, bit or integer column.")
	}
	f.Name, f.Target, f.Type = column.Name, column, mapped
	if job.Remote {
		f.Type = job.Target.Landing(mapped)
	}
	f.Lossy = job.Target.Overflow("v", mapped, column.Type) != ""
	rounded := job.Remote && mapped.Kind.Temporal() && mapped.Scale < f.Origin.Scale
	// A length that only the key's index imposes is checked, but is nothing to warn of on every run.
	if rounded || f.Lossy && (designed.Native == mapped.Native || designed.Native != column.Type.Native) {
		s.warn(HazardNarrowing, "The column %s narrows from %s to %s. A value that does not fit stops the run.", f.Name, f.Origin.Native, column.Type.Native)
	}
	return nil
}

func (s *session) makePortable(ctx context.Context, f *sqlgen.Field) error {
	f.Expr, f.Origin = s.job.Source.Portable(f.Expr, f.Origin)
	if _, mappable := s.job.Target.Map(f.Origin); mappable || f.Origin.Kind != schema.Any {
		return nil
	}
	sample, err := s.sample(ctx, *f)
	switch f.Origin.Kind = schema.Text; sample.(type) {
	case int64:
		f.Origin.Kind, f.Origin.Bits = schema.Int, 64
	case float64:
		f.Origin.Kind, f.Origin.Bits = schema.Float, 64
	case []byte:
		f.Origin.Kind = schema.Binary
	}
	return err
}

func (s *session) unmappable(f sqlgen.Field) error {
	conversion := s.job.Source.AsText(f.Expr, f.Origin)
	if f.Origin.Kind == schema.Decimal {
		conversion = sqlgen.Cast(f.Expr, "decimal(38,10)")
	}
	return misuse("the column %s is of type %s, which has no faithful counterpart in the target's database", f.Name, f.Origin.Native).in("columns").
		hint("Leave it out of `columns`, or convert it there: {name: %s, expr: '%s'}", f.Name, sqlgen.Bindings{}.Inline(s.job.Source, conversion))
}
