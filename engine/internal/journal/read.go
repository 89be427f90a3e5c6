package journal

import (
	"context"
	"slices"
	"strings"

	"tidemark/engine/human"
	"tidemark/engine/internal/db"
	"tidemark/engine/internal/mapping"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/sqlgen"
	"tidemark/engine/internal/state"
	"tidemark/engine/internal/table"
)

// Reader reads the journal of an open table.
type Reader struct {
	Journal
	table *table.Table
}

// Open refuses a table that keeps no journal. The Reader does not know the columns that a load is yet to add to the target.
func Open(t *table.Table) (Reader, error) {
	if t.Store.Journal == nil {
		return Reader{}, problem.NotApplicable("%s keeps no journal, so only the counts of its runs are known", t.Config.Name).
			Advise("Add `journal: 7d` to the table. It records the runs from then on.")
	}
	m := *t.Mapping
	m.Fields = m.FieldsThat(func(f mapping.Field) bool { return !f.Added })
	m.Stamps = slices.DeleteFunc(slices.Clone(m.Stamps), func(s mapping.Stamp) bool { return s.Added })
	return Reader{Journal{Mapping: &m, Store: t.Store}, t}, nil
}

func (r Reader) usable() bool { return r.Store.Journal.Exists && r.TargetTable.Exists && !r.lost() }

// Run finds a run by its number, or with zero the last that changed a row.
func (r Reader) Run(ctx context.Context, id int64) (run *state.Run, err error) {
	name, log := r.Config.Name, r.table.Log()
	if id == 0 {
		run, err = log.LastChange(ctx)
	} else {
		run, err = log.Numbered(ctx, id)
	}
	switch {
	case run != nil || err != nil:
		return run, err
	case id == 0:
		return nil, problem.NotApplicable("no run of %s has changed a row", name).Advise("%s lists its runs.", problem.History.For(name))
	default:
		return nil, problem.Misuse("%s has no run %d", name, id).Advise("%s lists its runs.", problem.History.For(name))
	}
}

// Gap fails if the journal lacks a change of any of the runs, which are in order from the newest.
func (r Reader) Gap(ctx context.Context, runs ...state.Run) error {
	journalled := map[int64]int64{}
	if r.usable() {
		query := sqlgen.Select([]string{"s." + runColumn, r.Target.Count("*")}, r.name()+" AS s", runIn(runs), after) + "\nGROUP BY s." + runColumn
		err := r.table.Conn.Each(ctx, nil, query, func(row db.Row) error {
			journalled[row.Int(0)] = row.Int(1)
			return nil
		})
		if err != nil {
			return err
		}
	}
	for _, run := range runs {
		if has := journalled[run.ID]; has < run.Changes() {
			return problem.Failure("the journal of %s has %d of the %s that run %d changed", r.Config.Name, has, problem.Count(run.Changes(), "row", "rows"), run.ID).
				Advise("It keeps a run for %s. It leaves out a load into an empty target, the runs before `journal` was set, "+
					"those of a procedure exported before then, and rows that a trigger dropped.", human.Duration(r.Config.Journal))
		}
	}
	return nil
}

// images are those of the journal that meet some conditions.
func (r Reader) images(conditions ...string) mapping.Rows {
	return mapping.Rows{Query: sqlgen.Subquery(sqlgen.SelectOne("*", r.name()+" AS s", conditions...)), Columns: r.Store.Journal.Columns}
}

// Changes maps the rows as a run left them to the rows as it found them.
func (r Reader) Changes(run state.Run) *mapping.Mapping {
	if !r.usable() {
		return r.nothing()
	}
	return r.Between(r.images(runIs(run.ID), after), r.images(runIs(run.ID), sideIs(oldSide)), changeIs(sqlgen.Delete, marked))
}

// nothing is a mapping without rows.
func (r Reader) nothing() *mapping.Mapping {
	nulls := sqlgen.Each(r.Fields, func(f mapping.Field) string { return sqlgen.NullOf(f.Target.Type) + " AS " + r.Quoted(f) })
	none := mapping.Rows{Query: sqlgen.Subquery(sqlgen.Select(nulls, "", "1 = 0")), Columns: r.TargetColumns()}
	return r.Between(none, none, "")
}

// Entry is what one run did to a row. Old and New are in the order of Mapping.KeysFirst, and nil where there was no row.
type Entry struct {
	Run      state.Run
	Action   string
	Old, New db.Row
}

// mostEntries is how many of a row's newest entries are listed.
const mostEntries = 100

// Timeline lists the entries of a key, newest first. hasKey gives the condition on one key column of the image s.
func (r Reader) Timeline(ctx context.Context, values sqlgen.Bindings, hasKey func(mapping.Field) string) (entries []Entry, err error) {
	if !r.usable() {
		return nil, nil
	}
	oldest, err := r.table.Conn.Count(ctx, nil, sqlgen.SelectOne("MIN("+runColumn+")", r.name()))
	if oldest == 0 {
		return nil, err
	}
	runs, err := r.table.Log().Since(ctx, oldest)
	if err != nil {
		return nil, err
	}
	runs = slices.DeleteFunc(runs, func(run state.Run) bool { return run.Changes() == 0 })
	kept, conditions := r.kept(), []string{runIn(runs)}
	own := []string{"s." + runColumn, "s." + sideColumn, "s." + changeColumn}
	cells := sqlgen.Each(r.table.Mapping.KeysFirst(), func(f mapping.Field) string {
		if !slices.ContainsFunc(kept, func(k mapping.Field) bool { return k.Name == f.Name }) {
			return "NULL"
		}
		if f.Key {
			conditions = append(conditions, hasKey(fieldOf(kept, f.Name)))
		}
		return r.Staged(f)
	})
	query := sqlgen.Select(slices.Concat(own, cells), r.name()+" AS s", conditions...) + "\nORDER BY 1 DESC"
	err = r.table.Conn.Each(ctx, values, r.Target.Page(query, 0, 2*(mostEntries+1)), func(row db.Row) error {
		if len(entries) == 0 || entries[len(entries)-1].Run.ID != row.Int(0) {
			run := runs[slices.IndexFunc(runs, func(run state.Run) bool { return run.ID == row.Int(0) })]
			entries = append(entries, Entry{Run: run, Action: strings.NewReplacer(marked, sqlgen.Delete, versioned, sqlgen.Update).Replace(row.Text(2))})
		}
		if entry, image := &entries[len(entries)-1], slices.Clone(row[len(own):]); row.Text(1) == oldSide {
			entry.Old = image
		} else {
			entry.New = image
		}
		return nil
	})
	return entries[:min(len(entries), mostEntries)], err
}
