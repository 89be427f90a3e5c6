// Package capture finds the source rows that a run has to read, and decides where that leaves the
// watermark. Each way of finding them is a Method.
package capture

import (
	"context"

	"tidemark/engine/internal/compare"
	"tidemark/engine/internal/plan"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/sqlgen"
	"tidemark/engine/internal/state"
	"tidemark/engine/internal/table"
	"tidemark/engine/internal/watermark"
)

// Method is a way of finding changes.
type Method interface {
	// Find looks at the source, for a table that has been loaded up to a position. It writes at most
	// to temporary tables.
	Find(ctx context.Context, t *table.Table, from state.Position) (Changes, error)
}

// Changes are what a Method has found.
type Changes struct {
	// Extract reads the rows, with the parameters in Values.
	Extract compare.Extract
	Values  sqlgen.Bindings
	// Count is the number of rows that the plan reports, and From and To are their bounds.
	Count    int64
	From, To watermark.Value
	// SoftDeletes says that some of the rows may be removals, which only comparing them can count.
	SoftDeletes bool
	// Extra is set if the run also deletes the target's keys that the source lacks.
	Extra *Extra
	// ChecksDeletes says that the run looks for such keys. Extra is nil if there cannot be any.
	ChecksDeletes bool

	// Next is the table's position once all the rows are written. A run stores it only if it Advances.
	Next     state.Position
	Advances bool

	// Allows lists the shortcuts that are safe for rows which were found in this way.
	Allows plan.Shortcuts
	// Survey is set if the rows lie in a window of the watermark column, and so can be cut into ranges.
	Survey *Survey

	// Hazards are warnings about the data, and Costs are warnings about speed.
	Hazards, Costs problem.Hazards
}

// Extra is the keys that the target has and the source lacks.
type Extra struct {
	// Keys is how many there were when the plan was made. Only a plan that is shown counts them.
	Keys int64
	// SourceKeys reads the source's keys. It is nil where the changes' own Extract has them all.
	SourceKeys *compare.Extract
}
