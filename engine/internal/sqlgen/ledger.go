package sqlgen

import (
	"fmt"
	"slices"

	"tidemark/engine/internal/schema"
)

// FormatVersion is the version of the ledger's tables that this code reads and writes.
const FormatVersion = 1

// The ledger's tables.
const (
	VersionTable = "tidemark_version"
	StateTable   = "tidemark_state"
	RunsTable    = "tidemark_runs"
)

// Ledger is Tidemark's own tables in the target's database: their format version, each table's
// state, and the log of runs. A table's rows in it are found by TableName and TargetName.
type Ledger struct {
	Dialect              Dialect
	Version, State, Runs schema.Table
	// Control is an adopted control table that is kept in step, or nil.
	Control *ControlTable
}

// ControlTable is a hand-made table of watermarks.
type ControlTable struct {
	Table           schema.Table
	Name, Watermark schema.Column
}

// Exists reports whether all the ledger's tables are there.
func (l Ledger) Exists() bool { return l.Version.Exists && l.State.Exists && l.Runs.Exists }

func (l Ledger) name(t schema.Table) string { return t.Name.Quoted(l.Dialect.Quote) }

var ownRows = And("table_name = "+TableName.SQL(), "target_table = "+TargetName.SQL())

var thisRun = And(ownRows, "run_id = "+RunID.SQL(), "token = "+Token.SQL())

// Create makes the ledger's tables.
func (l Ledger) Create() []string {
	d := l.Dialect
	number, long := BigInt(d), Varchar(d, 0)
	instant := Mapped(d, schema.Type{Kind: schema.TimestampTZ, Scale: 3})
	required := func(name string, t schema.Type) schema.Column { return schema.Column{Name: name, Type: t} }
	optional := func(name string, t schema.Type) schema.Column {
		return schema.Column{Name: name, Type: t, Nullable: true}
	}
	mark := func(name string) schema.Column { return optional(name, Varchar(d, 64)) }
	owner := []schema.Column{required("table_name", Varchar(d, 128)), required("target_table", Varchar(d, 300))}

	version, state, runs := l.Version, l.State, l.Runs
	state.SchemaMissing, runs.SchemaMissing = false, false
	version.Columns = []schema.Column{required("version", number)}
	state.Columns, runs.Columns = slices.Clone(owner), slices.Clone(owner)
	state.Columns = append(state.Columns,
		mark("watermark"), optional("watermark_column", long), mark("resume_from"), mark("held_watermark"),
		optional("held_by", long), mark("control_value"), required("target_had_rows", number),
		optional("definition", long), required("revision", number), required("updated_at", instant))
	runs.Columns = append(runs.Columns,
		required("run_id", number), required("kind", Varchar(d, 16)), required("status", Varchar(d, 16)),
		optional("actor", long), optional("reason", long), required("started_at", instant), optional("duration_ms", number),
		optional("watermark_column", long), mark("window_from"), mark("window_to"), mark("watermark_before"), mark("watermark_after"))
	for _, counter := range counters {
		runs.Columns = append(runs.Columns, required(counter, number))
	}
	runs.Columns = append(runs.Columns,
		optional("error_message", long), optional("warnings", long), optional("timings", long), required("token", Varchar(d, 32)))

	statements := d.CreateTable(version, []string{"version"})
	statements = append(statements, d.CreateTable(state, []string{"table_name", "target_table"})...)
	statements = append(statements, d.CreateTable(runs, []string{"table_name", "target_table", "run_id"})...)
	stamp := SelectOne(fmt.Sprint(FormatVersion), "", "NOT "+Exists(l.name(version)))
	return d.Serially(append(statements, InsertInto(l.name(version), []string{"version"}, "", stamp)))
}

var counters = []string{"rows_read", "rows_inserted", "rows_updated", "rows_deleted", "rows_unchanged"}

// ReadVersion reads the format version alone, which every format keeps in the same place.
func (l Ledger) ReadVersion() string { return SelectOne("MAX(version)", l.name(l.Version)) }

// The columns of ReadState.
const (
	StateTargetFilled = iota
	StateControlValue
	StateVersion
	StateLastRunID
	StateOtherTarget
	StateRevision
	StateWatermark
	StateWatermarkColumn
	StateResumeFrom
	StateHeldWatermark
	StateHeldBy
	StateControlRemembered
	StateTargetHadRows
	StateDefinition
	StateColumns
)

