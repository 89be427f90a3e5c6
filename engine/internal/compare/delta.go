package compare

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"

	"tidemark/engine/internal/conn"
	"tidemark/engine/internal/db"
	"tidemark/engine/internal/sqlgen"
	"tidemark/engine/internal/table"
)

// Delta runs a comparison in order to show it. It writes at most to a temporary table.
type Delta struct {
	comparison Comparison
	values     sqlgen.Bindings
	// conn is where the comparison runs.
	conn *conn.Reader
	// landedIn is set once a temporary table holds the rows of a remote source.
	landedIn *conn.Writer
	// batches is set for a login that may not create even such a table.
	batches *batches
}

// Open brings an extract and the target together, in the cheapest way that the login allows.
// The Delta must be closed.
func Open(ctx context.Context, t *table.Table, x Extract, values sqlgen.Bindings) (*Delta, error) {
	m := t.Mapping
	d := &Delta{comparison: New(m, x), values: values, conn: t.Conn.Reader}
	if !m.Remote {
		return d, nil
	}
	if local, ok := m.AtSource(); ok && !t.Stored.TargetHasRows {
		d.comparison, d.conn = New(local, x), t.Source
		return d, nil
	}
	_, err := t.Conn.Exec(ctx, nil, x.CreateLanding(m))
	if db.Is(err, db.Forbidden) {
		d.batches = &batches{comparison: d.comparison, source: t.Source, target: d.conn}
		return d, nil
	}
	if err != nil {
		return nil, err
	}
	d.landedIn, t.Conn.Broken = t.Conn, true
	if _, err := x.Land(m).Run(ctx, t.Source, t.Conn, values, func(int64) {}); err != nil {
		return nil, err
	}
	return d, nil
}

// Close drops the temporary table, if there is one.
func (d *Delta) Close(ctx context.Context) {
	if w := d.landedIn; w != nil {
		_, err := w.Exec(ctx, nil, w.Dialect.DropTemp(LandingTemp))
		w.Broken = err != nil
	}
}

// each runs a query on the comparison: once, or once for each batch.
func (d *Delta) each(ctx context.Context, filter Filter, query func(Comparison) string, each func(db.Row) error) error {
	values := d.values.With(filter.values())
	if d.batches != nil {
		return d.batches.each(ctx, values, query, each)
	}
	return d.conn.Each(ctx, values, d.comparison.Target.Recompile(query(d.comparison)), each)
}

// Counts counts the labelled rows.
func (d *Delta) Counts(ctx context.Context, filter Filter) (n Counts, err error) {
	for _, check := range Checks(d.comparison) {
		n.Failures = append(n.Failures, Failure{Check: check})
	}
	var g group
	result := g.result(d.comparison, filter)
	err = d.each(ctx, filter, func(c Comparison) string { return CountsQuery(c, filter) }, func(row db.Row) error {
		result.Read(row)
		n.add(g)
		return nil
	})
	return n, err
}

// Rows streams a page of the labelled rows. A limit of zero means all of them.
func (d *Delta) Rows(ctx context.Context, filter Filter, offset, limit int, each func(Row) error) error {
	// The server can skip rows only if it sees them all at once, and has OFFSET.
	skipped := 0
	if d.batches == nil && !d.comparison.Target.Traits().Warehouse && limit > 0 {
		skipped = offset
	}
	query := func(c Comparison) string {
		if limit == 0 {
			return RowsQuery(c, filter)
		}
		return c.Target.Page(RowsQuery(c, filter), skipped, offset-skipped+limit)
	}
	seen, read := skipped, rowReader(d.comparison)
	err := d.each(ctx, filter, query, func(row db.Row) error {
		switch seen++; {
		case seen <= offset:
			return nil
		case limit > 0 && seen > offset+limit:
			return conn.ErrEnough
		default:
			return each(read(row))
		}
	})
	if errors.Is(err, conn.ErrEnough) {
		return nil
	}
	return err
}

// Histogram spreads the changes evenly between the oldest and the newest of the counts. It gives
// nil if one of those is infinite.
func (d *Delta) Histogram(ctx context.Context, n Counts, buckets int) ([]int64, error) {
	width := (n.Newest.Number - n.Oldest.Number) / float64(buckets)
	if math.IsNaN(width) || math.IsInf(width, 0) {
		return nil, nil
	}
	if width == 0 {
		width = 1
	}
	counts := make([]int64, buckets)
	err := d.each(ctx, Filter{}, func(c Comparison) string { return HistogramQuery(c, n.Oldest.Number, width) }, func(row db.Row) error {
		counts[max(0, min(int(row.Int(0)), buckets-1))] += row.Int(1)
		return nil
	})
	return counts, err
}

// Differences are what no load would mend, because it lies behind the watermark.
type Differences struct {
	Counts
	// An Extra key is in the target and nowhere in the source.
	Missing, Different, Extra int64
	// Pending counts the changes that are left to the next load.
	Pending int64
	// TargetRows counts the target's live rows.
	TargetRows int64
}

// Differences counts the differences. The extract must hold the whole source.
func (d *Delta) Differences(ctx context.Context) (found Differences, err error) {
	if found.Counts, err = d.Counts(ctx, Filter{Behind: true}); err != nil {
		return found, err
	}
	behind, c := found.Passing, d.comparison
	found.Missing, found.Different, found.Pending = behind.Inserted, behind.Updated+behind.Deleted, found.All.Changes()-behind.Changes()
	if c.Absent {
		return found, nil
	}
	if found.TargetRows, err = d.conn.Count(ctx, nil, sqlgen.SelectOne(c.Target.Count("*"), c.TargetName()+" AS t", Live(c.Mapping))); err != nil {
		return found, err
	}
	if d.batches != nil {
		// No batch can tell what the others hold, but every target row is either matched or extra.
		found.Extra = found.TargetRows - found.Matched
		return found, nil
	}
	found.Extra, err = d.conn.Count(ctx, d.values, CountExtraQuery(c))
	return found, err
}

// ExtraKeys lists the first extra keys. listed is false if the rows come in batches, which cannot tell.
func (d *Delta) ExtraKeys(ctx context.Context, limit int) (keys []db.Row, listed bool, err error) {
	if d.batches != nil {
		return nil, false, nil
	}
	c := d.comparison
	query := sqlgen.SelectOne("*", sqlgen.Nest(c.ExtraKeys())+" AS s") + "\nORDER BY " + strings.Join(sqlgen.Each(c.Keys(), c.Staged), ", ")
	err = d.conn.Each(ctx, d.values, c.Target.Page(query, 0, limit), func(row db.Row) error {
		keys = append(keys, slices.Clone(row))
		return nil
	})
	return keys, true, err
}
