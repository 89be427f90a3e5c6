package platforms

import (
	"slices"
	"time"

	"tidemark/engine"
	"tidemark/engine/internal/driver/postgres"
	"tidemark/engine/internal/driver/sqlite"
	"tidemark/engine/internal/driver/tsql"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
)

var (
	warehouses = []engine.Driver{engine.Synapse, engine.Fabric}
	microsoft  = []engine.Driver{engine.SQLServer, engine.Synapse, engine.Fabric}
)

func dialectOf(driver engine.Driver) sqlgen.Dialect {
	switch driver {
	case engine.Postgres:
		return postgres.Dialect()
	case engine.SQLite:
		return sqlite.Dialect("dw.db")
	default:
		return tsql.Dialect(tsql.Platform(driver))
	}
}

func field(d sqlgen.Dialect, name string, t schema.Type) sqlgen.Field {
	t, _ = d.Map(t)
	return sqlgen.Field{
		Name: name, Column: name, Expr: d.Quote(name), Origin: t, Type: t, Nullable: true,
		Target: schema.Column{Name: name, Type: t, Nullable: true},
	}
}

// delta is an everyday load from src to dst, which both exist in the schema owner.
func delta(d sqlgen.Dialect, owner string) sqlgen.Load {
	table := func(name string) schema.Table {
		t := schema.Table{Name: schema.Name{Schema: owner, Table: name}, Exists: true, Hashed: true}
		if !d.Traits().Warehouse {
			t.Indexes = []schema.Index{{Columns: []string{"id"}, Unique: true}}
		}
		return t
	}
	id, modified := field(d, "id", schema.Type{Kind: schema.Int, Bits: 64}), field(d, "modified", schema.Type{Kind: schema.Timestamp, Scale: 6})
	id.Key, id.Nullable, id.Target.Nullable = true, false, false
	job := &sqlgen.Job{
		Source: d, Target: d, SourceTable: table("src"), TargetTable: table("dst"), Mark: modified, UniqueKey: true,
		Fields: []sqlgen.Field{id, field(d, "customer", schema.Type{Kind: schema.Text, Length: 50}), modified},
	}
	ledger := sqlgen.Ledger{Dialect: d, Version: table(sqlgen.VersionTable), State: table(sqlgen.StateTable), Runs: table(sqlgen.RunsTable)}
	return sqlgen.Load{
		Frame: sqlgen.Frame{Ledger: ledger, LockName: "tidemark:dst", LockTimeout: 15 * time.Second},
		Job:   job, Extract: sqlgen.Extract{Window: sqlgen.Window{Lower: true}}, MovesWatermark: true,
	}
}

type variant struct {
	name    string
	program sqlgen.Program
}

// variants are the shapes that a plan can take. Each is delta with one change.
func variants(d sqlgen.Dialect) []variant {
	vary := func(name string, change func(*sqlgen.Load)) variant {
		l := delta(d, "dw")
		change(&l)
		l.TargetTable.Columns = l.TargetColumns()
		return variant{name, l.Program()}
	}
	removed := sqlgen.User("customer = 'gone'")
	all := []variant{
		vary("a delta", func(*sqlgen.Load) {}),
		vary("a first load into an empty target", func(l *sqlgen.Load) { l.Append, l.Lower = !d.Traits().Warehouse, false }),
		vary("ranges of the source", func(l *sqlgen.Load) { l.Ranged = !d.Traits().Warehouse }),
		vary("ranges of the staged rows", func(l *sqlgen.Load) { l.SplitDelta = true }),
		vary("soft deletes", func(l *sqlgen.Load) { l.RemoveWhen = removed }),
		vary("soft deletes with update_insert", func(l *sqlgen.Load) { l.RemoveWhen, l.UpdateInsert = removed, true }),
		vary("an identity column in the target", func(l *sqlgen.Load) { l.Fields[0].Target.Identity = true }),
		vary("a target that is not distributed by hash", func(l *sqlgen.Load) { l.TargetTable.Hashed = false }),
		vary("a backfill from a source with repeated keys", func(l *sqlgen.Load) { l.MovesWatermark, l.Upper, l.UniqueKey = false, "<=", false }),
		vary("a repair", func(l *sqlgen.Load) { l.MovesWatermark, l.Everything, l.DeleteExtra = false, true, true }),
		{"a reset", delta(d, "dw").Reset()},
	}
	if _, counts := d.(sqlgen.RowCounters); counts {
		all = append(all, vary("a delta in one pass", func(l *sqlgen.Load) { l.TargetTable.RowCounters = true }))
	}
	return all
}

func steps(p sqlgen.Program) []sqlgen.Step {
	return slices.Concat(p.Setup, p.Range, p.Cleanup, p.OnFailure)
}

// looks are the queries of status, preview, verify and doctor.
func looks(l sqlgen.Load) []string {
	l.Marked = true
	c := sqlgen.Comparison{Job: l.Job, Extract: l.Extract, Feed: sqlgen.Nest(l.Query(l.Extract))}
	return []string{
		l.Source.Recompile(l.Survey(l.Window, true)), l.Cuts(l.Window, 1), l.CountUpTo(l.Window, 10), l.LargestTie(),
		c.Tally(sqlgen.RowFilter{}), c.Histogram(0, 1000), l.Target.Page(c.Rows(sqlgen.RowFilter{}), 0, 10), c.CountExtra(),
	}
}

// values are the same for every variant, so that a step which a change leaves alone reads the same.
var values = sqlgen.Bindings{
	sqlgen.TableName: sqlgen.Text("sales"), sqlgen.TargetName: sqlgen.Text("dw.dst"), sqlgen.WatermarkColumn: sqlgen.Text("dw.src.modified (time)"),
	sqlgen.Kind: sqlgen.Text("load"), sqlgen.Status: sqlgen.Text("ok"), sqlgen.Actor: sqlgen.Text("etl"), sqlgen.Token: sqlgen.Text("token"),
	sqlgen.Revision: sqlgen.Number(1), sqlgen.LastRunID: sqlgen.Number(1), sqlgen.RunID: sqlgen.Number(2), sqlgen.Copied: sqlgen.Number(3),
	sqlgen.StoredWatermark: sqlgen.Text("2025-01-01 10:00:00"), sqlgen.WatermarkBefore: sqlgen.Text("2025-01-01 10:00:00"),
	sqlgen.Lower: sqlgen.Text("2025-01-01 09:55:00"), sqlgen.Upper: sqlgen.Text("2025-01-03 10:00:00"),
	sqlgen.RangeFrom: sqlgen.Text("2025-01-01 09:55:00"), sqlgen.RangeTo: sqlgen.Text("2025-01-02 10:00:00"), sqlgen.FirstRange: sqlgen.Switch(true),
	sqlgen.Present: sqlgen.Text("2025-02-01 10:00:00"), sqlgen.Future: sqlgen.Text("2025-02-01 10:01:00"),
	sqlgen.WatermarkAfter: sqlgen.Text("2025-01-03 10:00:00"),
}
