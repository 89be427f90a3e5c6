package inspect

import (
	"context"
	"fmt"

	"tidemark/engine/internal/capture"
	"tidemark/engine/internal/compare"
	"tidemark/engine/internal/db"
	"tidemark/engine/internal/mapping"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/sqlgen"
	"tidemark/engine/internal/table"
	"tidemark/engine/internal/watermark"
)

// Verification is a comparison of the whole source with the target.
type Verification struct {
	compare.Differences
	Checks []Check
	// Key names the key's columns.
	Key []string
	// Listed holds up to the limit of each sort of difference.
	Listed   []Difference
	Warnings []problem.Advice
}

// Check is one of the three quick checks of a load.
type Check struct {
	Name   string
	Passed bool
	Detail string
}

// The ways in which a key can differ.
const (
	Missing   = "missing"
	Different = "different"
	Extra     = "extra"
	Repeated  = "repeated"
)

// Difference is a key that no load would mend.
type Difference struct {
	Mismatch string
	Key      db.Row
	// Columns names what is Different.
	Columns []string
}

// Verify compares every row of the source with the target, and lists up to limit keys of each mismatch.
func Verify(ctx context.Context, t *table.Table, limit int) (Verification, error) {
	m, w := t.Mapping, capture.Since(t, t.Start.Watermark)
	x := w.Classify(m, capture.AllRows{})
	x.Audit = true
	delta, err := compare.Open(ctx, t, x, w.Values)
	if err != nil {
		return Verification{}, err
	}
	defer delta.Close(ctx)
	found, err := delta.Differences(ctx)
	if err != nil {
		return Verification{}, err
	}
	v := Verification{Differences: found, Key: m.KeyNames(), Warnings: append(t.Assessment.Warnings(), found.Warnings()...)}
	if others := m.Indistinct(); found.Extra > 0 && others != "" {
		v.Warnings = append(v.Warnings, problem.Say("The extra rows include those of %s, which loads the same target. %s", others, mapping.MarkRowsHint))
	}
	if limit > 0 {
		if err := v.list(ctx, m, delta, limit); err != nil {
			return v, err
		}
	}
	v.Checks, err = quickChecks(ctx, t, found)
	return v, err
}

func (v *Verification) list(ctx context.Context, m *mapping.Mapping, delta *compare.Delta, limit int) error {
	fields := m.KeysFirst()
	list := func(count int64, mismatch string, actions ...string) error {
		if count == 0 {
			return nil
		}
		return delta.Rows(ctx, compare.Filter{Actions: actions, Behind: true, KeysOnly: true}, 0, limit, func(row compare.Row) error {
			difference := Difference{Mismatch: mismatch, Key: row.New}
			for i, changed := range row.Changed {
				if changed {
					difference.Columns = append(difference.Columns, fields[i].Name)
				}
			}
			v.Listed = append(v.Listed, difference)
			return nil
		})
	}
	if err := list(v.Missing, Missing, sqlgen.Insert); err != nil {
		return err
	}
	if err := list(v.Different, Different, sqlgen.Update, sqlgen.Delete, compare.Unfaithful); err != nil {
		return err
	}
	if v.Repeated > 0 {
		keys, err := delta.RepeatedKeys(ctx, limit)
		if v.listKeys(Repeated, keys); err != nil {
			return err
		}
	}
	if v.Extra == 0 {
		return nil
	}
	keys, listed, err := delta.ExtraKeys(ctx, limit)
	if !listed {
		v.Warnings = append(v.Warnings, problem.Say("The extra keys are counted but not listed, because this login may not create a temporary table."))
	}
	v.listKeys(Extra, keys)
	return err
}

func (v *Verification) listKeys(mismatch string, keys []db.Row) {
	for _, key := range keys {
		v.Listed = append(v.Listed, Difference{Mismatch: mismatch, Key: key})
	}
}

// quickChecks are the three with which a hand-written load is usually checked. They can all pass
// while rows are wrong.
func quickChecks(ctx context.Context, t *table.Table, found compare.Differences) ([]Check, error) {
	survey, err := capture.SurveySince(ctx, t, watermark.Value{})
	describe := func(v watermark.Value) string { return watermark.Describe(t.Mapping.Axis.Text(v)) }
	at, sourceRows := t.Start.Watermark, found.SourceRows
	return []Check{
		{"counts agree", sourceRows == found.TargetRows, fmt.Sprintf("%d in the source, %d in the target", sourceRows, found.TargetRows)},
		{"the watermark reached the newest row", !survey.Newest.After(at),
			fmt.Sprintf("the watermark is at %s, the newest row at %s", describe(at), describe(survey.Newest))},
		{"another run would change nothing", found.Pending == 0, problem.Count(found.Pending, "row is pending", "rows are pending")},
	}, err
}