// ReadState reads, in one row, all that a plan must know. Without a ledger the row ends early.
func (l Ledger) ReadState(target schema.Table) string {
	columns := []string{"0", "NULL"}
	if target.Exists {
		columns[StateTargetFilled] = Flag(Exists(l.name(target)))
	}
	if l.Control != nil {
		columns[StateControlValue] = l.ControlValue()
	}
	if !l.Exists() {
		return Select(columns, "")
	}
	otherTarget := SelectOne("MAX(target_table)", l.name(l.State), "table_name = "+TableName.SQL(), "target_table <> "+TargetName.SQL())
	columns = append(columns, Subquery(l.ReadVersion()), l.LastRunID(), Subquery(otherTarget), "revision", "watermark", "watermark_column",
		"resume_from", "held_watermark", "held_by", "control_value", "target_had_rows", "definition")
	return Select(columns, "(SELECT 1 AS n) AS a\nLEFT JOIN "+l.name(l.State)+" ON "+ownRows)
}

// LastRunID is the number of the table's latest run, or zero.
func (l Ledger) LastRunID() string {
	return Subquery(SelectOne("COALESCE(MAX(run_id), 0)", l.name(l.Runs), ownRows))
}

// Stored is a column of the table's state, or NULL.
func (l Ledger) Stored(column string) string {
	return Subquery(SelectOne("MAX("+column+")", l.name(l.State), ownRows))
}

// ControlValue is the table's watermark in the adopted control table as text, or NULL.
func (l Ledger) ControlValue() string {
	value := l.Dialect.AsText("MAX("+l.Dialect.Quote(l.Control.Watermark.Name)+")", l.Control.Watermark.Type)
	return Subquery(SelectOne(l.Dialect.Exact(value, Varchar(l.Dialect, 0)), l.name(l.Control.Table), l.controlRow()))
}

func (l Ledger) controlRow() string {
	return l.Dialect.Quote(l.Control.Name.Name) + " = " + TableName.SQL()
}

// ReadControl lists the adopted control table.
func (l Ledger) ReadControl() string {
	name := l.Dialect.Quote(l.Control.Name.Name)
	return Select([]string{name, l.Dialect.Quote(l.Control.Watermark.Name)}, l.name(l.Control.Table)) + "\nORDER BY " + name
}

// The columns of ReadRuns and ReadRun.
const (
	RunNumber = iota
	RunKind
	RunStatus
	RunActor
	RunReason
	RunStarted
	RunMillis
	RunWatermarkColumn
	RunFrom
	RunTo
	RunBefore
	RunAfter
	RunRead
	RunInserted
	RunUpdated
	RunDeleted
	RunUnchanged
	RunError
	RunWarnings
	RunTimings
)

func (l Ledger) readRuns(condition string) string {
	columns := []string{"run_id", "kind", "status", "actor", "reason", "started_at", "duration_ms", "watermark_column",
		"window_from", "window_to", "watermark_before", "watermark_after"}
	return Select(append(append(columns, counters...), "error_message", "warnings", "timings"), l.name(l.Runs), condition)
}

// ReadRuns lists the table's runs from the newest, with no limit if that is zero.
func (l Ledger) ReadRuns(limit int) string {
	query := l.readRuns(ownRows) + "\nORDER BY run_id DESC"
	if limit > 0 {
		return l.Dialect.Page(query, 0, limit)
	}
	return query
}

// ReadRun reads the run with this RunID and Token.
func (l Ledger) ReadRun() string { return l.readRuns(thisRun) }

// ReadRunNumbered reads the run with this RunID.
func (l Ledger) ReadRunNumbered() string { return l.readRuns(And(ownRows, "run_id = "+RunID.SQL())) }

// ReadLatestMove reads the latest reset, or the latest load if it committed anything.
func (l Ledger) ReadLatestMove() string {
	moves := And(ownRows, "kind IN ('load', 'reset')", "(status = 'ok' OR rows_read > 0)")
	return l.Dialect.Page(l.readRuns(moves)+"\nORDER BY run_id DESC", 0, 1)
}
