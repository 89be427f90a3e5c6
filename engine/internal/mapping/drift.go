package mapping

import (
	"cmp"
	"slices"
	"strings"

	"tidemark/engine/internal/config"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
)

// LastLoad is what the state remembers of a table, by which a change to it is noticed.
type LastLoad struct {
	// Definition is nil before the first load.
	Definition *Definition
	// HasWatermark means that there are rows which the next load will not read again.
	HasWatermark bool
}

func (l LastLoad) column(name string) (loadedColumn, bool) {
	if l.Definition != nil {
		if i := schema.Find(l.Definition.Columns, name, func(c loadedColumn) string { return c.Name }); i >= 0 {
			return l.Definition.Columns[i], true
		}
	}
	return loadedColumn{}, false
}

func (l LastLoad) loaded(name string) bool {
	_, found := l.column(name)
	return found
}

// used reports whether the load had this source, column or SQL.
func (l LastLoad) used(text string) bool {
	d := l.Definition
	if d == nil {
		return false
	}
	is := func(other string) bool { return strings.EqualFold(other, strings.TrimSpace(text)) }
	return l.loaded(text) || is(d.Source) || is(d.Watermark) || is(d.SQL) ||
		slices.ContainsFunc(d.Columns, func(c loadedColumn) bool { return is(c.From) })
}

// blame puts something that is missing down to the configuration's key. If the last load had it,
// then it is the database that has changed.
func (l LastLoad) blame(missing, key string, err *problem.Error) *problem.Error {
	if l.used(missing) {
		err.Message += ", though it was there at the last run"
		return err
	}
	return err.Because(problem.ErrConfig).In(key)
}

// drift compares a table with what it was at the last load.
func (l LastLoad) drift(m *Mapping) (found problem.Assessment) {
	if l.Definition == nil {
		return found
	}
	name, now := m.Config.Name, Define(m)
	if was := cmp.Or(l.Definition.Mode, config.WatermarkMode); was != m.Config.EffectiveMode() {
		found.Hazards.Add(problem.Changed, "`mode` changed from %s to %s since the last run, so every row is compared with the source.%s", was, m.Config.EffectiveMode(),
			sqlgen.If(m.Config.FollowsMissing(), " The target's rows that the source lacks are deleted."))
	}
	// Only a watermark leaves rows as they were.
	l.HasWatermark = l.HasWatermark && m.Config.Incremental()
	changed, backfill := l.changedKeys(now), problem.ResetFull.For(name)
	if was := l.Definition.Database; l.HasWatermark && was != "" && now.Database != "" && was != now.Database {
		found.Hazards.Add(problem.Changed, "The source was %s at the last run, and is now %s. The watermark still applies, which is right only if the data moved with it. "+
			"If not, %s loads every row.", was, now.Database, backfill)
	}
	if len(changed) > 0 && l.HasWatermark {
		found.Hazards.Add(problem.Changed, "%s changed since the last run. Rows before the watermark stay as they were until a backfill: %s.",
			strings.Join(changed, " and "), backfill)
	}
	if lost := lostRows(changed, now); lost != "" && m.TargetFilled && !m.Config.FollowsMissing() {
		found.Hazards.Add(problem.Changed, "Rows that %s stay in the target, even after a backfill. %s removes them.", lost, problem.RepairExtra.For(name))
	}
	for _, was := range l.Definition.Columns {
		if column, kept := m.TargetTable.Column(was.Name); kept && !column.Generated && !m.isStamp(was.Name) && m.TargetFilled && len(m.Config.Columns)+len(m.Config.Exclude) > 0 && fieldNamed(m.Fields, was.Name) < 0 {
			found.Hazards.Add(problem.Changed, "The column %s is no longer loaded, and no run or backfill clears its old values. To clear them, drop it from %s, or run: %s",
				column.Name, m.TargetTable.Name, sqlgen.Plain("UPDATE "+m.TargetName()+" SET "+m.Target.Quote(column.Name)+" = NULL;"))
		}
	}
	for _, f := range m.Fields {
		if !l.loaded(f.Name) && !f.Added && len(changed) == 0 && l.HasWatermark {
			found.Hazards.Add(problem.Changed, "The column %s is loaded from now on. Older rows lack it until a backfill: %s.", f.Name, backfill)
		}
	}
	return found
}

// abandonedJournal warns of deleted data that nothing would ever remove.
func (l LastLoad) abandonedJournal(m *Mapping) (hazards problem.Hazards) {
	if last := l.Definition; last != nil && last.Journal != "" && last.Journal != m.Config.JournalName() {
		hazards.Add(problem.Changed, "The journal %s is no longer kept, so its rows no longer expire. Drop that table unless you still want them.", last.Journal)
	}
	return hazards
}

// lostRows describes the rows that a change of the configuration may have left out, if there can be any.
func lostRows(changed []string, now Definition) string {
	if slices.Contains(changed, "`where`") && now.Where != "" {
		return "no longer meet `where`"
	}
	return sqlgen.If(slices.Contains(changed, "`query`"), "the query no longer returns")
}

// changedKeys lists the keys of the configuration that have changed, each in backticks.
func (l LastLoad) changedKeys(now Definition) (changed []string) {
	note := func(key string, differs bool) {
		if differs {
			changed = append(changed, "`"+key+"`")
		}
	}
	was := l.Definition
	note("key", !slices.Equal(was.Key, now.Key))
	note("query", was.Query != now.Query)
	note("where", was.Where != now.Where)
	note("columns", !slices.Equal(was.Listed, now.Listed) && !l.onlyNarrowed(now))
	note("deletes", was.Deletes != now.Deletes)
	return changed
}

// onlyNarrowed reports whether columns were left out, and each of the others is filled as it was.
func (l LastLoad) onlyNarrowed(now Definition) bool {
	was := l.Definition
	if len(was.Listed) > 0 && (len(now.Listed) == 0 || slices.ContainsFunc(now.Listed, func(entry string) bool { return !slices.Contains(was.Listed, entry) })) {
		return false
	}
	return !slices.ContainsFunc(now.Columns, func(c loadedColumn) bool {
		before, loaded := l.column(c.Name)
		return !loaded || before.From != c.From
	})
}

// droppedColumn refuses to go on filling a column with NULL because the source no longer has it.
func (l LastLoad) droppedColumn(m *Mapping) *problem.Error {
	if l.Definition == nil || m.Config.ListsColumns() || !m.TargetTable.Exists {
		return nil
	}
	for _, was := range l.Definition.Columns {
		_, inSource := m.SourceTable.Column(was.From)
		_, inTarget := m.TargetTable.Column(was.Name)
		if was.From != "" && !inSource && inTarget && !m.isStamp(was.Name) && fieldNamed(m.Fields, was.Name) < 0 {
			return problem.Failure("the source column %s was dropped or renamed since the last run", was.From).
				Advise("List the wanted `columns` (a renamed one as `{name: %s, from: ...}`), or drop or rename it in %s too.", was.Name, m.TargetTable.Name)
		}
	}
	return nil
}
