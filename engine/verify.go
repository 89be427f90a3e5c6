package engine

import (
	"context"

	"tidemark/engine/internal/inspect"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/table"
)

// Check is one of the three quick checks of a load.
type Check struct {
	Name   string
	Passed bool
	Detail string
}

// Mismatch is the way in which a key differs between source and target.
type Mismatch string

// The mismatches. An Extra key is in the target and nowhere in the source. A Repeated one is in
// several rows of the target.
const (
	Missing   Mismatch = "missing"
	Different Mismatch = "different"
	Extra     Mismatch = "extra"
	Repeated  Mismatch = "repeated"
)

// Difference is a key that a run would not mend.
type Difference struct {
	Mismatch Mismatch
	Key      []Cell
	// Columns names what differs, for Different.
	Columns []string
}

// Verification compares source and target. Pending rows are not differences, though they fail Checks.
type Verification struct {
	Checks                    []Check
	Missing, Different, Extra int64
	Pending                   int64
	// Key names the key's columns, or in ModeReplace all of them.
	Key []string
	// Differences holds up to the limit of each Mismatch.
	Differences []Difference
	Warnings    []string
	// WarningAdvice is the Warnings with their remedies as data.
	WarningAdvice []Advice
	// Repeated counts the keys that several rows of the target have.
	Repeated int64
	// Notes say how far checksums narrowed the search, and name the columns that had to travel.
	Notes []string
	// LoadMends says that there are differences, and that the next load removes them all without a repair.
	LoadMends bool
}

// InStep reports whether there are no differences.
func (v Verification) InStep() bool { return v.Missing+v.Different+v.Extra+v.Repeated == 0 }

// Verify compares every row of the source with the target. It finds what no watermark can: updates
// that left the watermark column alone, and hard deletes. Between databases, only the rows that
// checksums single out travel.
func (e *Engine) Verify(ctx context.Context, name string, limit int) (Verification, error) {
	v, err := withTable(ctx, e, name, func(t *table.Table) (inspect.Verification, error) { return inspect.Verify(ctx, t, limit) })
	verification := Verification{
		Notes:   convert(v.Notes, func(h problem.Hazard) string { return h.Message.String() }),
		Checks:  convert(v.Checks, func(c inspect.Check) Check { return Check(c) }),
		Missing: v.Missing, Different: v.Different, Extra: v.Extra, Repeated: v.Repeated, Pending: v.Pending, Key: v.Key, LoadMends: v.LoadMends,
		Differences: convert(v.Listed, func(d inspect.Difference) Difference {
			return Difference{Mismatch: Mismatch(d.Mismatch), Key: cellsOf(d.Key), Columns: d.Columns}
		}),
	}
	verification.Warnings, verification.WarningAdvice = warningsOf(v.Warnings)
	return verification, err
}
