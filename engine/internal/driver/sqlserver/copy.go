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

// Copy falls back on INSERT statements where the bulk protocol is refused. The protocol has no
// abort, so after an error the rows before it may be in the table: roll back, or empty it.
func (c *conn) Copy(ctx context.Context, into db.Destination, source db.RowSource) (int64, error) {
	into.Table = sqlgen.Plain(into.Table)
	rows, err := encodeRows(source, into.Columns, c.server.Platform == fabric)
	if err != nil {
		return 0, err
	}
	if err := rows.advance(); err != nil || rows.done {
		return 0, err
	}
	if c.connector.bulkRefused.Load() || slices.ContainsFunc(into.Columns, hasLegacyType) {
		return c.insert(ctx, into, rows)
	}
	inTransaction := false
	if !c.connector.bulkWorks.Load() {
		if inTransaction, err = c.inTransaction(ctx); err != nil {
			return 0, err
		}
	}
	count, refused, err := c.bulk(ctx, into, rows)
	switch {
	case refused:
		return c.fallBack(ctx, into, rows, inTransaction, err)
	case c.warehouse() && c.refused(ctx, err) && strings.Contains(err.Error(), "not a supported statement type"):
		// This refusal came after the rows, which cannot be read again from here.
		c.connector.bulkRefused.Store(true)
		return 0, db.Errorf(db.Transient, "the server refused bulk copy: %v", err).WithHint(nextAttempt)
	default:
		return count, err
	}
}

const nextAttempt = "The next attempt uses INSERT statements."

// hasLegacyType picks the types whose NULLs the driver cannot bulk copy.
func hasLegacyType(column schema.Column) bool {
	return slices.Contains([]string{"text", "ntext", "image"}, column.Type.Base)
}

func (c *conn) inTransaction(ctx context.Context) (bool, error) {
	row, err := c.row(ctx, db.Statement{SQL: "SELECT @@TRANCOUNT"})
	return err == nil && row.Bool(0), err
}

// fallBack follows a refusal that came before any row was sent.
func (c *conn) fallBack(ctx context.Context, into db.Destination, rows *encodedRows, wasInTransaction bool, refusal error) (int64, error) {
	c.connector.bulkRefused.Store(true)
	if wasInTransaction {
		still, err := c.inTransaction(ctx)
		if err != nil {
			return 0, err
		}
		if !still {
			// Going on would commit these rows without the work that came before them.
			return 0, db.Errorf(db.Transient, "the server refused bulk copy and ended the transaction: %v", refusal).WithHint(nextAttempt)
		}
	}
	count, err := c.insert(ctx, into, rows)
	if err != nil {
		// The fault lay with the table, then, and not with the protocol.
		c.connector.bulkRefused.Store(false)
	}
	return count, err
}

// bulk reports refused if the server turned the protocol down while rows was still at its first.
func (c *conn) bulk(ctx context.Context, into db.Destination, rows *encodedRows) (count int64, refused bool, err error) {
	bulk := c.session.CreateBulkContext(ctx, into.Table, schema.Table{Columns: into.Columns}.ColumnNames())
	bulk.Options = tds.BulkOptions{KeepNulls: true, Tablock: !c.warehouse()}
	var sent int64
	err = c.request(ctx, func() error {
		var stopped error
		for stopped == nil && !rows.done {
			if err := bulk.AddRow(rows.values); err != nil {
				refused = sent == 0 && answered(err) && !hasNumber(err, missingObject)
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
			return err
		}
		if err != nil && !answered(err) {
			c.line.cut()
		}
		return passThrough{stopped}
	})
	if err != nil {
		return 0, refused && c.refused(ctx, err) && !c.connector.bulkWorks.Load(), err
	}
	c.connector.bulkWorks.Store(true)
	return count, false, checkCount(into, sent, count)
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
