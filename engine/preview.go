package engine

import (
	"context"
	"math"

	"tidemark/engine/internal/db"
	"tidemark/engine/internal/sqlgen"
)

// Change is what a run would do to a row.
type Change string

// The changes. A Delete marks the row if the table has a TargetFlag.
const (
	Insert Change = sqlgen.Insert
	Update Change = sqlgen.Update
	Delete Change = sqlgen.Delete
)

// Heading describes a column of rows. Key columns come first.
type Heading struct {
	Name    string
	Key     bool
	Numeric bool
}

// Row is a pending change. New, Old and Changed follow the headings. Old is nil for an Insert.
type Row struct {
	Change  Change
	New     []Cell
	Old     []Cell
	Changed []bool
}

// Page picks pending rows, which are ordered by watermark and key.
type Page struct {
	Offset, Limit int
	// Change keeps one kind of change; empty keeps all.
	Change Change
	// Key keeps rows with this text in a key column.
	Key string
}

// PreviewOptions tune Preview. A Limit of zero returns counts only.
type PreviewOptions struct {
	Page
	// Buckets is the number of histogram buckets; zero means no histogram.
	Buckets int
}

// Preview is what a run would change.
type Preview struct {
	Watermark Watermark
	// Since is the lower bound of the window: the watermark less the look-back.
	Since Watermark
	// The counts cover the whole window, whatever the Page.
	Insert, Update, Delete, Unchanged int64
	// Matching counts the pending rows that pass the Page's filters.
	Matching int64
	Headings []Heading
	Rows     []Row
	// Histogram spreads the pending rows evenly from Oldest to Newest.
	Histogram      []int64
	Oldest, Newest Watermark
	Warnings       []string
}

// Pending counts the rows that would change the target.
func (p Preview) Pending() int64 { return p.Insert + p.Update + p.Delete }

// Preview compares the rows that a run would read with the target, by the run's own SQL. It
// writes nothing.
func (e *Engine) Preview(ctx context.Context, table string, o PreviewOptions) (Preview, error) {
	return look(ctx, e, table, func(s *session) (Preview, error) { return s.preview(ctx, o) })
}

// PendingRows streams the rows of a page without counting them. A Limit of zero means all of them.
func (e *Engine) PendingRows(ctx context.Context, table string, p Page, each func(Row) error) error {
	_, err := look(ctx, e, table, func(s *session) (done struct{}, err error) {
		f, filter, err := s.pendingFeed(ctx, p, true)
		if err != nil {
			return done, err
		}
		defer f.close(ctx)
		return done, f.rows(ctx, filter, p.Offset, p.Limit, func(row db.Row) error { return each(rowOf(row)) })
	})
	return err
}

// Explain returns the server's own plan for the query that finds the table's pending rows. For a
// source in another database, that is the query which reads it.
func (e *Engine) Explain(ctx context.Context, table string) (string, error) {
	return look(ctx, e, table, func(s *session) (string, error) {
		w := s.since(s.watermark)
		query := s.job.Query(sqlgen.Extract{Window: w.Window})
		if !s.job.Remote {
			f, _, err := s.pendingFeed(ctx, Page{}, false)
			if err != nil {
				return "", err
			}
			query = f.Delta()
		}
		query = w.values.Inline(s.job.Source, query)
		var plan string
		err := s.source.traced(func() string { return comment("The server's plan for") + "\n" + query + ";" }, func() (err error) {
			plan, err = s.source.Explain(ctx, query)
			return err
		})
		return plan, err
	})
}

