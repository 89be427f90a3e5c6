package engine

import (
	"tidemark/engine/internal/config"
)

// Table registers one incremental load. Source, Target and Staging may be qualified, and quoted
// with brackets or double quotes. Names match in any letter case unless that is ambiguous.
type Table struct {
	Name   string
	Source string
	Target string
	// Key names the loaded columns that identify a row.
	Key []string
	// Watermark names a source column, or an entry of Columns, that grows when a row changes.
	Watermark string
	// From names one of the profile's Sources. Empty means the profile's own database.
	From string
	// Staging names a permanent staging table. Empty means staging private to the run.
	Staging string
	// Columns lists what is loaded. Empty means every source column.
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
}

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
		OnNewColumn: string(t.OnNewColumn), BatchRows: t.BatchRows, Strategy: string(t.Strategy),
	}
}

// Column is a target column, filled from the source column From, from the SQL expression Expr,
// or else from the source column of the same name.
type Column struct {
	Name string
	From string
	Expr string
}

// Deletes describes the source's soft delete.
type Deletes struct {
	// When is a condition in the source's dialect that holds for deleted rows.
	When string
	// TargetFlag is the target column that marks such rows. Without it they are removed.
	TargetFlag string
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
