package postgres

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"tidemark/engine/internal/db"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
)

// The frame of a binary COPY. Between the two, each row is a count and length-prefixed values.
const (
	copyHeader  = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"
	copyTrailer = "\xff\xff"
	nullLength  = ^uint32(0)
)

const rowsPerReport = 8192

func (c *conn) Raw() db.RawCopier { return c }

// Export frames a binary result as COPY data. COPY TO would do the same, but takes no parameters.
func (c *conn) Export(ctx context.Context, query db.Statement, columns []schema.Column, w io.Writer, progress func(int64)) error {
	var rows int64
	frame := []byte(copyHeader)
	err := c.stream(ctx, query, pgtype.BinaryFormatCode, func(result *pgconn.ResultReader) error {
		if rows == 0 {
			if err := checkTypes(result.FieldDescriptions(), columns); err != nil {
				return err
			}
		}
		values := result.Values()
		frame = binary.BigEndian.AppendUint16(frame, uint16(len(values)))
		for _, value := range values {
			frame = appendValue(frame, value)
		}
		if rows++; rows%rowsPerReport == 0 {
			progress(rows)
		}
		_, err := w.Write(frame)
		frame = frame[:0]
		return err
	})
	if err != nil {
		return err
	}
	progress(rows)
	_, err = w.Write(append(frame, copyTrailer...))
	return err
}

// checkTypes is needed because binary values do not say what they are: an integer would take a
// float's four bytes for its own.
func checkTypes(sent []pgconn.FieldDescription, columns []schema.Column) error {
	for i, column := range columns {
		if want := column.Type.Wire; want != "" && want != wire(sent[i].DataTypeOID, int(sent[i].TypeModifier)) {
			return db.Errorf(db.Outdated, "the source's column %s is no longer of type %s", column.Name, column.Type.Native)
		}
	}
	return nil
}

func appendValue(frame, value []byte) []byte {
	if value == nil {
		return binary.BigEndian.AppendUint32(frame, nullLength)
	}
	return append(binary.BigEndian.AppendUint32(frame, uint32(len(value))), value...)
}

func (c *conn) Import(ctx context.Context, into db.Destination, r io.Reader) (int64, error) {
	columns := strings.Join(sqlgen.ColumnNames(dialect{}, into.Columns), ", ")
	tag, err := c.pg.CopyFrom(ctx, r, sqlgen.Plain("COPY "+into.Table+" ("+columns+") FROM STDIN (FORMAT binary)"))
	c.copied = err == nil && c.pinned && !c.begun
	return tag.RowsAffected(), c.classify(ctx, err)
}

func (c *conn) Copy(ctx context.Context, into db.Destination, rows db.RowSource) (int64, error) {
	encoder := &encoder{types: pgtype.NewMap(), columns: into.Columns, rows: rows, frame: []byte(copyHeader)}
	for _, column := range into.Columns {
		known, ok := encoder.types.TypeForName(column.Type.Base)
		if !ok {
			return 0, db.Errorf(db.Failure, "the column %s has the type %s, which cannot be copied", column.Name, column.Type.Native)
		}
		encoder.oids = append(encoder.oids, known.OID)
	}
	return c.Import(ctx, into, encoder)
}

// encoder reads rows as COPY data.
type encoder struct {
	types   *pgtype.Map
	columns []schema.Column
	oids    []uint32
	rows    db.RowSource
	frame   []byte
	scratch []byte
	done    bool
}

func (e *encoder) Read(p []byte) (int, error) {
	for len(e.frame) < len(p) && !e.done {
		row, err := e.rows.Next()
		if e.done = errors.Is(err, io.EOF); e.done {
			e.frame = append(e.frame, copyTrailer...)
			break
		}
		if err == nil {
			err = e.encode(row)
		}
		if err != nil {
			return 0, err
		}
	}
	if len(e.frame) == 0 {
		return 0, io.EOF
	}
	n := copy(p, e.frame)
	if e.frame = e.frame[n:]; len(e.frame) < len(p) {
		e.frame = append(make([]byte, 0, 2*len(p)), e.frame...)
	}
	return n, nil
}

func (e *encoder) encode(row []any) error {
	e.frame = binary.BigEndian.AppendUint16(e.frame, uint16(len(row)))
	for i, cell := range row {
		value, err := e.encodeCell(i, cell)
		if err != nil {
			return fmt.Errorf("column %s: %w", e.columns[i].Name, err)
		}
		e.frame = appendValue(e.frame, value)
	}
	return nil
}

func (e *encoder) encodeCell(column int, cell any) ([]byte, error) {
	var err error
	switch value := cell.(type) {
	case nil:
		return nil, nil
	case []byte:
		return append([]byte{}, value...), nil
	case string:
		switch e.columns[column].Type.Kind {
		case schema.Decimal:
			var number pgtype.Numeric
			err, cell = number.Scan(value), &number
		case schema.UUID:
			var id pgtype.UUID
			err, cell = id.Scan(value), &id
		}
	}
	if err != nil {
		return nil, err
	}
	if e.scratch == nil {
		e.scratch = make([]byte, 0, 64)
	}
	e.scratch, err = e.types.Encode(e.oids[column], pgtype.BinaryFormatCode, cell, e.scratch[:0])
	return e.scratch, err
}
