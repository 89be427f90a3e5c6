package table

import (
	"time"

	"tidemark/engine/internal/config"
	"tidemark/engine/internal/conn"
	"tidemark/engine/internal/mapping"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/state"
)

// Target is the side of a table that is in the target's database.
type Target struct {
	Config config.Table
	Conn   *conn.Writer
	// ReadOnly says that the profile runs nothing.
	ReadOnly bool
	Store    state.Store
	// Stored is the table's state when it was opened.
	Stored state.Row
}

// Log reads the table's runs.
func (t *Target) Log() state.Log { return state.Log{Store: t.Store, Conn: t.Conn.Reader} }

// Table is an open table. It is complete, and nothing changes it.
type Table struct {
	Target
	// Source reads the source table. It is the target's connection if the two share a database, or
	// if the source is attached to it.
	Source *conn.Reader
	// Attach is the statement that attached the source, if one did.
	Attach  string
	Mapping *mapping.Mapping
	// Clock is the source's time, if the watermark is a date or a time.
	Clock time.Time
	// Start is the watermark that was read.
	Start state.Start
	// Assessment is what opening the table has found out about its next load.
	Assessment problem.Assessment
}
