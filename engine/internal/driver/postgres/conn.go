package postgres

import (
	"context"
	"encoding/hex"
	"strconv"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"tidemark/engine/internal/db"
	"tidemark/engine/internal/watermark"
)

type conn struct {
	db.Tracer
	session  *pgx.Conn
	pg       *pgconn.PgConn
	database string
}

func (c *conn) Server() db.Server {
	return db.Server{Platform: "postgres", Version: c.pg.ParameterStatus("server_version")}
}

func (c *conn) Reusable() bool { return !c.pg.IsClosed() && !c.pg.IsBusy() && c.pg.TxStatus() == 'I' }

func (c *conn) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), cancelGrace)
	defer cancel()
	return c.session.Close(ctx)
}

// parameters are sent as text of no type, which the server reads as the type that its place needs.
func parameters(statement db.Statement) [][]byte {
	values := make([][]byte, len(statement.Args))
	for i, arg := range statement.Args {
		if arg.Value != nil {
			values[i] = append([]byte{}, db.Text(arg.Value)...)
		}
	}
	return values
}

func (c *conn) Exec(ctx context.Context, statements ...db.Statement) (int64, error) {
	var batch pgconn.Batch
	for _, statement := range statements {
		batch.ExecParams(statement.SQL, parameters(statement), nil, nil, nil)
	}
	results, err := c.pg.ExecBatch(ctx, &batch).ReadAll()
	var changed int64
	for _, result := range results {
		if !result.CommandTag.Select() {
			changed += result.CommandTag.RowsAffected()
		}
	}
	return changed, c.classify(ctx, err)
}

// stream hands each row to each as the server sent it, and stops the query if each fails.
func (c *conn) stream(ctx context.Context, query db.Statement, format int16, each func(*pgconn.ResultReader) error) error {
	running, stop := context.WithCancel(ctx)
	defer stop()
	result := c.pg.ExecParams(running, query.SQL, parameters(query), nil, nil, []int16{format})
	for result.NextRow() {
		if err := each(result); err != nil {
			stop()
			_, _ = result.Close() // It reports the cancellation; err is the cause.
			return err
		}
	}
	_, err := result.Close()
	return c.classify(ctx, err)
}

func (c *conn) Query(ctx context.Context, query db.Statement, each func(cells []any) error) error {
	var cells []any
	return c.stream(ctx, query, pgtype.TextFormatCode, func(result *pgconn.ResultReader) error {
		cells = cells[:0]
		for i, text := range result.Values() {
			cells = append(cells, decode(result.FieldDescriptions()[i].DataTypeOID, text))
		}
		return each(cells)
	})
}

// decode trusts the server to print each type as that type.
func decode(oid uint32, text []byte) any {
	if text == nil {
		return nil
	}
	switch oid {
	case pgtype.BoolOID:
		return text[0] == 't'
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID:
		n, _ := strconv.ParseInt(string(text), 10, 64)
		return n
	case pgtype.Float4OID:
		n, _ := strconv.ParseFloat(string(text), 32)
		return n
	case pgtype.Float8OID:
		n, _ := strconv.ParseFloat(string(text), 64)
		return n
	case pgtype.ByteaOID:
		bytes, _ := hex.AppendDecode([]byte{}, text[len(`\x`):])
		return bytes
	case pgtype.TimestamptzOID:
		if moment, ok := watermark.ParseMoment(string(text)); ok {
			return moment.Time.UTC().Format(db.TimestampTZLayout)
		}
	}
	return string(text)
}
