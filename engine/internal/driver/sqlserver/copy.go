package sqlserver

import (
	"context"
	"io"
	"slices"
	"strings"

	tds "github.com/microsoft/go-mssqldb"

	"tidemark/engine/internal/db"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
)

// Copy sends INSERT statements where the bulk protocol is not to be used. The protocol has no abort,
// so after an error the rows before it may be in the table: roll back, or empty it.
func (c *conn) Copy(ctx context.Context, into db.Destination, source db.RowSource) (int64, error) {
	into.Table = sqlgen.Plain(into.Table)
	rows, err := encodeRows(source, into.Columns, c.server.Platform == fabric)
	if err != nil {
		return 0, err
	}
	if err := rows.advance(); err != nil || rows.done {
		return 0, err
	}
	// Fabric has been seen to take all the rows for a temporary table, and then to fail.
	temporary := c.server.Platform == fabric && strings.HasPrefix(into.Table, "#")
	if !c.Server().NoBulkCopy && !temporary && !slices.ContainsFunc(into.Columns, hasLegacyType) {
		return c.bulk(ctx, into, rows)
	}
	count, err := c.insert(ctx, into, rows)
	if c.refused(ctx, err) {
		// If bulk copy was refused, the fault lay with the table or the rows, and not with the protocol.
		c.connector.bulkRefusal.Store(nil)
	}
	return count, err
}

// hasLegacyType picks the types whose NULLs the driver cannot bulk copy.
func hasLegacyType(column schema.Column) bool {
	return slices.Contains([]string{"text", "ntext", "image"}, column.Type.Base)
}

// bulk remembers a refusal for the next copy. It may come after the rows, which cannot be read again from here.
func (c *conn) bulk(ctx context.Context, into db.Destination, rows *encodedRows) (count int64, err error) {
	bulk := c.session.CreateBulkContext(ctx, into.Table, schema.Table{Columns: into.Columns}.ColumnNames())
	bulk.Options = tds.BulkOptions{KeepNulls: true, Tablock: !c.warehouse()}
	var sent int64
	var refused bool
	err = c.request(ctx, func() error {
		var stopped error
		for stopped == nil && !rows.done {
			if err := bulk.AddRow(rows.values); err != nil {
				refused = refusesBulk(err)
				return err
			}
			sent++
			stopped = rows.advance()
			if ctx.Err() != nil {
				c.line.cut()
				return ctx.Err()
			}
		}
		// Ending the stream is the only way to keep the session, also after a bad row.
		var err error
		if count, err = bulk.Done(); stopped == nil {
			refused = refusesBulk(err)
			return err
		}
		if err != nil && !answered(err) {
			c.line.cut()
		}
		return passThrough{stopped}
	})
	switch {
	case refused && ctx.Err() == nil:
		c.connector.bulkRefusal.Store(new(err.Error()))
		return 0, db.Errorf(db.BulkRefused, "the server refused bulk copy: %v", err).
			WithHint("Set no_bulk_copy: true in the profile, so that rows are sent as INSERT statements.")
	case err != nil:
		return 0, err
	default:
		return count, checkCount(into, sent, count)
	}
}

// refusesBulk takes any error of the server for a refusal, unless INSERT statements are sure to meet it too.
func refusesBulk(err error) bool {
	m, known := meaningOf(err)
	return len(raised(err)) > 0 && !hasNumber(err, missingObject) && (!known || m.class == db.Invalid || m.class == db.Forbidden)
}

func checkCount(into db.Destination, sent, stored int64) error {
	if sent != stored {
		return db.Errorf(db.Failure, "%d rows were sent to %s, but the server counted %d", sent, into.Table, stored)
	}
	return nil
}

// encodedRows holds a source's current row, checked and in the form that the driver takes.
type encodedRows struct {
	source   db.RowSource
	columns  []schema.Column
	encoders []encoder
	values   []any
	done     bool
}

func encodeRows(source db.RowSource, columns []schema.Column, utf8Database bool) (*encodedRows, error) {
	r := &encodedRows{source: source, columns: columns, values: make([]any, len(columns))}
	for _, column := range columns {
		if column.Type.Base == "sql_variant" {
			return nil, db.Errorf(db.Failure, "column %s is a sql_variant, which cannot be copied", column.Name).
				WithHint("Give the column an expr that casts it to one type.")
		}
		r.encoders = append(r.encoders, encoderFor(column.Type, utf8Database))
	}
	return r, nil
}

func (r *encodedRows) advance() error {
	cells, err := r.source.Next()
	if err == io.EOF { //nolint:errorlint // A wrapped EOF is a broken source, not the end.
		r.done = true
		return nil
	}
	if err != nil {
		return err
	}
	if len(cells) != len(r.columns) {
		return db.Errorf(db.Failure, "a row has %d cells for %d columns", len(cells), len(r.columns))
	}
	for i, cell := range cells {
		if r.values[i] = nil; cell == nil {
			continue
		}
		if r.values[i], err = r.encoders[i](cell); err != nil {
			return db.Errorf(db.Failure, "a value of column %s does not fit %s: %v", r.columns[i].Name, r.columns[i].Type.Native, err).
				WithHint("Correct the value in the source, or convert the column with an expr.")
		}
	}
	return nil
}
