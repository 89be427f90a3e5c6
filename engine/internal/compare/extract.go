package compare

import (
	"cmp"
	"slices"

	"tidemark/engine/internal/bulk"
	"tidemark/engine/internal/checksum"
	"tidemark/engine/internal/db"
	"tidemark/engine/internal/mapping"
	"tidemark/engine/internal/sqlgen"
	"tidemark/engine/internal/state"
)

// The helper columns, which travel with the loaded ones.
const (
	// WatermarkColumn holds a row's watermark in its sortable form.
	WatermarkColumn = "tidemark_mark"
	deletedColumn   = "tidemark_deleted"
	pendingColumn   = "tidemark_pending"
	versionsColumn  = "tidemark_versions"
	collisionColumn = "tidemark_twin"
)

// The temporary tables that take an extract as it comes: the rows, and keys that are read beside them.
const (
	LandingTemp = "tidemark_landing"
	KeysTemp    = "tidemark_keys"
)

// Selection picks rows of the source. Package capture has the ways to do that.
type Selection interface {
	// Query reads these columns of the rows, in the source's dialect.
	Query(m *mapping.Mapping, columns []mapping.Field) string
}

// Extract is the source's side of a comparison.
type Extract struct {
	Rows Selection
	// Retried is a condition on the source for more rows, which Rows does not select. It may be empty.
	Retried string
	// InWindow is set if rows outside the watermark's window are read too. It is the condition, on
	// the source, for the rows inside it, which the next load will read anyway.
	InWindow string
	// KeepWatermark adds WatermarkColumn, even where that is not needed to find a key's newest row.
	KeepWatermark bool
	// UndatedLast says that some rows have no watermark, and lists them after the others.
	UndatedLast bool
	// Audit also finds the rows that are Unfaithful.
	Audit bool
	// Seek says that the rows are few, and the target is large and indexed.
	Seek bool
	// OnlyChanges says that nearly all the rows are unchanged, and so are not worth staging.
	OnlyChanges bool
	// Complete says that a run must miss none of the rows, since it deletes what it does not find.
	Complete bool
	// Temp takes the rows of a remote source. Empty means LandingTemp.
	Temp string
	// Landing takes them in place of a temporary table, or is nil.
	Landing *state.Landing
}

func (x Extract) readsOutsideWindow() bool { return x.InWindow != "" }

// LandsIn names the temporary table for the rows of a remote source.
func (x Extract) LandsIn() string { return cmp.Or(x.Temp, LandingTemp) }

// Buckets are those to which checksums have narrowed the rows, or nil.
func (x Extract) Buckets() *checksum.Buckets {
	all, _ := x.Rows.(AllRows)
	return all.Buckets
}

// Isolated gives a run's statement that reads the rows the isolation that they need.
func (x Extract) Isolated(m *mapping.Mapping, statement string) string {
	if x.Complete {
		return m.Completely(statement)
	}
	return m.InSnapshot(statement)
}

// Columns lists what the extract yields: the fields, and then its helper columns.
func (x Extract) Columns(m *mapping.Mapping) []mapping.Field {
	columns := slices.Clone(m.Fields)
	add := func(name, condition string) {
		columns = append(columns, mapping.Field{
			Name: name, Expr: sqlgen.Cast(sqlgen.Flag(condition), "bigint"), Origin: sqlgen.BigInt(m.Source), Type: sqlgen.BigInt(m.Target),
		})
	}
	if x.KeepWatermark || m.DatesVersions() || !m.OneRowPerKey() && m.HasWatermark() {
		columns = append(columns, sortableWatermark(m))
	}
	if m.RemoveWhen != "" {
		add(deletedColumn, m.RemoveWhen)
	}
	if x.readsOutsideWindow() {
		add(pendingColumn, x.InWindow)
	}
	if m.LandsUnfit() {
		columns = append(columns, m.UnfitField())
	}
	return columns
}

func sortableWatermark(m *mapping.Mapping) mapping.Field {
	f := m.Watermark
	f.Name, f.Expr, f.Approximate = WatermarkColumn, m.Source.Scale(f.Origin).Sortable(f.Expr), true
	return f
}

// Query is the extract's SQL, in the source's dialect.
func (x Extract) Query(m *mapping.Mapping) string {
	columns := x.Columns(m)
	if x.Retried == "" {
		return x.Rows.Query(m, columns)
	}
	return x.Rows.Query(m, columns) + "\nUNION ALL\n" + m.Read(columns, x.Retried)
}

// InTarget is the extract as a table in the target's database: a subquery, or the rows that have landed.
func (x Extract) InTarget(m *mapping.Mapping) string {
	switch {
	case !m.Remote:
		return sqlgen.Nest(x.Query(m))
	case x.Landing != nil:
		return x.Landing.Name.Quoted(m.Target.Quote)
	default:
		return m.Target.Temp(x.LandsIn())
	}
}

// CreateLanding creates the table that LandsIn names.
func (x Extract) CreateLanding(m *mapping.Mapping) string {
	return m.Target.CreateTemp(x.LandsIn(), mapping.StagedColumns(x.Columns(m)))
}

// Land copies the extract of a remote source into the target's database.
func (x Extract) Land(m *mapping.Mapping) *bulk.Copy {
	columns := x.Columns(m)
	into := db.Destination{Table: x.InTarget(m), Columns: mapping.StagedColumns(columns)}
	return &bulk.Copy{Source: m.Source, Query: x.Isolated(m, m.Source.Recompile(x.Query(m))), Fields: columns, Into: into}
}
