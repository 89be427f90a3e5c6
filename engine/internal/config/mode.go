package config

import (
	"cmp"
	"slices"
	"time"

	"tidemark/engine/internal/problem"
)

// The values of Mode.
const (
	WatermarkMode = "watermark"
	CompareMode   = "compare"
	ReplaceMode   = "replace"
)

// Deletes says how a table follows the rows that are deleted in its source.
type Deletes struct {
	When, TargetFlag string
	Missing          *bool
	Every            time.Duration
}

// EffectiveMode is Mode, or its default.
func (t Table) EffectiveMode() string { return cmp.Or(t.Mode, WatermarkMode) }

// Incremental reports whether loads go by a watermark, rather than compare the whole table.
func (t Table) Incremental() bool { return t.EffectiveMode() == WatermarkMode }

// Replaces reports whether the target is made a copy of the source, without a key.
func (t Table) Replaces() bool { return t.Mode == ReplaceMode }

// FollowsMissing reports whether loads look for the rows that have left the source.
func (t Table) FollowsMissing() bool {
	if t.Deletes.Missing == nil {
		return !t.Incremental()
	}
	return *t.Deletes.Missing
}

// RemovesRows reports whether a load can take rows out of the target.
func (t Table) RemovesRows() bool {
	return t.Deletes.TargetFlag == "" && t.SCD2 == nil && (t.Deletes.When != "" || t.FollowsMissing())
}

// NeedsWatermark refuses something that has no meaning without one, or gives nil.
func (t Table) NeedsWatermark(what string) error {
	if t.Incremental() {
		return nil
	}
	return problem.NotApplicable("%s does not apply to %s, which has `mode: %s` and so no watermark", what, t.Name, t.Mode).
		Advise("Each load compares every row, so %s mends any difference.", problem.Run.For(t.Name))
}

func (t Table) validateMode() *problem.Error {
	deletes := t.Deletes
	switch {
	case !slices.Contains([]string{WatermarkMode, CompareMode, ReplaceMode}, t.EffectiveMode()):
		return problem.Misuse("`mode` cannot be %q", t.Mode).In("mode").Advise("Use watermark, compare or replace.")
	case !t.Replaces() && len(t.Key) == 0 || slices.Contains(t.Key, ""):
		return problem.Misuse("`key` is missing").In("key").
			Advise("Name the column or columns that identify a row, such as `key: [id]`. If there are none, set `mode: replace`.")
	case t.Incremental() && t.Watermark == "":
		return problem.Misuse("`watermark` is missing").In("watermark").
			Advise("Name a date, time or ID column that grows when a row changes. If there is none, set `mode: compare`.")
	case t.Replaces() && (deletes.When != "" || deletes.TargetFlag != "" || deletes.Every != 0 || !t.FollowsMissing()):
		return problem.Misuse("`deletes` cannot go with `mode: replace`, which always makes the target a copy of the source").In("deletes").
			Advise("Leave rows out with `where`, or give the table a `key` and `mode: compare`.")
	case deletes.Every < 0:
		return problem.Misuse("`deletes.every` cannot be negative").In("deletes").Advise("Give a duration, such as 1d.")
	case deletes.Every > 0 && !t.FollowsMissing():
		return problem.Misuse("`deletes.every` says how often to look for missing rows, but `deletes.missing` is off").In("deletes").
			Advise("Add `missing: true`, or remove `every`.")
	default:
		return nil
	}
}
