package state

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"tidemark/engine/internal/conn"
	"tidemark/engine/internal/db"
	"tidemark/engine/internal/mapping"
	"tidemark/engine/internal/plan"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
)

// This file holds the side table of the rows that are set aside. It keeps their keys and the reasons.

// BadRow is a row that cannot be loaded.
type BadRow struct {
	// Key has a text or nil for each of the Columns.
	Columns []string
	Key     db.Row
	Reason  string
	// Run is the last that tried a row which is set aside.
	Run int64
}

// BadRows are the first of a run's bad rows.
type BadRows struct {
	Rows []BadRow
	// Count is how many were found. With More, the search stopped there.
	Count int64
	More  bool
}

// String names the row in a message.
func (r BadRow) String() string {
	parts := make([]string, len(r.Key))
	for i, cell := range r.Key {
		if parts[i] = r.Columns[i] + " = " + r.Key.Text(i); cell == nil {
			parts[i] += "NULL"
		}
	}
	return strings.Join(parts, ", ")
}

// RowKey is SQL for the text by which the row s is remembered, such as shop=north,id=7. A column
// that is NULL has no equals sign, and whatever would be ambiguous is escaped as in a URL.
func RowKey(d sqlgen.Dialect, fields []mapping.Field) string {
	var parts []string
	for i, f := range fields {
		text := d.Exact(d.AsText("s."+d.Quote(f.Name), f.Type), sqlgen.Varchar(d, 0))
		escaped := "REPLACE(REPLACE(" + text + ", '%', '%25'), ',', '%2C')"
		name := strings.NewReplacer("%", "%25", ",", "%2C", "=", "%3D").Replace(f.Name)
		parts = append(parts, d.Literal(sqlgen.If(i > 0, ",")+name), "COALESCE("+d.Concat("'='", escaped)+", '')")
	}
	return d.Concat(parts...)
}

// ReadBadRow reads a RowKey, and then a reason.
func ReadBadRow(cells db.Row) BadRow {
	row := BadRow{Reason: cells.Text(1)}
	for part := range strings.SplitSeq(cells.Text(0), ",") {
		name, value, set := strings.Cut(part, "=")
		name, _ = url.PathUnescape(name) // RowKey has escaped every percent sign.
		value, _ = url.PathUnescape(value)
		if row.Columns, row.Key = append(row.Columns, name), append(row.Key, nil); set {
			row.Key[len(row.Key)-1] = value
		}
	}
	return row
}

// LacksRejects reports whether the side table is needed, and is yet to be created.
func (t Tables) LacksRejects() bool { return t.Rejects != nil && !t.Rejects.Exists }

func (t Tables) createRejects() []string {
	d, rejects := t.Dialect, *t.Rejects
	long, number := sqlgen.Varchar(d, 0), sqlgen.BigInt(d)
	rejects.Columns = append(ownerColumns(d), schema.Column{Name: "row_key", Type: long}, schema.Column{Name: "reason", Type: long},
		schema.Column{Name: "run_id", Type: number}, schema.Column{Name: "cleared_by", Type: number, Nullable: true})
	return d.Serially(d.CreateTable(rejects, nil))
}

const stillAside = "cleared_by IS NULL"

// ReadRejects lists the rows that are set aside now, in the order of their keys.
func (s Store) ReadRejects(ctx context.Context, c *conn.Reader) (rows []BadRow, err error) {
	if s.Rejects == nil || !s.Rejects.Exists {
		return nil, nil
	}
	err = c.Each(ctx, s.Owner(), sqlgen.Select([]string{"row_key", "reason", "run_id"}, s.name(*s.Rejects), ownRows, stillAside), func(cells db.Row) error {
		row := ReadBadRow(cells)
		row.Run = cells.Int(2)
		rows = append(rows, row)
		return nil
	})
	slices.SortFunc(rows, func(a, b BadRow) int {
		return slices.CompareFunc(a.Key, b.Key, func(x, y any) int {
			first, second := db.Row{x}, db.Row{y}
			return cmp.Or(cmp.Compare(first.Float(0), second.Float(0)), strings.Compare(first.Text(0), second.Text(0)))
		})
	})
	return rows, err
}

// ClearRejects is for a run that has tried them all again. Beside a journal, it keeps them for as long as an undo can bring them back.
func (s Store) ClearRejects() []string {
	rejects := s.name(*s.Rejects)
	if s.Journal == nil {
		return []string{"DELETE FROM " + rejects + sqlgen.Where(ownRows)}
	}
	return []string{update(rejects, []setting{bind("cleared_by", sqlgen.RunID)}, "", ownRows, stillAside)}
}

// ExpireRejects removes the cleared rows that are older than the journal.
func (s Store) ExpireRejects(journal time.Duration) string {
	rejects := s.name(*s.Rejects)
	oldest := sqlgen.Subquery(sqlgen.SelectOne("MIN(cleared_by)", rejects, ownRows))
	return "DELETE FROM " + rejects + sqlgen.Where(ownRows, "cleared_by <= "+s.LastRunBefore(journal, oldest))
}

// ReviveRejects sets aside again the rows that a run or a later one has loaded.
func (s Store) ReviveRejects(run int64) plan.Step {
	if s.Rejects == nil {
		return plan.Step{}
	}
	return plan.Bookkeeping("Set the same rows aside as before", update(s.name(*s.Rejects), []setting{{"cleared_by", "NULL"}}, "", ownRows, fmt.Sprint("cleared_by >= ", run)))
}

// RecordRejects adds the rows of a query, whose columns are row_key and reason. The run's last commit also logs their number.
func (s Store) RecordRejects(bad string) []string {
	d, rejects, rows := s.Dialect, s.name(*s.Rejects), sqlgen.Nest(bad)+" AS b"
	entry := append(owner(), setting{"row_key", "b.row_key"}, setting{"reason", "b.reason"}, bind("run_id", sqlgen.RunID))
	count := sqlgen.Subquery(sqlgen.SelectOne(d.Count("*"), rejects, ownRows, "run_id = "+sqlgen.RunID.SQL(), stillAside))
	return []string{
		"DELETE FROM " + rejects + sqlgen.Where(ownRows, "row_key IN "+sqlgen.Nest(sqlgen.SelectOne("b.row_key", rows))),
		insertFrom(rejects, entry, rows),
		s.warnIf(sqlgen.And(sqlgen.Status.SQL()+" = 'ok'", count+" > 0"), d.Literal(rejectedPrefix), d.AsText(count, sqlgen.BigInt(d))),
	}
}

// The log has no column for the rows that a run set aside. Their number is a line of its warnings, and is not in its other counts.
const rejectedPrefix = "Rows set aside: "

func (r *Run) takeRejected() {
	r.Rejected = 0
	for i, warning := range r.Warnings {
		if _, err := fmt.Sscanf(warning.Before, rejectedPrefix+"%d", &r.Rejected); err == nil {
			r.Read, r.Warnings[i] = r.Read+r.Rejected, RejectedWarning(r.Table, r.Rejected)
		}
	}
}

// RejectedWarning says that so many of a table's rows are set aside.
func RejectedWarning(table string, n int64) problem.Advice {
	return problem.Say("%s set aside. Each load tries again, and %s says why.", problem.Count(n, "bad row is", "bad rows are"), problem.Rejects.For(table))
}
