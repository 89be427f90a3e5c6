package mapping

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"tidemark/engine/human"
	"tidemark/engine/internal/config"
	"tidemark/engine/internal/conn"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/schema"
)

// targetResolver fits the fields to the target's columns, or designs a target that is missing.
type targetResolver struct {
	*Mapping
	source, target *conn.Reader
	last           LastLoad
	found          problem.Assessment
	// shared says that another table loads the same target.
	shared bool
}

func (r *targetResolver) resolve(ctx context.Context) error {
	if err := r.checkTableNames(); err != nil {
		return err
	}
	if r.TargetTable.InMemory {
		return problem.Misuse("the target %s is a memory-optimized table, which MERGE cannot write to", r.TargetTable.Name).In("target").
			Advise("Name an ordinary table as the target.")
	}
	var admitted []Field
	for _, f := range r.Fields {
		column, found := r.TargetTable.Column(f.Name)
		loaded, err := true, error(nil)
		if r.TargetTable.Exists {
			loaded, err = r.admit(&f, column, found)
		}
		if loaded {
			admitted, err = append(admitted, f), r.checkColumnName(f.Name)
		}
		if err != nil {
			return err
		}
	}
	r.Fields = admitted
	if err := r.fitTypes(ctx); err != nil {
		return err
	}
	if err := r.checkDistinct(); err != nil {
		return err
	}
	keepNotNull(r.Mapping, r.last, r.shared)
	if err := r.fitStamps(); err != nil {
		return err
	}
	r.found.Hazards = append(r.found.Hazards, otherCollations(r.Mapping, r.target.Server().Collation)...)
	if !r.TargetTable.Exists && r.Target.Traits().Distributed && !r.Config.Replaces() {
		hazards, err := distribute(ctx, r.source, r.Mapping)
		if r.found.Hazards = append(r.found.Hazards, hazards...); err != nil {
			return err
		}
	}
	if !r.TargetTable.Exists {
		r.TargetTable.Columns = r.WrittenColumns()
		if !r.Target.Traits().Warehouse && !r.Config.Replaces() {
			r.TargetTable.Indexes = []schema.Index{{Columns: r.KeyNames(), Unique: !r.Versioned(), Primary: !r.Versioned()}}
		}
	}
	for _, column := range r.Unfilled() {
		r.found.Hazards.Add(problem.Unfilled, "%s requires a value in %s, which no loaded column fills, so a new row stops the run.", r.TargetTable.Name, column)
	}
	return nil
}

func (r *targetResolver) fitStamps() error {
	if err := findStamps(r.Mapping); err != nil || !r.Versioned() {
		return err
	}
	return cmp.Or(trackFields(r.Mapping, r.last), checkHoldsVersions(r.Mapping))
}

func (r *targetResolver) fitTypes(ctx context.Context) error {
	var designed []*Field
	for i := range r.Fields {
		if f := &r.Fields[i]; f.Added || !r.TargetTable.Exists {
			designed = append(designed, f)
		}
	}
	hazards, err := followData(ctx, r.source, r.Mapping, designed)
	r.found.Hazards = append(r.found.Hazards, hazards...)
	types := typeResolver{Mapping: r.Mapping, source: r.source, target: r.target, last: r.last, found: &r.found}
	for i := 0; err == nil && i < len(r.Fields); i++ {
		column, found := r.TargetTable.Column(r.Fields[i].Name)
		err = types.fit(ctx, &r.Fields[i], column, found)
	}
	return err
}

// tooLong reports whether the target's database would cut a name short, and so could take two for one.
func (r *targetResolver) tooLong(name string) bool {
	limit := r.Target.Traits().NameBytes
	return limit > 0 && len(name) > limit
}

// checkTableNames lets a table go on that has been loaded under its shortened name.
func (r *targetResolver) checkTableNames() error {
	for _, field := range [][2]string{{"target", r.Config.Target}, {"staging", r.Config.Staging}} {
		if name := config.Name(field[1]); r.last.Definition == nil && (r.tooLong(name.Schema) || r.tooLong(name.Table)) {
			return problem.Misuse("the name %s is longer than the %d bytes that its database keeps", field[1], r.Target.Traits().NameBytes).In(field[0]).
				Advise("Give a shorter `%s`.", field[0])
		}
	}
	return nil
}

// checkDistinct refuses two fields for one column, as names that differ only in letter case can be.
func (r *targetResolver) checkDistinct() error {
	seen := map[string]Field{}
	for _, f := range r.Fields {
		name := f.Name
		if f.Type.Family == schema.SQLite {
			name = strings.ToLower(name)
		}
		if other, taken := seen[name]; taken {
			return problem.Misuse("%s and %s are one column in the target", cmp.Or(other.Column, other.Name), cmp.Or(f.Column, f.Name)).In("columns").
				Advise("Load one of them under another name, with `{name: ..., from: ...}` under `columns`.")
		}
		seen[name] = f
	}
	return nil
}

func (r *targetResolver) checkColumnName(name string) error {
	var fault string
	switch {
	case config.IsHelperColumn(name):
		fault = "that Tidemark uses for its own"
	case r.tooLong(name):
		fault = fmt.Sprintf("longer than the %d bytes that the target's database keeps", r.Target.Traits().NameBytes)
	default:
		return nil
	}
	return problem.Misuse("the column %s has a name %s", name, fault).In("columns").
		Advise("Load it under another name, with `{name: ..., from: %s}` under `columns`.", name)
}

func (r *targetResolver) isListed(name string) bool {
	return schema.Find(r.Config.Columns, name, func(c config.Column) string { return schema.Unquote(c.Name) }) >= 0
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
	case f.Flag != "", policy == config.AddNewColumn && !r.Config.Incremental():
		f.Added = true
	case policy == config.AddNewColumn:
		f.Added = true
		r.found.Hazards.Add(problem.Changed, "The new column %s is added to %s. Older rows get NULL there until a backfill: %s.",
			f.Name, target, problem.ResetFull.For(r.Config.Name))
	case r.Config.ListsColumns() || r.isListed(f.Name) || r.last.loaded(f.Name):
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
