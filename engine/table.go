package engine

import (
	"strings"
	"time"

	"tidemark/engine/internal/config"
)

// Table registers one incremental load. Source, Target and Staging may be qualified, and quoted
// with brackets or double quotes. Names match in any letter case unless that is ambiguous.
type Table struct {
	Name   string
	Source string
	Target string
	// Key names the loaded columns that identify a row. ModeReplace needs none.
	Key []string
	// Watermark names a source column, or an entry of Columns, that grows when a row changes. Only
	// ModeWatermark needs one. ModeCompare uses it to pick the newest row of a key that repeats.
	Watermark string
	// From names one of the profile's Sources. Empty means the profile's own database.
	From string
	// Staging names a permanent staging table. Empty means staging private to the run.
	Staging string
	// Columns lists what is loaded. Empty means every source column, as does an entry named "*",
	// beside which the others replace the source column of their name.
	Columns []Column
	// Where is a condition in the source's dialect.
	Where string
	// Lookback is a duration ("5m", "2d") or a number of IDs. Empty means 5m, or 1000 IDs.
	Lookback string
	// Timezone is the IANA zone of the source's times that have none. Empty means the server's.
	Timezone    string
	Deletes     Deletes
	OnNewColumn NewColumnPolicy
	// BatchRows is the size of the ranges that a large load commits. Zero means 100,000, or
	// 10,000,000 on Synapse and Fabric.
	BatchRows int
	Strategy  Strategy
	Mode      Mode
	// Exclude names columns that are not loaded.
	Exclude []string
	Tags    []string
	// DependsOn holds selectors, as a Selection does, of the tables that must be loaded first.
	DependsOn []string
	// MaxAge is how long the table may go without a successful load. Zero means for ever.
	MaxAge time.Duration
	// Inherited names the configuration keys whose values were meant for many tables. An inherited
	// "exclude" or "lookback" is ignored where it does not fit this one.
	Inherited []string
	// Query is a SELECT in the source's dialect, which is read in place of Source.
	Query string
	Audit Audit
	// SCD2 makes the target keep each row's history. Nil means that it has one row for each key.
	SCD2 *SCD2
	// BeforeSQL and AfterSQL are statements in the target's dialect. Every load, backfill and repair sends
	// them once: before its first write, and after its last commit.
	BeforeSQL, AfterSQL []string
	// Checks are conditions on the loaded columns, in the target's dialect. A row for which one is false is bad.
	Checks   []string
	OnBadRow BadRowPolicy
	// MaxRejects is how many bad rows a run may set aside before it fails. Zero means 100.
	MaxRejects int
	// Journal is how long the old and the new values of changed rows are kept. Zero means that they are not.
	Journal time.Duration
}

// BadRowPolicy says what to do with a row that cannot be loaded.
type BadRowPolicy string

// The zero BadRowPolicy is FailOnBadRow.
const (
	FailOnBadRow BadRowPolicy = config.FailOnBadRow
	// RejectBadRow sets the row aside and loads the others. Every later load tries it again.
	RejectBadRow BadRowPolicy = config.RejectBadRow
)

// Audit names columns of the target that say when a row was inserted, when it was last written, and by
// which run. Any may be empty. The times are the target's, in UTC, and no comparison looks at them.
type Audit struct{ InsertedAt, UpdatedAt, RunID string }

// SCD2 describes a type 2 history, in which a change closes a row's version and opens another.
type SCD2 struct {
	// ValidFrom, ValidTo and Current name its columns. Empty means valid_from, valid_to and is_current.
	ValidFrom, ValidTo, Current string
	// Track lists the columns whose changes open a version. Empty means all but the watermark.
	Track []string
}

// Expand fills in a template for the name of a target: {schema} and {table} from the Source, and {name} from the Name.
func (t Table) Expand(template string) string { return t.config().Expand(template) }

// Mode is how a load finds out what has changed.
type Mode string

// The zero Mode is ModeWatermark.
const (
	// ModeWatermark reads the rows that have changed since the last load.
	ModeWatermark Mode = config.WatermarkMode
	// ModeCompare compares every row with the target's, and writes the differences.
	ModeCompare Mode = config.CompareMode
	// ModeReplace rewrites the whole target in one commit, if any row differs.
	ModeReplace Mode = config.ReplaceMode
)

// EffectiveMode is the Mode, or its default.
func (t Table) EffectiveMode() Mode { return Mode(t.config().EffectiveMode()) }

// Incremental reports whether the table is loaded by a watermark, and so can be reset and backfilled.
func (t Table) Incremental() bool { return t.config().Incremental() }

// FollowsMissing reports whether loads look for the rows that have left the source.
func (t Table) FollowsMissing() bool { return t.config().FollowsMissing() }

// Validate checks what can be checked without a database. The error's Field is the key at fault.
func (t Table) Validate() error {
	if err := t.config().Validate(); err != nil {
		return errorOf(err)
	}
	return nil
}

func (t Table) config() config.Table {
	return config.Table{
		Name: t.Name, Source: t.Source, Target: t.Target, Key: t.Key, Watermark: t.Watermark, From: t.From, Staging: t.Staging,
		Columns: convert(t.Columns, func(c Column) config.Column { return config.Column(c) }),
		Where:   t.Where, Lookback: t.Lookback, Timezone: t.Timezone, Deletes: config.Deletes(t.Deletes),
		OnNewColumn: string(t.OnNewColumn), BatchRows: t.BatchRows, Strategy: string(t.Strategy), Mode: string(t.Mode),
		Exclude: t.Exclude, Tags: t.Tags, DependsOn: t.DependsOn, MaxAge: t.MaxAge, Inherited: t.Inherited,
		Query: strings.TrimSpace(t.Query), Audit: config.Audit(t.Audit), SCD2: (*config.SCD2)(t.SCD2), BeforeSQL: t.BeforeSQL, AfterSQL: t.AfterSQL,
		Checks: t.Checks, OnBadRow: string(t.OnBadRow), MaxRejects: t.MaxRejects, Journal: t.Journal,
	}
}

// Column is a target column, filled from the source column From, from the SQL expression Expr,
// or else from the source column of the same name.
type Column struct {
	Name string
	From string
	Expr string
}

// Deletes says how a table follows the rows that are deleted in its source.
type Deletes struct {
	// When is a condition in the source's dialect that holds for deleted rows.
	When string
	// TargetFlag is the target column that marks deleted rows. Without it they are removed.
	TargetFlag string
	// Missing also deletes the rows that have left the source, or no longer meet Where. Nil means
	// false in ModeWatermark, and true in the others.
	Missing *bool
	// Every is the least time between two runs that look for those. Zero means that each one does.
	Every time.Duration
}

// NewColumnPolicy says what to do with a source column that the target lacks.
type NewColumnPolicy string

// The zero NewColumnPolicy is WarnOnNewColumn.
const (
	WarnOnNewColumn NewColumnPolicy = "warn"
	AddNewColumn    NewColumnPolicy = "add"
	FailOnNewColumn NewColumnPolicy = "fail"
)

// Strategy chooses the statements that change the target.
type Strategy string

// The zero Strategy is Merge. SQLite has no MERGE and always uses UpdateInsert.
const (
	Merge        Strategy = "merge"
	UpdateInsert Strategy = "update_insert"
)
