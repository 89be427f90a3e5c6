package engine

import (
	"context"
	"errors"
	"reflect"
	"time"

	"tidemark/engine/internal/db"
	"tidemark/engine/internal/sqlgen"
	"tidemark/engine/internal/transfer"
)

// A batch of an inline feed ends at the first new key after either limit.
const (
	inlineCells = 10_000
	inlineBytes = 4 << 20
)

// feed brings a source's rows before the target for a look.
type feed struct {
	session *session
	sqlgen.Comparison
	// link is where the comparison runs.
	link   *link
	values sqlgen.Bindings
	// inline feeds come in batches of parameters, ordered by key, and are compared batch by batch.
	inline bool
	landed bool
}

// openFeed chooses the cheapest way that this login allows. The feed must be closed.
func (s *session) openFeed(ctx context.Context, x sqlgen.Extract, values sqlgen.Bindings, seek bool) (*feed, error) {
	f := &feed{session: s, link: s.target, values: values}
	f.Comparison = sqlgen.Comparison{Job: s.job, Extract: x, Seek: seek, Absent: !s.targetTable.Exists}
	if local, ok := s.job.AtSource(); ok && s.job.Remote && !s.state.targetFilled {
		f.Job, f.link, f.Absent = local, s.source, true
	}
	if !f.Remote {
		f.Feed = sqlgen.Nest(f.Query(x))
		return f, nil
	}
	_, err := s.target.exec(ctx, nil, s.job.CreateLanding(x))
	if f.inline = db.Is(err, db.Forbidden); f.inline {
		return f, nil
	}
	if err != nil {
		return nil, err
	}
	f.Feed, f.landed, s.target.spoilt = s.job.Target.Temp(sqlgen.LandingTemp), true, true
	if _, err = copyRows(ctx, s.source, s.target, s.job.Landing(x), values, func(int64) {}); err != nil {
		return nil, err
	}
	return f, nil
}

func (f *feed) close(ctx context.Context) {
	if f.landed {
		_, err := f.link.exec(ctx, nil, f.Target.DropTemp(sqlgen.LandingTemp))
		f.link.spoilt = err != nil
	}
}

// each runs a query on the comparison: once, or once for each batch of an inline feed.
func (f *feed) each(ctx context.Context, query func(sqlgen.Comparison) string, each func(db.Row) error) error {
	if !f.inline {
		return f.link.each(ctx, f.values, f.Target.Recompile(query(f.Comparison)), each)
	}
	fields := f.Noted(f.Extract)
	batch := f.values.With(nil)
	var previous db.Row
	var rows, bytes int
	flush := func() error {
		c := f.Comparison
		c.Feed = f.InlineFeed(f.Extract, rows)
		values := batch
		batch, rows, bytes = f.values.With(nil), 0, 0
		return f.link.each(ctx, values, query(c), each)
	}
	err := f.session.source.each(ctx, f.values, f.ByKey(f.Extract), func(cells db.Row) error {
		row, err := transfer.Adapt(fields, cells)
		if err == nil && (rows*len(row) >= inlineCells || bytes >= inlineBytes) && !sameKey(fields, previous, row) {
			err = flush()
		}
		for i, cell := range row {
			batch[sqlgen.CellParam(rows*len(row)+i)] = inlineValue(fields[i], cell)
		}
		previous, rows, bytes = row, rows+1, bytes+transfer.Size(row)
		return err
	})
	if err != nil || rows == 0 {
		return err
	}
	return flush()
}

func sameKey(fields []sqlgen.Field, a, b db.Row) bool {
	for i, f := range fields {
		if f.Key && !reflect.DeepEqual(a[i], b[i]) {
			return false
		}
	}
	return true
}

func inlineValue(f sqlgen.Field, cell any) sqlgen.Value {
	if t, ok := cell.(time.Time); ok {
		return sqlgen.Text(t.Format(db.Layout(f.Type.Kind)))
	}
	return sqlgen.Cell(cell)
}

// rows streams a page of the comparison's rows. A limit of zero means all of them.
func (f *feed) rows(ctx context.Context, filter sqlgen.RowFilter, offset, limit int, each func(db.Row) error) error {
	skipped := 0
	if !f.inline && !f.Target.Traits().Warehouse && limit > 0 {
		skipped = offset
	}
	query := func(c sqlgen.Comparison) string {
		if limit == 0 {
			return c.Rows(filter)
		}
		return c.Target.Page(c.Rows(filter), skipped, offset-skipped+limit)
	}
	seen := skipped
	err := f.each(ctx, query, func(row db.Row) error {
		if seen++; seen <= offset {
			return nil
		}
		if limit > 0 && seen > offset+limit {
			return errEnough
		}
		return each(row)
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// tally is the counts of a comparison.
type tally struct {
	insert, update, remove, unchanged actionTally
	// versions counts the rows read, older versions of a key included.
	versions int64
	// deleted counts the keys that are soft-deleted at the source.
	deleted int64
	// matched counts the keys that have a target row which is not marked as deleted.
	matched int64
	// oldest and newest are the ends of the changed rows.
	oldest, newest point
	faults         []int64
}

// actionTally counts the keys with one action, and those of them that pass a filter.
type actionTally struct{ keys, matching int64 }

type point struct {
	text   string
	number float64
}

func (t tally) changes() int64 { return t.insert.keys + t.update.keys + t.remove.keys }

func (t tally) keys() int64 { return t.changes() + t.unchanged.keys }

func (t tally) matching() int64 { return t.insert.matching + t.update.matching + t.remove.matching }

func (f *feed) tally(ctx context.Context, filter sqlgen.RowFilter) (tally, error) {
	t := tally{faults: make([]int64, len(f.Faults()))}
	err := f.each(ctx, func(c sqlgen.Comparison) string { return c.Tally(filter) }, func(row db.Row) error {
		t.add(row)
		return nil
	})
	return t, err
}

func (t *tally) add(row db.Row) {
	action := &t.unchanged
	switch row.Text(sqlgen.TallyAction) {
	case sqlgen.Insert:
		action = &t.insert
	case sqlgen.Update:
		action = &t.update
	case sqlgen.Delete:
		action = &t.remove
	}
	action.keys += row.Int(sqlgen.TallyKeys)
	action.matching += row.Int(sqlgen.TallyMatching)
	t.versions += row.Int(sqlgen.TallyVersions)
	t.deleted += row.Int(sqlgen.TallyDeleted)
	t.matched += row.Int(sqlgen.TallyMatched)
	for i := range t.faults {
		t.faults[i] += row.Int(sqlgen.TallyFaults + i)
	}
	if action == &t.unchanged || row[sqlgen.TallyOldest] == nil {
		return
	}
	if p := (point{row.Text(sqlgen.TallyOldest), row.Float(sqlgen.TallyOldestNumber)}); t.oldest.text == "" || p.number < t.oldest.number {
		t.oldest = p
	}
	if p := (point{row.Text(sqlgen.TallyNewest), row.Float(sqlgen.TallyNewestNumber)}); t.newest.text == "" || p.number > t.newest.number {
		t.newest = p
	}
}

// warnings says what in the tallied rows would stop a run, or deserves a word.
func (f *feed) warnings(t tally) []string {
	var warnings []string
	for i, fault := range f.Faults() {
		if n := t.faults[i]; n > 0 {
			warnings = append(warnings, "A run would stop: "+fault.Count(n)+".")
		}
	}
	if older := t.versions - t.keys(); older > 0 {
		warnings = append(warnings, supersededWarning(older))
	}
	return warnings
}
