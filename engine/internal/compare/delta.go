package compare

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strings"

	"tidemark/engine/internal/bulk"
	"tidemark/engine/internal/conn"
	"tidemark/engine/internal/db"
	"tidemark/engine/internal/mapping"
	"tidemark/engine/internal/problem"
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
	// nested says that another open Delta has a table on that connection, which must then stay pinned.
	nested bool
	// batches is set for a login that may not create even such a table.
	batches *batches
}

// Open brings an extract and the target together, in the cheapest way that the login allows.
// The Delta must be closed.
func Open(ctx context.Context, t *table.Table, x Extract, values sqlgen.Bindings) (*Delta, error) {
	m := t.Mapping
	d := &Delta{comparison: New(m, x), values: values, conn: t.Conn.Reader}
	prepare := d.comparison.Preparations()
	if !m.Remote && prepare == nil {
		return d, nil
	}
	if local, ok := m.AtSource(); ok && m.Remote && !t.Stored.TargetHasRows {
		d.comparison, d.conn = New(local, x), t.Source
		return d, nil
	}
	t.Conn.Conn.Pin(true)
	_, err := t.Conn.Exec(ctx, nil, append(prepare, x.CreateLanding(m))...)
	if db.Is(err, db.Forbidden) {
		t.Conn.Conn.Pin(false)
		if d.comparison.strict = true; m.Remote {
			d.batches = &batches{source: t.Source, target: d.conn}
		}
		return d, nil
	}
	if err != nil {
		return nil, err
	}
	d.landedIn, d.nested, t.Conn.Broken = t.Conn, t.Conn.Broken, true
	if !m.Remote {
		return d, nil
	}
	x.Complete = false // Looking deletes nothing, and so must not make writers wait.
	if _, err := x.Land(m).Run(ctx, t.Source, t.Conn, values, func(int64) {}); err != nil {
		return nil, err
	}
	return d, nil
}

// OpenBetween compares the two sets of rows of a mapping that Mapping.Between has made. It leaves nothing to close.
func OpenBetween(t *table.Table, between *mapping.Mapping, seek bool) *Delta {
	return &Delta{comparison: New(between, Extract{Rows: AllRows{}, Seek: seek}), conn: t.Conn.Reader}
}

// Close drops the temporary table, if there is one.
func (d *Delta) Close(ctx context.Context) {
	if w := d.landedIn; w != nil {
		w.Conn.Pin(d.nested)
		_, err := w.Exec(ctx, nil, w.Dialect.DropTemp(d.comparison.Extract.LandsIn()))
		w.Broken = d.nested || err != nil
	}
}