func (s *session) pendingFeed(ctx context.Context, p Page, marked bool) (*feed, sqlgen.RowFilter, error) {
	filter := sqlgen.RowFilter{Key: p.Key != ""}
	switch p.Change {
	case "":
	case Insert, Update, Delete:
		filter.Actions = []string{string(p.Change)}
	default:
		return nil, filter, misuse("%q is not a kind of change", p.Change).hint("Use insert, update or delete.")
	}
	if p.Offset < 0 || p.Limit < 0 {
		return nil, filter, misuse("a limit or an offset cannot be negative").hint("Give a number of rows.")
	}
	w := s.since(s.watermark)
	found, err := s.survey(ctx, &w)
	if err != nil {
		return nil, filter, err
	}
	w.Undated = found.undated > 0 // One plain stretch of the index is read fastest, and in order.
	w.values[sqlgen.Probe] = sqlgen.Text(sqlgen.ContainsPattern(p.Key))
	f, err := s.openFeed(ctx, sqlgen.Extract{Window: w.Window, Marked: marked}, w.values, s.seeks(found.rows))
	return f, filter, err
}

func (s *session) preview(ctx context.Context, o PreviewOptions) (Preview, error) {
	f, filter, err := s.pendingFeed(ctx, o.Page, o.Limit > 0 || o.Buckets > 0)
	if err != nil {
		return Preview{}, err
	}
	defer f.close(ctx)
	t, err := f.tally(ctx, filter)
	if err != nil {
		return Preview{}, err
	}
	p := Preview{
		Watermark: s.show(s.watermark), Since: s.show(s.since(s.watermark).from), Headings: s.headings(),
		Insert: t.insert.keys, Update: t.update.keys, Delete: t.remove.keys, Unchanged: t.unchanged.keys, Matching: t.matching(),
		Oldest: Watermark(t.oldest.text), Newest: Watermark(t.newest.text), Warnings: append(s.warnings(), f.warnings(t)...),
	}
	if s.job.RemoveWhen != "" {
		warning, err := s.massDeletion(ctx, p.Delete)
		if err != nil {
			return p, err
		}
		p.Warnings = append(p.Warnings, warning...)
	}
	if o.Limit > 0 && p.Matching > int64(o.Offset) {
		err = f.rows(ctx, filter, o.Offset, o.Limit, func(row db.Row) error {
			p.Rows = append(p.Rows, rowOf(row))
			return nil
		})
	}
	if err == nil && o.Buckets > 0 && p.Oldest != "" {
		p.Histogram, err = f.histogram(ctx, t, o.Buckets)
	}
	return p, err
}

func (f *feed) histogram(ctx context.Context, t tally, buckets int) ([]int64, error) {
	width := (t.newest.number - t.oldest.number) / float64(buckets)
	if math.IsNaN(width) || math.IsInf(width, 0) {
		return nil, nil
	}
	if width == 0 {
		width = 1
	}
	counts := make([]int64, buckets)
	err := f.each(ctx, func(c sqlgen.Comparison) string { return c.Histogram(t.oldest.number, width) }, func(row db.Row) error {
		counts[max(0, min(int(row.Int(0)), buckets-1))] += row.Int(1)
		return nil
	})
	return counts, err
}

func (s *session) headings() []Heading {
	var headings []Heading
	for _, f := range s.job.KeysFirst() {
		headings = append(headings, Heading{Name: f.Name, Key: f.Key, Numeric: f.Origin.Kind.Numeric()})
	}
	return headings
}

// rowOf reads a row of sqlgen.Comparison.Rows.
func rowOf(row db.Row) Row {
	values := row[sqlgen.RowValues:]
	columns := len(values) / 2
	r := Row{Change: Change(row.Text(sqlgen.RowAction)), New: cellsOf(values[:columns]), Changed: make([]bool, columns)}
	// The first value is of the key, which is NULL only where the target has no such row.
	if values[columns] != nil {
		r.Old = cellsOf(values[columns:])
		for i, digit := range row.Text(sqlgen.RowChanged) {
			r.Changed[i] = digit == '1'
		}
	}
	return r
}

func cellsOf(row db.Row) []Cell {
	cells := make([]Cell, len(row))
	for i := range row {
		cells[i] = Cell{Text: row.Text(i), Null: row[i] == nil}
	}
	return cells
}
