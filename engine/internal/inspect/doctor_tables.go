package inspect

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"tidemark/engine/internal/capture"
	"tidemark/engine/internal/checksum"
	"tidemark/engine/internal/compare"
	"tidemark/engine/internal/conn"
	"tidemark/engine/internal/db"
	"tidemark/engine/internal/mapping"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
	"tidemark/engine/internal/table"
)

// This file holds the examinations of the two tables: their indexes, grants, keys and values.

func versioning(_ context.Context, t *table.Table) ([]Finding, error) {
	m := t.Mapping
	alter := func(database, option string) string {
		return sqlgen.Plain("ALTER DATABASE " + m.Source.Quote(database) + " SET " + option + " ON;")
	}
	database := cmp.Or(m.SourceTable.Name.Database, t.Source.Server().Database)
	switch m.Reads {
	case schema.Dirty:
		f := found("dirty-reads", Warning, "The pool %s lets queries see uncommitted rows, so a load can take one that is then rolled back.", database).
			advise("Turn row versioning on from the database master, while nobody uses the pool.")
		f.SQL = alter(database, "READ_COMMITTED_SNAPSHOT")
		return []Finding{f}, nil
	case schema.Locking:
		f := found("locking-reads", Warning,
			"The source in %s is read with locks: a load waits for every open write, can make the application wait, and is slower.", database).
			advise("Allow snapshots, which Tidemark then asks for. Other sessions read as before, and old row versions take space in tempdb.")
		if f.SQL = alter(database, "ALLOW_SNAPSHOT_ISOLATION"); m.SourceTable.Reads == schema.Snapshot {
			f = f.advise("Snapshots are allowed there, but not for all that the load reads, such as the target's database or one behind a view. " +
				"READ_COMMITTED_SNAPSHOT needs no other database, but changes how the application reads too, so ask its owner.")
			f.SQL = alter(database, "READ_COMMITTED_SNAPSHOT")
		}
		return []Finding{f}, nil
	default:
		return nil, nil
	}
}

func watermarkIndex(_ context.Context, t *table.Table) (findings []Finding, _ error) {
	m := t.Mapping
	switch source, column := m.OwnSourceName(), m.Watermark.Column; {
	case m.WatermarkIndexed() || m.Source.Traits().Warehouse:
	case m.SourceTable.View || column == "":
		findings = append(findings, found("no-watermark-index", Info,
			"The watermark %s is computed or comes from a view or a query, so it may have no index, and every run may scan the source.", m.Watermark.Name).
			advise("Read the server's plan with %s.", problem.Explain.For(t.Config.Name)))
	default:
		f := found("no-watermark-index", Warning, "No index of %s starts with %s, so every run scans the whole source.", source, column).
			advise("Add an index in the source.").inCommon("No index of the source starts with the watermark column, so every run scans the whole source.")
		f.SQL = sqlgen.CreateIndex(m.Source, source, false, column)
		findings = append(findings, f)
	}
	return findings, nil
}

func keyIndex(_ context.Context, t *table.Table) (findings []Finding, _ error) {
	m := t.Mapping
	switch target := m.TargetTable; {
	case m.KeyIndexed() || target.View || m.Target.Traits().Warehouse:
	case m.Versioned():
		f := found("no-key-index", Warning, "%s has no index on %s, so finding a key's versions may scan it.", target.Name, strings.Join(m.KeyNames(), ", ")).advise("Add an index in the target.")
		f.SQL = sqlgen.CreateIndex(m.Target, target.Name, false, m.KeyNames()...)
		findings = append(findings, f)
	default:
		f := found("no-key-index", Warning, "%s has no unique index on %s, so a merge may scan it, and nothing stops a second row with the same key.",
			target.Name, strings.Join(m.KeyNames(), ", ")).advise("Add a unique index in the target.").
			inCommon("The target has no unique index on the key, so a merge may scan it, and nothing stops a second row with the same key.")
		f.SQL = sqlgen.CreateIndex(m.Target, target.Name, true, m.KeyNames()...)
		findings = append(findings, f)
	}
	return findings, nil
}