// each runs a query on the comparison: once, or once for each batch.
func (d *Delta) each(ctx context.Context, filter Filter, query func(Comparison) string, each func(db.Row) error) error {
	values := d.values.With(filter.values())
	if d.batches != nil {
		return d.batches.each(ctx, d.comparison, values, query, each)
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
	if db.Is(err, db.Failure) && d.batches == nil {
		err = cmp.Or(d.findUnconvertible(ctx), err)
	}
	if b := d.comparison.Extract.Buckets(); b != nil {
		n.addAlike(b)
	}
	return n, err
}

// findUnconvertible names the row of a value that the server refuses to convert, or gives nil. It
// converts one column of the rows in order, and counts how many arrive before the error.
func (d *Delta) findUnconvertible(ctx context.Context) error {
	c := d.comparison
	ordered := sqlgen.SelectOne("*", c.From+" AS s") + "\nORDER BY " + strings.Join(c.order(), ", ")
	from := func(offset, limit int) string { return sqlgen.Nest(c.Target.Page(ordered, offset, limit)) + " AS s" }
	for _, f := range c.FieldsThat(func(f mapping.Field) bool { return f.Lossy }) {
		converted := 0
		convert := sqlgen.Select([]string{sqlgen.Flag(c.Converted(f) + " IS NULL"), sqlgen.Flag(c.Target.Overflow(c.Staged(f), f.Type, f.Target.Type))}, from(0, math.MaxInt32))
		refusal := d.conn.Each(ctx, d.values, convert, func(db.Row) error {
			converted++
			return nil
		})
		if server, ok := errors.AsType[*db.Error](refusal); !ok || !server.BadValue {
			continue
		}
		if key, _ := d.conn.First(ctx, d.values, sqlgen.SelectOne(KeyText(c.Mapping), from(converted, 1))); key != nil {
			return problem.Failure("the row with %s has %s: %v", key.Text(0), doesNotFit(f), refusal).
				Because(bulk.ErrOverflow).Advise("%s", problem.FaultHint(sqlgen.Overflow))
		}
	}
	return nil
}

// Doubts gives the warnings that a run of these rows would log.
func (d *Delta) Doubts(ctx context.Context) (warnings []problem.Advice, err error) {
	for _, doubt := range Doubts(d.comparison) {
		query := func(c Comparison) string { return sqlgen.SelectOne("1", "", doubt.Among(sqlgen.Nest(c.Labelled()))) }
		err := d.each(ctx, Filter{}, query, func(db.Row) error {
			if !slices.Contains(warnings, doubt.Warning) {
				warnings = append(warnings, doubt.Warning)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return warnings, nil
}

// Rows streams a page of the labelled rows. A limit of zero means all of them.
func (d *Delta) Rows(ctx context.Context, filter Filter, offset, limit int, each func(Row) error) error {
	query, read := func(c Comparison) string { return RowsQuery(c, filter) }, rowReader(d.comparison, filter)
	return d.page(ctx, filter, query, offset, limit, func(cells db.Row) error { return each(read(cells)) })
}

// page streams a part of the result of a query that has an order.
func (d *Delta) page(ctx context.Context, filter Filter, ordered func(Comparison) string, offset, limit int, each func(db.Row) error) error {
	// The server can skip rows only if it sees them all at once, and has OFFSET.
	skipped := 0
	if d.batches == nil && !d.comparison.Target.Traits().Warehouse && limit > 0 {
		skipped = offset
	}
	query := func(c Comparison) string {
		if limit == 0 {
			return ordered(c)
		}
		return c.Target.Page(ordered(c), skipped, offset-skipped+limit)
	}
	seen := skipped
	err := d.each(ctx, filter, query, func(row db.Row) error {
		switch seen++; {
		case seen <= offset:
			return nil
		case limit > 0 && seen > offset+limit:
			return conn.ErrEnough
		default:
			return each(row)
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
	// Repeated counts the keys that several live rows of the target have.
	Repeated int64
	// SourceRows counts the source's live keys, and TargetRows the target's live rows.
	SourceRows, TargetRows int64
}

// Differences counts the differences. The extract must hold the whole source.
func (d *Delta) Differences(ctx context.Context) (found Differences, err error) {
	if found.Counts, err = d.Counts(ctx, Filter{Behind: true}); err != nil {
		return found, err
	}
	behind, c := found.Passing, d.comparison
	found.Missing, found.Different, found.Pending = behind.Inserted, behind.Updated+behind.Deleted, found.All.Changes()-behind.Changes()
	if found.SourceRows = found.liveKeys(); c.Absent {
		return found, nil
	}
	if c.joins() && !c.TargetKeyed() {
		if found.Repeated, err = d.conn.Count(ctx, nil, sqlgen.SelectOne(c.Target.Count("*"), sqlgen.Nest(RepeatedKeysQuery(c.Mapping))+" AS t")); err != nil {
			return found, err
		}
	}
	if found.Repeated > 0 {
		// The join has counted a source row once for each of its copies.
		alone := *d
		alone.comparison.Absent = true
		counts, err := alone.Counts(ctx, Filter{})
		if err != nil {
			return found, err
		}
		found.SourceRows = counts.liveKeys()
	}
	if found.TargetRows, err = d.targetRows(ctx); err != nil {
		return found, err
	}
	if extra := d.Extra(); extra.Listable() {
		found.Extra, err = extra.Count(ctx)
	} else {
		found.Extra = found.TargetRows - found.Matched // As Count would, but without sending the batches again.
	}
	return found, err
}

// targetRows counts the target's live rows.
func (d *Delta) targetRows(ctx context.Context) (int64, error) {
	if b := d.comparison.Extract.Buckets(); b != nil {
		return b.TargetRows.All, nil
	}
	return d.conn.Count(ctx, nil, d.comparison.CountLive())
}

// RepeatedKeys lists the first keys that the target repeats.
func (d *Delta) RepeatedKeys(ctx context.Context, limit int) (keys []db.Row, err error) {
	c := d.comparison
	query := sqlgen.SelectOne("*", sqlgen.Nest(RepeatedKeysQuery(c.Mapping))+" AS s") + "\nORDER BY " + strings.Join(c.order(), ", ")
	err = d.conn.Each(ctx, d.values, c.Target.Page(query, 0, limit), func(row db.Row) error {
		keys = append(keys, slices.Clone(row))
		return nil
	})
	return keys, err
}
