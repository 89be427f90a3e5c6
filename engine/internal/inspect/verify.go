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
	// Notes say how much had to travel between the databases.
	Notes     problem.Hazards
	LoadMends bool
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
	rows, notes, err := compare.NarrowRows(ctx, t)
	if err != nil {
		return Verification{}, err
	}
	v, err := verifyRows(ctx, t, rows, limit)
	// The spellings of one key can lie in several buckets, and only all of them together say which row is the newest.
	if err == nil && rows.Buckets != nil && v.Collides() {
		return verifyRows(ctx, t, compare.AllRows{}, limit)
	}
	v.Notes = notes
	return v, err
}

// verifyRows is Verify for the rows that checksums have picked out, or for all of them.
func verifyRows(ctx context.Context, t *table.Table, rows compare.AllRows, limit int) (Verification, error) {
	m := t.Mapping
	x, values := capture.Classified(t, rows)
	x.Audit = true
	delta, err := compare.Open(ctx, t, x, values)
	if err != nil {
		return Verification{}, err
	}
	defer delta.Close(ctx)
	found, err := delta.Differences(ctx)
	if err != nil {
		return Verification{}, err
	}
	v := Verification{Differences: found, Warnings: append(t.Assessment.Warnings(), found.Warnings(t.Config.Rejects())...)}
	v.Key = sqlgen.Each(m.Identifying(), func(f mapping.Field) string { return f.Name })
	behind := found.Missing + found.Different
	v.LoadMends = behind+found.Extra > 0 && found.Repeated == 0 && (behind == 0 || !t.Config.Incremental()) && (found.Extra == 0 || capture.DeletesDue(t))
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

var extraUnlisted = problem.Say("The extra keys are counted but not listed, because this login may not create a temporary table.")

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
		if v.listKeys(Repeated, keys...); err != nil {
			return err
		}
	}
	if v.Extra == 0 {
		return nil
	}
	if !delta.Extra().Listable() {
		v.Warnings = append(v.Warnings, extraUnlisted)
	}
	return delta.Extra().Rows(ctx, compare.Filter{KeysOnly: true}, 0, limit, func(row compare.Row) error {
		v.listKeys(Extra, row.Old)
		return nil
	})
}

func (v *Verification) listKeys(mismatch string, keys ...db.Row) {
	for _, key := range keys {
		v.Listed = append(v.Listed, Difference{Mismatch: mismatch, Key: key})
	}
}

// quickChecks are the three with which a hand-written load is usually checked. They can all pass
// while rows are wrong.
func quickChecks(ctx context.Context, t *table.Table, found compare.Differences) ([]Check, error) {
	counts := Check{"counts agree", found.SourceRows == found.TargetRows, fmt.Sprintf("%d in the source, %d in the target", found.SourceRows, found.TargetRows)}
	if !t.Config.Incremental() {
		return []Check{counts}, nil
	}
	survey, err := capture.SurveySince(ctx, t, watermark.Value{})
	describe := func(v watermark.Value) string { return watermark.Describe(t.Mapping.Axis.Text(v)) }
	at := t.Start.Watermark
	return []Check{
		counts,
		{"the watermark reached the newest row", !survey.Newest.After(at),
			fmt.Sprintf("the watermark is at %s, the newest row at %s", describe(at), describe(survey.Newest))},
		{"another run would change nothing", found.Pending == 0, problem.Count(found.Pending, "row is pending", "rows are pending")},
	}, err
}