// need is the privileges that a run needs on one table.
type need struct {
	conn       *conn.Reader
	table      schema.Table
	privileges []string
}

func needs(t *table.Table) []need {
	m, target := t.Mapping, t.Conn.Reader
	// A login may have been granted just the columns that are loaded.
	source, loaded := m.SourceTable, m.TargetTable
	source.Columns = slices.DeleteFunc(slices.Clone(source.Columns), func(c schema.Column) bool {
		return c.Name != m.Watermark.Column && !slices.ContainsFunc(m.Fields, func(f mapping.Field) bool { return f.Column == c.Name })
	})
	loaded.Columns = mapping.StagedColumns(m.FieldsThat(func(f mapping.Field) bool { return !f.Added }))
	updated := loaded
	updated.Columns = mapping.StagedColumns(m.FieldsThat(func(f mapping.Field) bool { return !f.Added && f.Updatable() }))
	var all []need
	if t.Config.Query == "" {
		all = append(all, need{t.Source, source, []string{"SELECT"}})
	}
	if t.ReadOnly {
		return all
	}
	writes := []string{"SELECT", "INSERT", "UPDATE"}
	for _, written := range t.Store.Written() {
		all = append(all, need{target, written, writes})
	}
	if checks := t.Store.DeleteChecks; checks != nil {
		all = append(all, need{target, *checks, []string{"SELECT", "INSERT"}})
	}
	all = append(all, need{target, loaded, sqlgen.NonEmpty([]string{"SELECT", "INSERT", sqlgen.If(t.Config.RemovesRows(), "DELETE")})})
	if t.Config.Replaces() {
		return all
	}
	return append(all, need{target, updated, []string{"UPDATE"}})
}

func askForGrants(name string) problem.Advice {
	return problem.Say("Ask a DBA to run the GRANT statements that %s writes.", problem.Grants.For(name))
}

func permissions(ctx context.Context, t *table.Table) (findings []Finding, _ error) {
	report := func(format string, args ...any) {
		f := found("permission", Error, format, args...).advise("%s", askForGrants(t.Config.Name))
		if !slices.Contains(findings, f) {
			findings = append(findings, f)
		}
	}
	for _, n := range needs(t) {
		denied, err := n.conn.Denied(ctx, n.table, n.privileges...)
		switch {
		case db.Is(err, db.Forbidden):
			report("This login may not reach %s: %v.", n.table.Name, err)
		case err != nil:
			return findings, err
		case slices.Contains(denied, "CREATE"):
			report("This login lacks the permission CREATE on %s, which a run needs.", n.table.Name)
		case len(denied) > 0:
			report("This login lacks the permission %s on %s, which a run needs.", strings.Join(denied, ", "), n.table.Name)
		}
	}
	return findings, nil
}

func keys(ctx context.Context, t *table.Table) (findings []Finding, _ error) {
	m := t.Mapping
	key := strings.Join(m.KeyNames(), ", ")
	nulls, err := t.Source.Count(ctx, nil, m.CountNullKeys())
	if nulls > 0 {
		findings = append(findings, badRows(t, sqlgen.NullKey, problem.Count(nulls, "source row has", "source rows have")+" NULL in the key ("+key+")"))
	}
	var repeated int64
	if err == nil && !m.UniqueKey {
		repeated, err = t.Source.Count(ctx, nil, countRepeatedKeys(m, m.Source, sqlgen.Nest(m.Read(m.Keys()))+" AS a"))
	}
	if repeated > 0 {
		findings = append(findings, found("duplicate-key", Warning,
			"The key (%s) is not unique: %s duplicate rows in the source. Only the newest row of each is loaded.", key, problem.Count(repeated, "key has", "keys have")).
			advise("If these are different rows, add the column that tells them apart to `key`."))
	}
	if err != nil || !m.TargetTable.Exists || m.TargetKeyed() {
		return findings, err
	}
	if repeated, err = t.Conn.Count(ctx, nil, countRepeatedKeys(m, m.Target, m.TargetName()+" AS t"+sqlgen.Where(m.IsCurrent()))); repeated > 0 {
		findings = append(findings, found("target-duplicate", Error,
			"The key (%s) is not unique in the target: %s duplicate rows. A run that reads one stops.", key, problem.Count(repeated, "key has", "keys have")).
			advise("Delete the copies, and then add a unique index."))
	}
	return findings, err
}

