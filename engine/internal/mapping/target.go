package mapping

import (
	"context"
	"slices"
	"strings"

	"tidemark/engine/human"
	"tidemark/engine/internal/config"
	"tidemark/engine/internal/conn"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
)

// targetResolver fits the fields to the target's columns, or designs a target that is missing.
type targetResolver struct {
	*Mapping
	source *conn.Reader
	last   LastLoad
	found  problem.Assessment
}

func (r *targetResolver) resolve(ctx context.Context) error {
	var fitted []Field
	for _, f := range r.Fields {
		if strings.HasPrefix(strings.ToLower(f.Name), "tidemark_") {
			return problem.Misuse("the column %s has a name that Tidemark uses for its own", f.Name).In("columns").
				Advise("Load it under another name, with `{name: ..., from: %s}` under `columns`.", f.Name)
		}
		column, found := r.TargetTable.Column(f.Name)
		if r.TargetTable.Exists {
			loaded, err := r.admit(&f, column, found)
			if err != nil {
				return err
			}
			if !loaded {
				continue
			}
		}
		if err := r.fit(ctx, &f, column, found); err != nil {
			return err
		}
		fitted = append(fitted, f)
	}
	r.Fields = fitted
	if !r.TargetTable.Exists {
		r.TargetTable.Columns = r.TargetColumns()
		if !r.Target.Traits().Warehouse {
			r.TargetTable.Indexes = []schema.Index{{Columns: r.KeyNames(), Unique: true, Primary: true}}
		}
	}
	return nil
}

// admit decides whether a field is loaded into a target that exists.
func (r *targetResolver) admit(f *Field, column schema.Column, found bool) (bool, error) {
	target, policy := r.TargetTable.Name, r.Config.OnNewColumn
	switch {
	case f.Key && (!found || column.Generated):
		return false, r.last.blame(f.Name, "key", problem.Failure("the target %s has no column %s that can take the key", target, f.Name).
			Advise("%s", human.Suggest(f.Name, r.TargetTable.ColumnNames(), "Add the column, or map the key under `columns`.")))
	case found:
		return !column.Generated, nil
	case f.Flag != "":
		f.Added = true
	case policy == config.AddNewColumn:
		f.Added = true
		r.found.Hazards.Add(problem.Changed, "The new column %s is added to %s. Older rows get NULL there until a backfill: %s.",
			f.Name, target, problem.ResetFull.For(r.Config.Name))
	case len(r.Config.Columns) > 0 || r.last.loaded(f.Name):
		return false, r.last.blame(f.Name, "columns", problem.Failure("the target %s has no column %s", target, f.Name).
			Advise("Add it there, set `on_new_column: add`, or leave it out of `columns`."))
	case policy == config.FailOnNewColumn:
		r.found.Refuse(problem.Failure("the source has a new column, %s, that the target %s lacks", f.Name, target).
			Advise("Add it to the target, set `on_new_column: add`, or list the wanted `columns`."))
	default:
		r.found.Hazards.Add(problem.Changed, "The source column %s is not loaded, because %s lacks it. `on_new_column: add` would add it.", f.Name, target)
	}
	return f.Added, nil
}

// fit gives a field its staged type and its target column.
func (r *targetResolver) fit(ctx context.Context, f *Field, column schema.Column, found bool) error {
	strict := !f.Origin.CaseInsensitive
	if r.Remote {
		if err := r.makePortable(ctx, f); err != nil {
			return err
		}
	}
	mapped, ok := r.Target.Map(f.Origin)
	if !ok && found && f.Origin.Kind == schema.Decimal {
		// Its digits can travel as text, and be checked against the column that the user chose.
		mapped, ok = r.Target.Map(schema.Type{Kind: schema.Text})
	}
	if !ok || r.Remote && f.Origin.Local {
		return r.unmappable(*f)
	}
	designed := mapped
	if f.Key {
		designed = r.Target.KeyType(mapped, len(r.Config.Key), strict)
	}
	if !found {
		column = schema.Column{Name: f.Name, Type: designed, Nullable: !f.Key}
	}
	if f.Flag != "" && !slices.Contains([]schema.Kind{schema.Bool, schema.Int, schema.Decimal, schema.Any}, column.Type.Kind) {
		return problem.Misuse("`target_flag` %s is of type %s", column.Name, column.Type.Native).In("deletes").Advise("Use a boolean, bit or integer column.")
	}
	f.Name, f.Target, f.Type = column.Name, column, mapped
	if r.Remote {
		f.Type = r.Target.Landing(mapped)
	}
	f.Lossy = r.Target.Overflow("v", mapped, column.Type) != ""
	rounded := r.Remote && mapped.Kind.Temporal() && mapped.Scale < f.Origin.Scale
	// A length that only the key's index imposes is checked, but is nothing to warn of on every run.
	if rounded || f.Lossy && (designed.Native == mapped.Native || designed.Native != column.Type.Native) {
		r.found.Hazards.Add(problem.Narrowing, "The column %s narrows from %s to %s. A value that does not fit stops the run.",
			f.Name, f.Origin.Native, column.Type.Native)
	}
	return nil
}

// makePortable gives a field a type that can leave its database. A column without a type takes
// that of its first value.
func (r *targetResolver) makePortable(ctx context.Context, f *Field) error {
	f.Expr, f.Origin = r.Source.Portable(f.Expr, f.Origin)
	if _, mappable := r.Target.Map(f.Origin); mappable || f.Origin.Kind != schema.Any {
		return nil
	}
	sample, err := Sample(ctx, r.source, r.Mapping, *f)
	switch sample.(type) {
	case int64:
		f.Origin.Kind, f.Origin.Bits = schema.Int, 64
	case float64:
		f.Origin.Kind, f.Origin.Bits = schema.Float, 64
	case []byte:
		f.Origin.Kind = schema.Binary
	default:
		f.Origin.Kind = schema.Text
	}
	return err
}

func (r *targetResolver) unmappable(f Field) error {
	conversion := r.Source.AsText(f.Expr, f.Origin)
	if f.Origin.Kind == schema.Decimal {
		conversion = sqlgen.Cast(f.Expr, "decimal(38,10)")
	}
	return problem.Misuse("the column %s is of type %s, which has no faithful counterpart in the target's database", f.Name, f.Origin.Native).In("columns").
		Advise("Leave it out of `columns`, or convert it there: {name: %s, expr: '%s'}", f.Name, sqlgen.Plain(conversion))
}
