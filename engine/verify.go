package engine

import (
	"context"
	"fmt"

	"tidemark/engine/internal/db"
	"tidemark/engine/internal/sqlgen"
	mark "tidemark/engine/internal/watermark"
)

// Check is one of the three quick checks of a load.
type Check struct {
	Name   string
	Passed bool
	Detail string
}

// Mismatch is the way in which a key differs between source and target.
type Mismatch string

// The mismatches. An Extra key is in the target and nowhere in the source.
const (
	Missing   Mismatch = "missing"
	Different Mismatch = "different"
	Extra     Mismatch = "extra"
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
	// Key names the key's columns.
	Key []string
	// Differences holds up to the limit of each Mismatch.
	Differences []Difference
	Warnings    []string
}

// InStep reports whether there are no differences.
func (v Verification) InStep() bool { return v.Missing+v.Different+v.Extra == 0 }

// Verify compares every row of the source with the target, inside the target's database. It finds
// what no watermark can: updates that left the watermark column alone, and hard deletes.
func (e *Engine) Verify(ctx context.Context, table string, limit int) (Verification, error) {
	return look(ctx, e, table, func(s *session) (Verification, error) { return s.verify(ctx, limit) })
}

func (s *session) verify(ctx context.Context, limit int) (Verification, error) {
	w := s.since(s.watermark)
	f, err := s.openFeed(ctx, sqlgen.Extract{Window: w.Window, Everything: true}, w.values, false)
	if err != nil {
		return Verification{}, err
	}
	defer f.close(ctx)
	t, err := f.tally(ctx, sqlgen.RowFilter{Behind: true})
	if err != nil {
		return Verification{}, err
	}
	v := Verification{
		Missing: t.insert.matching, Different: t.update.matching + t.remove.matching, Pending: t.changes() - t.matching(),
		Key: s.job.KeyNames(), Warnings: append(s.warnings(), f.warnings(t)...),
	}
	var targetRows int64
	if !f.Absent {
		if targetRows, err = s.target.count(ctx, nil, s.job.CountLiveTarget()); err != nil {
			return v, err
		}
		if v.Extra, err = f.countExtra(ctx, t, targetRows); err != nil {
			return v, err
		}
	}
	if limit > 0 {
		if err := f.listDifferences(ctx, &v, limit); err != nil {
			return v, err
		}
	}
	v.Checks, err = s.quickChecks(ctx, t.keys()-t.deleted, targetRows, v.Pending)
	return v, err
}

func (f *feed) countExtra(ctx context.Context, t tally, targetRows int64) (int64, error) {
	if f.inline {
		// No batch can tell what the others hold, but every target row is either matched or extra.
		return targetRows - t.matched, nil
	}
	return f.link.count(ctx, f.values, f.CountExtra())
}

func (f *feed) listDifferences(ctx context.Context, v *Verification, limit int) error {
	fields := f.KeysFirst()
	list := func(count int64, mismatch Mismatch, actions ...string) error {
		if count == 0 {
			return nil
		}
		return f.rows(ctx, sqlgen.RowFilter{Actions: actions, Behind: true}, 0, limit, func(cells db.Row) error {
			row := rowOf(cells)
			difference := Difference{Mismatch: mismatch, Key: row.New[:len(v.Key)]}
			for i, changed := range row.Changed {
				if changed {
					difference.Columns = append(difference.Columns, fields[i].Name)
				}
			}
			v.Differences = append(v.Differences, difference)
			return nil
		})
	}
	if err := list(v.Missing, Missing, sqlgen.Insert); err != nil {
		return err
	}
	if err := list(v.Different, Different, sqlgen.Update, sqlgen.Delete); err != nil || v.Extra == 0 {
		return err
	}
	if f.inline {
		v.Warnings = append(v.Warnings, "The extra keys are counted but not listed, because this login may not create a temporary table.")
		return nil
	}
	return f.link.each(ctx, f.values, f.Target.Page(f.Extra(), 0, limit), func(row db.Row) error {
		v.Differences = append(v.Differences, Difference{Mismatch: Extra, Key: cellsOf(row)})
		return nil
	})
}

// quickChecks are the three that the recipe ends with. They can all pass while rows are wrong.
func (s *session) quickChecks(ctx context.Context, sourceRows, targetRows, pending int64) ([]Check, error) {
	everything := s.since(mark.Value{})
	found, err := s.survey(ctx, &everything)
	return []Check{
		{"counts agree", sourceRows == targetRows, fmt.Sprintf("%d in the source, %d in the target", sourceRows, targetRows)},
		{"the watermark reached the newest row", !found.newest.After(s.watermark),
			fmt.Sprintf("the watermark is at %s, the newest row at %s", s.show(s.watermark).orNone(), s.show(found.newest).orNone())},
		{"another run would change nothing", pending == 0, counted(pending, "row is pending", "rows are pending")},
	}, err
}