func siblings(_ context.Context, t *table.Table) (findings []Finding, _ error) {
	for _, other := range t.Mapping.Siblings {
		if other.KeysCanMeet() {
			findings = append(findings, found("shared-target", Warning,
				"%s loads the same target, and nothing keeps their keys apart. A key that both have is one row, which each overwrites or deletes.", other.Name).
				advise("%s", mapping.MarkRowsHint))
		}
	}
	return findings, nil
}

func countRepeatedKeys(m *mapping.Mapping, d sqlgen.Syntax, from string) string {
	groups := sqlgen.SelectOne("1 AS n", from) + "\nGROUP BY " + strings.Join(sqlgen.Each(m.KeyNames(), d.Quote), ", ") + " HAVING COUNT(*) > 1"
	return sqlgen.SelectOne(d.Count("*"), sqlgen.Nest(groups)+" AS g")
}

// values searches the whole source for rows that the target would refuse or confuse. NULL keys have
// their own examination.
func values(ctx context.Context, t *table.Table) (findings []Finding, _ error) {
	x := capture.Window{}.Classify(t.Mapping, compare.AllRows{})
	reported := func(check compare.Check) bool { return check.Code != sqlgen.NullKey && check.Code != sqlgen.Unfilled }
	if c := compare.New(t.Mapping, x); !slices.ContainsFunc(compare.Checks(c), reported) && compare.Doubts(c) == nil {
		return nil, nil
	}
	delta, err := compare.Open(ctx, t, x, nil)
	if err != nil {
		return nil, err
	}
	defer delta.Close(ctx)
	counts, err := delta.Counts(ctx, compare.Filter{})
	for _, f := range counts.Failures {
		if f.Keys > 0 && reported(f.Check) {
			findings = append(findings, badRows(t, f.Code, f.Describe(f.Keys)))
		}
	}
	if err != nil {
		return findings, err
	}
	doubts, err := delta.Doubts(ctx)
	for _, doubt := range doubts {
		findings = append(findings, found("doubtful-value", Warning, "%s", doubt).advise("The rows load, with this warning."))
	}
	return findings, err
}

// checksums points out what keeps the loads that compare a whole table, or all its keys, from being cheap.
func checksums(ctx context.Context, t *table.Table) ([]Finding, error) {
	if !compare.Narrows(t.Mapping) || t.Config.Incremental() && !t.Config.FollowsMissing() {
		return nil, nil
	}
	scheme, err := checksum.For(ctx, t, t.Config.Incremental())
	if err != nil || scheme.Unhashed == nil {
		return nil, err
	}
	return []Finding{found("unhashed", Info, "%s", compare.UnhashedNote(scheme.Unhashed)).
		advise("Runs move less if the target's types are those that Tidemark would give it, or if an `expr` converts the column to its target's type.")}, nil
}

// badRows is an error only where such a row would stop a run.
func badRows(t *table.Table, code sqlgen.FaultCode, fault string) Finding {
	finding := found(string(code), Error, "%s. A run that reads one stops.", fault)
	if t.Config.Rejects() && code.BlamesRows() {
		finding = found(string(code), Warning, "%s. A run that reads one sets it aside.", fault)
	}
	return finding.advise("%s", problem.FaultHint(code))
}
